"""The cluster store: Weaviate, with one collection of records and one of searchable passages."""

import asyncio
import uuid
import warnings
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Sequence
from contextlib import asynccontextmanager
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any, TypeVar

import numpy as np

with warnings.catch_warnings():  # importing it switches every Python warning on
    import weaviate
from weaviate.classes.config import ConsistencyLevel
from weaviate.classes.query import Filter, MetadataQuery, Sort

from memstream.batching import chunks
from memstream.errors import Unavailable
from memstream.memory.records import RECORD, Record
from memstream.memory.tags import Tags
from memstream.memory.values import Vector
from memstream.memory.wire import decode, encode
from memstream.settings import Settings
from memstream.store.base import END, PAGE_BYTES, Hit, Page, Scope
from memstream.store.entries import entries, entry_keys, later_passage_tags, millis, owned_terms, record_key
from memstream.store.weaviate_client import READ_DEADLINE, connect, weaviate_errors
from memstream.store.weaviate_schema import Collections, create_missing
from memstream.store.weaviate_writes import Inserter, batch_object, passage_object, record_object

_PAGE = 1000
_FASTEST_RESTART = timedelta(seconds=2)  # a younger record cannot have been written before a crash
_CHECKED_AT_ONCE = 100
_ANY_VECTOR = np.ones(1, np.float32)
_UNSORTED = 2000
_CALLS_IN_FLIGHT = 16
_HIT_PROPERTIES = ["record", "version", "number"]
_STAMP_ID = uuid.UUID(int=1)

T = TypeVar("T")


class WeaviateStore:
    def __init__(self, client: weaviate.WeaviateAsyncClient, names: Collections) -> None:
        # A filtered read asks one replica and the committer must see its own writes, so writes go to every replica.
        self._records, self._passages, self._stamp = (
            client.collections.use(name).with_consistency_level(ConsistencyLevel.ALL)
            for name in (names.records, names.passages, names.stamp)
        )
        self._slots = asyncio.Semaphore(_CALLS_IN_FLIGHT)
        self._names, self._inserter = names, Inserter(client)

    async def write(self, records: Sequence[Record]) -> None:
        # A batch has no order and is not atomic, so the order that the seam promises takes one batch per step.
        passages = [passage_object(self._names, entry) for entry in entries(records)]
        await self._inserter.insert(passages)
        summaries = [record for record in records if record.kind == "summary"]
        await self._delete_later_passages(summaries, keep={entry.key for entry in entries(summaries)})
        for last in (False, True):
            step = [record for record in records if (record.kind in ("receipt", "tombstone")) == last]
            # Weaviate answers before a batch's vectors are in its write-ahead log; the shard's next batch flushes them.
            # So the passages are sent again, unchanged, or a crash would lose their vectors.
            again = [] if last else passages
            await self._inserter.insert([*again, *(record_object(self._names, record) for record in step)])
            await self._repair_torn_writes(step)

    async def delete(self, records: Sequence[Record]) -> None:
        # Passages first: they can be found again only through their records.
        await self._delete(self._passages, entry_keys(records))
        await self._delete_later_passages(records)
        await self._delete(self._records, [record_key(record) for record in records])

    async def compact(self) -> None:
        """Does nothing: Weaviate merges its segments on its own schedule."""

    async def scan(self) -> AsyncIterator[list[Record]]:
        def page() -> Awaitable[Any]:
            return self._records.query.fetch_objects(limit=_PAGE, after=last, return_properties=["body"])

        last = None
        while objects := (await self._read(page)).objects:
            last = objects[-1].uuid
            yield [decode(RECORD, str(found.properties["body"])) for found in objects]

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

    async def page(self, tags: Collection[str], *, after: int = -1, before: int = END, limit: int) -> Page:
        found = await self.find(tags, after=after, before=before, limit=limit)
        size = 0
        for count, record in enumerate(found, start=1):
            size += len(encode(record))
            if size >= PAGE_BYTES or count == limit:
                sharing = await self.find(tags, after=record.seq - 1, before=record.seq + 1)
                return Page([each for each in found if each.seq < record.seq] + sharing, is_last=False)
        return Page(found, is_last=True)

    async def nearest_exact(self, scope: Scope, vectors: Sequence[Vector], limit: int) -> list[list[Hit]]:
        return [await self.nearest(scope, vector, limit) for vector in vectors]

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
        await self._inserter.insert([batch_object(self._names.stamp, _STAMP_ID.hex, {"body": stamp.decode()})])

    async def finish_writes(self) -> None:
        await self._inserter.finish()

    async def _repair_torn_writes(self, written: Sequence[Record]) -> None:
        """Reindexes records whose tags were lost in a crash of Weaviate, which an identical write would not restore.

        Unlike passages, records are reindexed only when necessary, since no reader finds them meanwhile.
        """
        old = [record for record in written if datetime.now(UTC) - record.recorded_at > _FASTEST_RESTART]
        for chunk in chunks(old, _CHECKED_AT_ONCE):
            torn = await self._unindexed(chunk)
            await self._inserter.insert([record_object(self._names, record, _ANY_VECTOR) for record in torn])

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
        return [decode(RECORD, str(found.properties["body"])) for found in reply.objects]

    async def _read(self, call: Callable[[], Awaitable[T]]) -> T:
        with weaviate_errors():
            async with asyncio.timeout(READ_DEADLINE), self._slots:
                return await call()

    async def _delete_later_passages(self, records: Sequence[Record], keep: Collection[str] = ()) -> None:
        tags, limit = later_passage_tags(records), _PAGE + len(keep)
        for chunk in chunks(tags, _PAGE):
            tagged = Filter.by_property("tags").contains_any(chunk)
            fetch = partial(self._passages.query.fetch_objects, filters=tagged, limit=limit, return_properties=[])
            while True:
                keys = [found.uuid.hex for found in (await self._read(fetch)).objects]
                await self._delete(self._passages, [key for key in keys if key not in keep])
                if len(keys) < limit:
                    break

    async def _delete(self, collection: Any, keys: Sequence[str]) -> None:
        for chunk in chunks(keys, _PAGE):  # one call silently stops at 10,000
            chosen = Filter.by_id().contains_any([uuid.UUID(key) for key in chunk])
            with weaviate_errors():
                async with self._slots:
                    reply = await collection.data.delete_many(chosen)
            if reply.failed:
                raise Unavailable(f"Weaviate could not delete {reply.failed} objects")


def _within(scope: Scope) -> Any:
    tagged = Filter.by_property("tags").contains_any(list(scope.tags))
    return tagged & Filter.by_property("since").less_or_equal(millis(scope.as_of)) if scope.as_of else tagged


def _hits(reply: Any) -> list[Hit]:
    return [Hit(*(found.properties[name] for name in _HIT_PROPERTIES)) for found in reply.objects]


@asynccontextmanager
async def open_weaviate_store(settings: Settings) -> AsyncIterator[WeaviateStore]:
    async with connect(settings) as client:
        with weaviate_errors():
            store = WeaviateStore(client, await create_missing(client, settings))
        try:
            yield store
        finally:
            await store.finish_writes()
