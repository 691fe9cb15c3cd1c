"""What the steps of the turn lane take with bare clients, one at a time, on the same servers."""

import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from urllib.parse import urlsplit

import weaviate
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from weaviate.classes.config import Configure, DataType, Property
from weaviate.classes.init import Auth

from harness import percentiles
from memstream.log.kafka_client import qualified
from memstream.log.topics import TURNS
from memstream.models.open import local_embedder
from memstream.settings import Settings

HOPS = 3  # turns, commands, changes
_WARM_UP = 50


@dataclass(frozen=True)
class Floor:
    """Each is a p95 in seconds, but for the embedder's rate on every core."""

    embedding: float
    hop: float
    insert: float
    embedder_rate: float

    @property
    def total(self) -> float:
        return self.embedding + HOPS * self.hop + self.insert


async def measure_floor(settings: Settings, texts: Sequence[str]) -> Floor:
    """The namespace's topics must exist, and nothing else may use them."""
    embedder = local_embedder(settings.embedder, settings.embedder_file)
    embedding = await _p95(lambda text: embedder.embed([text]), texts)
    began = time.monotonic()
    vectors = await embedder.embed(texts)
    rate = len(texts) / (time.monotonic() - began)
    insert = await _insert(settings, {text: vector.tolist() for text, vector in zip(texts, vectors, strict=True)})
    return Floor(embedding, await _hop(settings, texts), insert, rate)


async def _p95(step: Callable[[str], Awaitable[object]], texts: Sequence[str]) -> float:
    seconds = []
    for text in [*texts[:_WARM_UP], *texts]:
        began = time.monotonic()
        await step(text)
        seconds.append(time.monotonic() - began)
    return percentiles(seconds[-len(texts) :])[1]


async def _hop(settings: Settings, texts: Sequence[str]) -> float:
    partition = TopicPartition(qualified(settings, TURNS), 0)
    async with (
        AIOKafkaProducer(bootstrap_servers=settings.kafka, acks="all") as producer,
        AIOKafkaConsumer(bootstrap_servers=settings.kafka, auto_offset_reset="earliest") as consumer,
    ):
        consumer.assign([partition])

        async def hop(text: str) -> None:
            await producer.send(partition.topic, text.encode(), partition=partition.partition)
            await consumer.getone()

        return await _p95(hop, texts)


async def _insert(settings: Settings, vectors: dict[str, list[float]]) -> float:
    url = urlsplit(str(settings.weaviate))
    async with weaviate.use_async_with_local(
        str(url.hostname),
        url.port or 80,
        settings.weaviate_grpc_port,
        auth_credentials=Auth.api_key(str(settings.weaviate_api_key)),
        skip_init_checks=True,
    ) as client:
        collection = await client.collections.create(
            f"Bare{settings.namespace}",
            properties=[Property(name="text", data_type=DataType.TEXT)],
            vector_config=Configure.Vectors.self_provided(vector_index_config=Configure.VectorIndex.flat()),
        )
        return await _p95(
            lambda text: collection.data.insert({"text": text}, vector={"default": vectors[text]}), list(vectors)
        )
