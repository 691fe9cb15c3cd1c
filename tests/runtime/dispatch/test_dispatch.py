import asyncio
import random
from collections import defaultdict
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from memstream.runtime.dispatch import dispatcher as dispatch
from memstream.runtime.dispatch.checkpoint import MAX_BYTES, Waiting, read_checkpoints, write_checkpoint
from memstream.runtime.dispatch.dispatcher import Dispatcher, Source
from memstream.runtime.dispatch.lanes import Batching, Job, Linger
from support.client import eventually
from support.records import message


class Harness:
    """Lanes named in `held` do not finish until they are released. A lane in capitals is the tenant "loud"'s."""

    def __init__(self, *held, checkpoints=None, **batching):
        self.batches, self.log, self.started = defaultdict(list), defaultdict(list), []
        self.gates = {lane: asyncio.Event() for lane in held}
        self.appended = asyncio.Event()

        async def committed():
            return checkpoints or {}

        batching = Batching(lambda batch, job: len(batch) < 3, **batching)
        self.dispatcher = Dispatcher(Source(self.read, committed), self.route, self.handle, batching)

    async def read(self, start):
        [(partition, offset)] = start.items()
        while True:
            self.appended.clear()
            if later := [each for each in self.log[partition] if each.position.offset >= offset]:
                offset = later[0].position.offset + 1
                yield later[0]
            else:
                await self.appended.wait()

    def route(self, message):
        if message.key == b"-":
            return None
        tenant = "loud" if message.key.isupper() else "quiet"
        return Job(message.key.decode(), message, message.position.offset, tenant, barrier=message.key == b"|")

    async def handle(self, batch):
        self.started.append(batch[0].lane)
        if batch[0].lane in self.gates:
            await self.gates[batch[0].lane].wait()
        self.batches[batch[0].lane].append([job.body for job in batch])

    async def deliver(self, message):
        self.log[message.position.partition].append(message)
        self.appended.set()
        await self.dispatcher.submit(message)

    async def submit(self, lanes, offsets=None):
        for offset, lane in zip(offsets or range(len(lanes)), lanes, strict=True):
            await self.deliver(message(offset, lane))

    def done(self, lane):
        return [offset for batch in self.batches[lane] for offset in batch]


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


async def test_a_drain_forgets_unfinished_work_and_what_was_parked(monkeypatch):
    monkeypatch.setattr(dispatch, "MAX_QUEUED_MESSAGES", 4)
    harness = Harness("a")
    await harness.submit("baab")
    await eventually(lambda: harness.batches["b"])
    assert await harness.dispatcher.drain(0.01) == {0: 1}
    harness.gates["a"].set()
    await asyncio.sleep(0.05)
    assert (harness.dispatcher.finished(), harness.done("a"), harness.done("b")) == ({}, [], [0])


async def test_a_stuck_tenant_is_parked_and_blocks_no_other(monkeypatch):
    monkeypatch.setattr(dispatch, "MAX_QUEUED_MESSAGES", 8)
    harness = Harness("A")
    await harness.submit("A" * 500 + "q")
    await eventually(lambda: harness.done("q") == [500])
    [checkpoint] = read_checkpoints(harness.dispatcher.checkpoints()).values()
    assert (harness.dispatcher.finished(), checkpoint.read) == ({0: 0}, 501)
    assert ([each.messages for each in checkpoint.waiting_for("loud")], checkpoint.waiting_for("quiet")) == ([500], [])
    harness.gates["A"].set()
    await eventually(lambda: harness.dispatcher.finished() == {0: 501})
    assert harness.done("A") == list(range(500))


@pytest.mark.parametrize("seed", range(8))
async def test_whatever_is_parked_every_lane_runs_once_in_order_and_no_commit_is_early(monkeypatch, seed):
    monkeypatch.setattr(dispatch, "MAX_QUEUED_MESSAGES", 6)
    rng, harness, sent = random.Random(seed), Harness(wave_seconds=0.001), defaultdict(list)
    for offset in range(300):
        lane = rng.choice("AAABCDabc-")
        partition = ord(lane) % 3
        sent[lane].append(offset)
        await harness.deliver(message(offset, lane, partition))
        for _ in range(rng.choice([0, 0, 0, 1, 5])):
            await asyncio.sleep(0)
        finished = harness.dispatcher.finished()
        for lane in sent.keys() - {"-"}:
            assert {each for each in sent[lane] if each < finished[ord(lane) % 3]} <= set(harness.done(lane))
    await eventually(lambda: all(harness.done(lane) == sent[lane] for lane in sent.keys() - {"-"}))


async def test_the_next_consumer_skips_what_other_tenants_finished_unless_the_offset_was_moved_back():
    first = Harness("A")
    await first.submit("qAqqA")
    await eventually(lambda: len(first.done("q")) == 3)
    assert await first.dispatcher.drain(0.01) == {0: 1}

    resumed, rewound = (Harness(checkpoints=first.dispatcher.checkpoints()) for _ in range(2))
    await resumed.submit("AqqAq", range(1, 6))
    await rewound.submit("qAqqAq")
    await eventually(lambda: resumed.dispatcher.finished() == rewound.dispatcher.finished() == {0: 6})
    assert (resumed.done("A"), resumed.done("q"), rewound.done("q")) == ([1, 4], [5], [0, 2, 3, 5])


def test_a_checkpoint_of_any_number_of_tenants_fits_and_never_counts_their_work_as_finished():
    waiting = {f"tenant-{n}": Waiting(10 + n, 1, 1.5, "an outage " * 20) for n in range(2000)}
    text = write_checkpoint(5000, 2.5, waiting)
    checkpoint = read_checkpoints({0: text})[0]
    assert len(text) <= MAX_BYTES
    assert not any(checkpoint.has_finished(tenant, each.offset) for tenant, each in waiting.items())
    assert read_checkpoints({0: "", 1: "set by a tool"}) == {}


async def test_a_tenant_runs_only_so_many_lanes_at_once():
    harness = Harness("A", "B", running_per_tenant=2)
    await harness.submit("ABCq")
    await eventually(lambda: harness.done("q"))
    assert harness.started == ["A", "B", "q"]
    harness.gates["A"].set()
    await eventually(lambda: harness.done("C"))


async def test_lanes_wait_for_their_own_tenants_wave_and_start_together():
    harness = Harness("A", wave_seconds=1000)
    await harness.submit("A")
    await eventually(lambda: harness.started)
    await harness.submit("BCq", [1, 2, 3])
    await eventually(lambda: harness.done("q"))
    assert harness.started == ["A", "q"]
    harness.gates["A"].set()
    await eventually(lambda: harness.dispatcher.finished() == {0: 4})


async def test_a_lane_that_hangs_holds_the_next_wave_up_only_for_a_while():
    harness = Harness("A", wave_seconds=0.01)
    await harness.submit("A")
    await eventually(lambda: harness.started)
    await harness.submit("B", [1])
    await eventually(lambda: harness.done("B"))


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
    monkeypatch.setattr(dispatch, "MAX_QUEUED_MESSAGES", 8)
    harness = Harness(linger=Linger(jobs=3, seconds=1000))

    for offset, lane in enumerate("abcde"):
        old = message(offset, lane)
        await harness.deliver(replace(old, position=old.position.model_copy(update={"time": datetime.now(UTC)})))
    await asyncio.sleep(0.05)
    assert harness.batches == {}
    assert await harness.dispatcher.drain(1) == {0: 0}


async def test_a_full_queue_releases_only_the_oldest_lanes_of_a_backlog(monkeypatch):
    monkeypatch.setattr(dispatch, "MAX_QUEUED_MESSAGES", 8)
    harness = Harness(linger=Linger(jobs=3, seconds=1000))
    await harness.submit("abcddd")
    await eventually(lambda: harness.done("a") and harness.done("b"))
    assert harness.done("c") == []


async def test_a_barrier_runs_alone_among_its_tenants_jobs_and_holds_up_no_other_tenant():
    harness = Harness("a", "|")
    await harness.submit("ab|cQ")
    await eventually(lambda: harness.done("Q"))
    assert harness.started == ["a", "b", "Q"]
    harness.gates["a"].set()
    await eventually(lambda: harness.dispatcher.finished() == {0: 2})
    await asyncio.sleep(0.05)
    assert harness.started[3:] == ["|"]
    harness.gates["|"].set()
    await eventually(lambda: harness.done("c"))


async def test_a_drain_leaves_no_lingering_lane_to_run_later():
    harness = Harness(linger=Linger(jobs=3, seconds=0.01))
    await harness.submit("ab")
    assert await harness.dispatcher.drain(1) == {0: 0}
    await asyncio.sleep(0.05)
    assert harness.batches == {}


async def test_a_handler_that_raises_is_never_committed():
    async def broken(batch):
        raise RuntimeError("broken")

    dispatcher = Dispatcher(Source(Harness().read), Harness().route, broken, Batching(lambda batch, job: False))
    await dispatcher.submit(message(0))
    await asyncio.sleep(0.01)
    with pytest.raises(RuntimeError, match="broken"):
        dispatcher.finished()
