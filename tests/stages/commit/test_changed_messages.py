import asyncio
from itertools import permutations

import pytest

from support.client import eventually
from support.endpoint import echo_users, fact
from support.remains import in_store, on_disk


def delete(event_id):
    return {"event_id": event_id, "op": "delete"}


async def test_an_edit_is_extracted_afresh_and_a_delete_restores_what_was_superseded(start, anywhere):
    api = await start(**anywhere, summary_delay=0)
    await api.say("I live in Oslo.", session_id="s", timestamp="2020-01-01")
    await api.say("I live in Busan.", session_id="s", event_id="e", timestamp="2024-01-01", metadata={"a": 1})
    await api.summarized("Busan")
    before = (await api.memories())[0]["recorded_at"]

    await api.say("I live in Lima.", event_id="e", op="edit")
    await api.summarized("Lima")
    (home,) = await api.memories()
    assert (home["text"], home["session_id"], home["metadata"]) == ("I live in Lima.", "s", {"a": 1})
    assert [version["withdrawn"] for version in await api.history(home)] == [False, True, False]
    assert "Busan" not in str(await api.texts() + await api.texts(as_of="2024-06-01"))
    assert await api.texts("Busan", kinds=["turn"], known_at=before) == ["I live in Busan.", "I live in Oslo."]
    assert [result["outdated"] for result in await api.search("Lima", kinds=["turn"])] == [False, True]

    await api.say(delete("e"))
    assert await api.facts() == ["I live in Oslo."]
    await api.summarized("Oslo")
    assert not any(result["outdated"] for result in await api.search("Where do I live?"))
    assert await in_store(api.node.store, "Busan") == await in_store(api.node.store, "Lima") == []
    assert await api.status("e") == {"state": "resolved", "reason": "deleted"}


async def test_the_order_of_arrival_does_not_matter(api):
    events = [
        {"content": "I live in Oslo.", "session_id": "s", "timestamp": "2025-01-01"},
        {"content": "I live in Busan.", "op": "edit", "timestamp": "2025-01-02"},
        {"content": "I live in Lima.", "op": "edit", "timestamp": "2025-01-03"},
    ]
    for number, order in enumerate(permutations(events)):
        user = {"user_id": f"u{number}", "event_id": "e"}
        await api.say(*order, *order, **user)
        await api.say({"content": "Done.", "role": "assistant"}, user_id=f"u{number}")
        await api.reaches("resolved", "e", f"u{number}")
        (turn,) = await api.search("live", f"u{number}", kinds=["turn"], session_id="s")
        assert (turn["text"], turn["timestamp"][:10]) == ("I live in Lima.", "2025-01-01")
        assert await api.facts(f"u{number}") == ["I live in Lima."]
    assert await api.dead_letters() == []


async def test_a_delete_holds_when_it_arrives_first(start, anywhere):
    api = await start(**anywhere)
    await api.say(delete("e"))
    await api.say("I live in Oslo.", {"content": "I live in Oslo.", "op": "edit"}, event_id="e")
    await api.say("Hello.")
    assert await api.texts() == ["Hello."]
    assert await in_store(api.node.store, "Oslo") == []


async def test_an_edit_cannot_make_an_assistants_words_the_users(api):
    await api.say("Noted.", role="assistant", event_id="e")
    await api.say("I live in Oslo.", op="edit", event_id="e")
    assert ([result["role"] for result in await api.search("Oslo")], await api.facts()) == (["assistant"], [])


async def test_a_fact_that_another_turn_repeats_stays_in_that_turns_words(api, embedded):
    await api.say(
        {"content": "We relocated to Busan.", "event_id": "a"}, {"content": "I live in Busan.", "event_id": "b"}
    )
    await api.say(delete("a"))
    assert [(m["text"], m["sources"]) for m in await api.memories()] == [("I live in Busan.", ["b"])]
    assert await api.texts("Busan", kinds=["fact"]) == ["I live in Busan."]
    await eventually(lambda: not on_disk(embedded["data"], "relocat"))
    await api.say(delete("b"))
    assert await api.texts() == []


@pytest.mark.parametrize(("deleted", "facts"), [("a", ["I have a cat called Miso."]), ("b", [])])
async def test_a_fact_from_two_turns_stays_only_if_the_other_says_it_all(modelled, endpoint, deleted, facts):
    endpoint.script["extraction"] = lambda _: {"facts": [fact("I have a cat called Miso.", 1, 2)]}
    turns = [{"content": "I have a cat.", "event_id": "a"}, {"content": "I have a cat called Miso.", "event_id": "b"}]
    await modelled.say(*turns)
    assert [memory["sources"] for memory in await modelled.memories()] == [["a", "b"]]
    await modelled.say(delete(deleted))
    assert await modelled.facts() == facts


async def test_a_retraction_outlives_the_turn_that_it_retracted(api):
    await api.say_each("I live in Oslo.", {"content": "I live in Busan.", "event_id": "e"})
    await api.call("DELETE", f"memories/{(await api.memories())[0]['id']}")
    await api.say(delete("e"))
    assert await api.facts() == []


@pytest.mark.parametrize("change", [delete("e"), {"event_id": "e", "op": "edit", "content": "I like rain."}])
async def test_a_change_overtakes_a_model_that_is_still_reading_the_turn(modelled, endpoint, change):
    answer = asyncio.Event()

    async def slowly(material):
        await answer.wait()
        return echo_users(material)

    endpoint.once["extraction"].append(slowly)
    await modelled.send("I live in Oslo.", event_id="e")
    await eventually(lambda: endpoint.calls["extraction"])
    await modelled.say(change, wait="searchable")
    answer.set()
    await modelled.say("I have a dog.")
    assert await modelled.facts() == [*filter(None, [change.get("content")]), "I have a dog."]
    assert "Oslo" not in str(endpoint.calls["extraction"][1:])
