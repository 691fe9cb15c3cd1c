"""Bringing every stored record up to `INDEX_VERSION`, in place and user by user, while the service answers."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Sequence

from memstream.concurrency.backoff import FIRST_DELAY, MAX_DELAY
from memstream.concurrency.batching import batches
from memstream.errors import Misconfigured, TextErased, Unavailable
from memstream.memory.records import INDEX_VERSION, Record, with_index
from memstream.memory.tags import EVERY_OWNER
from memstream.migrations.old_index import has_old_index, reindexed
from memstream.stages.base import Resources
from memstream.stages.commit.rewriting import Rewriter
from memstream.stages.unerased import unerased
from memstream.store.entries import obsolete_tags
from memstream.store.manifest import amend_manifest, read_manifest
from memstream.store.queries import roster
from memstream.store.reader import Reader, open_reader

IDLE_SECONDS = 60.0
_PAGE = 100
_USERS_AT_ONCE = 100
_BATCH_RECORDS = 32
_BATCH_CHARS = 20_000
_REPORT_SECONDS = 30.0

logger = logging.getLogger(__name__)


async def keep_reindexing(resources: Resources, ready: Callable[[], Awaitable[None]]) -> None:
    """Runs for ever, because another process may leave a write unchecked, or an old backup may be restored."""
    job, delay = Reindexing(resources, ready), FIRST_DELAY
    while True:
        before = job.records
        try:
            await job.run()
        except Misconfigured:  # a later release has taken the store over
            await asyncio.sleep(IDLE_SECONDS)
        except Unavailable as error:
            logger.log(logging.WARNING if job.is_due else logging.DEBUG, "reindexing waits: %s", error)
            delay = FIRST_DELAY if job.records > before else min(2 * delay, MAX_DELAY)
            await asyncio.sleep(max(delay, error.retry_after))
        else:
            await asyncio.sleep(IDLE_SECONDS)


class Reindexing:
    def __init__(self, resources: Resources, ready: Callable[[], Awaitable[None]]) -> None:
        self._resources, self._store, self._ready = resources, resources.store, ready
        self._rewriter = Rewriter(resources.store)
        self._reported_at = time.monotonic()
        self._unindexed_through = -1  # on the roster
        self.is_due = False
        self.records = 0  # that this process has reindexed

    async def run(self) -> None:
        """Safe to run again from any point, and beside another process that runs it."""
        manifest = await read_manifest(self._store)
        self.is_due = bool(manifest and manifest.index_version < INDEX_VERSION)
        await self._recover()
        if self.is_due:
            await self._remove_obsolete_entries()
            await self._every_user()
            await self._recover()
            await self._ready()
            # Nothing was announced, so `replayed_at` makes the caches reload.
            await amend_manifest(self._store, index_version=INDEX_VERSION, replayed_at=time.time())
            logger.info("reindexing is done: %d records in this process", self.records)
        await self._rewriter.remove_checkpoints()

    async def _recover(self) -> None:
        """Recovering writes records as it read them, which may undo the work of another process."""
        for owner in await self._rewriter.recover():
            await self._user(owner)

    async def _remove_obsolete_entries(self) -> None:
        """This needs no embedder, so it comes first. Until it has reached a user, their first erasure does it."""
        owners: list[str] = []
        async for user in roster(self._store, EVERY_OWNER, after=self._unindexed_through):
            owners.append(user.owner)
            if len(owners) == _USERS_AT_ONCE:
                await self._unindex(owners)
                owners, self._unindexed_through = [], user.seq - 1
        await self._unindex(owners)

    async def _unindex(self, owners: Sequence[str]) -> None:
        removed = 1
        while removed:
            await self._ready()
            await self._resources.wait_for_headroom(False)
            began = time.monotonic()
            removed = await self._store.unindex(obsolete_tags(owners))
            await _rest(began)

    async def _every_user(self) -> None:
        await self._ready()
        logger.info("reindexing the records of an earlier format in the background")
        async for user in roster(self._store, EVERY_OWNER, after=self._rewriter.cursor):
            self._rewriter.cursor = user.seq - 1  # users of other partitions may share its seq
            await self._user(user.owner)
        # The committer calls no embedder, so what an erasure or an edit kept of a record read earlier is still old.
        async for user in roster(self._store, EVERY_OWNER):
            if (await open_reader(self._store, user.owner)).epoch:
                await self._user(user.owner)

    async def _user(self, owner: str) -> None:
        after = -1
        while True:
            reader = await open_reader(self._store, owner)
            page = await reader.find([reader.tags.memory()], after=after, limit=_PAGE)
            old = filter(has_old_index, with_index(page))
            for batch in batches(old, _BATCH_RECORDS, _BATCH_CHARS, lambda record: len(record.searched_text)):
                if not await self._batch(reader, batch):
                    break
            else:
                if len(page) < _PAGE:
                    return
                after = page[-1].seq

    async def _batch(self, reader: Reader, records: Sequence[Record]) -> bool:
        """False if something of this user's has been erased since they were read, so that they must be read again."""

        async def is_current() -> bool:
            await self._ready()
            return (await open_reader(self._store, reader.owner)).ceiling == reader.ceiling

        await self._resources.wait_for_headroom(False)
        began = time.monotonic()
        if not await is_current():
            return False
        try:
            with unerased(reader, self._resources.settings):
                fresh = await reindexed(self._resources.embedder, records)
        except TextErased:
            return False
        if not await is_current():
            return False
        await self._rewriter.write(reader.owner, fresh)
        self.records += len(fresh)
        if time.monotonic() - self._reported_at > _REPORT_SECONDS:
            self._reported_at = time.monotonic()
            logger.info("reindexed %d records so far", self.records)
        await _rest(began)
        return True


async def _rest(began: float) -> None:
    """Leaves live work at least half of the embedder and the store."""
    await asyncio.sleep(time.monotonic() - began)
