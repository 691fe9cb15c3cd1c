"""The Kafka log: aiokafka publishes and reads, and Faust runs the consumer groups."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from datetime import datetime

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from aiokafka.partitioner import DefaultPartitioner

from memstream.log.base import Layout, Message, Outgoing, Revise, Sink, check_sizes
from memstream.log.faust_consumer import consume_with_faust
from memstream.log.kafka_admin import KafkaAdmin, open_kafka_admin
from memstream.log.kafka_client import (
    ORIGIN_HEADER,
    REQUEST_TIMEOUT,
    connection,
    finish_stopping,
    kafka_errors,
    qualified,
    to_message,
)
from memstream.log.topics import TOPICS
from memstream.settings import Settings

_by_murmur2 = DefaultPartitioner()


class KafkaLog:
    def __init__(
        self, settings: Settings, layout: Layout, producer: AIOKafkaProducer, probe: AIOKafkaConsumer, admin: KafkaAdmin
    ) -> None:
        self._settings, self._producer, self._probe, self._admin = settings, producer, probe, admin
        self._partitions = layout.partitions
        used = {topic: min(count, settings.used_partitions or count) for topic, count in layout.partitions.items()}
        self._layout = Layout(layout.identity, used)
        self._peeker: AIOKafkaConsumer | None = None
        self._peeking = asyncio.Lock()

    async def publish(self, messages: Sequence[Outgoing]) -> None:
        check_sizes(messages)
        with kafka_errors():
            # An idempotent producer retries for ever, so the deadline has to be ours.
            async with asyncio.timeout(REQUEST_TIMEOUT):
                deliveries = [await self._send(message) for message in messages]
                # Several messages can share one delivery with another caller's, so they must not be cancelled.
                await asyncio.shield(asyncio.gather(*deliveries))

    async def consume(self, group: str, topic: str, sink: Sink) -> None:
        await consume_with_faust(self._settings, group, topic, sink)

    async def read(
        self, topic: str, start: Mapping[int, int], end: Mapping[int, int] | None = None
    ) -> AsyncGenerator[Message, None]:
        partitions = {self._partition(topic, number) for number in start if end is None or start[number] < end[number]}
        if not partitions:
            return
        with kafka_errors():
            async with _groupless_consumer(self._settings) as consumer:
                consumer.assign(partitions)
                for partition in partitions:
                    consumer.seek(partition, start[partition.partition])
                while partitions:
                    fetched = await consumer.getmany(*partitions, timeout_ms=500, max_records=500)
                    for record in (record for records in fetched.values() for record in records):
                        if end is None or record.offset < end[record.partition]:
                            yield to_message(topic, record, record.timestamp / 1000, record.headers)
                    if end is not None:
                        partitions = {p for p in partitions if await consumer.position(p) < end[p.partition]}

    async def bounds(self, topic: str) -> tuple[dict[int, int], dict[int, int]]:
        with kafka_errors():
            # An input topic can gain partitions at any time, and an erasure's frontier must have them all.
            count = self._partitions[topic] if TOPICS[topic].keyed_by_owner else await self._admin.partitions(topic)
            partitions = [self._partition(topic, number) for number in range(count)]
            first = await self._probe.beginning_offsets(partitions)
            end = await self._probe.end_offsets(partitions)
        return {p.partition: first[p] for p in partitions}, {p.partition: end[p] for p in partitions}

    async def committed(self, group: str, topic: str) -> dict[int, int]:
        with kafka_errors():
            return await self._admin.committed(group, topic)

    async def first_times(self, topic: str, start: Mapping[int, int], end: Mapping[int, int]) -> dict[int, float]:
        times: dict[int, float] = {}
        partitions = {self._partition(topic, number) for number in start}
        with kafka_errors():
            async with self._peeking:
                peeker = self._peeker = self._peeker or await _start_peeker(self._settings)
                peeker.assign(partitions)
                try:
                    for partition in partitions:
                        peeker.seek(partition, start[partition.partition])
                    for _ in range(len(partitions) + 3):  # an open transaction holds a partition back for any time
                        for partition, records in (await peeker.getmany(*partitions, timeout_ms=200)).items():
                            times[partition.partition] = records[0].timestamp / 1000
                            peeker.pause(partition)
                        unread = (p for p in partitions if p.partition not in times)
                        if not (partitions := {p for p in unread if await peeker.position(p) < end[p.partition]}):
                            break
                finally:
                    peeker.unsubscribe()
        return times

    async def close(self) -> None:
        if self._peeker:
            await self._peeker.stop()

    async def layout(self) -> Layout:
        return self._layout

    async def rewrite(
        self, topic: str, key: bytes | None, since: datetime | None, revise: Revise, needles: Sequence[bytes] = ()
    ) -> None:
        """Does nothing: Kafka keeps a message until its retention ends."""

    async def compact(self) -> None:
        pass

    async def _send(self, message: Outgoing) -> "asyncio.Future[object]":
        headers = [(ORIGIN_HEADER, message.origin.model_dump_json().encode())] if message.origin else None
        partition = message.partition
        if partition is None and TOPICS[message.topic].keyed_by_owner and message.key:
            # By the count at start-up, so that partitions added under a running process do not split a user.
            known = list(range(self._layout.partitions[message.topic]))
            partition = _by_murmur2(message.key, known, known)
        delivery: asyncio.Future[object] = await self._producer.send(
            qualified(self._settings, message.topic), message.value, message.key, partition, headers=headers
        )
        return delivery

    def _partition(self, topic: str, number: int) -> TopicPartition:
        return TopicPartition(qualified(self._settings, topic), number)


class _Consumer(AIOKafkaConsumer):  # type: ignore[misc]
    async def stop(self) -> None:
        await finish_stopping(self, super().stop())


def _groupless_consumer(settings: Settings, isolation: str = "read_committed", **options: int) -> AIOKafkaConsumer:
    return _Consumer(
        **connection(settings),
        enable_auto_commit=False,
        auto_offset_reset="earliest",
        isolation_level=isolation,
        **options,
    )


async def _start_peeker(settings: Settings) -> AIOKafkaConsumer:
    consumer = _groupless_consumer(settings, fetch_max_wait_ms=10, max_partition_fetch_bytes=32 * 1024)
    try:
        await consumer.start()
    except BaseException:
        await consumer.stop()
        raise
    return consumer


@asynccontextmanager
async def open_kafka_log(settings: Settings) -> AsyncIterator[KafkaLog]:
    async def stop_producer() -> None:
        with suppress(TimeoutError):  # with the broker gone it would flush for ever; nothing unsent was acknowledged
            await asyncio.wait_for(producer.stop(), 5)

    producer = AIOKafkaProducer(
        **connection(settings),
        acks="all",
        enable_idempotence=True,
        max_batch_size=256 * 1024,
        max_request_size=max(topic.max_bytes for topic in TOPICS.values()),
    )
    async with AsyncExitStack() as stack:
        stack.push_async_callback(stop_producer)
        admin = await stack.enter_async_context(open_kafka_admin(settings))
        with kafka_errors():
            await admin.create_missing()
            layout = await admin.layout()
            await producer.start()
            probe = await stack.enter_async_context(_groupless_consumer(settings, "read_uncommitted"))
        log = KafkaLog(settings, layout, producer, probe, admin)
        stack.push_async_callback(log.close)
        yield log
