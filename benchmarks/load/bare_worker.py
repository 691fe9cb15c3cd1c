"""The bare pipeline's worker: turns → the embedder → commands → one read and one insert a batch → changes.

It is the yardstick, so it must not change. It runs on the source of `bare.COMMIT`, of which it uses only the embedder,
the connection and the inserter. Its argument is a namespace, and its settings come as JSON on standard input.
"""

import asyncio
import json
import logging
import sys
import uuid
from collections.abc import Awaitable, Callable, Sequence
from importlib import import_module
from typing import Any

import numpy as np
import uvloop
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, ConsumerRecord
from weaviate.classes.config import Configure, DataType, Property, Tokenization
from weaviate.classes.query import Filter

# By name, since a type checker would look these up in today's source.
onnx: Any = import_module("memstream.models.embedding.onnx")
settings_module: Any = import_module("memstream.settings")
weaviate_client: Any = import_module("memstream.store.weaviate_client")
weaviate_writes: Any = import_module("memstream.store.weaviate_writes")

BATCH = 100
COLLECTION = "Bare"
VECTOR_BYTES = 384 * 4

Handler = Callable[[Sequence[ConsumerRecord]], Awaitable[list[bytes]]]


def indexer() -> Handler:
    onnx._INGEST_NICENESS = 0
    embedder = onnx.OnnxEmbedder("Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx")

    async def index(records: Sequence[ConsumerRecord]) -> list[bytes]:
        """Embeds every piece of each turn, and passes the first one's vector on."""
        turns = [json.loads(record.value) for record in records]
        vectors = await embedder.embed([piece for turn in turns for piece in turn["pieces"]])
        commands, first = [], 0
        for record, turn in zip(records, turns, strict=True):
            commands.append(vectors[first].tobytes() + record.value)
            first += len(turn["pieces"])
        return commands

    return index


async def committer(client: Any) -> Handler:
    tags = Property(name="tags", data_type=DataType.TEXT_ARRAY, tokenization=Tokenization.FIELD, index_searchable=False)
    body = Property(name="body", data_type=DataType.TEXT, index_filterable=False, index_searchable=False)
    flat = Configure.Vectors.self_provided(vector_index_config=Configure.VectorIndex.flat())
    collection = await client.collections.create(COLLECTION, properties=[tags, body], vector_config=flat)
    inserter = weaviate_writes.Inserter(client)

    def stored(record: ConsumerRecord) -> Any:
        vector, turn = np.frombuffer(record.value[:VECTOR_BYTES], "f"), json.loads(record.value[VECTOR_BYTES:])
        values = {"body": turn["text"]}
        return weaviate_writes.batch_object(COLLECTION, uuid.uuid4().hex, values, [record.key.decode()], vector)

    async def commit(records: Sequence[ConsumerRecord]) -> list[bytes]:
        """The read stands for a check of tombstones, so it finds nothing."""
        absent = [f"{record.key.decode()}x" for record in records]
        await collection.query.fetch_objects(filters=Filter.by_property("tags").contains_any(absent))
        await inserter.insert([stored(record) for record in records])
        return [record.value[VECTOR_BYTES:] for record in records]

    return commit


async def run_stage(broker: str, source: str, handle: Handler, producer: AIOKafkaProducer, sink: str) -> None:
    async with AIOKafkaConsumer(
        source, bootstrap_servers=broker, group_id=source, auto_offset_reset="earliest"
    ) as consumer:
        while True:
            fetched = await consumer.getmany(timeout_ms=500, max_records=BATCH)
            if records := [record for partition in fetched.values() for record in partition]:
                results = zip(records, await handle(records), strict=True)
                await asyncio.gather(*[await producer.send(sink, value, record.key) for record, value in results])


async def main(namespace: str, settings: dict[str, Any]) -> None:
    broker = settings["kafka"]
    turns, commands, changes = (f"{namespace}.{topic}" for topic in ("turns", "commands", "changes"))
    async with (
        weaviate_client.connect(settings_module.Settings(**settings)) as client,
        AIOKafkaProducer(bootstrap_servers=broker, enable_idempotence=True) as producer,
    ):
        await asyncio.gather(
            run_stage(broker, turns, indexer(), producer, commands),
            run_stage(broker, commands, await committer(client), producer, changes),
        )


if __name__ == "__main__":
    logging.getLogger("aiokafka").setLevel(logging.CRITICAL)  # it reports every retry on a new topic as an error
    uvloop.run(main(sys.argv[1], json.load(sys.stdin)))
