"""The cluster store: Weaviate, with one collection of records and one of searchable passages."""

import asyncio
import os
import uuid
import warnings
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

import grpc
import httpx

with warnings.catch_warnings():  # importing it switches every Python warning on
    import weaviate
from weaviate.classes.config import ConsistencyLevel
from weaviate.classes.data import DataObject
from weaviate.classes.init import AdditionalConfig, Auth
from weaviate.classes.query import Filter, MetadataQuery, Sort
from weaviate.config import GrpcConfig
from weaviate.exceptions import WeaviateBaseError

from memstream.errors import Misconfigured, Unavailable
from memstream.memory.records import Record, Vector
from memstream.memory.tags import Tags
from memstream.memory.wire import decode, encode
from memstream.settings import Settings
from memstream.store.base import END, Hit, Scope
from memstream.store.entries import Entry, entries, millis, owned_terms, record_key
from memstream.store.weaviate_schema import Collections, create_missing

READ_DEADLINE = 10.0  # left alone, the client retries a search for over a minute
_PAGE = 1000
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


class WeaviateStore:
    def __init__(self, client: weaviate.WeaviateAsyncClient, names: Collections) -> None:
        # A filtered read asks one replica, and the committer must see its own writes: so every replica gets them.
        self._records, self._passages, self._stamp = (
            client.collections.use(name).with_consistency_level(ConsistencyLevel.ALL)
            for name in (names.records, names.passages, names.stamp)
        )
        self._slots = asyncio.Semaphore(_CALLS_IN_FLIGHT)
        self._writes: set[asyncio.Task[None]] = set()

    async def write(self, records: Sequence[Record]) -> None:
        # A batch has no order and is not atomic, so the order that the seam promises takes one batch per step.
        await self._insert(self._passages, [_passage_object(entry) for entry in entries(records)])
        for last in (False, True):
            step = [record for record in records if (record.kind in ("receipt", "tombstone")) == last]
            await self._insert(self._records, [_record_object(record) for record in step])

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
        await self._insert(self._stamp, [DataObject({"body": stamp.decode()}, _STAMP_ID)])

    async def finish_writes(self) -> None:
        await asyncio.gather(*self._writes, return_exceptions=True)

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

    async def _insert(self, collection: Any, objects: list[DataObject[Any, None]]) -> None:
        async def insert() -> None:
            with _weaviate_errors():
                for first in range(0, len(objects), _PAGE):
                    async with self._slots:
                        reply = await collection.data.insert_many(objects[first : first + _PAGE])
                    if reply.errors:  # it raises only if every object failed
                        message = next(iter(reply.errors.values())).message[:300]
                        raise Unavailable(f"Weaviate refused {len(reply.errors)} objects: {message}")

        if objects:
            # A cancelled write can store an object without indexing its vector, and a retry does not mend that.
            task = asyncio.create_task(insert())
            self._writes.add(task)
            task.add_done_callback(self._writes.discard)
            await asyncio.shield(task)


def _record_object(record: Record) -> DataObject[Any, None]:
    properties = {"tags": Tags(record.owner).of(record), "seq": record.seq, "body": encode(record).decode()}
    return DataObject(properties, uuid.UUID(record_key(record)))


def _passage_object(entry: Entry) -> DataObject[Any, None]:
    properties = {
        "tags": entry.scopes,
        "since": entry.since,
        "terms": entry.terms,
        "record": entry.hit.id,
        "version": entry.hit.version,
        "number": entry.hit.passage,
    }
    return DataObject(properties, uuid.UUID(entry.key), {"default": entry.vector.tolist()})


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
