"""Order within a lane, concurrency across lanes, and offsets committed only over the finished prefix.

A lane is usually one user. Both logs deliver through this, so they cannot differ in what they may lose or repeat.
"""

import asyncio
import time
from collections import OrderedDict, defaultdict, deque
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from memstream.log.base import Message

MAX_QUEUED_MESSAGES = 10_000
MAX_QUEUED_BYTES = 64 * 1024 * 1024
MAX_OVERTAKEN = 100

T = TypeVar("T")


@dataclass(frozen=True)
class Job(Generic[T]):
    lane: str
    message: Message
    body: T
    barrier: bool = False  # it runs after all before it in its partition, and before all after it
    urgent: bool = False  # its lane does not linger
    queued_at: float = field(default_factory=time.monotonic, compare=False)


@dataclass(frozen=True)
class Linger(Generic[T]):
    """Hold a lane until it has this many jobs, or its first is this old. Held jobs are uncommitted, so none is lost."""

    jobs: int
    seconds: float
    may_overtake: Callable[[T, T], bool] | None = None  # whether a job may join a batch past one that does not fit


@dataclass
class _Lane(Generic[T]):
    jobs: deque[Job[T]] = field(default_factory=deque)
    ready: asyncio.Event = field(default_factory=asyncio.Event)
    busy: bool = False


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
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._partitions: defaultdict[int, _Partition] = defaultdict(_Partition)
        self._queued = self._queued_bytes = 0
        self._room = asyncio.Event()
        self._epoch = 0
        self._draining = False
        self._crash: Exception | None = None

    async def submit(self, message: Message) -> None:
        epoch = self._epoch
        if not await self._wait_while(lambda: self._full, epoch):
            return
        partition, offset = self._partitions[message.position.partition], message.position.offset
        if offset < partition.next_offset:
            return
        job = self._route(message)
        if job and job.barrier and not await self._wait_while(lambda: bool(partition.unfinished), epoch):
            return
        partition.next_offset = offset + 1
        if job is not None:
            partition.unfinished[offset] = None
            self._enqueue(job)
            await self._wait_while(lambda: job.barrier and bool(partition.unfinished), epoch)

    def finished(self) -> dict[int, int]:
        if self._crash:
            raise self._crash
        return {number: next(iter(state.unfinished), state.next_offset) for number, state in self._partitions.items()}

    async def drain(self, seconds: float) -> dict[int, int]:
        # 1. Admit nothing and start nothing.
        self._epoch += 1
        self._draining = True
        self._room.set()
        try:
            # 2. Let running batches finish, within the deadline.
            if running := [self._tasks[name] for name, lane in self._lanes.items() if lane.busy]:
                await asyncio.wait(running, timeout=seconds)
        finally:
            # 3. Cancel the rest. Their offsets stay unfinished, so whoever gets the partition does them again.
            tasks = list(self._tasks.values())
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
        # 4. Report, then forget: the next delivery starts from what was committed.
        finished = self.finished()
        self._lanes.clear()
        self._tasks.clear()
        self._partitions.clear()
        self._queued = self._queued_bytes = 0
        self._draining = False
        return finished

    async def _wait_while(self, condition: Callable[[], bool], epoch: int) -> bool:
        """Returns False after a drain. Admitting an older message would commit past those that it dropped."""
        while condition() and epoch == self._epoch:
            for lane in self._lanes.values():
                lane.ready.set()
            self._room.clear()
            await self._room.wait()
        return epoch == self._epoch and not self._draining

    @property
    def _full(self) -> bool:
        return self._queued >= MAX_QUEUED_MESSAGES or self._queued_bytes >= MAX_QUEUED_BYTES

    def _enqueue(self, job: Job[T]) -> None:
        self._queued += 1
        self._queued_bytes += len(job.message.value)
        if job.lane not in self._lanes:
            self._lanes[job.lane] = _Lane()
            self._tasks[job.lane] = asyncio.create_task(self._work(job.lane))
        lane = self._lanes[job.lane]
        lane.jobs.append(job)
        if self._linger and (job.urgent or len(lane.jobs) >= self._linger.jobs):
            lane.ready.set()

    async def _work(self, name: str) -> None:
        lane = self._lanes[name]
        try:
            while lane.jobs and not self._draining:
                await self._linger_on(lane)
                batch = self._take(lane.jobs)
                lane.busy = True
                await self._handle(batch)
                lane.busy = False
                self._finish(batch)
        except Exception as error:  # the lane stays registered, so nothing overtakes the batch that failed
            self._crash = error
        else:
            del self._lanes[name], self._tasks[name]

    def _take(self, jobs: deque[Job[T]]) -> list[Job[T]]:
        may_overtake = self._linger and self._linger.may_overtake
        batch, passed = [jobs.popleft()], list[Job[T]]()
        while jobs and len(passed) <= (MAX_OVERTAKEN if may_overtake else 0):
            job = jobs.popleft()
            is_free = not may_overtake or all(may_overtake(job.body, other.body) for other in passed)
            (batch if is_free and self._fits(batch, job) else passed).append(job)
        jobs.extendleft(reversed(passed))
        return batch

    async def _linger_on(self, lane: _Lane[T]) -> None:
        few = self._linger and len(lane.jobs) < self._linger.jobs
        if self._linger and few and not self._full and not any(job.urgent for job in lane.jobs):
            lane.ready.clear()
            with suppress(TimeoutError):
                left = lane.jobs[0].queued_at + self._linger.seconds - time.monotonic()
                await asyncio.wait_for(lane.ready.wait(), max(left, 0))

    def _finish(self, batch: list[Job[T]]) -> None:
        for job in batch:
            del self._partitions[job.message.position.partition].unfinished[job.message.position.offset]
            self._queued -= 1
            self._queued_bytes -= len(job.message.value)
        self._room.set()
