"""A change ends only what it changes, and takes effect with nobody to approve it."""

import pytest

from memstream.memory.ledger.fold import Memory
from memstream.memory.records import FactDraft
from memstream.stages.facts.resolution.neighbours import targets_among
from support.endpoint import retold
from support.story import Story

STACK = "I use Next.js and MongoDB."
TO_POSTGRES = [("Postgres", "UPDATE", "MongoDB", "I use Next.js.")]


async def test_what_still_holds_stays_with_its_first_sources(start, endpoint, anywhere):
    story = Story(api := await start(**anywhere, **endpoint.as_model), endpoint)
    first = await story.say(STACK, STACK, on="2026-01-05")
    second = await story.say("I moved to Postgres", "I use Postgres.", decide=TO_POSTGRES, on="2026-02-05")
    held = {each["text"]: (each["sources"], each["timestamp"][:10]) for each in await api.memories()}
    assert held == {"I use Postgres.": ([second], "2026-02-05"), "I use Next.js.": ([first], "2026-01-05")}
    assert (await api.texts("Do I use Next.js?", kinds=["fact"]))[0] == "I use Next.js."
    await api.call("DELETE", "sessions", session_id="2026-01-05")
    assert await api.facts() == ["I use Postgres."]


@pytest.mark.parametrize("op", ["UPDATE", "DELETE"])
async def test_what_a_fact_implied_can_still_hold(story, op):
    await story.say("I'm vegetarian", "I am vegetarian.")
    await story.say("I eat fish again", "I eat fish.", decide=[("fish", op, "vegetarian", "I do not eat meat.")])
    assert "I do not eat meat." in (facts := await story.api.facts())
    assert "I am vegetarian." not in facts


async def test_each_of_several_ended_memories_keeps_its_own_rest(story):
    await story.say("I walk Rex and Bo daily", "I walk Rex and Bo daily.")
    await story.say("Rex and the cat sleep in my bed", "Rex and the cat sleep in my bed.")
    ends = [("died", "DELETE", "walk", "I walk Bo daily."), ("died", "DELETE", "bed", "The cat sleeps in my bed.")]
    await story.say("Rex died", "Rex died.", decide=ends)
    assert sorted(await story.api.facts()) == ["I walk Bo daily.", "Rex died.", "The cat sleeps in my bed."]


@pytest.mark.parametrize("rest", [STACK, "i use next.js and mongodb"])
async def test_a_target_that_is_still_true_as_a_whole_does_not_end(story, rest):
    await story.say(STACK, STACK)
    await story.say("I added Redis", "I use Redis.", decide=[("Redis", "UPDATE", "MongoDB", rest)])
    assert await story.api.facts() == [STACK, "I use Redis."]


async def test_a_rest_that_is_held_already_is_not_doubled(story):
    await story.say(STACK, STACK)
    await story.say("I use Next.js.", "I use Next.js.")
    await story.say("I moved to Postgres", "I use Postgres.", decide=TO_POSTGRES)
    assert await story.api.facts() == ["I use Postgres.", "I use Next.js."]


async def test_a_statement_that_arrives_late_keeps_what_the_later_one_left(story, endpoint):
    await story.say("I moved to Postgres", "I use Postgres.", on="2026-02-05")
    late = await story.say(STACK, STACK, decide=[("MongoDB", "UPDATE", "Postgres", "I use Next.js.")], on="2026-01-05")
    assert endpoint.calls["resolution"][-1]["candidates"][0]["before"] == [0]
    assert [(each["text"], each["sources"] == [late]) for each in await story.api.memories()] == [
        ("I use Postgres.", False),
        ("I use Next.js.", True),
    ]


async def test_the_rest_of_a_sensitive_memory_is_sensitive(story):
    await story.say("I take lithium and sertraline", "I take lithium and sertraline.")
    await story.api.edit((await story.api.memories())[0], sensitive=True)
    stop = [("stopped", "DELETE", "sertraline", "I take sertraline.")]
    await story.say("I stopped lithium", "I stopped taking lithium.", decide=stop)
    assert [(each["text"], each["sensitive"]) for each in await story.api.memories()] == [("I take sertraline.", True)]


async def test_a_weak_model_cannot_invent_a_rest(start, endpoint):
    story = Story(await start(strict_facts=True, **endpoint.as_model), endpoint)
    await story.say(STACK, STACK)
    await story.say("I use Postgres now.", "I use Postgres.", decide=[("Postgres", "UPDATE", "MongoDB", "I use Vue.")])
    assert await story.api.facts() == ["I use Postgres."]


@pytest.mark.parametrize(("count", "waits"), [(4, False), (10, False), (11, True)])
async def test_up_to_ten_endings_take_effect(story, count, waits):
    symptoms = [f"I get headache number {n}." for n in range(count)]
    await story.say("So many headaches", *symptoms)
    cured = "My headaches are cured."
    await story.say(cured, cured, decide=[("cured", "DELETE", each) for each in symptoms])
    assert await story.api.facts() == [*symptoms * waits, cured]
    assert [each["reason"] for each in await story.proposals()] == ["retires_too_many"] * waits


async def test_a_profile_fact_is_shown_however_far_it_is_and_can_be_changed(story, endpoint):
    await story.say("서울 살아요", "저는 서울에 살아요.")
    likes = [{"text": f"I collect keys and lamps of the kind {n}.", "type": "preference"} for n in range(32)]
    await story.say("My collection", *likes)
    new = "I collect the keys and lamps for my own place by the sea today."
    await story.say(new, new, decide=[("sea", "UPDATE", "서울")])
    asked = endpoint.calls["resolution"][-1]
    assert asked["memories"][0]["n"] not in asked["candidates"][0]["near"]
    assert (await story.api.facts())[0] == new


def test_another_speakers_memory_is_no_target_although_it_is_shown():
    said = {"kind": "fact", "id": "", "actor": "extractor", "timestamp": "2026-01-05T12:00:00Z", "model": "m"}
    quoted = {"event_id": "e", "start": 0, "end": 1, "turn_chars": 1}
    ana, ben, bens_next = (FactDraft(**said, name=name, quoted=quoted) for name in ("Ana", "Ben", "Ben"))
    assert targets_among({0, 1, 2}, [Memory((ana,)), Memory((ben,))], [bens_next], {2: []}, strict=False) == {2: {1}}


def rule(text):
    return {"text": text, "type": "rule"}


@pytest.mark.parametrize("op", ["UPDATE", "DELETE", "NOOP"])
@pytest.mark.parametrize("first", ["tutor", None])
async def test_one_agents_rule_does_not_end_anothers(story, op, first):
    await story.say("Answer in French", rule("Answer in French."), agent_id=first)
    decide = [("English", op, "French")] if first or op != "NOOP" else []
    await story.say("Answer in English", rule("Answer in English."), decide=decide, agent_id="coder")
    tutor, coder = [await story.context("hello", agent_id=agent) for agent in ("tutor", "coder")]
    assert "French" in tutor
    assert "English" not in tutor
    assert "English" in coder.splitlines()[2]


async def test_agents_with_the_same_rule_change_it_apart(story):
    for agent in ("tutor", "coder"):
        await story.say("Answer in French", rule("Answer in French."), agent_id=agent)
    assert (await story.context("hello", kinds=["fact"])).count("French") == 1
    await story.say(
        "Answer in English", rule("Answer in English."), decide=[("English", "UPDATE", "French")], agent_id="tutor"
    )
    assert {(each["agent_id"], each["text"]) for each in await story.api.memories()} == {
        ("tutor", "Answer in English."),
        ("coder", "Answer in French."),
    }


async def test_a_fact_is_found_under_each_metadata_that_it_was_said_with(api):
    for app in ("mail", "chat"):
        await api.say("I am allergic to peanuts.", metadata={"app": app})
    for app in ("mail", "chat"):
        [found] = await api.search("allergy", kinds=["fact"], metadata={"app": app})
        assert found["metadata"] == {"app": app}
        assert "peanuts" in (await api.context("thanks", metadata={"app": app}))["text"]
        listed = await api.post("/mem0/v3/memories/", {"filters": {"user_id": "u", "metadata": {"app": app}}})
        assert listed.json()["count"] == 1
    assert await api.search("allergy", kinds=["fact"], metadata={"app": "other"}) == []


async def test_an_ending_and_a_new_start_in_one_turn_both_stay_in_the_summary(start, endpoint):
    endpoint.script["summary"] = retold
    story = Story(api := await start(summary_delay=0.5, **endpoint.as_model), endpoint)
    await story.say("I am a postie", "I am a postie.", on="2026-01-05")
    left, joined = ({"text": text, "quote": text} for text in ("I left the post.", "I work at a chandlery."))
    ends = [("left", "DELETE", "postie"), ("chandlery", "UPDATE", "postie")]
    await story.say("I left the post. I work at a chandlery.", left, joined, decide=ends, on="2026-02-05")
    await api.summarized("chandlery")
    assert "I left the post. I work at a chandlery." in await api.summaries()
