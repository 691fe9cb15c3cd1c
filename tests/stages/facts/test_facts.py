"""How facts are learned and change, with no model and with a scripted one that decides as a good one would."""

import pytest

from support.endpoint import always


@pytest.fixture(params=["extractive", "model"])
async def api(request, start, endpoint):
    endpoint.script["resolution"] = always("UPDATE")
    return await start(**(endpoint.as_model if request.param == "model" else {}))


@pytest.fixture(params=["one by one", "in one batch"])
def say(request, api):
    return api.say_each if request.param == "one by one" else api.say


async def test_a_change_of_heart_is_current_and_the_old_fact_is_history(api, say):
    liked, disliked = await say("I enjoy night trains", "I can't stand night trains any more")
    [memory] = await api.memories()
    assert (memory["text"], memory["version"], memory["sources"]) == (
        "I can't stand night trains any more",
        2,
        [disliked],
    )
    old, new = await api.history(memory)
    assert (old["text"], old["sources"], old["current"]) == ("I enjoy night trains", [liked], False)
    assert (old["valid_to"], new["valid_to"], new["current"]) == (new["valid_from"], None, True)


async def test_two_allergies_are_two_facts(api, say):
    await say("I'm allergic to peanuts.", "I'm allergic to shellfish.")
    assert await api.facts() == ["I'm allergic to peanuts.", "I'm allergic to shellfish."]


async def test_a_fact_said_four_times_is_one_fact_with_four_sources(api, say):
    event_ids = await say("I play the cello.", "I play the cello.", "i play the cello", "I play the cello!")
    [memory] = await api.memories()
    assert (memory["version"], memory["sources"]) == (1, event_ids)


async def test_an_old_statement_that_arrives_late_is_history(api, say):
    await say(
        {"content": "I live in Busan.", "timestamp": "2025-03-14T10:00:00Z"},
        {"content": "I live in Oslo.", "timestamp": "2022-06-01T10:00:00Z"},
    )
    [memory] = await api.memories()
    assert memory["text"] == "I live in Busan."
    late = (await api.history(memory))[1]
    assert (late["text"], late["current"], late["valid_to"]) == ("I live in Oslo.", False, "2025-03-14T10:00:00Z")
    then = await api.search("Where do I live?", kinds=["fact"], as_of="2023-01-01")
    assert [result["text"] for result in then] == ["I live in Oslo."]


async def test_moving_back_is_a_third_version(api, say):
    await say("I live in Oslo.", "I moved to Busan.", "I live in Oslo.")
    [memory] = await api.memories()
    assert (memory["text"], memory["version"]) == ("I live in Oslo.", 3)


async def test_tomorrow_is_the_day_after_the_speakers_own(api):
    await api.say("My recital is tomorrow", timestamp="2025-01-31T21:40:00-08:00")
    [memory] = await api.memories()
    assert (memory["date"], memory["text"]) == ("2025-02-01", "My recital is tomorrow (2025-02-01)")


async def test_denying_another_value_displaces_nothing(api):
    await api.say_each("I live in Oslo.", "I don't live in Paris.")
    assert "I live in Oslo." in await api.facts()


async def test_speakers_in_a_room_never_overwrite_each_other(api, say):
    await say(
        {"content": "I live in Oslo.", "name": "Sam", "speaker_id": "p1"},
        {"content": "I live in Rome.", "name": "Sam", "speaker_id": "p2"},
        {"content": "I live in Oslo.", "name": "Ines"},
        {"content": "I moved to Busan.", "name": "Samuel", "speaker_id": "p2"},
    )
    assert [(m["speaker_id"] or m["name"], m["text"]) for m in await api.memories()] == [
        ("p1", "I live in Oslo."),
        ("p2", "I moved to Busan."),
        ("Ines", "I live in Oslo."),
    ]


async def test_a_memory_that_a_person_gave_is_left_alone(api):
    given = await api.remember("I live in Oslo.")
    await api.say("I live in Oslo no longer, I live in Bergen.")
    assert (await api.memories())[0] == given


async def test_infer_false_is_searchable_but_never_extracted_or_shown(api, endpoint):
    [private] = await api.say("I live in Zanzibar.", infer=False)
    await api.say("I play the cello.")
    assert await api.facts() == ["I play the cello."]
    assert (await api.search("Zanzibar"))[0]["sources"] == [private]
    assert "Zanzibar" not in endpoint.everything_sent
