"""Changing the partition count, and restoring a backup onto a new log."""

import gzip
from datetime import UTC, datetime

import orjson
import pytest

from memstream.errors import Misconfigured
from memstream.log.base import Outgoing
from memstream.log.generations import Generation, TopicHistory
from memstream.recovery import adopting, copying, repartitioning
from memstream.recovery.backends import Backends, open_backends
from memstream.settings import Settings
from support.client import eventually
from support.kafka_topics import produce, recreate
from support.recovery import (
    copy_of,
    erasures_since,
    fails,
    lose_the_store,
    settled,
    succeeds,
    turns_of,
)
from support.remains import in_store, on_disk
from support.timing import timing

ROOMS = [f"room-{number}" for number in range(12)]


class Interrupted(Exception):
    pass


async def everyone_says(api, text, **fields):
    await api.say(*({"user_id": room, "content": text} for room in ROOMS), **fields)


async def homes(api):
    """Where the rooms have lived. They must all agree."""
    found = set()
    for room in ROOMS:
        [memory] = await api.memories(room)
        found.add(tuple(version["text"].split()[-1] for version in await api.history(memory, room)))
    [agreed] = found
    return list(agreed)


async def erase_a_speaker(api):
    """Returns a turn of theirs for each room, as dead letters that are replayed later would be."""
    await api.say("Only zanzibarite.", user_id=ROOMS[0], speaker_id="Mallory", infer=False)
    log = api.node.log
    [said] = [each async for each in log.read("turns", *await log.bounds("turns")) if b"Mallory" in each.value]
    await api.call("DELETE", "speakers", user_id=None, speaker="Mallory")
    turns = (orjson.loads(said.value) | {"user_id": room, "event_id": "late"} for room in ROOMS)
    return [Outgoing("turns", None, orjson.dumps(turn), said.origin) for turn in turns]


async def stays_erased(api, letters):
    await api.node.log.publish(letters)
    await settled(api)
    assert await in_store(api.node.store, "zanzibarite") == []
    await everyone_says(api, "Hello again.", speaker_id="Mallory")
    assert all(["Hello again." in await turns_of(api, room) for room in ROOMS])


async def used_partitions(api, start):
    return {number for number, end in (await api.node.log.bounds("changes"))[1].items() if end > start.get(number, 0)}


async def test_the_partition_count_grows_and_shrinks_and_the_log_still_rebuilds_the_store(start, cluster, tmp_path):
    api = await start(**cluster)
    await everyone_says(api, "I live in Oslo.")
    letters = await erase_a_speaker(api)
    await settled(api)
    await succeeds("store", "backup", backup := tmp_path / "backup.gz", **cluster)
    assert "these stages are running" in await fails("topics", "repartition", 5, **cluster)
    await api.stop()
    assert "users are now on 5 partitions" in await succeeds("topics", "repartition", 5, **cluster)
    assert "users are already on 5 partitions" in await succeeds("topics", "repartition", 5, **cluster)

    api = await start(**cluster)
    await everyone_says(api, "I moved to Rome.")
    await stays_erased(api, letters)
    assert await used_partitions(api, {}) > {0, 1}
    await settled(api)
    _, ends = await api.node.log.bounds("changes")
    await api.stop()

    assert "with --used-partitions 1" in await succeeds("topics", "repartition", 1, **cluster)
    with pytest.raises(Misconfigured, match="set --used-partitions 1"):
        await start(**cluster)
    api = await start(**(cluster := cluster | {"used_partitions": 1}))
    await everyone_says(api, "I moved to Busan.")
    assert (await homes(api), await used_partitions(api, ends)) == (["Oslo.", "Rome.", "Busan."], {0})
    exported = [await api.export(room) for room in ROOMS]

    for restores in (False, True):
        await api.stop()
        await lose_the_store(cluster)
        if restores:
            await succeeds("store", "restore", backup, **cluster)
        api = await start(**cluster, stages=[])
        assert [await api.export(room) for room in ROOMS] == exported


@pytest.fixture
def on_kafka(embedded, kafka):
    """With the embedded store, which a test can copy."""
    return embedded | kafka.settings | {"timing": timing(lease=0.5)}


async def test_repartitioning_waits_for_queued_work_and_ends_the_replicas_that_it_outdates(start, spawn, on_kafka):
    api = await start(**on_kafka, stages=["indexer"])
    await api.send("Queued.")
    await eventually(lambda: api.node.log.committed("indexer", "turns"))
    await api.stop()
    assert "1 messages wait for the committer" in await fails("topics", "repartition", 3, **on_kafka)
    await settled(api := await start(**on_kafka))
    await api.stop()

    replica = await spawn("query", port=0, **on_kafka)
    await succeeds("topics", "repartition", 3, **on_kafka)
    assert (await replica.wait(), "restart this process" in replica.output) == (1, True)


async def test_a_store_from_before_a_repartition_catches_up_across_it(start, on_kafka):
    await everyone_says(api := await start(**on_kafka), "I live in Oslo.")
    await settled(api)
    await api.stop()
    put_back = copy_of(on_kafka, "store")
    await succeeds("topics", "repartition", 4, **on_kafka)
    await everyone_says(api := await start(**on_kafka), "I moved to Rome.")
    await api.stop()
    put_back()
    assert await homes(await start(**on_kafka, stages=[])) == ["Oslo.", "Rome."]


async def interrupted_at_each_step(monkeypatch, settings, run, steps):
    """Runs a command that fails one step later each time, and yields that step."""

    async def interrupt(*_, **__):
        raise Interrupted

    for owner, name in steps:
        with monkeypatch.context() as patched, pytest.raises(Interrupted):
            patched.setattr(owner, name, interrupt)
            async with open_backends(Settings(**settings)) as backends:
                await run(backends)
        yield name


async def test_an_interrupted_repartition_is_run_again(start, on_kafka, monkeypatch):
    await everyone_says(api := await start(**on_kafka), "I live in Oslo.")
    letters = await erase_a_speaker(api)
    await settled(api)
    await api.stop()
    steps = [(repartitioning, "_refuse_if_queued"), (adopting, "publish_marker"), (Backends, "catch_up")]
    steps.insert(2, (adopting, "_repeat_speakers_erasures"))
    async for step in interrupted_at_each_step(
        monkeypatch, on_kafka, lambda b: repartitioning.repartition(b, 5), steps
    ):
        if step != "catch_up":
            with pytest.raises(Misconfigured, match="`memstream topics repartition 5` has not finished"):
                await start(**on_kafka)
    await succeeds("topics", "repartition", 5, **on_kafka)
    await everyone_says(api := await start(**on_kafka), "I moved to Rome.")
    assert await homes(api) == ["Oslo.", "Rome."]
    await stays_erased(api, letters)


async def test_a_backup_is_restored_onto_a_new_cluster_with_its_history_and_tombstones(
    start, cluster, own_kafka, tmp_path
):
    api = await start(**(old := cluster | own_kafka.settings | {"partitions": 3}))
    await produce(old, {"user_id": "u", "content": "First."}, {"user_id": "erased", "content": "A secret."})
    await produce(old, {"user_id": "erased", "content": "Only zanzibarite."}, partition=2)
    await settled(api)
    [letter] = [each async for each in api.node.log.read("turns", {2: 0}, {2: 1})]
    await api.call("DELETE", "users", user_id="erased")
    for text in ("I live in Oslo.", "I moved to Rome."):
        await everyone_says(api, text)
    letters = await erase_a_speaker(api)
    await settled(api)
    began = datetime.now(UTC).replace(microsecond=0)
    await succeeds("store", "backup", backup := tmp_path / "backup.gz", **old)
    ended, exported = datetime.now(UTC), await api.export(ROOMS[0])
    await api.stop()
    own_kafka.stop(grace=0)
    await lose_the_store(cluster)

    new = cluster | {"partitions": 2}
    await succeeds("topics", "apply", **new)
    await recreate(new, "commands", partitions=6)  # so that one topic has more partitions than it had, and one fewer
    assert began <= erasures_since(await succeeds("store", "restore", backup, **new)) <= ended
    api = await start(**new)
    assert await api.export(ROOMS[0]) == exported
    await produce(new, {"user_id": "u", "content": "Second."}, {"user_id": "erased", "content": "Back again."})
    await everyone_says(api, "I moved to Busan.")
    await stays_erased(api, [*letters, Outgoing("turns", None, letter.value, letter.origin)])
    assert (await turns_of(api), await turns_of(api, "erased")) == (["First.", "Second."], ["Back again."])
    assert (await homes(api), await api.dead_letters()) == (["Oslo.", "Rome.", "Busan."], [])

    await api.stop()
    await lose_the_store(new)
    with pytest.raises(Misconfigured, match="the log has lost commands"):
        await start(**new)
    assert "--accept-loss" in await fails("store", "restore", backup, **new)
    assert erasures_since(await succeeds("store", "restore", backup, "--accept-loss", **new)) <= ended
    assert await homes(await start(**new, stages=[])) == ["Oslo.", "Rome.", "Busan."]


async def test_an_interrupted_restore_onto_a_new_log_is_run_again(start, embedded, on_kafka, monkeypatch, tmp_path):
    await everyone_says(api := await start(), "I live in Oslo.")
    letters = await erase_a_speaker(api)
    await succeeds("store", "backup", backup := tmp_path / "backup.gz", **embedded)
    await api.stop()

    new, reports = on_kafka | {"data": tmp_path / "new", "partitions": 4}, []
    steps = [(copying, "amend_manifest"), (copying, "adopt"), (adopting, "publish_marker")]
    steps += [(adopting, "_repeat_speakers_erasures"), (Backends, "catch_up")]
    async for step in interrupted_at_each_step(
        monkeypatch, new, lambda b: copying.restore(b, backup, reports.append), steps
    ):
        if step != "catch_up":
            with pytest.raises(Misconfigured):
                await start(**new)
    assert len(reports) == 3 and all(report == reports[0] and report.lacks_commands for report in reports)
    await succeeds("store", "restore", backup, **new)
    await everyone_says(api := await start(**new), "I moved to Rome.")
    assert await homes(api) == ["Oslo.", "Rome."]
    await stays_erased(api, letters)


async def test_a_backup_of_format_2_is_restored_into_a_new_folder_where_erasures_still_scrub(start, embedded, tmp_path):
    await (api := await start()).say("I live in Oslo.")
    await succeeds("store", "backup", backup := tmp_path / "backup.gz", **embedded)
    await api.stop()
    manifest, *records = gzip.decompress(backup.read_bytes()).splitlines()
    known = {name: value for name, value in orjson.loads(manifest).items() if name not in ("topics", "copied_at")}
    backup.write_bytes(gzip.compress(b"\n".join([orjson.dumps(known | {"format_version": 2}), *records]), mtime=86400))

    new = embedded | {"data": tmp_path / "new"}
    assert erasures_since(await succeeds("store", "restore", backup, **new)) == datetime(1970, 1, 2, tzinfo=UTC)
    api = await start(**new)
    await api.say("I moved to Busan.")
    await api.say("I love zanzibarite.", session_id="secret")
    assert on_disk(new["data"], "zanzibarite")
    await api.call("DELETE", "sessions", session_id="secret")
    assert (await api.facts(), on_disk(new["data"], "zanzibarite")) == (["I moved to Busan."], [])


def test_an_offset_keeps_its_generations_base_and_a_lost_one_gives_the_next():
    history = TopicHistory(generations=(Generation(base=100), Generation(base=200, start={0: 5})))
    assert [history.based(0, 4), history.based(0, 5), history.based(1, 0)] == [104, 205, 200]
    assert [history.unbased(0, offset) for offset in (7, 104, 109, 205, 206)] == [0, 4, 5, 5, 6]
    assert history.ranges({0: 2, 1: 0}, {0: 8, 1: 3}) == [({0: 2, 1: 0}, {0: 5, 1: 0}), ({0: 5, 1: 0}, {0: 8, 1: 3})]
