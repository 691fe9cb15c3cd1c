import asyncio
import json

import pytest

from memstream.log.base import Outgoing
from memstream.log.topics import CANDIDATES, CHANGES, COMMANDS, TURNS
from memstream.memory.ids import owner_of
from memstream.memory.tags import Tags
from memstream.recovery.backends import open_store
from memstream.recovery.replay import replay
from memstream.settings import Settings
from memstream.stages.commit import committer
from memstream.store.base import Scope
from memstream.store.manifest import read_manifest
from support.client import eventually
from support.endpoint import echo_users
from support.records import direction, record
from support.remains import in_store, on_disk, stored

SECRET = "zanzibarite"
USER = "someone-findable"
WHOSE = {"user_id": USER, "session_id": "secret", "speaker_id": "p7"}
SCOPES = ["user", "session", "speaker", "memory"]


async def erase(api, scope):
    if scope == "memory":
        memory = next(memory for memory in await api.memories(USER) if SECRET in memory["text"])
        return await api.call("POST", f"memories/{memory['id']}/erase", user_id=USER)
    named = {"user": {}, "session": {"session_id": "secret"}, "speaker": {"speaker": "p7", "user_id": None}}[scope]
    return await api.call("DELETE", f"{scope}s", **{"user_id": USER} | named)


async def messages(api, topic):
    return [message async for message in api.node.log.read(topic, *await api.node.log.bounds(topic))]


async def populate(api):
    """Two versions of a fact, a summary, a trace and two dead letters. Returns the trace's path."""
    await api.say("I live in Oslo.", user_id=USER, session_id="other", speaker_id="p8")
    await api.say("I live in Lima.", user_id="bystander", session_id="secret")
    await api.say(f"I love {SECRET}.", event_id="e1", metadata={"note": SECRET}, **WHOSE)
    await api.say(f"I hate {SECRET}.", event_id="e2", **WHOSE)
    await api.summarized(f"hate {SECRET}", USER)
    await api.send(f"Other words on {SECRET}.", event_id="e1", **WHOSE)
    refused = json.dumps(WHOSE | {"event_id": "e2", "content": SECRET, "role": "wizard"}).encode()
    await api.node.log.publish([Outgoing(TURNS, owner_of("default", USER).encode(), refused)])

    async def two_letters():
        return len(await api.dead_letters()) == 2

    await eventually(two_letters)
    trace = f"traces/{(await api.context(SECRET, USER, session_id='secret'))['trace_id']}"
    await api.call("GET", trace, user_id=USER)
    return trace


@pytest.mark.parametrize("scope", SCOPES)
async def test_nothing_is_left_and_no_replay_brings_it_back(start, anywhere, scope, tmp_path):
    api = await start(**anywhere, summary_delay=0)
    replicas = [api, await start(**anywhere, stages=[])] if "kafka" in anywhere else [api]
    trace = await populate(api)
    assert all([SECRET in str(await replica.texts(user_id=USER)) for replica in replicas])
    topics = {topic: await messages(api, topic) for topic in (TURNS, COMMANDS, CHANGES, CANDIDATES)}

    async def is_gone():
        for replica in replicas:
            assert SECRET not in str(await replica.texts(user_id=USER)) + await replica.export(USER)
            assert await replica.facts(USER) == ([] if scope == "user" else ["I live in Oslo."])
        assert await in_store(api.node.store, SECRET) == []
        owner = owner_of("default", USER)
        assert await api.node.store.match(Scope(owner, [Tags(owner).everything()]), ["zanzibarit"], 5) == []
        assert await api.facts("bystander") == ["I live in Lima."]

    await erase(api, scope)
    await is_gone()
    assert await api.dead_letters() == []
    await api.call("GET", trace, user_id=USER, expect=404)
    if scope == "user":
        assert await in_store(api.node.store, USER) == []
        assert (await api.call("GET", "users", user_id=None))["users"] == ["bystander"]

    # Redelivery to the committer, then to the other stages, then a store rebuilt from nothing.
    mine = [each for m in topics[COMMANDS] if (each := committer.read(m)).command.owner == owner_of("default", USER)]
    announced = [change for each in mine for change in await committer.apply([each], api.node.store)]
    assert SECRET not in str(announced)
    await is_gone()
    again = (m for topic in (TURNS, CHANGES, CANDIDATES) for m in topics[topic] if b"wizard" not in m.value)
    await api.node.log.publish([Outgoing(m.position.topic, m.key, m.value, m.origin) for m in again])
    await api.say("Hello again.", **WHOSE)
    await is_gone()
    async with open_store(Settings(data=tmp_path / "rebuilt")) as rebuilt:
        await replay(api.node.log, rebuilt, await read_manifest(api.node.store))
        assert await in_store(rebuilt, SECRET) == []
        assert ("fact" in await in_store(rebuilt, "Oslo")) == (scope != "user")

    await api.say("I love rain.", event_id="e1", **WHOSE)
    assert "I love rain." in await api.facts(USER)


@pytest.mark.parametrize("scope", SCOPES)
async def test_the_bytes_are_gone_from_the_data_folder_and_the_log_still_rebuilds_the_store(
    start, embedded, scope, tmp_path
):
    api = await start(summary_delay=0)
    await api.say(*(f"Filler number {n}, to split some pages. " * 9 for n in range(40)), user_id="bystander")
    await populate(api)
    assert len(on_disk(embedded["data"], SECRET)) >= 2
    await erase(api, scope)
    assert on_disk(embedded["data"], SECRET[:-1]) == []  # its stem too
    assert (on_disk(embedded["data"], USER) == []) == (scope == "user")
    await api.stop()

    api = await start(stages=[])
    async with open_store(Settings(data=tmp_path / "rebuilt")) as rebuilt:
        await replay(api.node.log, rebuilt, await read_manifest(api.node.store))
        assert await stored(rebuilt) == await stored(api.node.store)


@pytest.mark.parametrize("scope", SCOPES[:3])
async def test_what_is_still_queued_goes_too(start, anywhere, scope):
    api = await start(**anywhere, stages=["committer"])
    await api.send(f"I love {SECRET}.", **WHOSE)
    await api.post("/v1/turns", {"turns": [WHOSE | {"content": f"I hate {SECRET}."}]}, backfill=True)
    await erase(api, scope)
    assert "kafka" in anywhere or on_disk(anywhere["data"], SECRET) == []
    await api.stop()

    api = await start(**anywhere)
    await api.post("/v1/turns", {"turns": [WHOSE | {"content": "Hello."}]}, backfill=True, wait="resolved")
    await api.say("I love rain.", **WHOSE)
    assert await api.facts(USER) == ["I love rain."]
    assert await in_store(api.node.store, SECRET) == []


async def test_a_speaker_goes_from_every_room_of_one_tenant(start, anywhere):
    api = await start(**anywhere, summary_delay=0)
    rooms = [f"room-{n}" for n in range(6)]
    for speaker, content in (("p7", f"I love {SECRET}."), ("p8", "I love rain.")):
        await api.say(*({"user_id": room} for room in rooms), content=content, speaker_id=speaker, name="Ines")
    await api.summarized(SECRET, rooms[0])
    other = {"tenant": "other", "user_id": rooms[0], "speaker_id": "p7", "content": "I love sleet."}
    await api.node.log.publish([Outgoing(TURNS, None, json.dumps(other).encode())])
    await eventually(lambda: in_store(api.node.store, "sleet"))
    await erase(api, "speaker")
    assert [await api.facts(room) for room in rooms] == [["I love rain."]] * 6
    await api.summarized("rain", rooms[0])
    assert await in_store(api.node.store, SECRET) == []
    assert "turn" in await in_store(api.node.store, "sleet")


async def test_a_model_that_answers_after_the_erasure_leaves_nothing(modelled, endpoint, embedded):
    answer = asyncio.Event()

    async def slowly(material):
        await answer.wait()
        return echo_users(material)

    endpoint.once["extraction"].append(slowly)
    waiting = asyncio.create_task(modelled.send(f"I love {SECRET}.", wait="resolved", **WHOSE))
    await eventually(lambda: endpoint.calls["extraction"])
    await erase(modelled, "user")
    assert (await waiting).json()["failed"][0]["reason"].startswith("erased")
    answer.set()
    await modelled.say("I love rain.", **WHOSE)
    assert (await modelled.facts(USER), on_disk(embedded["data"], SECRET)) == (["I love rain."], [])


@pytest.mark.parametrize("scope", ["user", "session"])
async def test_a_paused_committers_late_write_is_hidden_and_then_removed(start, anywhere, scope, monkeypatch):
    api = await start(**anywhere)
    await api.say(f"I love {SECRET}.", event_id="e1", **WHOSE)
    store, write = api.node.store, api.node.store.write
    paused, wake, written, go_on = (asyncio.Event() for _ in range(4))

    class Paused:
        def __getattr__(self, name):
            return getattr(store, name)

        async def write(self, records):
            if not paused.is_set():
                paused.set()
                await wake.wait()
            await write(records)
            written.set()
            await go_on.wait()

    zombie = asyncio.create_task(committer.apply(list(map(committer.read, await messages(api, COMMANDS))), Paused()))
    await paused.wait()
    await erase(api, scope)
    wake.set()
    await written.wait()
    assert "turn" in await in_store(store, SECRET)
    api.service.cache.forget()
    assert (await api.texts(user_id=USER), await api.facts(USER)) == ([], [])
    assert SECRET not in await api.export(USER)
    go_on.set()
    await zombie
    assert await in_store(store, SECRET) == []


@pytest.mark.parametrize("scope", ["user", "session"])
async def test_an_erasure_goes_past_ten_thousand_objects(start, anywhere, scope):
    api, owner = await start(**anywhere, stages=["committer"]), owner_of("default", USER)
    filler = Outgoing(
        COMMANDS, owner.encode(), b'{"id": "", "tenant": "default", "user_id": "%s", "actor": "api"}' % USER.encode()
    )
    await api.node.log.publish([filler] * 10)  # so that the records below have lower seqs than the erasure
    east = direction(1, 0, 0)
    await api.node.store.write([record(seq, SECRET, east, user_id=USER, session_id="secret") for seq in range(10_050)])
    await erase(api, scope)
    assert await in_store(api.node.store, SECRET) == []


async def test_an_empty_id_is_an_error_and_a_star_is_an_ordinary_id(api):
    await api.say(*({"user_id": id, "session_id": id, "speaker_id": id} for id in ("u", "*")), content="Hello.")
    for path, field in (("users", "user_id"), ("sessions", "session_id"), ("speakers", "speaker")):
        owned = {"user_id": None if path == "speakers" else "u"}
        for id in ("", None):
            assert (await api.call("DELETE", path, **owned | {field: id}, expect=422))["field"] == field
        await api.call("DELETE", path, **owned | {field: "*"})
    assert (await api.texts(), await api.texts(user_id="*")) == (["Hello."], [])
