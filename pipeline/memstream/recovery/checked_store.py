"""The store of a running process. No answer from a store that went back in time gets through it."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Collection, Sequence
from typing import TypeVar

from memstream.errors import Unavailable
from memstream.memory.records import Record
from memstream.memory.values import Vector
from memstream.recovery.failed_writes import FailedWrites
from memstream.recovery.positions import POSITIONS
from memstream.recovery.store_check import StoreCheck
from memstream.store.base import END, Hit, Page, Scope, Store
from memstream.telemetry import tracing

T = TypeVar("T")


class CheckedStore:
    def __init__(self, store: Store, check: StoreCheck, failed: FailedWrites, *, commits: bool) -> None:
        self._store, self._check, self._failed, self._commits = store, check, failed, commits
        self.compact, self.clear, self.unindex = store.compact, store.clear, store.unindex
        self.read_manifest, self.write_manifest = store.read_manifest, store.write_manifest

    async def write(self, records: Sequence[Record]) -> None:
        try:
            with tracing.span("store write", {"db.operation.batch.size": len(records)}):
                await self._store.write(records)
            if records and self._commits:
                await self._check.check_not_back()  # while it still knows the write before this one
                self._check.wrote(records[-1])
        except (Unavailable, asyncio.CancelledError):
            self._failed.add(records)
            raise

    async def delete(self, records: Sequence[Record]) -> None:
        self._check.deleting(records)
        with tracing.span("store delete", {"db.operation.batch.size": len(records)}):
            await self._store.delete(records)

    async def settle(self) -> None:
        await self._store.settle()

    async def scan(self) -> AsyncIterator[list[Record]]:
        async for page in self._store.scan():
            yield [record for record in page if record.owner_hash != POSITIONS]

    async def find(
        self,
        tags: Collection[str],
        *,
        after: int = -1,
        before: int = END,
        limit: int | None = None,
        newest_first: bool = False,
    ) -> list[Record]:
        reading = self._store.find(tags, after=after, before=before, limit=limit, newest_first=newest_first)
        return await self._checked("find", reading)

    async def page(
        self, tags: Collection[str], *, after: int = -1, before: int = END, limit: int, following: Page | None = None
    ) -> Page:
        reading = self._store.page(tags, after=after, before=before, limit=limit, following=following)
        return await self._checked("page", reading)

    async def nearest_exact(self, scope: Scope, vectors: Sequence[Vector], limit: int) -> list[list[Hit]]:
        return await self._checked("nearest_exact", self._store.nearest_exact(scope, vectors, limit))

    async def match(self, scope: Scope, terms: Sequence[str], limit: int) -> list[Hit]:
        return await self._checked("match", self._store.match(scope, terms, limit))

    async def _checked(self, name: str, reading: Awaitable[T]) -> T:
        with tracing.span(f"store {name}"):
            found = await reading
        await self._check.check_not_back()
        return found
