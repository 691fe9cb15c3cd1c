"""Erasures, decisions and turns report what really happened."""

import asyncio

import pytest

from memstream.log.base import Outgoing
from memstream.log.topics import TURNS
from support.client import eventually


async def proposals(api, state="open"):
    return (await api.call("GET", "proposals", state=state))["proposals"]


async def decide(api, proposal, decision, **options):
    return await api.call("POST", f"proposals/{proposal['id']}/{decision}", **options)


@pytest.fixture
async def confirmed(api):
    await api.say("I live in Oslo.", session_id="s", metadata={"channel": "private"})
    await api.edit(memory := (await api.memories())[0], confirmed=True)
    return memory


@pytest.mark.parametrize(
    ("path", "named"),
    [("sessions", {"session_id": "s"}), ("users", {}), ("speakers", {"speaker": "p", "user_id": None})],
)
async def test_an_erasure_removes_what_its_preview_lists_and_then_matches_nothing(api, path, named):
    await api.say("I live in Oslo.", "Good morning.", session_id="s", speaker_id="p")
    preview = await api.call("GET", "erasure-preview", **named)
    assert [(each["text"], each["outcome"]) for each in preview["memories"]] == [("I live in Oslo.", "erased")]
    assert [each["text"] for each in preview["turns"]] == ["I live in Oslo.", "Good morning."]
    assert await api.facts() == ["I live in Oslo."]
    erased = await api.call("DELETE", path, **named)
    assert (erased["matched"], erased["removed"]["turns"], erased["removed"]["memories"]) == (True, 2, 1)
    again = await api.call("DELETE", path, **named)
    assert (
        again["erased"] and not again["matched"] and not (await api.call("GET", "erasure-preview", **named))["matched"]
    )


async def test_a_correction_outlives_the_session_but_a_mere_confirmation_does_not(api, confirmed):
    assert (await api.call("GET", "erasure-preview", session_id="s"))["memories"][0]["outcome"] == "erased"
    await api.edit(confirmed, text="I live in Bergen.")
    await api.edit(confirmed, labels=["home"])
    [listed] = (await api.call("GET", "erasure-preview", session_id="s"))["memories"]
    assert (listed["text"], listed["outcome"]) == ("I live in Bergen.", "kept")
    assert (await api.call("DELETE", "sessions", session_id="s"))["removed"]["changed_memories"] == 1
    [kept] = await api.memories()
    assert (kept["text"], kept["labels"], kept["session_id"]) == ("I live in Bergen.", ["home"], None)
    assert await api.texts("Where do I live?") == ["I live in Bergen."]
    assert not any(word in export for export in [await api.export()] for word in ("Oslo", "private"))


async def test_approving_the_older_of_two_proposals_leaves_the_newer_pending(api, confirmed):
    await api.say_each("I live in Busan.", "I live in Lima.")
    older, newer = await proposals(api)
    await decide(api, older, "approve")
    [left] = await proposals(api, "pending")
    assert (left["id"], left["changes"][0]["current"]) == (newer["id"], "I live in Busan.")
    await decide(api, newer, "approve")
    assert await api.facts() == ["I live in Lima."]


async def test_approving_the_newer_leaves_the_older_open_as_stale(api, confirmed):
    await api.say_each("I live in Busan.", "I live in Lima.")
    older, newer = await proposals(api)
    await decide(api, newer, "approve")
    assert [each["state"] for each in await proposals(api)] == ["stale"]
    await decide(api, older, "approve", expect=409)
    assert (await decide(api, older, "reject"))["outcome"] == "rejected"
    late = await decide(api, older, "reject", keep=True)
    assert (late["outcome"], late["kept"], await api.facts()) == ("already_decided", False, ["I live in Lima."])


async def test_a_repeated_proposal_is_listed_and_decided_once(api, confirmed):
    await api.say_each("I live in Busan.", "I live in Busan.")
    [proposal] = await proposals(api)
    both = await asyncio.gather(*(decide(api, proposal, "reject", keep=True) for _ in range(2)))
    assert sorted(each["outcome"] for each in both) == ["already_decided", "kept"] and len(proposal["repeats"]) == 1
    assert await proposals(api) == [] and sorted(await api.facts()) == ["I live in Busan.", "I live in Oslo."]


async def test_keeping_what_a_memory_already_says_adds_nothing(api, confirmed):
    await api.say("I live in Busan.")
    await api.edit(confirmed, text="I live in Busan.")
    assert (await decide(api, (await proposals(api))[0], "reject", keep=True))["outcome"] == "already_held"
    assert await api.facts() == ["I live in Busan."]


async def test_a_backdated_turn_is_reported_as_history(api):
    await api.say("I live in Oslo.")
    [late], [news] = await api.say("I live in Rome.", timestamp="2020-01-01"), await api.say("I live in Lima.")
    assert [(await api.status(id))["facts"][0]["outcome"] for id in (late, news)] == ["history", "updated"]


async def test_dead_letters_are_paged_and_show_their_text_without_secrets(api):
    values = [b'{"user_id": "u", "role": "cat", "content": "My card is 4111 1111 1111 1111."}', b"not JSON"]
    await api.node.log.publish([Outgoing(TURNS, b"key", value) for value in values])

    async def both_are_there():
        return len(await api.dead_letters()) == 2

    await eventually(both_are_there)
    first = await api.get("/v1/dead-letters", include_text=True, limit=1)
    rest = await api.get("/v1/dead-letters", include_text=True, cursor=first["next_cursor"])
    card, garbled = sorted(each["text"] for each in first["dead_letters"] + rest["dead_letters"])
    assert card.startswith("My card is") and "4111 1111" not in card and garbled == "not JSON"
    assert first["total"] == 2 and "text" not in (await api.dead_letters())[0]
