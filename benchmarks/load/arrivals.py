"""Sending turns on a schedule that never waits for the pipeline, and timing them on the change feed."""

import asyncio
import itertools
import random
import time
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import aclosing, asynccontextmanager, suppress
from dataclasses import dataclass

from memstream.log.base import Log, Outgoing
from memstream.log.topics import CHANGES, TURNS
from memstream.memory.messages import Change
from memstream.memory.turns import Turn
from memstream.memory.wire import decode, encode

_PUBLISHED_AT_ONCE = 1000


def deal(turns: Sequence[Turn], users: int, prefix: str = "user", infer: bool = True) -> Iterator[Turn]:
    """Users speak in rotation, each reading on from a place of their own in the data."""
    for number in itertools.count():
        said, user = divmod(number, users)
        turn = turns[(user * len(turns) // users + said) % len(turns)]
        own = {"user_id": f"{prefix}-{user}", "event_id": f"{prefix}-{number}", "session_id": "s", "timestamp": None}
        yield turn.model_copy(update=own | {"infer": infer})


@dataclass(frozen=True)
class Arrival:
    turn: Turn
    due: float


class Arrivals:
    """Times are from when a turn was due, so a sender that falls behind adds to the lag and hides none."""

    def __init__(self, log: Log) -> None:
        self._log, self._random = log, random.Random(1)
        self.searchable: dict[str, float] = {}  # by event id
        self.resolved: dict[str, float] = {}

    async def send(self, turns: Iterator[Turn], rate: float, seconds: float) -> list[Arrival]:
        """A Poisson process."""
        sent, due = [], time.monotonic()
        end = due + seconds
        async with asyncio.TaskGroup() as sending:
            while (due := due + self._random.expovariate(rate)) < end:
                sent.append(Arrival(turn := next(turns), due))
                await asyncio.sleep(due - time.monotonic())
                sending.create_task(self._log.publish([_outgoing(TURNS, turn)]))
        return sent

    async def pile_up(self, topic: str, turns: Iterator[Turn], count: int) -> list[Arrival]:
        sent = [Arrival(turn, time.monotonic()) for turn in itertools.islice(turns, count)]
        for first in range(0, count, _PUBLISHED_AT_ONCE):
            await self._log.publish([_outgoing(topic, each.turn) for each in sent[first : first + _PUBLISHED_AT_ONCE]])
        return sent

    async def lags(self, sent: Sequence[Arrival], reached: dict[str, float], patience: float) -> list[float]:
        """A turn that is not there when patience ends counts with the time that it has waited."""
        with suppress(TimeoutError):
            async with asyncio.timeout(patience):
                for each in sent:
                    while each.turn.event_id not in reached:
                        await asyncio.sleep(0.1)
        if missing := sum(each.turn.event_id not in reached for each in sent):
            print(f"  {missing} of {len(sent)} turns had not arrived after {patience:g} s more: lags are lower bounds")
        now = time.monotonic()
        return [reached.get(str(each.turn.event_id), now) - each.due for each in sent]

    async def follow(self, start: dict[int, int]) -> None:
        async with aclosing(self._log.read(CHANGES, start)) as messages:
            async for message in messages:
                now = time.monotonic()
                for record in decode(Change, message.value).records:
                    if record.kind == "turn":
                        self.searchable.setdefault(record.sources[0], now)
                    for turn in record.covers if record.kind == "receipt" and record.actor == "resolver" else ():
                        self.resolved.setdefault(turn.event_id, now)


@asynccontextmanager
async def open_arrivals(log: Log) -> AsyncIterator[Arrivals]:
    arrivals = Arrivals(log)
    async with asyncio.TaskGroup() as tasks:
        following = tasks.create_task(arrivals.follow((await log.bounds(CHANGES))[1]))
        yield arrivals
        following.cancel()


def _outgoing(topic: str, turn: Turn) -> Outgoing:
    return Outgoing(topic, turn.owner.encode(), encode(turn))
