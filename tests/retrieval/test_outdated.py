"""The words that no longer hold are marked, whoever said them, and no others."""

import pytest

OSLO, PEANUTS = "I live in Oslo.", "I am allergic to peanuts."
MOVE = [("Bergen", "UPDATE", "Oslo")]


async def test_only_the_words_of_the_superseded_fact_are_marked(story):
    first = await story.say(f"{OSLO} My bike has a broken chain.", {"text": OSLO, "quote": OSLO})
    await story.say("I moved to Bergen", "I live in Bergen.", decide=MOVE)
    assert (await story.turn(first, "bike"))["outdated_words"] == [OSLO]
    assert f"user: (outdated) «{OSLO}» My bike has a broken chain." in await story.context(
        "What is wrong with my bike?"
    )
    assert (await story.api.cited("What is wrong with my bike?"))[0] == first
    assert (await story.api.texts("Where do I live?"))[0] == "I live in Bergen."


async def test_words_that_also_state_what_holds_are_partly_outdated(story):
    await story.say("Oslo resident with a peanut allergy", OSLO, PEANUTS)
    await story.say("I moved to Bergen", "I live in Bergen.", decide=MOVE)
    assert "(partly outdated) user: Oslo resident" in await story.context("Where did I live before?", min_relevance=0)


async def test_an_assistants_echoes_of_a_superseded_fact_are_marked(story):
    await story.say(OSLO, OSLO, on="2026-01-05")
    reply = await story.reply("Oslo is lovely in winter. Dress warmly.", on="2026-01-05")
    await story.say("Any idea for Sunday?", on="2026-02-05")
    later = await story.reply("Since you live in Oslo, try the fjord sauna.", on="2026-02-05")
    await story.say("How many people live in Oslo?", on="2026-03-05")
    asked = await story.reply("About 700,000 people live in Oslo.", on="2026-03-05")
    assert not (await story.turn(later, "Oslo"))["outdated"]
    await story.say("I moved to Bergen", "I live in Bergen.", decide=MOVE, on="2026-04-05")
    after = await story.reply("So you no longer live in Oslo.", on="2026-04-05")
    marked = [(await story.turn(each, "Oslo")).get("outdated_words") for each in (reply, later, asked, after)]
    assert marked == [["Oslo is lovely in winter."], ["Since you live in Oslo, try the fjord sauna."], None, None]
    assert not (await story.turn(later, "Oslo", as_of="2026-03-01T00:00:00Z"))["outdated"]
    await story.api.call("POST", f"memories/{(await story.api.memories())[0]['id']}/revert", {"version": 1})
    assert not (await story.turn(later, "Oslo"))["outdated"]


async def test_an_echo_in_korean_is_marked(story):
    await story.say("저 부산 살아요", "저는 부산에 살아요.")
    reply = await story.reply("부산에 사시는군요! 무엇을 도와드릴까요?")
    await story.say("대구로 이사했어요", "저는 대구에 살아요.", decide=[("대구", "UPDATE", "부산")])
    assert (await story.turn(reply, "부산"))["outdated_words"] == ["부산에 사시는군요!"]


async def test_an_echo_of_what_still_holds_is_not_marked(story):
    await story.say("I use Remix and MongoDB", "I use Remix and MongoDB.")
    reply = await story.reply("Remix is a fine choice. MongoDB needs indexes.")
    await story.say("On Postgres now", "I use Postgres.", decide=[("Postgres", "UPDATE", "MongoDB", "I use Remix.")])
    assert (await story.turn(reply, "Remix"))["outdated_words"] == ["MongoDB needs indexes."]


@pytest.mark.parametrize(
    ("claim", "denial"),
    [
        ("Since you use Kubernetes, add a probe.", {"text": "I do not use Kubernetes."}),
        (
            "Da du Kubernetes nutzt, nimm Helm.",
            {"text": "Ich nutze kein Kubernetes.", "denies": "Da du Kubernetes nutzt"},
        ),
    ],
)
async def test_a_claim_that_the_user_denies_is_marked(story, claim, denial):
    await story.say("How do I deploy?")
    reply = await story.reply(f"Build an image first. {claim}")
    denied = await story.say("I never said that", denial)
    assert (await story.turn(reply, "Kubernetes"))["outdated_words"] == [claim]
    assert f"(outdated) «{claim}»" in await story.context("Do I use Kubernetes?", min_relevance=0)
    await story.api.say({"event_id": denied, "op": "delete"})
    assert not any(each["outdated"] for each in await story.api.search("Kubernetes"))
