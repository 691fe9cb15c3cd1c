"""Faust's Kafka driver, changed so that an agent gets every record of an assignment once and in order.

This overrides private methods, so Faust's version is pinned and tests/log/kafka/test_faust_internals.py checks them.

Around a rebalance Faust discards fetched records in several places, and counts on seeking back to the committed offset.
That seek does nothing when the offset is 0 or unset, and a record that is missing looks like an aborted transaction.
So nothing seeks here. aiokafka starts each assignment at the committed offset, and what it fetches is kept and offered
until the agent has taken it.

An event costs Faust several tasks, and records that arrived together would reach the stage one by one. So an event
only starts the agent, which from then on takes each fetch whole.
"""

import asyncio
import logging
import time
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import suppress
from itertools import count
from typing import Any

import faust
import uvloop
from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.errors import KafkaError, OffsetMetadataTooLargeError
from faust.app.base import BootStrategy
from faust.transport.drivers import aiokafka as driver
from faust.types import TP, Message

_COMMIT_TIMEOUT = 3.0
_REBALANCE_POLL_SECONDS = 0.05
_REPEAT_SECONDS = 1.0  # between events, until one has reached the agent
_RECORDS_AT_A_TIME = 100  # then other work on the event loop gets its turn

logger = logging.getLogger(__name__)
faust_logger = logging.getLogger("faust")  # or its subclasses would log every step under our modules' names


class _ConsumerThread(driver.AIOKafkaConsumerThread):
    logger = faust_logger

    def _create_worker_consumer(self, transport: driver.Transport) -> Any:
        assert isinstance(self.app, App)
        return self.app.new_consumer()

    def close(self) -> None:
        """Called when a rebalance reaches a stopping app. Faust's own closes this thread's sockets from another."""

    async def fetch(self, seconds: float) -> tuple[Any, Any]:
        """Records, and the assignment that they belong to, which may have begun during the wait."""
        consumer = self._ensure_consumer()
        records = await self._fetch_records(consumer, set(), seconds, consumer._max_poll_records)
        return records, consumer._subscription.subscription.assignment if records else None

    async def commit_offsets(self, offsets: Mapping[TP, tuple[int, str]]) -> bool:
        """Faust's own crashes the app when the broker is away. A missed commit only means some redelivery."""
        owned = {TopicPartition(*tp): offset for tp, offset in offsets.items() if tp in self.assignment()}
        if not owned:
            return False
        try:
            async with asyncio.timeout(_COMMIT_TIMEOUT):
                await self._ensure_consumer().commit(owned)
        except OffsetMetadataTooLargeError:
            return await self.commit_offsets({tp: (offset, "") for tp, (offset, _) in offsets.items()})
        except (KafkaError, OSError) as error:
            logger.warning("offsets were not committed: %s", type(error).__name__)
            return False
        return True


class Consumer(driver.Consumer):
    logger = faust_logger
    _thread: _ConsumerThread

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._untaken: deque[tuple[TP, Any]] = deque()
        self._offered, self._all_taken = asyncio.Event(), asyncio.Event()
        self._has_agent = False
        self._fetched_under: Any = None
        self._repeat_at = 0.0
        self.offering = False  # from an assignment until it is revoked

    async def hand_over(self, submit: Callable[[Any], Awaitable[None]]) -> None:
        """Passes each of aiokafka's records to `submit`, for as long as the agent runs."""
        self._has_agent = True
        try:
            for number in count(1):
                while not (self.offering and self._has_untaken):
                    self._offered.clear()
                    await self._offered.wait()
                _, record = self._untaken.popleft()
                if not self._untaken:
                    self._all_taken.set()
                await submit(record)
                if not number % _RECORDS_AT_A_TIME:
                    await asyncio.sleep(0)
        finally:
            self._has_agent = False

    async def commit_offsets(self, offsets: Mapping[TP, tuple[int, str]]) -> bool:
        """Commits offsets with their metadata, for which Faust has no place."""
        return bool(await self._thread.call_thread(self._thread.commit_offsets, offsets))

    async def getmany(self, timeout: float) -> AsyncIterator[tuple[TP, Message]]:
        if not (self.offering and self.flow_active):
            self._repeat_at = 0.0
            await asyncio.sleep(_REBALANCE_POLL_SECONDS)
            return
        if not self._has_untaken:
            await self._fetch(timeout)
        if not (self.offering and self.flow_active and self._has_untaken):
            return
        self._offered.set()
        if not self._has_agent and time.monotonic() >= self._repeat_at:
            self._repeat_at = time.monotonic() + _REPEAT_SECONDS
            self._read_offset.clear()  # Faust drops whatever lies below the last offset that it saw
            tp, record = self._untaken[0]
            yield tp, self._to_message(tp, record)
        with suppress(TimeoutError):
            async with asyncio.timeout(_REBALANCE_POLL_SECONDS):
                await self._all_taken.wait()

    async def perform_seek(self) -> None:
        pass

    def verify_event_path(self, now: float, tp: TP) -> None:
        """Disabled: Faust's watchdog expects acknowledgements, and reports an idle topic as a fault."""

    @property
    def _has_untaken(self) -> bool:
        return bool(self._untaken) and self._fetched_under.active

    async def _fetch(self, seconds: float) -> None:
        fetching = asyncio.run_coroutine_threadsafe(self._thread.fetch(seconds), self._thread.thread_loop)
        records, self._fetched_under = await asyncio.wrap_future(fetching)
        self._untaken = deque(self.scheduler.iterate(records))
        self._all_taken.clear()

    def _new_consumer_thread(self) -> _ConsumerThread:
        return _ConsumerThread(self, loop=self.loop, thread_loop=uvloop.new_event_loop(), beacon=self.beacon)

    async def _add_gap(self, tp: TP, offset_from: int, offset_to: int) -> None:
        """Disabled: only Faust's acknowledgements clear its list of offset gaps, so the list would grow for ever."""


class _Transport(driver.Transport):
    Consumer = Consumer


class _ConsumerOnly(BootStrategy):
    enable_kafka_producer = False


class App(faust.App):
    """Its one connection to Kafka is the consumer that `new_consumer` makes, on the driver's thread."""

    logger = faust_logger
    BootStrategy = _ConsumerOnly

    def __init__(self, id: str, new_consumer: Callable[[], AIOKafkaConsumer], **options: Any) -> None:
        super().__init__(id, **options)
        self.new_consumer = new_consumer
        self.transport = _Transport(self.conf.broker_consumer, self)
