"""Opening the log, store and embedder that the settings choose, and making sure that they belong together."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass, field, replace

from memstream.errors import Misconfigured
from memstream.log.base import Log
from memstream.log.sqlite import open_sqlite_log
from memstream.log.topics import COMMANDS
from memstream.memory.wire import encode
from memstream.models.base import Embedder
from memstream.models.open import open_embedder
from memstream.runtime.replay import replay
from memstream.runtime.stamp import RETIRED, Stamp, amend_stamp, check_stamp, read_stamp, stamp_for
from memstream.runtime.upgrade import upgrade
from memstream.settings import Settings
from memstream.store.base import Store
from memstream.store.sqlite import open_sqlite_store

logger = logging.getLogger(__name__)


def open_log(settings: Settings, *, read_only: bool = False) -> AbstractAsyncContextManager[Log]:
    if not settings.kafka:
        return open_sqlite_log(settings, read_only=read_only)
    from memstream.log.kafka import open_kafka_log

    return open_kafka_log(settings)


async def retention_ms(settings: Settings) -> dict[str, int]:
    """Each topic's real retention, which for a ready-made topic may be shorter than its definition says."""
    if not settings.kafka:
        return {}
    from memstream.log.kafka_admin import open_kafka_admin

    async with open_kafka_admin(settings) as admin:
        return await admin.retention_ms()


def open_store(settings: Settings) -> AbstractAsyncContextManager[Store]:
    if not settings.weaviate:
        return open_sqlite_store(settings)
    from memstream.store.weaviate import open_weaviate_store

    return open_weaviate_store(settings)


@dataclass(frozen=True)
class Backends:
    log: Log
    store: Store
    embedder: Embedder
    stamp: Stamp
    settings: Settings = field(default_factory=Settings)

    async def replay(self) -> int:
        stored = await self._stored_stamp()
        return await replay(self.log, self.store, stored or self.stamp, self.embedder)

    async def prepare(self) -> None:
        """Stamp a new store, bring one that is old or behind up to date, and refuse one that does not belong."""
        # The offsets come first: a process that starts beside this one stamps before it publishes.
        first, end = await self.log.bounds(COMMANDS)
        stored = await self._stored_stamp()
        if not stored and self.settings.collection and any(end.values()):
            raise Misconfigured(f"there is no store {self.settings.collection!r}; `memstream store reembed` makes one")
        if not stored and any(first.values()):
            raise Misconfigured(
                "the store is empty, and retention has removed the oldest commands. Restore a backup of the store, or"
                " run `memstream store replay` to go on with only the commands that remain."
            )
        if (stored.replaying or stored.position) if stored else any(end.values()):
            logger.warning("the store is behind the log; replaying the commands topic before serving")
            await replay(self.log, self.store, stored or self.stamp, self.embedder)
        elif not stored:
            await self.store.write_stamp(encode(self.stamp))

    @property
    def _seconds_until_seen(self) -> float:
        """How long other processes take to notice a change to the stamp. On the embedded log there are none."""
        return self.settings.timing.store_check if self.settings.kafka else 0

    async def _stored_stamp(self) -> Stamp | None:
        """The store's stamp, after upgrading the store and retiring the one that it succeeds."""
        if not (stored := await read_stamp(self.store)):
            return None
        if stored.retired:
            raise Misconfigured(RETIRED)
        check_stamp(stored, self.stamp)
        if stored.copying:
            raise Misconfigured("this store is half copied; run `memstream store restore` or `reembed` again")
        if stored != stored.as_upgraded():
            await upgrade(self.store, stored, 2 * self._seconds_until_seen)
        if stored.succeeds is not None:
            await self._retire(stored.succeeds)
        return stored.as_upgraded().model_copy(update={"succeeds": None})

    async def _retire(self, collection: str) -> None:
        """Stops the earlier store's processes. Two stores' committers would share one group, and each miss commands."""
        async with open_store(replace(self.settings, collection=collection or None)) as earlier:
            await amend_stamp(earlier, retired=True)
            await asyncio.sleep(self._seconds_until_seen)
            await amend_stamp(earlier, retired=True)
        await asyncio.sleep(self._seconds_until_seen + self.settings.timing.drain if self.settings.kafka else 0)


async def _stored_embedder(store: Store) -> str | None:
    return stamp.embedder if (stamp := await read_stamp(store)) else None


@asynccontextmanager
async def open_backends(settings: Settings, *, read_only_log: bool = False) -> AsyncIterator[Backends]:
    async with (
        open_log(settings, read_only=read_only_log) as log,
        open_store(settings) as store,
        open_embedder(settings, await _stored_embedder(store)) as embedder,
    ):
        stamp = stamp_for(await log.layout(), embedder.identity, settings.embedder)
        yield Backends(log, store, embedder, stamp, settings)
