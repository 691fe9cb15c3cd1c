"""One stage as a Faust app: its own consumer group, and one agent that only dispatches.

Faust's acknowledgements are not used. They commit past an unfinished event when they come out of order, and an
exception or an undecodable message acknowledges too. No event is ever acknowledged here; the sink says what is
finished and that alone is committed. Each stage is an app of its own because one full agent stops its app's fetching.
"""

import asyncio
import logging
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import faust
from aiokafka import TopicPartition
from aiokafka.errors import KafkaError
from faust.app.base import BootStrategy
from faust.transport.drivers import aiokafka as driver
from faust.types import TP

from memstream.errors import Unavailable
from memstream.log.base import COMMIT_INTERVAL, DRAIN_SECONDS, Sink
from memstream.log.kafka_client import REQUEST_TIMEOUT, qualified, servers, tls_context, to_message
from memstream.settings import Settings

logger = logging.getLogger(__name__)
_faust_logger = logging.getLogger("faust")  # or its subclasses here would log every step under this module's name


class _ConsumerThread(driver.AIOKafkaConsumerThread):
    logger = _faust_logger

    def _create_worker_consumer(self, transport: driver.Transport) -> Any:
        consumer = super()._create_worker_consumer(transport)
        consumer._isolation_level = "read_committed"  # a turn from an aborted transaction was never said
        consumer._fetch_max_wait_ms = 250  # Faust's fixed 1.5 s delays a partition that was paused
        return consumer

    async def _commit(self, offsets: Mapping[TP, int]) -> bool:
        """Faust's own crashes the app when the broker is away. A missed commit only means some redelivery."""
        owned = {TopicPartition(*tp): offset for tp, offset in offsets.items() if tp in self.assignment()}
        if not owned:
            return False
        try:
            await asyncio.wait_for(self._ensure_consumer().commit(owned), DRAIN_SECONDS)
        except (KafkaError, OSError) as error:
            logger.warning("offsets were not committed: %s", type(error).__name__)
            return False
        return True


class _Consumer(driver.Consumer):
    logger = _faust_logger

    def _new_consumer_thread(self) -> _ConsumerThread:
        return _ConsumerThread(self, loop=self.loop, beacon=self.beacon)

    async def _add_gap(self, tp: TP, offset_from: int, offset_to: int) -> None:
        """Only Faust's acknowledgements would ever clear its record of offset gaps."""

    def verify_event_path(self, now: float, tp: TP) -> None:
        """Its watchdog expects acknowledgements, and takes an idle topic for a fault."""


class _Transport(driver.Transport):
    Consumer = _Consumer


class _ConsumerOnly(BootStrategy):
    enable_kafka_producer = False


class _App(faust.App):
    logger = _faust_logger
    BootStrategy = _ConsumerOnly


def _app(settings: Settings, group: str, datadir: str) -> faust.App:
    context = tls_context(settings)
    credentials: Any = context
    if settings.kafka_username:  # the TLS context must go inside, or the password travels in the clear
        credentials = faust.SASLCredentials(
            username=settings.kafka_username,
            password=settings.kafka_password,
            mechanism=settings.kafka_sasl_mechanism,
            ssl_context=context,
        )
    app = _App(
        qualified(settings, group),
        loop=asyncio.get_running_loop(),
        broker=[f"kafka://{server}" for server in servers(settings)],
        broker_client_id="memstream",
        broker_credentials=credentials,
        broker_session_timeout=settings.kafka_session_timeout,
        broker_heartbeat_interval=settings.kafka_session_timeout / 10,
        broker_request_timeout=max(REQUEST_TIMEOUT, settings.kafka_session_timeout) + 5,
        broker_rebalance_timeout=REQUEST_TIMEOUT,
        broker_max_poll_interval=20 * 86400,  # a stage that is waiting out an outage stops polling, but is alive
        broker_max_poll_records=500,
        consumer_auto_offset_reset="earliest",
        datadir=datadir,
        key_serializer="raw",
        value_serializer="raw",
        stream_buffer_maxsize=256,
        stream_wait_empty=False,
        table_standby_replicas=0,
        topic_allow_declare=False,
        topic_disable_leader=True,
        web_enabled=False,
    )
    app.transport = _Transport(app.conf.broker_consumer, app)
    return app


class _Member:
    """This process's place in a consumer group."""

    def __init__(self, app: faust.App, topic: str, name: str, sink: Sink) -> None:
        self._app, self._topic, self._name, self._sink = app, topic, name, sink
        self._revoked: int | None = None  # the generation that has ended, until the next one begins
        self._committed: dict[int, int] = {}
        self._turn = asyncio.Lock()  # one commit or drain at a time, so that an older offset never lands last
        self.crash: Exception | None = None

    async def dispatch(self, stream: Any) -> None:
        async for event in stream.noack().events():
            record = event.message
            # What was fetched before a rebalance is fetched again after it, from the committed offset.
            if not self.crash and self._revoked != record.generation_id == self._app.consumer_generation_id:
                try:
                    await self._sink.submit(to_message(self._topic, record, record.timestamp or 0, record.headers))
                except Exception as error:  # Faust would restart the agent and go on past this record
                    self.crash = error

    async def on_assigned(self, *_: Any, **__: Any) -> None:
        self._revoked = None

    async def on_revoked(self, *_: Any, **__: Any) -> None:
        self._revoked = self._app.consumer_generation_id
        async with self._turn:
            await self._commit(await self._sink.drain(DRAIN_SECONDS))
            self._committed = {}

    async def commit(self) -> None:
        async with self._turn:
            await self._commit(self._sink.finished())

    async def _commit(self, finished: dict[int, int]) -> None:
        offsets = {TP(self._name, partition): offset for partition, offset in finished.items()}
        consumer: Any = self._app.consumer
        if finished and finished != self._committed and await consumer._commit(offsets):
            self._committed = finished


async def consume_with_faust(settings: Settings, group: str, topic: str, sink: Sink) -> None:
    with tempfile.TemporaryDirectory(prefix="memstream-") as datadir:
        app = _app(settings, group, datadir)
        member = _Member(app, topic, qualified(settings, topic), sink)
        app.agent(app.topic(qualified(settings, topic)), name=group)(member.dispatch)
        app.on_partitions_assigned.connect(member.on_assigned)
        app.on_partitions_revoked.connect(member.on_revoked)
        starting = asyncio.create_task(app.start())
        try:
            while not (app.should_stop or member.crash):
                await asyncio.sleep(COMMIT_INTERVAL)
                if starting.done():
                    starting.result()
                await member.commit()
            raise member.crash or Unavailable(f"the {group}'s consumer stopped: {type(app.crash_reason).__name__}")
        finally:
            try:
                await member.on_revoked()
            finally:
                with suppress(TimeoutError):
                    await asyncio.wait_for(app.stop(), REQUEST_TIMEOUT / 2)
                starting.cancel()
