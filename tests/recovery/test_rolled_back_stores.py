"""A store that is put back from an older disk snapshot or copy."""

import asyncio
import shutil
from datetime import UTC, datetime

import pytest

from memstream.errors import Misconfigured, Unavailable
from memstream.memory.ids import owner_of
from memstream.memory.tags import Tags
from memstream.recovery.positions import POSITIONS, read_positions, set_positions
from support.client import eventually
from support.kafka_topics import expire
from support.recovery import copy_of, erasures_since, fails, is_committed, refuses, settled, succeeds, turns_of
from support.remains import in_store, stored
from support.timing import timing


async def before_the_snapshot(api):
    await api.say("I live in Oslo.")
    await api.say("I love zanzibarite.", user_id="erased")
    await settled(api)


async def after_the_snapshot(api):
    await api.say("I moved to Rome.")
    await api.call("DELETE", "users", user_id="erased")
    await settled(api)


async def homes(api):
    [memory] = await api.memories()
    return [version["text"].split()[-1] for version in await api.history(memory)]


async def test_weaviate_restored_from_a_disk_snapshot_is_repaired_before_it_serves(
    start, embedded, kafka, own_weaviate
):
    settings = embedded | kafka.settings | own_weaviate.settings | {"timing": timing(lease=1.5), "summary_delay": 3600}
    data, snapshot = own_weaviate.folder / "data", own_weaviate.folder / "snapshot"

    def take_snapshot():
        own_weaviate.stop()
        shutil.copytree(data, snapshot)
        own_weaviate.start()

    def put_back():
        own_weaviate.stop(grace=0)
        shutil.rmtree(data)
        shutil.copytree(snapshot, data)
        own_weaviate.start()

    async def never_serves_the_erased(api):
        reply = await api.http.get("/v1/export", params={"user_id": "erased"})
        assert "zanzibarite" not in reply.text
        return reply.status_code == 200

    api, replica = await start(**settings), await start(**settings, stages=[])
    await before_the_snapshot(api)
    await asyncio.to_thread(take_snapshot)
    await eventually(lambda: api.node.store_check.problem is None and serves(api))
    await after_the_snapshot(api)

    # Under running processes, with a command on its way.
    restoring = asyncio.create_task(asyncio.to_thread(put_back))
    await api.send("I moved to Busan.", event_id="meanwhile")
    await restoring
    await asyncio.gather(*(eventually(lambda each=each: never_serves_the_erased(each)) for each in (api, replica)))
    await api.reaches("resolved", "meanwhile")
    assert await homes(replica) == ["Oslo.", "Rome.", "Busan."]
    await settled(api)
    whole = await stored(api.node.store)
    await api.stop()

    # With no committer to repair it, and then between runs.
    await asyncio.to_thread(put_back)
    await refuses(replica, "went back in time")
    assert not await never_serves_the_erased(replica)
    assert "went back in time" in await fails("store", "backup", embedded["data"].with_name("backup.gz"), **settings)
    await replica.stop()
    api = await start(**settings, stages=[])
    assert (await stored(api.node.store), await in_store(api.node.store, "zanzibarite")) == (whole, [])
    await succeeds("store", "replay", **settings)
    await eventually(lambda: serves(api))
    assert await stored(api.node.store) == whole


async def serves(api):
    return (await api.http.get("/readyz")).status_code == 200


async def test_an_older_copy_of_the_store_file_is_caught_up_at_start_up(start, embedded):
    await before_the_snapshot(api := await start())
    await api.stop()
    put_back = copy_of(embedded, "store")
    await after_the_snapshot(api := await start())
    await api.stop()
    put_back()
    api = await start(stages=[])
    assert (await homes(api), await in_store(api.node.store, "zanzibarite")) == (["Oslo.", "Rome."], [])


async def test_a_store_older_than_the_retained_commands_stops_until_the_loss_is_accepted(start, embedded, kafka):
    settings = embedded | kafka.settings | {"timing": timing(lease=0.5)}
    await before_the_snapshot(api := await start(**settings))
    saved_at = (await read_positions(api.node.store)).saved_at
    await api.stop()  # its report of usage may move the position once more
    put_back, copied_at = copy_of(embedded, "store"), datetime.now(UTC)
    await after_the_snapshot(api := await start(**settings))
    await expire(settings, "commands", (await api.node.log.bounds("commands"))[1])
    await api.stop()

    put_back()
    with pytest.raises(Misconfigured, match=r"erasures would be undone.*`memstream store adopt`"):
        await start(**settings)
    assert "erasures would be undone" in await fails("store", "replay", **settings)
    assert saved_at.replace(microsecond=0) <= erasures_since(await succeeds("store", "adopt", **settings)) <= copied_at
    api = await start(**settings)
    await api.say("I moved to Busan.")
    assert await homes(api) == ["Oslo.", "Busan."]


async def test_work_that_is_lost_before_its_position_is_saved_is_noticed(start):
    api = await start(stages=["indexer", "committer"], timing=timing(commit_interval=2, store_check=0))
    disk, check = api.node.store_check._store, api.node.store_check
    saving, check.save = check.save, lambda _: asyncio.Event().wait()
    await api.say("Hello.", wait="searchable")
    await disk.delete(await disk.find([Tags(owner_of("default", "u")).everything()]))
    with pytest.raises(Unavailable, match=r"went back in time|being replayed"):
        await saving({0: 1})
    await eventually(lambda: serves(api))
    assert await turns_of(api) == ["Hello."]


async def test_an_offset_is_committed_only_once_the_store_holds_it(start, monkeypatch):
    async def refuse(_):
        refusals.append(1)
        raise Unavailable("away")

    api, refusals = await start(), []
    with monkeypatch.context() as patched:
        patched.setattr(api.node.store_check, "save", refuse)
        await api.say("Hello.")
        await eventually(lambda: len(refusals) > 2)
        assert await api.node.log.committed("committer", "commands") == {0: 0}
    await settled(api)
    assert (await read_positions(api.node.store)).reached == await api.node.log.committed("committer", "commands")


@pytest.mark.parametrize("saves", [2, 3])
async def test_a_position_that_arrives_late_is_no_sign_that_the_store_went_back(start, monkeypatch, saves):
    async def time_out_once(records):
        if records and records[0].owner == POSITIONS and not held:
            held.extend(records)
            raise Unavailable("no answer")
        await write(records)

    api, held = await start(stages=["indexer", "committer"], timing=timing(store_check=0)), []
    disk, log = api.node.store_check._store, api.node.log
    write = disk.write
    monkeypatch.setattr(disk, "write", time_out_once)
    for _ in range(saves):
        await api.say("Hello.", wait="searchable")
        await eventually(lambda: is_committed(api))
    await write(held)
    await api.node.store_check.check()
    assert (await read_positions(disk)).reached == await log.committed("committer", "commands")


async def test_a_read_that_was_under_way_when_the_store_went_back_is_not_answered(start):
    api = await start(timing=timing(store_check=0))
    await before_the_snapshot(api)
    disk = api.node.store_check._store

    async def went_back_meanwhile(*_):
        await set_positions(disk, {0: 0})
        return []

    disk.match = went_back_meanwhile
    with pytest.raises(Unavailable, match=r"went back in time|being replayed"):
        await api.node.store.match(None, ["zanzibarite"], 1)


async def test_concurrent_calls_share_one_reading_of_the_manifest(start, monkeypatch):
    api, readings = await start(stages=[], timing=timing(store_check=3600)), []
    check = api.node.store_check
    read_manifest = check._store.read_manifest
    await check.check()
    monkeypatch.setattr(check._store, "read_manifest", lambda: readings.append(1) or read_manifest())
    check._read_at -= 3600
    await asyncio.gather(*(check.check() for _ in range(200)))
    assert len(readings) == 1
