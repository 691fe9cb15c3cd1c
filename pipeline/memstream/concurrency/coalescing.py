"""Combining concurrent calls into one, since a call costs both ends far more than one more item in it does."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

T = TypeVar("T")
R = TypeVar("R")


@dataclass(frozen=True)
class _Call(Generic[T, R]):
    item: T
    size: int
    done: asyncio.Future[R]


class Coalescer(Generic[T, R]):
    """Runs whatever was submitted while the last batch ran as the next batch. A lone call waits for nothing.

    `run` returns a result or an exception for each item, so one item's failure fails no other. A batch that takes
    longer than `patience` seconds no longer holds up the next one, up to `in_flight` batches.
    """

    def __init__(
        self,
        run: Callable[[list[T]], Awaitable[Sequence[R | BaseException]]],
        *,
        max_size: int,
        in_flight: int,
        patience: float,
    ) -> None:
        self._run, self._max_size, self._in_flight, self._patience = run, max_size, in_flight, patience
        self._waiting: deque[_Call[T, R]] = deque()
        self._running: set[asyncio.Task[None]] = set()
        self._dispatcher: asyncio.Task[None] | None = None

    async def submit(self, item: T, size: int) -> R:
        """Cancelling drops an item that is still waiting, and lets one that is already running finish."""
        call = _Call[T, R](item, size, asyncio.get_running_loop().create_future())
        self._waiting.append(call)
        if not self._dispatcher or self._dispatcher.done():
            self._dispatcher = asyncio.create_task(self._dispatch())
        return await call.done

    def fail_waiting(self, error: BaseException) -> None:
        """Fails the calls that have not begun. In an outage each batch of them would wait out a deadline in turn."""
        while self._waiting:
            _settle(self._waiting.popleft(), error)

    def cancel(self) -> None:
        for task in filter(None, [self._dispatcher, *self._running]):
            task.cancel()

    async def finish(self) -> None:
        await asyncio.gather(*filter(None, [self._dispatcher]))
        await asyncio.gather(*self._running)

    async def _dispatch(self) -> None:
        while self._waiting:
            if len(self._running) >= self._in_flight:
                await asyncio.wait(self._running, return_when=asyncio.FIRST_COMPLETED)
            if batch := self._next_batch():
                self._running.add(task := asyncio.create_task(self._complete(batch)))
                task.add_done_callback(self._running.discard)
                await asyncio.wait([task], timeout=self._patience)

    def _next_batch(self) -> list[_Call[T, R]]:
        batch: list[_Call[T, R]] = []
        size = 0
        while self._waiting and (not batch or size + self._waiting[0].size <= self._max_size):
            if not (call := self._waiting.popleft()).done.cancelled():
                batch.append(call)
                size += call.size
        return batch

    async def _complete(self, batch: list[_Call[T, R]]) -> None:
        outcomes: Sequence[R | BaseException]
        try:
            outcomes = await self._run([call.item for call in batch])
        except Exception as error:
            outcomes = [error] * len(batch)
        for call, outcome in zip(batch, outcomes, strict=True):
            _settle(call, outcome)


def _settle(call: _Call[T, R], outcome: R | BaseException) -> None:
    if call.done.cancelled():
        return
    if isinstance(outcome, BaseException):
        call.done.set_exception(outcome)
    else:
        call.done.set_result(outcome)
