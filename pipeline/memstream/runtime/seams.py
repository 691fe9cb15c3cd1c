"""Opening the log, store and embedder that the settings choose, and making sure that they belong together."""

import logging
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass

from memstream.errors import Misconfigured
from memstream.log.base import Log
from memstream.log.sqlite import open_sqlite_log
from memstream.log.topics import COMMANDS
from memstream.memory.wire import encode
from memstream.models.base import Embedder
from memstream.models.open import open_embedder
from memstream.runtime.replay import replay
from memstream.runtime.stamp import Stamp, check_stamp, read_stamp, stamp_for
from memstream.settings import Settings
from memstream.store.base import Store
from memstream.store.sqlite import open_sqlite_store

logger = logging.getLogger(__name__)


def open_log(settings: Settings) -> AbstractAsyncContextManager[Log]:
    if not settings.kafka:
        return open_sqlite_log(settings)
    from memstream.log.kafka import open_kafka_log

    return open_kafka_log(settings)


def open_store(settings: Settings) -> AbstractAsyncContextManager[Store]:
    if not settings.weaviate:
        return open_sqlite_store(settings)
    from memstream.store.weaviate import open_weaviate_store

    return open_weaviate_store(settings)


@dataclass(frozen=True)
class Seams:
    log: Log
    store: Store
    embedder: Embedder
    stamp: Stamp

    async def replay(self) -> int:
        if stored := await read_stamp(self.store):
            check_stamp(stored, self.stamp)
        return await replay(self.log, self.store, self.stamp)

    async def prepare(self) -> None:
        """Stamp a new store, rebuild one that is empty or half replayed, and refuse one that does not belong."""
        # The offsets come first: a process that starts beside this one stamps before it publishes.
        first, end = await self.log.bounds(COMMANDS)
        stored = await read_stamp(self.store)
        if stored:
            check_stamp(stored, self.stamp)
        if not stored and any(first.values()):
            raise Misconfigured(
                "the store is empty, and retention has removed the oldest commands. Restore a backup of the store, or"
                " run `memstream store replay` to go on with only the commands that remain."
            )
        if stored.replaying if stored else any(end.values()):
            logger.warning("the store is behind the log; replaying the commands topic before serving")
            await replay(self.log, self.store, self.stamp)
        elif not stored:
            await self.store.write_stamp(encode(self.stamp))


@asynccontextmanager
async def open_seams(settings: Settings) -> AsyncIterator[Seams]:
    async with open_log(settings) as log, open_store(settings) as store, open_embedder(settings) as embedder:
        yield Seams(log, store, embedder, stamp_for(await log.layout(), embedder.identity, settings.embedder))
