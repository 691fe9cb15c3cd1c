"""An id is one person in every room, and a name only in one."""

import grpc
import pytest

from memstream.api.service.privacy import speakers
from memstream.api.v1 import memstream_pb2 as pb
from memstream.api.v1.memstream_pb2_grpc import MemstreamStub
from memstream.client import AsyncClient
from memstream.log.base import Outgoing
from memstream.log.topics import TURNS
from memstream.memory.ids import speaker_mark
from memstream.memory.values import Erasure
from support.recovery import fails, succeeds
from support.remains import in_store, on_disk

ALEXES = {
    "I love quinces.": {"user_id": "a", "name": "Alex"},
    "I love medlars.": {"user_id": "b", "name": "Alex"},
    "I love damsons.": {"user_id": "a", "name": "Alex", "speaker_id": "U1"},
    "I love loquats.": {"user_id": "a", "name": "Sasha", "speaker_id": "Alex"},
    "I love pomelos.": {"user_id": "b", "name": "Sasha", "speaker_id": "Alex"},
}
BY_NAME, BY_ID = {"speaker": "Alex", "user_id": "a"}, {"speaker": "Alex", "user_id": None}
MEANT = [(BY_NAME, {"I love quinces."}), (BY_ID, {"I love loquats.", "I love pomelos."})]


async def everyone_speaks(api, **options):
    for text, whose in ALEXES.items():
        await api.say(text, **whose, **options)


async def held(api):
    return {*await api.facts("a"), *await api.facts("b")}


@pytest.mark.parametrize(("named", "meant"), MEANT, ids=["name", "id"])
async def test_no_namesake_is_erased_and_the_call_can_be_made_again(api, embedded, named, meant):
    await everyone_speaks(api)
    preview = await api.call("GET", "erasure-preview", **named)
    assert {turn["text"] for turn in preview["turns"]} == meant
    assert (await api.call("DELETE", "speakers", **named))["removed"] == preview["removed"]
    assert await held(api) == ALEXES.keys() - meant
    assert [found for text in meant for found in on_disk(embedded["data"], text)] == []
    assert not (await api.call("DELETE", "speakers", **named))["matched"]
    assert await held(api) == ALEXES.keys() - meant


@pytest.mark.parametrize(("named", "meant"), MEANT, ids=["name", "id"])
async def test_only_their_own_queued_turns_are_dropped_and_they_can_return(start, named, meant):
    api = await start(stages=["committer"])
    for text, whose in ALEXES.items():
        await api.send(text, **whose)
    await api.call("DELETE", "speakers", **named)
    await api.stop()
    api = await start()
    await api.say({"user_id": "a"}, {"user_id": "b"}, content="Hello.")
    assert await held(api) == ALEXES.keys() - meant
    await everyone_speaks(api)
    assert await held(api) == ALEXES.keys()


async def test_a_name_without_its_room_and_an_id_with_one_are_refused_and_erase_nothing(api):
    await api.say({"user_id": "a"}, {"user_id": "b"}, content="I love quinces.", name="Alex")
    await api.say("I love damsons.", user_id="a", speaker_id="U1")
    for named, advice in [(BY_ID, "Send the room as user_id"), (BY_NAME | {"speaker": "U1"}, "leave out user_id")] * 2:
        assert advice in str(await api.call("GET", "erasure-preview", **named, expect=422))
        assert advice in str(await api.call("DELETE", "speakers", **named, expect=422))
    assert (len(await api.facts("a")), len(await api.facts("b"))) == (2, 1)


async def test_an_earlier_releases_erasure_by_name_still_holds_in_every_room(start, monkeypatch):
    api = await start(stages=["committer"])
    await api.send("I love medlars.", user_id="b", name="Alex")
    log = api.node.log
    [said] = [each async for each in log.read(TURNS, *await log.bounds(TURNS))]
    earlier = Erasure(scope="speaker", targets=(speaker_mark("default", "Alex"),))
    monkeypatch.setattr(speakers, "by_id", lambda *_: earlier)
    await api.call("DELETE", "speakers", **BY_ID)
    await api.stop()
    api = await start()
    await api.node.log.publish([Outgoing(TURNS, said.key, said.value, said.origin)])
    await api.say("Hello.", user_id="b")
    assert await in_store(api.node.store, "medlars") == []


async def test_the_client_and_grpc_take_the_room(api):
    await everyone_speaks(api)
    async with AsyncClient(str(api.http.base_url)) as client:
        assert (await client.erase_speaker("Alex", user_id="a")).removed.turns == 1
    async with grpc.aio.insecure_channel(api.grpc_address) as channel:
        erased = await MemstreamStub(channel).EraseSpeaker(pb.EraseSpeakerRequest(speaker="Alex", user_id="b"))
    assert erased.removed.turns == 1 and await held(api) == set(list(ALEXES)[2:])


async def test_the_command_line_asks_for_the_room_and_takes_it(api):
    await api.say({"user_id": "a"}, {"user_id": "b"}, content="I love quinces.", name="Alex")
    url = str(api.http.base_url)
    assert "Send the room" in await fails("erase", "speaker", "Alex", "--url", url)
    assert "erased speaker Alex of a" in await succeeds("erase", "speaker", "Alex", "--user", "a", "--url", url)
    assert (await api.facts("a"), await api.facts("b")) == ([], ["I love quinces."])
