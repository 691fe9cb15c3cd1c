"""Projects last while they are talked about, decisions until they change, and a change holds from its date."""

import pytest

from support.story import Story, dated

APP, HOST, STRIPE = "I am building a recipe app.", "It is hosted on Vercel.", "We chose Stripe for payments."
NIGHTS, DAYS = "I work night shifts.", "From February I work day shifts (2026-02)"


def project(text, type="project"):
    return {"text": text, "type": type}


async def begin(story):
    await story.say(f"{APP} {HOST} {STRIPE}", project(APP), project(HOST), project(STRIPE, "decision"), on="2025-01-05")


async def announce(story, type="profile"):
    first = await story.say("I work night shifts", NIGHTS, on="2025-11-01")
    change = dated("From February I work day shifts.", "in February", "2026-02", type)
    await story.say("I switch to day shifts in February", change, decide=[("day", "UPDATE", "night")], on="2025-12-10")
    return first


async def test_a_project_lasts_while_it_is_talked_about(start, endpoint, anywhere):
    story = Story(await start(**anywhere, **endpoint.as_model), endpoint)
    await begin(story)
    await story.say("The search box of my app is slow", on="2025-03-01")
    await story.say("Users want to print recipes, how do I add that?", on="2025-05-10")
    await story.say("Which hiking boots are good in the rain?", on="2025-07-20")
    assert await story.facts("2025-08-01") == [APP, HOST, STRIPE]
    assert await story.facts("2025-08-15") == [STRIPE]


async def test_months_that_arrive_at_once_keep_their_project(story, endpoint):
    def extract(material):
        line = material["new"][0]
        return {"facts": [project(APP) | {"quote": APP, "sources": [1]}] if line["text"] == APP else []}

    endpoint.script["extraction"] = extract
    said = {"01": APP, "03": "My recipe app crashes", "05": "A logo for the recipe app?", "07": "The app needs a login"}
    await story.api.say(
        *({"content": t, "timestamp": f"2025-{m}-05T12:00:00Z", "session_id": m} for m, t in said.items())
    )
    assert await story.facts("2025-09-20") == [APP]


async def test_a_project_needs_no_model_to_last_and_an_edit_does_not_fix_its_end(api):
    await api.say(APP, timestamp="2025-01-05T12:00:00Z")
    [memory] = (await api.call("GET", "memories", include_all=True))["memories"]
    await api.edit(memory, labels=["work"])
    await api.say("How can my recipe app load faster?", timestamp="2025-03-20T12:00:00Z")
    [memory] = (await api.call("GET", "memories", include_all=True))["memories"]
    assert memory["expires_at"][:10] == "2025-06-18"


async def test_an_expiry_that_a_person_set_is_not_extended(api):
    await api.remember(APP, type="project", timestamp="2025-01-05T12:00:00Z", expires_at="2025-04-01T00:00:00Z")
    await api.say("How can my recipe app load faster?", timestamp="2025-03-20T12:00:00Z")
    assert (await api.call("GET", "memories", include_all=True))["memories"][0]["expires_at"][:10] == "2025-04-01"


async def test_what_replaces_a_decision_lasts_too(story):
    await begin(story)
    await story.say(
        "We use Paddle now", project("We use Paddle."), decide=[("Paddle", "UPDATE", "Stripe")], on="2025-01-20"
    )
    assert await story.api.facts() == ["We use Paddle."]


async def test_what_has_expired_is_found_marked_only_by_a_question_about_the_past(story):
    await begin(story)
    assert await story.api.texts("Where is my app hosted?", kinds=["fact"]) == [STRIPE]
    best = (await story.api.search("Where did I host it, Vercel?", kinds=["fact"]))[0]
    assert (best["text"], best["state"], best["outdated"]) == (HOST, "expired", True)
    assert f"{HOST} (expired on 2025-04-05)" in await story.context("Where was it hosted?", kinds=["fact"])


async def test_renewals_survive_an_export_and_go_with_their_memory(story):
    await begin(story)
    await story.say("The search box of my app is slow", on="2025-03-01")
    lines = await story.api.export()
    assert (await story.api.http.post("/v1/import", params={"user_id": "v"}, content=lines)).status_code == 200
    assert len((await story.api.call("GET", "memories", user_id="v", as_of="2025-05-01T00:00:00Z"))["memories"]) == 3
    for memory in (await story.api.call("GET", "memories", include_all=True))["memories"]:
        await story.api.call("POST", f"memories/{memory['id']}/erase")
    assert "renewal" not in await story.api.export()


@pytest.mark.parametrize("type", ["profile", "project", "event"])
async def test_a_change_holds_from_its_date(story, type):
    first = await announce(story, type)
    assert await story.facts("2026-01-31") == [NIGHTS, DAYS]
    assert await story.facts("2026-02-01") == await story.api.facts() == [DAYS]
    before, after = [
        await story.context("Which shifts do I work?", on, kinds=["fact"]) for on in ("2026-01-10", "2026-06-01")
    ]
    assert f"{NIGHTS} (until 2026-02-01)" in before
    assert "in effect" not in before
    assert f"{DAYS} (now in effect)" in after
    assert "night" not in after
    assert not (await story.turn(first, "shifts", now="2026-01-10T00:00:00Z"))["outdated"]
    assert (await story.turn(first, "shifts"))["outdated"]
    nights = (await story.api.call("GET", "memories", include_all=True))["memories"][0]
    assert (nights["state"], nights["valid_to"][:10]) == ("ended", "2026-02-01")


async def test_a_change_that_is_announced_beside_what_holds_ends_it_on_its_date(story):
    change = dated("From February I work day shifts.", "February", "2026-02")
    await story.say(
        "I work nights, days from February", NIGHTS, change, decide=[("day", "UPDATE", "night")], on="2025-12-10"
    )
    assert (await story.facts("2026-01-31"), await story.facts("2026-02-01")) == ([NIGHTS, DAYS], [DAYS])


async def test_saying_it_again_before_the_date_changes_nothing_and_after_it_does(story):
    await announce(story)
    await story.say("I work night shifts", NIGHTS, on="2026-01-10")
    assert await story.facts("2026-02-10") == [DAYS]
    await story.say("I still work night shifts", NIGHTS, decide=[("night", "DELETE", "day shifts")], on="2026-03-01")
    assert await story.api.facts() == [NIGHTS]


async def test_a_change_that_is_called_off_ends_nothing(story):
    await announce(story)
    await story.say(
        "The switch is off", "The switch is off.", decide=[("off", "DELETE", "day shifts")], on="2026-01-10"
    )
    assert await story.api.facts() == [NIGHTS]


async def test_a_change_that_is_moved_ends_on_its_new_date(story):
    await announce(story)
    moved = dated("From April I work day shifts.", "April", "2026-04")
    await story.say("Days only from April", moved, decide=[("April", "UPDATE", "February")], on="2026-01-10")
    assert await story.facts("2026-03-15") == [NIGHTS, "From April I work day shifts (2026-04)"]
    assert await story.api.facts() == ["From April I work day shifts (2026-04)"]


async def test_an_announcement_that_is_deleted_as_a_message_ends_nothing(story):
    await announce(story)
    await story.api.call("DELETE", "sessions", session_id="2025-12-10")
    assert await story.api.facts() == [NIGHTS]


async def test_an_ending_can_be_reverted(story):
    await announce(story)
    nights = (await story.api.call("GET", "memories", include_all=True))["memories"][0]
    assert [(each["op"], each["withdrawn"]) for each in await story.api.history(nights)] == [
        ("add", False),
        ("delete", False),
    ]
    await story.api.call("POST", f"memories/{nights['id']}/revert", {"version": 1})
    assert await story.api.facts() == [NIGHTS, DAYS]


async def test_a_plan_that_gets_another_date_is_replaced_at_once_and_reads_as_past_afterwards(story):
    visit = dated("I see the dentist on 6 November.", "6 November", "2025-11-06", "event")
    await story.say("Dentist on 6 November", visit, on="2025-10-01")
    moved = dated("I see the dentist on 13 November.", "13 November", "2025-11-13", "event")
    await story.say("Moved to 13 November", moved, decide=[("13", "UPDATE", "6 Nov")], on="2025-10-10")
    assert await story.facts("2025-10-11") == ["I see the dentist on 13 November (2025-11-13)"]
    assert "passed" not in await story.context("When is the dentist?", "2025-11-13", kinds=["fact"])
    assert "(2025-11-13) (that date has passed)" in await story.context("When is the dentist?", "2026-01-10")
    assert (await story.api.memories())[0]["plan"] == "past"


async def test_the_model_can_end_a_target_at_once_whatever_the_date(story):
    await story.say("The wedding is in spring", "My wedding is in spring.", on="2025-10-01")
    moved = dated("My wedding is in October.", "October", "2026-10")
    await story.say("We moved it to October", moved, decide=[("October", "CORRECT", "spring")], on="2025-12-01")
    assert await story.facts("2025-12-02") == ["My wedding is in October (2026-10)"]


async def test_a_revert_to_a_version_that_has_expired_holds(api):
    memory = await api.remember(
        "My gate code is 12.", expires_at="2025-01-01T00:00:00Z", timestamp="2024-01-01T00:00:00Z"
    )
    await api.edit(memory, text="My gate code is 34.", expires_at=None)
    await api.call("POST", f"memories/{memory['id']}/revert", {"version": 1})
    assert [(each["text"], each["expires_at"]) for each in await api.memories()] == [("My gate code is 12.", None)]


async def test_a_minor_step_does_not_last_as_long_as_its_project(story):
    step = project("I am looking for a scanner.") | {"importance": 4}
    await story.say(f"{APP} I need a scanner.", project(APP), step, on="2025-01-05")
    await story.say("My recipe app crashes", on="2025-03-01")
    assert await story.facts("2025-05-01") == [APP]


@pytest.mark.parametrize("is_continued", [True, False])
async def test_the_model_tells_talk_of_a_project_that_shares_no_word_with_it(story, endpoint, is_continued):
    await begin(story)
    endpoint.script["extraction"] = lambda material: {"facts": [], "continues": [1] * is_continued}
    await story.api.say("The checkout button throws a 500", timestamp="2025-03-01T12:00:00Z")
    assert {each["text"] for each in endpoint.calls["extraction"][-1]["projects"]} == {APP, HOST}
    assert await story.facts("2025-05-01") == [*[APP, HOST] * is_continued, STRIPE]


async def test_the_extractor_is_shown_no_hidden_project(story, endpoint):
    await story.api.remember(APP, type="project", hidden=True)
    await story.say("The checkout button throws a 500")
    assert "recipe" not in endpoint.everything_sent
