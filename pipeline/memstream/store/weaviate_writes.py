"""Records and passages as Weaviate's objects, and the batches that carry them."""

import asyncio
import random
import uuid
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from weaviate import WeaviateAsyncClient
from weaviate.proto.v1 import base_pb2, batch_pb2

from memstream.batching import chunks
from memstream.errors import Unavailable
from memstream.memory.records import Record
from memstream.memory.tags import Tags
from memstream.memory.values import Vector
from memstream.memory.wire import encode
from memstream.store.entries import Entry, record_key
from memstream.store.weaviate_client import weaviate_errors
from memstream.store.weaviate_schema import Collections

_DEADLINE = 90.0
_OBJECTS_PER_INSERT = 1000
_BATCH_BYTES = 4 * 1024 * 1024
_BATCHES_IN_FLIGHT = 2


@dataclass(frozen=True)
class _Insert:
    objects: Sequence[batch_pb2.BatchObject]
    size: int
    done: asyncio.Future[None]


class Inserter:
    """Combines waiting inserts into one batch, since a call costs both ends far more than an object does.

    It calls the gRPC stub directly. The client would resend a failed batch unchanged, which repairs no torn write, and
    would go on doing so long after its caller has lost the partition.
    """

    def __init__(self, client: WeaviateAsyncClient) -> None:
        self._connection: Any = client._connection
        self._waiting: deque[_Insert] = deque()
        self._senders: set[asyncio.Task[None]] = set()

    async def insert(self, objects: Sequence[batch_pb2.BatchObject]) -> None:
        """Inserts the objects. Cancelling drops those still waiting, and lets those already sent finish."""
        for chunk in chunks(objects, _OBJECTS_PER_INSERT):
            done = asyncio.get_running_loop().create_future()
            self._waiting.append(_Insert(chunk, sum(each.ByteSize() for each in chunk), done))
            self._senders = {sender for sender in self._senders if not sender.done()}
            if len(self._senders) < _BATCHES_IN_FLIGHT:
                self._senders.add(asyncio.create_task(self._send_all()))
            await done

    async def finish(self) -> None:
        await asyncio.gather(*self._senders)

    async def _send_all(self) -> None:
        while batch := self._next_batch():
            outcomes: Sequence[Exception | None]
            try:
                outcomes = await self._send(batch)
            except Exception as error:
                outcomes = [error] * len(batch)
            for insert, failure in zip(batch, outcomes, strict=True):
                if not insert.done.cancelled():
                    insert.done.set_exception(failure) if failure else insert.done.set_result(None)

    def _next_batch(self) -> list[_Insert]:
        batch: list[_Insert] = []
        size = 0
        while self._waiting and (not batch or size + self._waiting[0].size <= _BATCH_BYTES):
            if not (insert := self._waiting.popleft()).done.cancelled():
                batch.append(insert)
                size += insert.size
        return batch

    async def _send(self, batch: Sequence[_Insert]) -> list[Unavailable | None]:
        """Sends a batch, and returns each insert's error or None. A refused object fails only its own insert."""
        objects = [each for insert in batch for each in insert.objects]
        request = batch_pb2.BatchObjectsRequest(objects=objects, consistency_level=base_pb2.CONSISTENCY_LEVEL_ALL)
        with weaviate_errors():
            reply = await self._connection.grpc_stub.BatchObjects(
                request, metadata=self._connection.grpc_headers(), timeout=_DEADLINE
            )
        refused = {objects[error.index].uuid: error.error[:300] for error in reply.errors}
        reasons = ([refused[each.uuid] for each in insert.objects if each.uuid in refused] for insert in batch)
        return [Unavailable(f"Weaviate refused {len(own)} objects: {own[0]}") if own else None for own in reasons]


def batch_object(
    collection: str, key: str, values: dict[str, str | int], tags: Sequence[str] = (), vector: Vector | None = None
) -> batch_pb2.BatchObject:
    made = batch_pb2.BatchObject(collection=collection, uuid=str(uuid.UUID(key)))
    made.properties.non_ref_properties.update(values)
    if tags:
        made.properties.text_array_properties.add(prop_name="tags", values=tags)
    if vector is not None:
        # A crash of either end can leave an object stored but not indexed, and Weaviate indexes an object again only
        # if its vector has changed. A cosine does not depend on length, so each write has a length of its own.
        packed = (vector * random.uniform(1, 2)).astype("<f4").tobytes()
        made.vectors.add(name="default", vector_bytes=packed, type=base_pb2.Vectors.VECTOR_TYPE_SINGLE_FP32)
    return made


def record_object(names: Collections, record: Record, vector: Vector | None = None) -> batch_pb2.BatchObject:
    values: dict[str, str | int] = {"seq": record.seq, "body": encode(record).decode()}
    return batch_object(names.records, record_key(record), values, Tags(record.owner).of(record), vector)


def passage_object(names: Collections, entry: Entry) -> batch_pb2.BatchObject:
    values: dict[str, str | int] = {
        "since": entry.since,
        "terms": entry.terms,
        "record": entry.hit.id,
        "version": entry.hit.version,
        "number": entry.hit.passage,
    }
    return batch_object(names.passages, entry.key, values, entry.scopes, entry.vector)
