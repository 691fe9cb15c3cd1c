"""The store of a running process. No answer from a store that went back in time gets through it."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from typing import Any, cast

from memstream.errors import Unavailable
from memstream.memory.records import Record
from memstream.recovery.failed_writes import FailedWrites
from memstream.recovery.positions import POSITIONS
from memstream.recovery.store_check import StoreCheck
from memstream.store.base import Store
from memstream.telemetry import tracing

_READS = ("find", "page", "nearest", "nearest_exact", "match")


def checked_store(store: Store, check: StoreCheck, failed: FailedWrites, *, commits: bool) -> Store:
    return cast(Store, _CheckedStore(store, check, failed, commits))


class _CheckedStore:
    def __init__(self, store: Store, check: StoreCheck, failed: FailedWrites, commits: bool) -> None:
        self._store, self._check, self._failed, self._commits = store, check, failed, commits
        for name in _READS:
            setattr(self, name, self._checked(name))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._store, name)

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

    async def scan(self) -> AsyncIterator[list[Record]]:
        async for page in self._store.scan():
            yield [record for record in page if record.owner_hash != POSITIONS]

    def _checked(self, name: str) -> Callable[..., Awaitable[Any]]:
        async def read(*arguments: Any, **keywords: Any) -> Any:
            with tracing.span(f"store {name}"):
                found = await getattr(self._store, name)(*arguments, **keywords)
            await self._check.check_not_back()
            return found

        return read
