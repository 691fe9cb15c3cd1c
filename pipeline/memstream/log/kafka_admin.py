"""Creating Kafka topics and checking ready-made ones."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from aiokafka.errors import TopicAlreadyExistsError, for_code

from memstream.errors import Misconfigured
from memstream.log.base import Layout
from memstream.log.kafka_client import REQUEST_TIMEOUT, connection, kafka_errors, qualified
from memstream.log.topics import TOPICS
from memstream.settings import Settings


class KafkaAdmin:
    def __init__(self, settings: Settings, client: AIOKafkaAdminClient) -> None:
        self._settings, self._client = settings, client
        self._topics = {qualified(settings, name): name for name in TOPICS}

    async def create_missing(self) -> list[str]:
        """Asks for nothing when all exist, so a deployment on ready-made topics needs no right to create any."""
        missing = sorted(self._topics.keys() - set(await self._client.list_topics()))
        if not missing:
            return []
        reply = await self._client.create_topics([self._new_topic(name) for name in missing])
        for name, code, *detail in reply.topic_errors:
            if code not in (0, TopicAlreadyExistsError.errno):
                raise Misconfigured(
                    f"cannot create topic {name}: {for_code(code).__name__}: {detail[0]} Check --replication, or have"
                    " someone with the right to create topics run `memstream topics apply`."
                )
        async with asyncio.timeout(REQUEST_TIMEOUT):
            while self._topics.keys() - set(await self._client.list_topics()):
                await asyncio.sleep(0.05)
        return missing

    async def layout(self) -> Layout:
        cluster = await self._client.describe_cluster()
        described = await self._client.describe_topics(list(self._topics))
        partitions = {self._topics[topic["topic"]]: len(topic["partitions"]) for topic in described}
        return Layout(f"Kafka cluster {cluster['cluster_id']}", partitions)

    async def partitions(self, topic: str) -> int:
        (described,) = await self._client.describe_topics([qualified(self._settings, topic)])
        if described["error_code"]:
            raise for_code(described["error_code"])()
        return len(described["partitions"])

    async def committed(self, group: str, topic: str) -> dict[int, int]:
        offsets = await self._client.list_consumer_group_offsets(qualified(self._settings, group))
        name = qualified(self._settings, topic)
        return {at.partition: found.offset for at, found in offsets.items() if at.topic == name and found.offset >= 0}

    async def differences(self) -> list[str]:
        """Where existing topics depart from their definition. They are reported, never altered."""
        return [
            f"{name} has {key}={actual[key]}, where its definition has {wanted}"
            for name, actual in (await self._configurations()).items()
            for key, wanted in TOPICS[self._topics[name]].config.items()
            if key in actual and actual[key] != str(wanted)
        ]

    async def retention_ms(self) -> dict[str, int]:
        """The retention of each topic that this user may describe. Unlimited retention is given as a century."""
        found = {
            self._topics[name]: actual.get("retention.ms") for name, actual in (await self._configurations()).items()
        }
        return {topic: int(ms) if int(ms) >= 0 else 36_500 * 86_400_000 for topic, ms in found.items() if ms}

    async def _configurations(self) -> dict[str, dict[str, str]]:
        resources = [ConfigResource(ConfigResourceType.TOPIC, name) for name in self._topics]
        described = (each for reply in await self._client.describe_configs(resources) for each in reply.resources)
        return {name: {key: value for key, value, *_ in entries} for *_, name, entries in described}

    def _new_topic(self, name: str) -> NewTopic:
        config = {key: str(value) for key, value in TOPICS[self._topics[name]].config.items()}
        return NewTopic(name, self._settings.partitions, self._settings.replication, topic_configs=config)


@asynccontextmanager
async def open_kafka_admin(settings: Settings) -> AsyncIterator[KafkaAdmin]:
    client = AIOKafkaAdminClient(**connection(settings))
    try:
        with kafka_errors():
            await client.start()
            yield KafkaAdmin(settings, client)
    finally:
        await client.close()
