"""Kafka's topic ids, group members, committed offsets and partition counts, for recovery."""

import asyncio
from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import asynccontextmanager
from typing import Any

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient, NewPartitions
from aiokafka.errors import GroupCoordinatorNotAvailableError, UnknownTopicOrPartitionError, for_code
from aiokafka.protocol.api import Request, RequestStruct, Response
from aiokafka.protocol.types import Boolean, CompactArray, CompactString, Int16, Int32, Int64, Schema, TaggedFields

from memstream.errors import Misconfigured
from memstream.log.kafka.admin import open_kafka_admin
from memstream.log.kafka.client import REQUEST_TIMEOUT, connection, kafka_errors, qualified
from memstream.log.topics import TOPICS
from memstream.settings import Settings

_TEXT, _NUMBERS, _TAGS = CompactString("utf-8"), CompactArray(Int32), ("tags", TaggedFields)
_TOPIC_ID = ("id_high", Int64), ("id_low", Int64)


class _MetadataResponse(Response):  # type: ignore[misc]
    API_KEY, API_VERSION = 3, 10
    _PARTITIONS = CompactArray(
        ("error_code", Int16),
        ("partition", Int32),
        ("leader", Int32),
        ("leader_epoch", Int32),
        ("replicas", _NUMBERS),
        ("in_sync", _NUMBERS),
        ("offline", _NUMBERS),
        _TAGS,
    )
    _TOPICS = CompactArray(
        ("error_code", Int16),
        ("name", _TEXT),
        *_TOPIC_ID,
        ("is_internal", Boolean),
        ("partitions", _PARTITIONS),
        ("operations", Int32),
        _TAGS,
    )
    SCHEMA = Schema(
        ("throttle_time_ms", Int32),
        ("brokers", CompactArray(("node_id", Int32), ("host", _TEXT), ("port", Int32), ("rack", _TEXT), _TAGS)),
        ("cluster_id", _TEXT),
        ("controller_id", Int32),
        ("topics", _TOPICS),
        ("operations", Int32),
        _TAGS,
    )


class _MetadataStruct(RequestStruct):  # type: ignore[misc]
    API_KEY, API_VERSION, RESPONSE_TYPE, FLEXIBLE_VERSION = 3, 10, _MetadataResponse, True
    SCHEMA = Schema(
        ("topics", CompactArray(*_TOPIC_ID, ("name", _TEXT), _TAGS)),
        ("allow_auto_topic_creation", Boolean),
        ("include_cluster_operations", Boolean),
        ("include_topic_operations", Boolean),
        _TAGS,
    )


class _MetadataRequest(Request[_MetadataStruct]):  # type: ignore[misc]
    """Version 10, from Kafka 2.8, is the first with topic ids. aiokafka's own stops at 5."""

    API_KEY = 3

    def __init__(self, names: Iterable[str]) -> None:
        self._names = list(names)

    def build(self, request_struct_class: Any) -> Any:
        return request_struct_class([(0, 0, name, {}) for name in self._names], False, False, False, {})


class KafkaControl:
    def __init__(self, settings: Settings, client: AIOKafkaAdminClient) -> None:
        self._settings, self._client = settings, client
        self._topics = {qualified(settings, name): name for name in TOPICS}

    async def topic_ids(self) -> dict[str, str]:
        return await self._ids(self._topics)

    async def source_ids(self, names: Iterable[str]) -> dict[str, str]:
        return await self._ids({name: name for name in names})

    async def _ids(self, topics: Mapping[str, str]) -> dict[str, str]:
        """`topics` maps each name on the cluster to the one under which its id is returned."""
        ids = {}
        with kafka_errors():
            try:
                reply = await self._client._send_request(_MetadataRequest(topics))
            except NotImplementedError:  # the broker does not have that version
                return dict.fromkeys(topics.values(), "")
            for error_code, name, high, low, *_ in reply.topics:
                if error_code != UnknownTopicOrPartitionError.errno:
                    _check(error_code)
                    ids[topics[name]] = f"{high % 2**64:016x}{low % 2**64:016x}" if high or low else ""
        return ids

    async def running(self, groups: Iterable[str]) -> list[str]:
        with kafka_errors():
            async with asyncio.timeout(REQUEST_TIMEOUT):
                return [group for group in groups if await self._members(qualified(self._settings, group))]

    async def move(self, group: str, topic: str, offsets: Mapping[int, int]) -> None:
        places = {TopicPartition(qualified(self._settings, topic), number): at for number, at in offsets.items()}
        with kafka_errors():
            async with (
                asyncio.timeout(REQUEST_TIMEOUT),
                AIOKafkaConsumer(
                    **connection(self._settings), group_id=qualified(self._settings, group), enable_auto_commit=False
                ) as consumer,
            ):
                consumer.assign(list(places))
                await consumer.commit(places)

    async def grow(self, topics: Iterable[str], count: int) -> None:
        async def smaller() -> list[str]:
            described = await self._client.describe_topics(names)
            return [topic["topic"] for topic in described if len(topic["partitions"]) < count]

        names = [qualified(self._settings, topic) for topic in topics]
        with kafka_errors():
            if not (growing := await smaller()):
                return
            try:
                await self._client.create_partitions({name: NewPartitions(count) for name in growing})
            except Exception as error:
                if getattr(error, "retriable", True):
                    raise
                raise Misconfigured(
                    f"{error}. Have someone with the right add the partitions, and run this again."
                ) from None
            async with asyncio.timeout(REQUEST_TIMEOUT):
                while await smaller():
                    await asyncio.sleep(0.05)

    async def _members(self, group: str) -> list[Any]:
        while True:
            try:
                [reply] = await self._client.describe_consumer_groups([group])
            except GroupCoordinatorNotAvailableError:  # a new cluster creates its topic of offsets on first use
                pass
            else:
                [(error_code, _, _, _, _, members, *_)] = reply.groups
                if not for_code(error_code).retriable:
                    _check(error_code)
                    return list(members)
            await asyncio.sleep(0.1)


def _check(error_code: int) -> None:
    if error_code:
        raise for_code(error_code)()


@asynccontextmanager
async def open_kafka_control(settings: Settings) -> AsyncIterator[KafkaControl]:
    async with open_kafka_admin(settings) as admin:
        yield KafkaControl(settings, admin._client)
