"""Active users' working sets, bounded in bytes and kept current by the change feed."""

import asyncio
import logging
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field

from memstream import metrics
from memstream.errors import Unavailable
from memstream.memory.records import Record, TombstoneRecord, only
from memstream.memory.tags import Tags
from memstream.retrieval.working_set import WorkingSet
from memstream.store.base import Page, Store
from memstream.store.reader import Reader, open_reader

LOAD_AT_ONCE = 3000  # records that a search waits for; a larger user is loaded in the background
LOAD_AT_ONCE_BYTES = 24_000_000  # the same, as the size of their working set
LOADS = 4  # reads that searches wait for; each holds a page and a working set that the budget does not count
_PAGE = 250  # records per page of a background load; adding one page blocks every search
_BACKGROUND_LOADS = 1

logger = logging.getLogger(__name__)


@dataclass
class _Load:
    at_once: asyncio.Future[WorkingSet | None] = field(default_factory=asyncio.Future)
    arrived: list[Record] = field(default_factory=list)  # changes received during the load


@dataclass
class _Cursor:
    """A working set that is being read from the store."""

    reader: Reader
    memory: WorkingSet = field(default_factory=WorkingSet)
    after: int = -1
    is_done: bool = False

    def __post_init__(self) -> None:
        self.memory.ceiling = self.reader.ceiling

    async def read(self, limit: int) -> None:
        page = await self.reader.store.page([self.reader.tags.memory()], after=self.after, limit=limit)
        await self.add(page)

    async def add(self, page: Page) -> None:
        self.memory.add(await self.reader.visible(page.records, [self.reader.tags.memory()]))
        self.after, self.is_done = page.records[-1].seq if page.records else self.after, page.is_last


class Cache:
    def __init__(self, store: Store, budget: int, on_load: Callable[[str, WorkingSet], Awaitable[None]]) -> None:
        self._store, self._budget, self._on_load = store, budget, on_load
        self._sets: OrderedDict[str, WorkingSet] = OrderedDict()  # least recently searched first
        self._sizes: dict[str, int] = {}
        self._loads: dict[str, _Load] = {}
        self._too_large: set[str] = set()
        self._tasks: set[asyncio.Task[None]] = set()
        self._background = asyncio.Semaphore(_BACKGROUND_LOADS)
        self._replayed_at = 0.0
        self.slots = asyncio.Semaphore(LOADS)
        self.nbytes = 0

    async def get(self, owner: str) -> WorkingSet | None:
        """The user's working set, or None if it is too large to load during a search."""
        if owner in self._sets:
            metrics.CACHE_LOOKUPS.labels("hit").inc()
            self._sets.move_to_end(owner)
            return self._sets[owner]
        metrics.CACHE_LOOKUPS.labels("miss").inc()
        if owner in self._too_large:
            return None
        if owner not in self._loads:
            self._loads[owner] = _Load()
            self._in_background(self._load(owner, self._loads[owner]))
        return await asyncio.shield(self._loads[owner].at_once)

    async def whole(self, owner: str) -> WorkingSet:
        """The user's working set, loaded in full however large it is."""
        if memory := await self.get(owner):
            return memory
        cursor = _Cursor(await open_reader(self._store, owner))
        while not cursor.is_done:
            await cursor.read(LOAD_AT_ONCE)
        return cursor.memory

    async def bypass(self, owner: str) -> WorkingSet | None:
        """Like `get`, but reads the store and neither uses nor fills the cache."""
        metrics.CACHE_LOOKUPS.labels("bypass").inc()
        cursor = await self._read_at_once(owner)
        return cursor.memory if cursor.is_done else None

    def holds(self, owner: str) -> bool:
        """True if a change of this user matters to the cache: they are cached, loading or marked as too large."""
        return owner in self._sets or owner in self._loads or owner in self._too_large

    def apply(self, owner: str, records: Sequence[Record]) -> None:
        """Applies a change. One from before an erasure is not trusted, so the user is loaded again."""
        ceiling = self._sets[owner].ceiling if owner in self._sets else -1
        erases = any(each.erasure.ceiling == each.seq > ceiling for each in only(TombstoneRecord, records))
        if erases or _any_before(records, ceiling):
            self.forget(owner)
        elif owner in self._loads:
            self._loads[owner].arrived += records
        elif owner in self._sets:
            self._sets[owner].add(records)
            self._account(owner)

    async def catch_up(self, owner: str) -> None:
        """Loads records that the feed has yet to deliver, so that a search finds what was just read in the store."""
        if owner in self._loads and not self._loads[owner].at_once.done():
            await asyncio.wait([self._loads[owner].at_once])
        if owner in self._sets:
            memory = self._sets[owner]
            reader = await open_reader(self._store, owner)
            if reader.ceiling > memory.ceiling:
                return self.forget(owner)
            async for page in reader.pages(reader.tags.memory(), after=max(memory.last_seq, memory.ceiling)):
                self.apply(owner, page)
                if owner not in self._sets:
                    break
        return None

    def forget(self, owner: str | None = None) -> None:
        """Evicts one user, or all. A load in progress still answers its waiters, but its result is not cached."""
        for each in [owner] if owner else [*self._sets, *self._loads, *self._too_large]:
            self._sets.pop(each, None)
            self._loads.pop(each, None)
            self._too_large.discard(each)
            self.nbytes -= self._sizes.pop(each, 0)
        metrics.CACHE_BYTES.set(self.nbytes)

    def forget_if_replayed(self, replayed_at: float) -> None:
        """Clears the cache after a replay of the store, which publishes no changes."""
        if self._replayed_at != replayed_at:
            self._replayed_at = replayed_at
            self.forget()

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def _in_background(self, work: Awaitable[None]) -> None:
        task = asyncio.ensure_future(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _read_at_once(self, owner: str) -> _Cursor:
        """Reads as much as a search waits for. The first page is read beside the tombstone, not after it.

        So it can lack records that were written just before an erasure which the tombstone already shows. Their changes
        are then still to come, and `_any_before` tells them.
        """
        async with self.slots:
            first = self._store.page([Tags(owner).memory()], limit=LOAD_AT_ONCE)
            reader, page = await asyncio.gather(open_reader(self._store, owner), first)
            cursor = _Cursor(reader)
            await cursor.add(page)
            while not cursor.is_done and not _is_large(cursor.memory):
                await cursor.read(LOAD_AT_ONCE - cursor.memory.records)
            return cursor

    async def _load(self, owner: str, load: _Load) -> None:
        try:
            cursor = await self._read_at_once(owner)
            while _any_before(load.arrived, cursor.reader.ceiling):
                load.arrived.clear()  # a change is announced after it is stored, so the next read finds them all
                cursor = await self._read_at_once(owner)
            if not cursor.is_done:
                load.at_once.set_result(None)
                if self._background.locked():  # it holds nothing while it waits
                    cursor = _Cursor(cursor.reader)
                async with self._background:
                    while not cursor.is_done and cursor.memory.nbytes <= self._budget:
                        if self._loads.get(owner) is not load:
                            return
                        self._charge(owner, cursor.memory.nbytes)
                        await cursor.read(_PAGE)
                if _any_before(load.arrived, cursor.reader.ceiling):
                    return
            memory = cursor.memory
            memory.add(load.arrived)
            if not load.at_once.done():
                load.at_once.set_result(memory)
            if self._loads.get(owner) is load:
                self._sets[owner] = memory
                self._account(owner)
            self._in_background(self._on_load(owner, memory))
        except Exception as error:
            if not load.at_once.done():
                load.at_once.set_exception(error)
            else:
                logger.warning("a background load failed: %s", error if isinstance(error, Unavailable) else type(error))
        finally:
            if self._loads.get(owner) is load:
                del self._loads[owner]
                if owner not in self._sets:
                    self._charge(owner, 0)

    def _account(self, owner: str) -> None:
        size = self._sets[owner].nbytes
        if size > self._budget:
            large = _is_large(self._sets[owner])  # a smaller one is simply loaded for each search
            self.forget(owner)
            self._too_large.update([owner] if large else [])
            return
        self._charge(owner, size)

    def _charge(self, owner: str, size: int) -> None:
        """Sets a user's size and evicts to fit. Loading users count too, so room is made in advance."""
        self.nbytes += size - self._sizes.pop(owner, 0)
        self._sizes.update({owner: size} if size else {})
        while self.nbytes > self._budget and self._sets:
            self.forget(next(iter(self._sets)))
        metrics.CACHE_BYTES.set(self.nbytes)


def _is_large(memory: WorkingSet) -> bool:
    return memory.records >= LOAD_AT_ONCE or memory.nbytes >= LOAD_AT_ONCE_BYTES


def _any_before(records: Sequence[Record], ceiling: int) -> bool:
    """True if a search depends on a record from before the erasure at `ceiling`, which may have removed it."""
    return any(record.seq <= ceiling and record.in_memory for record in records)
