"""The cluster store: Weaviate, with one collection of records and one of searchable passages."""

import asyncio
import os
import random
import uuid
import warnings
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

import grpc
import httpx
import numpy as np

with warnings.catch_warnings():  # importing it switches every Python warning on
    import weaviate
from weaviate.classes.config import ConsistencyLevel
from weaviate.classes.init import AdditionalConfig, Auth
from weaviate.classes.query import Filter, MetadataQuery, Sort
from weaviate.config import GrpcConfig
from weaviate.exceptions import WeaviateBaseError
from weaviate.proto.v1 import base_pb2, batch_pb2

from memstream.errors import Misconfigured, Unavailable
from memstream.memory.records import Record, Vector
from memstream.memory.tags import Tags
from memstream.memory.wire import decode, encode
from memstream.settings import Settings
from memstream.store.base import END, Hit, Scope
from memstream.store.entries import Entry, entries, millis, owned_terms, record_key
from memstream.store.weaviate_schema import Collections, create_missing

READ_DEADLINE = 10.0  # left alone, the client retries a search for over a minute
_WRITE_DEADLINE = 90.0
_PAGE = 1000
_BATCH_BYTES = 4 * 1024 * 1024
_BATCHES_IN_FLIGHT = 2
_FASTEST_RESTART = timedelta(seconds=2)  # a younger record cannot have been written before a crash
_CHECKED_AT_ONCE = 100
_ANY_VECTOR = np.ones(1, np.float32)
_UNSORTED = 2000
_CALLS_IN_FLIGHT = 16
_HIT_PROPERTIES = ["record", "version", "number"]
_CA_VARIABLE = "SSL_CERT_FILE"
_STAMP_ID = uuid.UUID(int=1)

T = TypeVar("T")


@contextmanager
def _weaviate_errors() -> Iterator[None]:
    try:
        yield
    except TimeoutError as error:
        raise Unavailable(f"Weaviate's gRPC port gave no answer in {READ_DEADLINE:.0f} s") from error
    except (WeaviateBaseError, httpx.HTTPError, grpc.RpcError, OSError) as error:
        raise Unavailable(f"Weaviate: {type(error).__name__}: {' '.join(str(error).split())[:300]}") from error


@dataclass(frozen=True)
class _Insert:
    objects: Sequence[batch_pb2.BatchObject]
    size: int
    done: asyncio.Future[None]


class _Inserter:
    """Inserts that have to wait go out as one batch, since a call costs both ends far more than an object does.

    It calls the gRPC stub itself. The client would send a failed batch again unchanged, which mends no torn write,
    and go on doing so long after its caller has lost the partition.
    """

    def __init__(self, client: weaviate.WeaviateAsyncClient) -> None:
        self._connection: Any = client._connection
        self._waiting: deque[_Insert] = deque()
        self._senders: set[asyncio.Task[None]] = set()

    async def insert(self, objects: Sequence[batch_pb2.BatchObject]) -> None:
        """Cancelling it withdraws what is still waiting, and lets what was sent run to its end."""
        for first in range(0, len(objects), _PAGE):
            page, done = objects[first : first + _PAGE], asyncio.get_running_loop().create_future()
            self._waiting.append(_Insert(page, sum(each.ByteSize() for each in page), done))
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
        """An object that is refused fails its own insert and no other."""
        objects = [each for insert in batch for each in insert.objects]
        request = batch_pb2.BatchObjectsRequest(objects=objects, consistency_level=base_pb2.CONSISTENCY_LEVEL_ALL)
        with _weaviate_errors():
            reply = await self._connection.grpc_stub.BatchObjects(
                request, metadata=self._connection.grpc_headers(), timeout=_WRITE_DEADLINE
            )
        refused = {objects[error.index].uuid: error.error[:300] for error in reply.errors}
        reasons = ([refused[each.uuid] for each in insert.objects if each.uuid in refused] for insert in batch)
        return [Unavailable(f"Weaviate refused {len(own)} objects: {own[0]}") if own else None for own in reasons]


class WeaviateStore:
    def __init__(self, client: weaviate.WeaviateAsyncClient, names: Collections) -> None:
        # A filtered read asks one replica, and the committer must see its own writes: so every replica gets them.
        self._records, self._passages, self._stamp = (
            client.collections.use(name).with_consistency_level(ConsistencyLevel.ALL)
            for name in (names.records, names.passages, names.stamp)
        )
        self._slots = asyncio.Semaphore(_CALLS_IN_FLIGHT)
        self._names, self._inserter = names, _Inserter(client)

    async def write(self, records: Sequence[Record]) -> None:
        # A batch has no order and is not atomic, so the order that the seam promises takes one batch per step.
        passages = [_passage_object(self._names, entry) for entry in entries(records)]
        await self._inserter.insert(passages)
        for last in (False, True):
            step = [record for record in records if (record.kind in ("receipt", "tombstone")) == last]
            # Weaviate answers before a batch's vectors are in its write-ahead log; the shard's next batch puts them
            # there. So the passages go again, unchanged, or a crash would take their vectors for good.
            again = [] if last else passages
            await self._inserter.insert([*again, *(_record_object(self._names, record) for record in step)])
            await self._mend(step)

    async def delete(self, records: Sequence[Record]) -> None:
        # Passages first: they can be found again only through their records.
        await self._delete(self._passages, [entry.key for entry in entries(records)])
        await self._delete(self._records, [record_key(record) for record in records])

    async def compact(self) -> None:
        """Weaviate merges its segments in its own time."""

    async def scan(self) -> AsyncIterator[list[Record]]:
        def page() -> Awaitable[Any]:
            return self._records.query.fetch_objects(limit=_PAGE, after=last, return_properties=["body"])

        last = None
        while objects := (await self._read(page)).objects:
            last = objects[-1].uuid
            yield [decode(Record, str(found.properties["body"])) for found in objects]

    async def find(
        self,
        tags: Collection[str],
        *,
        after: int = -1,
        before: int = END,
        limit: int | None = None,
        newest_first: bool = False,
    ) -> list[Record]:
        found: list[Record] = []
        wanted = END if limit is None else limit
        if tags and wanted >= _UNSORTED:  # Weaviate's sorting is slow, and needless if everything fits
            whole = await self._page(tags, after, before, _UNSORTED, None)
            if len(whole) < _UNSORTED:
                return sorted(whole, key=lambda record: record.seq, reverse=newest_first)
        while tags and len(found) < wanted:  # paged by seq: Weaviate's offsets stop at 10,000, its cursors don't filter
            size = min(_PAGE, wanted - len(found))
            page = await self._page(tags, after, before, size, newest_first)
            if len(page) < size or len(found) + size == wanted:
                return found + page
            edge = page[-1].seq  # several records can share it, so the next page begins with all of them
            found += [record for record in page if record.seq != edge]
            after, before = (after, edge + 1) if newest_first else (edge - 1, before)
        return found

    async def nearest(self, scope: Scope, vector: Vector, limit: int) -> list[Hit]:
        reply = await self._read(
            lambda: self._passages.query.near_vector(
                vector.tolist(),
                filters=_within(scope),
                limit=limit,
                return_properties=_HIT_PROPERTIES,
                return_metadata=MetadataQuery(distance=True),
            )
        )
        return _hits(reply)

    async def match(self, scope: Scope, terms: Sequence[str], limit: int) -> list[Hit]:
        if not terms:
            return []
        query = " ".join(owned_terms(scope.owner, terms))
        reply = await self._read(
            lambda: self._passages.query.bm25(
                query,
                query_properties=["terms"],
                filters=_within(scope),
                limit=limit,
                return_properties=_HIT_PROPERTIES,
                return_metadata=MetadataQuery(score=True),
            )
        )
        return _hits(reply)

    async def read_stamp(self) -> bytes | None:
        found = await self._read(lambda: self._stamp.query.fetch_object_by_id(_STAMP_ID))
        return str(found.properties["body"]).encode() if found else None

    async def write_stamp(self, stamp: bytes) -> None:
        await self._inserter.insert([_object(self._names.stamp, _STAMP_ID.hex, {"body": stamp.decode()})])

    async def finish_writes(self) -> None:
        await self._inserter.finish()

    async def _mend(self, written: Sequence[Record]) -> None:
        """A crash of Weaviate can keep a record but lose its tags, and then the same write again changes nothing.

        Unlike a passage, a record is indexed anew only if it must be: for that moment no reader would find it.
        """
        old = [record for record in written if datetime.now(UTC) - record.recorded_at > _FASTEST_RESTART]
        for first in range(0, len(old), _CHECKED_AT_ONCE):
            torn = await self._unindexed(old[first : first + _CHECKED_AT_ONCE])
            await self._inserter.insert([_record_object(self._names, record, _ANY_VECTOR) for record in torn])

    async def _unindexed(self, records: Sequence[Record]) -> list[Record]:
        by_id = {uuid.UUID(record_key(record)): record for record in records}
        tagged = [Filter.by_property("tags").contains_all(Tags(record.owner).of(record)) for record in records]
        numbered = Filter.by_property("seq").greater_or_equal(min(record.seq for record in records))
        filters = Filter.all_of([Filter.by_id().contains_any(list(by_id)), Filter.any_of(tagged), numbered])
        reply = await self._read(
            lambda: self._records.query.fetch_objects(filters=filters, limit=len(by_id), return_properties=[])
        )
        return [by_id[id] for id in by_id.keys() - {found.uuid for found in reply.objects}]

    async def _page(
        self, tags: Collection[str], after: int, before: int, size: int, reverse: bool | None
    ) -> list[Record]:
        filters = Filter.by_property("tags").contains_any(list(tags))
        if after >= 0:
            filters &= Filter.by_property("seq").greater_than(after)
        if before < END:
            filters &= Filter.by_property("seq").less_than(before)
        # Shards are merged on the returned properties, so without "seq" among them the order is silently lost.
        order = None if reverse is None else Sort.by_property("seq", ascending=not reverse)
        reply = await self._read(
            lambda: self._records.query.fetch_objects(
                filters=filters, sort=order, limit=size, return_properties=["body", "seq"]
            )
        )
        return [decode(Record, str(found.properties["body"])) for found in reply.objects]

    async def _read(self, call: Callable[[], Awaitable[T]]) -> T:
        with _weaviate_errors():
            async with asyncio.timeout(READ_DEADLINE), self._slots:
                return await call()

    async def _delete(self, collection: Any, keys: Sequence[str]) -> None:
        for first in range(0, len(keys), _PAGE):  # one call stops at 10,000 without a word
            chosen = Filter.by_id().contains_any([uuid.UUID(key) for key in keys[first : first + _PAGE]])
            with _weaviate_errors():
                async with self._slots:
                    reply = await collection.data.delete_many(chosen)
            if reply.failed:
                raise Unavailable(f"Weaviate could not delete {reply.failed} objects")


def _object(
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


def _record_object(names: Collections, record: Record, vector: Vector | None = None) -> batch_pb2.BatchObject:
    values: dict[str, str | int] = {"seq": record.seq, "body": encode(record).decode()}
    return _object(names.records, record_key(record), values, Tags(record.owner).of(record), vector)


def _passage_object(names: Collections, entry: Entry) -> batch_pb2.BatchObject:
    values: dict[str, str | int] = {
        "since": entry.since,
        "terms": entry.terms,
        "record": entry.hit.id,
        "version": entry.hit.version,
        "number": entry.hit.passage,
    }
    return _object(names.passages, entry.key, values, entry.scopes, entry.vector)


def _within(scope: Scope) -> Any:
    tagged = Filter.by_property("tags").contains_any(list(scope.tags))
    return tagged & Filter.by_property("since").less_or_equal(millis(scope.as_of)) if scope.as_of else tagged


def _hits(reply: Any) -> list[Hit]:
    return [Hit(*(found.properties[name] for name in _HIT_PROPERTIES)) for found in reply.objects]


def _config(ca_file: Path | None) -> AdditionalConfig:
    if not ca_file:
        return AdditionalConfig()
    if not ca_file.is_file():
        raise Misconfigured(f"--weaviate-ca-file: {ca_file} is not a file")
    credentials = grpc.ssl_channel_credentials(ca_file.read_bytes())
    return AdditionalConfig(trust_env=True, grpc_config=GrpcConfig(credentials=credentials))


@contextmanager
def _trusting(ca_file: Path | None) -> Iterator[None]:
    """The client's HTTP side takes a CA only from the environment, where it must not stay for other clients to find."""
    before = os.environ.get(_CA_VARIABLE)
    if ca_file:
        os.environ[_CA_VARIABLE] = str(ca_file)
    try:
        yield
    finally:
        os.environ.pop(_CA_VARIABLE, None)
        if before is not None:
            os.environ[_CA_VARIABLE] = before


@asynccontextmanager
async def open_weaviate_store(settings: Settings) -> AsyncIterator[WeaviateStore]:
    url = urlsplit(settings.weaviate or "")
    secure, host = url.scheme == "https", url.hostname or ""
    client = weaviate.use_async_with_custom(
        http_host=host,
        http_port=url.port or (443 if secure else 80),
        http_secure=secure,
        grpc_host=settings.weaviate_grpc_host or host,
        grpc_port=settings.weaviate_grpc_port,
        grpc_secure=secure,
        auth_credentials=Auth.api_key(settings.weaviate_api_key) if settings.weaviate_api_key else None,
        additional_config=_config(settings.weaviate_ca_file),
        skip_init_checks=True,  # they ask the package index for the client's newest version
    )
    try:
        with _weaviate_errors():
            with _trusting(settings.weaviate_ca_file):
                await client.connect()
            store = WeaviateStore(client, await create_missing(client, settings))
        try:
            yield store
        finally:
            await store.finish_writes()
    finally:
        await client.close()
