"""What a change leaves of a memory, when it is repeated, concealed, erased or approved."""

import pytest

from support.story import dated

STACK, MEDS = "I use Next.js and MongoDB.", "I take lithium and sertraline."
TO_POSTGRES = [("Postgres", "UPDATE", "MongoDB", "I use Next.js.")]


async def two_waiting(story):
    await story.api.remember("I use Remix, MongoDB and Heroku.", timestamp="2026-01-05T12:00:00Z")
    await story.say(
        "On Postgres now",
        "I use Postgres.",
        decide=[("Postgres", "UPDATE", "MongoDB", "I use Remix and Heroku.")],
        on="2026-02-05",
    )
    await story.say(
        "On Fly now",
        "I host on Fly.",
        decide=[("Fly", "UPDATE", "MongoDB", "I use Remix and MongoDB.")],
        on="2026-03-05",
    )


async def test_rest_survives_if_another_session_said_it(story):
    await story.say(STACK, STACK, on="2026-01-05")
    await story.say(STACK, STACK, on="2026-01-20")
    await story.say("I moved to Postgres", "I use Postgres.", decide=TO_POSTGRES, on="2026-02-05")
    await story.api.call("DELETE", "sessions", session_id="2026-01-05")
    assert "I use Next.js." in await story.api.facts()


async def test_rest_is_found_under_each_metadata(story):
    for app in ("mail", "chat"):
        await story.say(STACK, STACK, metadata={"app": app})
    await story.say("I moved to Postgres", "I use Postgres.", decide=TO_POSTGRES, metadata={"app": "chat"})
    assert "I use Next.js." in await story.api.texts("Next.js", kinds=["fact"], metadata={"app": "chat"})


@pytest.mark.parametrize("op", ["UPDATE", "DELETE"])
@pytest.mark.parametrize("how", ["erase", "delete", "hide"])
async def test_removing_the_rest_removes_it_from_the_whole(story, endpoint, how, op):
    api = story.api
    await story.say(MEDS, MEDS, on="2026-01-05")
    await story.say(
        "I stopped lithium",
        "I stopped taking lithium.",
        decide=[("stopped", op, "sertraline", "I take sertraline.")],
        on="2026-02-05",
    )
    rest = await story.find("I take sertraline")
    if how == "erase":
        await api.call("POST", f"memories/{rest['id']}/erase")
    elif how == "delete":
        await api.call("DELETE", f"memories/{rest['id']}")
    else:
        await api.edit(rest, hidden=True)
    endpoint.calls.clear()
    await story.say("I take vitamin D", "I take vitamin D.")
    seen = {
        "context": await story.context("What medication did I take before?"),
        "search": str(await api.search("What medication did I take before?")),
        "as_of": await story.context("What medication do I take?", as_of="2026-01-20T00:00:00Z"),
        # A hidden fact is itself shown to the resolver beside a like one.
        "model": endpoint.everything_sent.replace("I take sertraline." if how == "hide" else "\0", ""),
        "export": await api.export() if how == "erase" else "",
    }
    assert [k for k, v in seen.items() if "sertraline" in v] == []


async def test_erasing_the_whole_leaves_no_telltale_in_the_rest(story):
    await story.say(MEDS, {"text": MEDS, "telltales": ["bipolar", "mood stabiliser"]}, on="2026-01-05")
    await story.say(
        "I stopped lithium",
        "I stopped taking lithium.",
        decide=[("stopped", "UPDATE", "sertraline", "I take sertraline.")],
        on="2026-02-05",
    )
    await story.api.call("POST", f"memories/{(await story.find('stopped'))['id']}/erase")
    assert await story.api.facts() == ["I take sertraline."]
    assert "bipolar" not in await story.api.export()


async def test_approving_one_part_makes_a_change_to_another_part_stale(story):
    await two_waiting(story)
    first, second = await story.proposals()
    await story.api.call("POST", f"proposals/{first['id']}/approve")
    await story.api.call("POST", f"proposals/{second['id']}/approve", expect=409)
    assert await story.api.facts() == ["I use Postgres.", "I use Remix and Heroku."]


async def test_two_waiting_changes_are_both_said_later(story):
    await two_waiting(story)
    assert "Postgres" in (text := await story.context("thanks")), text


async def test_a_rest_stays_although_an_old_version_said_it(story):
    await story.say("I drink tea", "I drink tea.", on="2026-01-01")
    await story.say(
        "I drink tea and cola", "I drink tea and cola.", decide=[("cola", "UPDATE", "tea")], on="2026-01-05"
    )
    await story.say(
        "I quit cola", "I quit cola.", decide=[("quit", "UPDATE", "tea and", "I drink tea.")], on="2026-02-05"
    )
    assert "I drink tea." in await story.api.facts()


async def test_one_turn_can_change_two_parts(story):
    await story.say("I use Remix, MongoDB and Heroku", "I use Remix, MongoDB and Heroku.")
    decide = [("Postgres", "UPDATE", "MongoDB", "I use Remix."), ("Fly", "UPDATE", "MongoDB", "I use Remix.")]
    await story.say("Moved to Postgres and Fly", "I use Postgres.", "I host on Fly.", decide=decide)
    assert sorted(await story.api.facts()) == ["I host on Fly.", "I use Postgres.", "I use Remix."]


async def test_one_turns_changes_to_two_parts_wait_together(story):
    await story.api.remember("I use Remix, MongoDB and Heroku.")
    decide = [("Postgres", "UPDATE", "MongoDB", "I use Remix."), ("Fly", "UPDATE", "MongoDB", "I use Remix.")]
    await story.say("Moved to Postgres and Fly", "I use Postgres.", "I host on Fly.", decide=decide)
    for each in await story.proposals():
        await story.api.call("POST", f"proposals/{each['id']}/approve")
    assert sorted(await story.api.facts()) == ["I host on Fly.", "I use Postgres.", "I use Remix."]


async def test_erasing_the_rest_takes_a_whole_that_still_held(story):
    await story.say(MEDS, MEDS, on="2026-01-05")
    await story.say(
        "I stop lithium in 2090",
        dated("From 2090 I no longer take lithium.", "2090", "2090"),
        decide=[("longer", "UPDATE", "sertraline", "I take sertraline.")],
        on="2026-02-05",
    )
    await story.api.call("POST", f"memories/{(await story.find('I take sertraline'))['id']}/erase")
    assert "sertraline" not in (text := await story.context("What medication do I take?")), text


async def test_the_rest_of_a_plan_does_not_take_its_date(story):
    both = dated("I see the dentist on 13 November and I am afraid of needles.", "13 November", "2025-11-13", "event")
    await story.say("Dentist on 13 November, I am afraid of needles", both, on="2025-10-01")
    await story.say(
        "Dentist is cancelled",
        "The visit is cancelled.",
        decide=[("cancelled", "DELETE", "dentist", "I am afraid of needles.")],
        on="2025-10-10",
    )
    assert "passed" not in (text := await story.context("Am I afraid of needles?", kinds=["fact"])), text


async def test_a_rest_stays_although_a_project_fact_says_the_same(story):
    await story.say("I use Next.js", {"text": "I use Next.js.", "type": "project"}, on="2024-01-05")
    await story.say(STACK, STACK, on="2026-01-05")
    await story.say("I moved to Postgres", "I use Postgres.", decide=TO_POSTGRES, on="2026-02-05")
    assert "I use Next.js." in await story.api.facts()


async def test_a_rest_stays_although_another_memory_once_said_it(story):
    await story.say("I use Next.js", "I use Next.js.", on="2025-01-05")
    await story.say("Now Remix", "I use Remix.", decide=[("Remix", "UPDATE", "Next")], on="2025-02-05")
    await story.say(STACK, STACK, on="2026-01-05")
    await story.say("I moved to Postgres", "I use Postgres.", decide=TO_POSTGRES, on="2026-02-05")
    assert "I use Next.js." in await story.api.facts()
