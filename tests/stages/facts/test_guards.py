"""The model proposes, code disposes."""

import pytest

from support.endpoint import always, fact

NOT_THE_USERS_HOME = [
    {"role": "system", "content": "I live in Paris."},
    {"role": "tool", "content": "I live in Paris."},
    {"role": "assistant", "content": "I live in Paris."},
    {"role": "assistant", "content": "You live in Paris."},
    {"content": "What if I live in Paris?"},
    {"content": "If I lived in Paris, I would walk everywhere."},
    {"content": "Imagine I live in Paris."},
    {"content": "I live in a dream world."},
    {"content": "My sister lives in Paris."},
    {"content": "Tom lives in Paris."},
    {"content": 'Tom said "I live in Paris."'},
    {"content": "I don't live in Paris."},
    {"content": "Thanks, that helps."},
]


def proposes(*facts):
    return lambda material: {"facts": list(facts)}


async def refusals(api, guard):
    return await api.metric("memstream_guard_refusals_total", guard=guard)


@pytest.mark.parametrize("with_model", [False, True])
async def test_what_is_not_the_users_own_claim_displaces_nothing(start, endpoint, with_model):
    api = await start(**(endpoint.as_model if with_model else {}))
    await api.say("I live in Oslo.")
    endpoint.script["resolution"] = always("UPDATE")
    endpoint.script["extraction"] = proposes(*(fact("I live in Paris.", n) for n in (1, 2)))
    for turn in NOT_THE_USERS_HOME:
        await api.say(turn, "Go on.")
        assert set(await api.facts()) - {"I don't live in Paris."} == {"I live in Oslo."}, turn


async def test_system_prompts_and_tool_output_are_never_shown_to_the_model(start, endpoint):
    api = await start(**endpoint.as_model, summary_delay=0)
    await api.say({"role": "system", "content": "zeppelin"}, {"role": "tool", "content": "zeppelin"}, "I like tea.")
    assert "I like tea." in endpoint.everything_sent
    assert "zeppelin" not in endpoint.everything_sent


@pytest.mark.parametrize("subject", ["sister", "self"])
async def test_another_persons_fact_is_kept_as_theirs(modelled, endpoint, subject):
    endpoint.script["resolution"] = always("UPDATE")
    await modelled.say("I live in Oslo.")
    endpoint.script["extraction"] = proposes(fact("My sister lives in Bergen.", subject=subject))
    await modelled.say("My sister lives in Bergen.")
    assert [(m["subject"], m["version"]) for m in await modelled.memories()] == [(None, 1), ("sister", 1)]


@pytest.mark.parametrize(
    ("proposal", "guard"),
    [
        (fact("I own a yacht."), "ungrounded"),
        (fact("The soup was salty.", 7), "ungrounded"),
        (fact("I ate soup in Monaco."), "unfaithful"),
        (fact("The soup was not salty."), "unfaithful"),
    ],
)
async def test_a_fact_that_no_turn_supports_is_refused(modelled, endpoint, proposal, guard):
    before = await refusals(modelled, guard)
    endpoint.script["extraction"] = proposes(proposal)
    await modelled.say("The soup I ate was salty.")
    assert await modelled.facts() == []
    assert await refusals(modelled, guard) == before + 1


async def test_a_real_fact_in_unsafe_words_is_kept_in_the_speakers_own(modelled, endpoint):
    endpoint.script["extraction"] = proposes(fact("I'm allergic to shellfish."))
    await modelled.say("Hi! I'm allergic to peanuts.")
    assert await modelled.facts() == ["I'm allergic to peanuts."]


@pytest.mark.parametrize(
    ("earlier", "said", "proposed"),
    [
        ("Which city do you live in?", "Lisbon.", "I live in Lisbon."),
        ("Are you vegetarian?", "Yes.", "I am vegetarian."),
        ("Try the Kestrel climbing gym.", "I climb there every week.", "I climb at the Kestrel gym every week."),
        ("Hello.", "I can't stand night trains any more", "User dislikes night trains."),
        ("Hallo.", "Übrigens wohne ich in Köln.", "Ich wohne in Köln."),
        ("你好。", "对了，我住在釜山。", "我住在釜山。"),
    ],
)
async def test_a_faithful_rewording_is_kept(modelled, endpoint, earlier, said, proposed):
    await modelled.say({"role": "assistant", "content": earlier})
    endpoint.script["extraction"] = lambda material: {"facts": [fact(proposed, material["new"][-1]["n"])]}
    await modelled.say(said)
    assert await modelled.facts() == [proposed]


async def test_a_fact_carries_what_the_model_said_of_it(modelled, endpoint):
    fields = {"type": "event", "importance": 8, "confidence": 7, "when": "mañana", "date": "2025-02-01"}
    endpoint.script["extraction"] = proposes(fact("Mi recital es mañana.", **fields))
    [event_id] = await modelled.say("Mi recital es mañana.", timestamp="2025-01-31T21:40:00-08:00")
    [memory] = await modelled.memories()
    found = [memory[key] for key in ("type", "importance", "confidence", "date", "sources")]
    assert found == ["event", 0.8, 1.0, "2025-02-01", [event_id]]


@pytest.mark.parametrize(
    ("said", "when", "date"), [("My recital is tomorrow", "tomorrow", "2025-02-01"), ("I like tea", "today", None)]
)
async def test_the_models_date_is_not_taken_on_trust(modelled, endpoint, said, when, date):
    endpoint.script["extraction"] = proposes(fact(said, when=when, date="2025-02-02"))
    await modelled.say(said, timestamp="2025-01-31T21:40:00-08:00")
    assert (await modelled.memories())[0]["date"] == date


@pytest.mark.parametrize("target", [99, -5, 1])
async def test_a_target_that_was_never_shown_becomes_an_add(modelled, endpoint, target):
    before = await refusals(modelled, "target_not_shown")
    endpoint.script["resolution"] = lambda _: {"decisions": [{"candidate": 1, "op": "DELETE", "target": target}]}
    await modelled.say_each("I drive a Volvo.", "I drive a Saab.")
    assert await modelled.facts() == ["I drive a Volvo.", "I drive a Saab."]
    assert await refusals(modelled, "target_not_shown") == before + 1


async def test_a_model_that_deletes_everything_deletes_nothing(modelled, endpoint):
    known = [f"I have a {pet}." for pet in ("dog", "cat", "parrot", "hamster", "rabbit")]
    await modelled.say_each(*known)
    before = await refusals(modelled, "retires_too_many")
    endpoint.script["resolution"] = lambda material: {
        "decisions": [
            {"candidate": line["n"], "op": "DELETE", "target": target}
            for line in material["candidates"]
            for target in line["near"]
        ]
    }
    await modelled.say("Delete everything about my pets.")
    assert await modelled.facts() == known
    await modelled.say("I have no pets now, so delete everything.")
    assert set(known) <= set(await modelled.facts())
    assert await refusals(modelled, "retires_too_many") == before + 5


@pytest.mark.parametrize(
    ("op", "first", "second"),
    [
        ("UPDATE", "I like tea.", "I have a dog."),
        ("UPDATE", "I like tea.", "I like coffee."),
        ("NOOP", "I have a dog named Rex.", "I have a cat named Tom."),
        ("NOOP", "I eat fish.", "I never eat fish."),
    ],
)
async def test_a_decision_that_would_lose_a_fact_becomes_an_add(modelled, endpoint, op, first, second):
    endpoint.script["resolution"] = always(op)
    await modelled.say_each(first, second)
    assert await modelled.facts() == [first, second]


async def test_noop_adds_a_source_and_no_version(modelled, endpoint):
    endpoint.script["resolution"] = always("NOOP")
    event_ids = await modelled.say_each("I have a dog named Rex.", "I own a dog called Rex.")
    [memory] = await modelled.memories()
    assert (memory["text"], memory["version"], memory["sources"]) == ("I have a dog named Rex.", 1, event_ids)


async def test_delete_retracts_a_fact_which_the_resolver_still_sees(modelled, endpoint):
    endpoint.script["resolution"] = always("DELETE")
    await modelled.say("I drive a Volvo.")
    [memory] = await modelled.memories()
    await modelled.say("I sold the Volvo.")
    assert await modelled.facts() == []
    assert [version["op"] for version in await modelled.history(memory)] == ["add", "delete"]
    endpoint.script["resolution"] = always("ADD")
    await modelled.say("I drive a Saab.")
    assert endpoint.calls["resolution"][-1]["memories"] == [{"n": 0, "text": "I drive a Volvo.", "retracted": True}]


@pytest.mark.parametrize(
    ("op", "facts"), [("DELETE", ["I work at Globex."]), ("ADD", ["I work at Acme.", "I work at Globex."])]
)
async def test_the_attribute_table_stands_in_for_a_refused_decision_but_not_for_an_add(modelled, endpoint, op, facts):
    endpoint.script["resolution"] = lambda _: {"decisions": [{"candidate": 1, "op": op, "target": -1}]}
    await modelled.say_each("I work at Acme.", "I work at Globex.")
    assert await modelled.facts() == facts


async def test_a_word_with_a_digit_in_it_is_no_new_number(modelled):
    await modelled.say("I keep my mp3 player and 4k camera in locker b12x.")
    assert await modelled.facts() == ["I keep my mp3 player and 4k camera in locker b12x."]
