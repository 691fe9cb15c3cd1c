import asyncio
from collections import defaultdict
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from memstream.log import dispatch
from memstream.log.dispatch import Dispatcher, Job, Linger
from support.client import eventually
from support.records import message


class Harness:
    """Lanes named in `held` do not finish until they are released."""

    def __init__(self, *held, linger=None):
        self.batches = defaultdict(list)
        self.gates = {lane: asyncio.Event() for lane in held}
        self.dispatcher = Dispatcher(self.route, self.handle, lambda batch, job: len(batch) < 3, linger)

    def route(self, message):
        if message.key == b"-":
            return None
        return Job(message.key.decode(), message, message.position.offset, barrier=message.key == b"|")

    async def handle(self, batch):
        if batch[0].lane in self.gates:
            await self.gates[batch[0].lane].wait()
        self.batches[batch[0].lane].append([job.body for job in batch])

    async def submit(self, lanes, offsets=None):
        for offset, lane in zip(offsets or range(len(lanes)), lanes, strict=True):
            await self.dispatcher.submit(message(offset, lane))


async def test_a_slow_lane_holds_back_the_commit_but_not_other_lanes():
    harness = Harness("a")
    await harness.submit("bab-b")
    await eventually(lambda: harness.batches["b"] == [[0, 2, 4]])
    assert harness.dispatcher.finished() == {0: 1}
    harness.gates["a"].set()
    await eventually(lambda: harness.dispatcher.finished() == {0: 5})


async def test_a_lane_runs_in_order_in_capped_batches_across_offset_gaps():
    harness = Harness()
    await harness.submit("aaaaaa", [0, 5, 6, 6, 9, 20])
    await eventually(lambda: harness.dispatcher.finished() == {0: 21})
    assert harness.batches["a"] == [[0, 5, 6], [9, 20]]


async def test_a_drain_forgets_unfinished_work_and_what_was_waiting_for_room(monkeypatch):
    monkeypatch.setattr(dispatch, "MAX_QUEUED_MESSAGES", 2)
    harness = Harness("a")
    submitting = asyncio.create_task(harness.submit("baab"))
    await eventually(lambda: harness.batches["b"])
    await asyncio.sleep(0.05)
    assert not submitting.done()
    assert await harness.dispatcher.drain(0.01) == {0: 1}
    await submitting
    assert harness.dispatcher.finished() == {}
    assert harness.batches["b"] == [[0]]


async def test_a_lingering_lane_waits_uncommitted_until_it_is_full_enough():
    harness = Harness(linger=Linger(jobs=3, seconds=1000))
    await harness.submit("aa")
    await asyncio.sleep(0.05)
    assert (harness.batches, harness.dispatcher.finished()) == ({}, {0: 0})
    await harness.submit("a", [2])
    await eventually(lambda: harness.batches["a"] == [[0, 1, 2]])


async def test_a_lane_lingers_without_a_task_and_runs_when_its_time_is_up():
    harness, tasks = Harness(linger=Linger(jobs=3, seconds=0.05)), asyncio.all_tasks()
    await harness.submit([f"user-{n}" for n in range(100)])
    assert asyncio.all_tasks() == tasks
    await eventually(lambda: harness.dispatcher.finished() == {0: 100})


async def test_a_full_queue_does_not_cut_short_the_wait_of_new_messages(monkeypatch):
    monkeypatch.setattr(dispatch, "MAX_QUEUED_MESSAGES", 4)
    harness = Harness(linger=Linger(jobs=3, seconds=1000))

    async def submit_new():
        for offset, lane in enumerate("abcde"):
            old = message(offset, lane)
            now = old.position.model_copy(update={"time": datetime.now(UTC)})
            await harness.dispatcher.submit(replace(old, position=now))

    submitting = asyncio.create_task(submit_new())
    await asyncio.sleep(0.05)
    assert (harness.batches, submitting.done()) == ({}, False)
    assert await harness.dispatcher.drain(1) == {0: 0}
    await submitting


async def test_a_full_queue_releases_only_the_oldest_lanes_of_a_backlog(monkeypatch):
    monkeypatch.setattr(dispatch, "MAX_QUEUED_MESSAGES", 4)
    harness = Harness(linger=Linger(jobs=3, seconds=1000))
    await harness.submit("abcddd")
    await eventually(lambda: harness.batches == {"a": [[0]], "b": [[1]], "d": [[3, 4, 5]]})


async def test_a_barrier_runs_after_lingering_lanes_and_before_what_follows():
    harness = Harness("|", linger=Linger(jobs=3, seconds=1000))
    submitting = asyncio.create_task(harness.submit("ab|ccc"))
    await eventually(lambda: harness.dispatcher.finished() == {0: 2})
    assert harness.batches == {"a": [[0]], "b": [[1]]}
    harness.gates["|"].set()
    await submitting
    await eventually(lambda: list(harness.batches) == ["a", "b", "|", "c"])


async def test_a_drain_leaves_no_lingering_lane_to_run_later():
    harness = Harness(linger=Linger(jobs=3, seconds=0.01))
    await harness.submit("ab")
    assert await harness.dispatcher.drain(1) == {0: 0}
    await asyncio.sleep(0.05)
    assert harness.batches == {}


async def test_a_handler_that_raises_is_never_committed():
    async def broken(batch):
        raise RuntimeError("broken")

    dispatcher = Dispatcher(Harness().route, broken, lambda batch, job: False)
    await dispatcher.submit(message(0))
    await asyncio.sleep(0)
    with pytest.raises(RuntimeError, match="broken"):
        dispatcher.finished()
