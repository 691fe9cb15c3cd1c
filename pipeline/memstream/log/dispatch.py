"""Order within a lane, concurrency across lanes, and offsets committed only over the finished prefix.

A lane is usually one user. Both logs deliver through this, so they cannot differ in what they may lose or repeat.
No step visits every lane for one message, since there may be as many lanes as messages.
"""

import asyncio
import time
from collections import OrderedDict, defaultdict, deque
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from memstream.log.base import Message

MAX_QUEUED_MESSAGES = 10_000
MAX_QUEUED_BYTES = 64 * 1024 * 1024
MAX_OVERTAKEN = 100

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Job(Generic[T]):
    lane: str
    message: Message
    body: T
    barrier: bool = False  # it runs after all before it in its partition, and before all after it
    urgent: bool = False  # its lane does not linger
    queued_at: float = field(default_factory=time.monotonic, compare=False)


@dataclass(frozen=True)
class Linger(Generic[T]):
    """Hold a lane until it has this many jobs, or its first is this old. Held jobs are uncommitted, so none is lost.

    A full queue does not end the wait, or load would make batches smaller. It only makes the time that the oldest lanes
    have spent on the log count too, so that a backlog is not held again.
    """

    jobs: int
    seconds: float
    may_overtake: Callable[[T, T], bool] | None = None  # whether a job may join a batch past one that does not fit


@dataclass(slots=True)
class _Lane(Generic[T]):
    """A lane has a timer while it lingers, and otherwise a task."""

    name: str
    jobs: deque[Job[T]]
    timer: asyncio.TimerHandle | None = None
    task: asyncio.Task[None] | None = None


@dataclass
class _Partition:
    unfinished: OrderedDict[int, None] = field(default_factory=OrderedDict)
    next_offset: int = 0


class Dispatcher(Generic[T]):
    """`route` gives None for a message that is of no interest. `handle` returns only when its batch is dealt with."""

    def __init__(
        self,
        route: Callable[[Message], Job[T] | None],
        handle: Callable[[list[Job[T]]], Awaitable[None]],
        fits: Callable[[Sequence[Job[T]], Job[T]], bool],
        linger: Linger[T] | None = None,
    ) -> None:
        self._route, self._handle, self._fits, self._linger = route, handle, fits, linger
        self._lanes: dict[str, _Lane[T]] = {}
        self._unhurried: OrderedDict[str, _Lane[T]] = OrderedDict()  # lingering for their whole time, oldest first
        self._partitions: defaultdict[int, _Partition] = defaultdict(_Partition)
        self._queued = self._queued_bytes = 0
        self._room = asyncio.Event()
        self._epoch = 0
        self._draining = self._at_barrier = False
        self._crash: Exception | None = None

    async def submit(self, message: Message) -> None:
        epoch = self._epoch
        while self._full and epoch == self._epoch:
            self._hurry_oldest()
            await self._next_finish()
        if not self._admits(epoch):
            return
        partition, offset = self._partitions[message.position.partition], message.position.offset
        if offset < partition.next_offset:
            return
        job = self._route(message)
        if job and job.barrier and not await self._finish_all(partition, epoch):
            return
        partition.next_offset = offset + 1
        if job is not None:
            partition.unfinished[offset] = None
            self._enqueue(job)
            if job.barrier:
                await self._finish_all(partition, epoch)

    def finished(self) -> dict[int, int]:
        if self._crash:
            raise self._crash
        return {number: next(iter(state.unfinished), state.next_offset) for number, state in self._partitions.items()}

    async def drain(self, seconds: float) -> dict[int, int]:
        # 1. Admit nothing and start nothing.
        self._epoch += 1
        self._draining = True
        self._room.set()
        for lane in self._lanes.values():
            self._stop_timer(lane)
        tasks = [lane.task for lane in self._lanes.values() if lane.task]
        try:
            # 2. Let running batches finish, within the deadline.
            if tasks:
                await asyncio.wait(tasks, timeout=seconds)
        finally:
            # 3. Cancel the rest. Their offsets stay unfinished, so whoever gets the partition does them again.
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
        # 4. Report, then forget: the next delivery starts from what was committed.
        finished = self.finished()
        self._lanes.clear()
        self._partitions.clear()
        self._queued = self._queued_bytes = 0
        self._draining = False
        return finished

    def _admits(self, epoch: int) -> bool:
        """False after a drain. Admitting an older message would commit past those that it dropped."""
        return epoch == self._epoch and not self._draining

    async def _next_finish(self) -> None:
        self._room.clear()
        await self._room.wait()

    async def _finish_all(self, partition: _Partition, epoch: int) -> bool:
        """Waits for the partition's jobs, while no lane lingers. Returns False after a drain."""
        self._at_barrier = True
        try:
            for lane in [lane for lane in self._lanes.values() if lane.timer] if self._linger else ():
                self._start(lane)
            while partition.unfinished and epoch == self._epoch:
                await self._next_finish()
        finally:
            self._at_barrier = False
        return self._admits(epoch)

    @property
    def _full(self) -> bool:
        return self._queued >= MAX_QUEUED_MESSAGES or self._queued_bytes >= MAX_QUEUED_BYTES

    def _enqueue(self, job: Job[T]) -> None:
        self._queued += 1
        self._queued_bytes += len(job.message.value)
        if lane := self._lanes.get(job.lane):
            lane.jobs.append(job)
            if lane.timer and self._linger and (job.urgent or len(lane.jobs) >= self._linger.jobs):
                self._start(lane)
        else:
            lane = self._lanes[job.lane] = _Lane(job.lane, deque([job]))
            if not self._hold(lane):
                self._start(lane)

    def _hold(self, lane: _Lane[T]) -> bool:
        """Makes the lane linger, if it should."""
        linger = self._linger
        if not linger or self._at_barrier or len(lane.jobs) >= linger.jobs or any(job.urgent for job in lane.jobs):
            return False
        if (left := lane.jobs[0].queued_at + linger.seconds - time.monotonic()) <= 0:
            return False
        lane.task, lane.timer = None, asyncio.get_running_loop().call_later(left, self._start, lane)
        self._unhurried[lane.name] = lane
        return True

    def _hurry_oldest(self) -> None:
        """Counts the older half of the lanes' wait from when their first message was appended. The rest gather on."""
        loop = asyncio.get_running_loop()
        while self._linger and len(self._unhurried) > len(self._lanes) // 2:
            _, lane = self._unhurried.popitem(last=False)
            left = lane.jobs[0].message.position.time.timestamp() + self._linger.seconds - time.time()
            if lane.timer and loop.time() + left < lane.timer.when():
                lane.timer.cancel()
                lane.timer = loop.call_later(left, self._start, lane)

    def _stop_timer(self, lane: _Lane[T]) -> None:
        if lane.timer:
            lane.timer.cancel()
            lane.timer = None
            self._unhurried.pop(lane.name, None)

    def _start(self, lane: _Lane[T]) -> None:
        self._stop_timer(lane)
        lane.task = asyncio.create_task(self._work(lane))

    async def _work(self, lane: _Lane[T]) -> None:
        try:
            while not self._draining:
                batch = self._take(lane.jobs)
                await self._handle(batch)
                self._finish(batch)
                if not lane.jobs:
                    del self._lanes[lane.name]
                    return
                if self._draining or self._hold(lane):
                    return
        except Exception as error:  # the lane stays registered, so nothing overtakes the batch that failed
            self._crash = error

    def _take(self, jobs: deque[Job[T]]) -> list[Job[T]]:
        may_overtake = self._linger and self._linger.may_overtake
        batch, passed = [jobs.popleft()], list[Job[T]]()
        while jobs and len(passed) <= (MAX_OVERTAKEN if may_overtake else 0):
            job = jobs.popleft()
            is_free = not may_overtake or all(may_overtake(job.body, other.body) for other in passed)
            (batch if is_free and self._fits(batch, job) else passed).append(job)
        jobs.extendleft(reversed(passed))
        return batch

    def _finish(self, batch: list[Job[T]]) -> None:
        for job in batch:
            del self._partitions[job.message.position.partition].unfinished[job.message.position.offset]
            self._queued -= 1
            self._queued_bytes -= len(job.message.value)
        self._room.set()
