"""Members of one consumer group, with a sink that only records."""

import asyncio
from collections import defaultdict
from contextlib import asynccontextmanager

from memstream.log.base import Outgoing
from memstream.log.topics import COMMANDS

PARTITIONS = 4


class Recorder:
    """A sink that finishes the offsets below `finishes`, and keeps what each of its assignments delivered."""

    def __init__(self, finishes=0):
        self.finishes, self.assignments = finishes, [defaultdict(list)]
        self.room = asyncio.Event()
        self.room.set()

    @property
    def offsets(self):
        return self.assignments[-1]

    async def submit(self, message):
        self.offsets[message.position.partition].append(message.position.offset)
        await self.room.wait()

    def finished(self):
        return {partition: min(offsets[-1] + 1, self.finishes) for partition, offsets in self.offsets.items()}

    def checkpoints(self):
        return {}

    async def drain(self, seconds):
        finished = self.finished()
        self.assignments.append(defaultdict(list))
        return finished


@asynccontextmanager
async def member(log, finishes=0):
    task = asyncio.create_task(log.consume("group", COMMANDS, sink := Recorder(finishes)))
    try:
        yield sink
    finally:
        task.cancel()
        await asyncio.wait([task])


async def fill(log, count):
    await log.publish([Outgoing(COMMANDS, None, b"x", partition=p) for p in range(PARTITIONS) for _ in range(count)])


def have_reached(last, *sinks):
    ends = [offsets[-1] for sink in sinks for offsets in sink.offsets.values()]
    return ends == [last] * PARTITIONS and all(sink.offsets for sink in sinks)
