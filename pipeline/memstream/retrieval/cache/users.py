"""Active users' working sets, bounded in bytes and kept current by the change feed."""

import asyncio
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field

from memstream.memory.erasure.concealments import Concealments
from memstream.memory.records import Record, TombstoneRecord, only
from memstream.memory.tags import Tags
from memstream.models.base import Embedder
from memstream.retrieval.cache.concealing import shown, shown_and_embedded
from memstream.retrieval.cache.working_set import WorkingSet
from memstream.store.base import Page, Store
from memstream.store.concealments import load_concealments
from memstream.store.reader import Reader, open_reader
from memstream.telemetry import metrics

FIRST_PAGE = 3000  # records; a user who has more is large
LOADS = 4  # first pages that are read at once; each makes a working set that the budget does not count
_PAGE = 250  # records per later page; adding one page blocks every search
_LARGE_LOADS = 1


_Key = tuple[str, bool]  # an owner, and whether the reader may see what is sensitive


@dataclass
class _Load:
    done: asyncio.Future[WorkingSet] = field(default_factory=asyncio.Future)
    arrived: list[Record] = field(default_factory=list)  # changes received during the load


@dataclass
class _Cursor:
    """A working set that is being read from the store."""

    reader: Reader
    concealments: Concealments
    embedder: Embedder | None
    after: int = -1
    is_done: bool = False
    is_outdated: bool = False  # what is concealed has changed since it began
    is_complete: bool = True

    def __post_init__(self) -> None:
        self.memory = WorkingSet(concealments=self.concealments)
        self.memory.ceiling = self.reader.ceiling

    async def read(self, limit: int) -> None:
        page = await self.reader.store.page([self.reader.tags.memory()], after=self.after, limit=limit)
        await self.add(page)

    async def add(self, page: Page) -> None:
        await self.take(await self.reader.visible(page.records, [self.reader.tags.memory()]))
        self.after, self.is_done = page.records[-1].seq if page.records else self.after, page.is_last

    async def take(self, records: Sequence[Record]) -> None:
        self.is_outdated |= any(map(self.concealments.is_changed_by, records))
        found = await shown_and_embedded(records, self.concealments, self.embedder)
        self.is_complete &= found.is_complete
        self.memory.add(found.records)

    async def take_arrived(self, arrived: list[Record]) -> None:
        """Empties the list. A change is announced after it is stored, so a new cursor would find them all."""
        while arrived:
            records, arrived[:] = list(arrived), []
            self.is_outdated |= _any_before(records, self.reader.ceiling)
            await self.take([] if self.is_outdated else records)


class Cache:
    """A user who has sensitive memories takes two working sets, if keys of both kinds read them."""

    def __init__(
        self,
        store: Store,
        budget: int,
        on_load: Callable[[str, WorkingSet], Awaitable[None]],
        embedder: Embedder | None = None,
    ) -> None:
        self._store, self._budget, self._on_load, self._embedder = store, budget, on_load, embedder
        self._sets: OrderedDict[_Key, WorkingSet] = OrderedDict()  # least recently searched first
        self._sizes: dict[_Key, int] = {}
        self._loads: dict[_Key, _Load] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._large = asyncio.Semaphore(_LARGE_LOADS)
        self._replayed_at = 0.0
        self._slots = asyncio.Semaphore(LOADS)
        self.nbytes = 0

    async def get(self, owner: str, sensitive: bool = True) -> WorkingSet:
        """The user's working set. A caller who gives up leaves the load running for the next."""
        key, other = (owner, sensitive), (owner, not sensitive)
        if key not in self._sets and other in self._sets and not self._sets[other].concealments.sensitive_ids:
            key = other
        if key in self._sets:
            metrics.CACHE_LOOKUPS.labels("hit").inc()
            self._sets.move_to_end(key)
            return self._sets[key]
        metrics.CACHE_LOOKUPS.labels("miss").inc()
        if key not in self._loads:
            self._loads[key] = _Load()
            self._in_background(self._load(key, self._loads[key]))
        return await asyncio.shield(self._loads[key].done)

    async def bypass(self, owner: str, sensitive: bool) -> WorkingSet:
        """Like `get`, but reads the store and neither uses nor fills the cache."""
        metrics.CACHE_LOOKUPS.labels("bypass").inc()
        while (cursor := await self._read((owner, sensitive))).is_outdated:
            pass
        return cursor.memory

    def holds(self, owner: str) -> bool:
        """True if a change of this user matters to the cache: they are cached or loading."""
        return any(key in self._sets or key in self._loads for key in _keys(owner))

    def apply(self, owner: str, records: Sequence[Record]) -> None:
        for key in _keys(owner):
            self._apply(key, records)

    def _apply(self, key: _Key, records: Sequence[Record]) -> None:
        """A change from before an erasure is not trusted, and one that conceals or is concealed needs a new load."""
        memory = self._sets.get(key)
        ceiling = memory.ceiling if memory else -1
        erases = any(each.erasure.ceiling == each.seq > ceiling for each in only(TombstoneRecord, records))
        if erases or _any_before(records, ceiling):
            self._evict(key)
        elif key in self._loads:
            self._loads[key].arrived += records
        elif memory and any(_needs_a_load(record, memory.concealments) for record in records):
            self._evict(key)
        elif memory:
            memory.add(records)
            self._account(key)

    async def catch_up(self, owner: str) -> None:
        """Loads records that the feed has yet to deliver, so that a search finds what was just read in the store."""
        for key in _keys(owner):
            if key in self._loads and not self._loads[key].done.done():
                await asyncio.wait([self._loads[key].done])
            if not (memory := self._sets.get(key)):
                continue
            reader = await open_reader(self._store, owner)
            if reader.ceiling > memory.ceiling:
                return self.forget(owner)
            async for page in reader.pages(reader.tags.memory(), after=max(memory.last_seq, memory.ceiling)):
                self._apply(key, page)
                if key not in self._sets:
                    break
        return None

    def forget(self, owner: str | None = None) -> None:
        """Evicts one user, or all. A load in progress still answers its waiters, but its result is not cached."""
        for key in _keys(owner) if owner else [*self._sets, *self._loads]:
            self._evict(key)

    def _evict(self, key: _Key) -> None:
        self._sets.pop(key, None)
        self._loads.pop(key, None)
        self.nbytes -= self._sizes.pop(key, 0)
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

    async def _read(self, key: _Key, load: _Load | None = None) -> _Cursor:
        """Reads a user whole. The first page is read beside the tombstone, not after it.

        So it can lack records that were written just before an erasure which the tombstone already shows. Their changes
        are then still to come, and `_any_before` tells them.
        """
        owner, sensitive = key

        async def begin() -> _Cursor:
            reader = await open_reader(self._store, owner)
            return _Cursor(reader, (await load_concealments(reader)).for_reader(sensitive), self._embedder)

        async with self._slots:
            cursor, page = await asyncio.gather(begin(), self._store.page([Tags(owner).memory()], limit=FIRST_PAGE))
            await cursor.add(page)
            if cursor.is_done:
                return cursor
        if self._large.locked():  # it holds nothing while it waits
            cursor = _Cursor(cursor.reader, cursor.concealments, self._embedder)
        async with self._large:
            while not cursor.is_done and not cursor.is_outdated:
                if load and self._loads.get(key) is load and cursor.memory.nbytes <= self._budget:
                    self._charge(key, cursor.memory.nbytes)
                await cursor.read(_PAGE)
        return cursor

    async def _load(self, key: _Key, load: _Load) -> None:
        try:
            while True:
                cursor = await self._read(key, load)
                await cursor.take_arrived(load.arrived)
                if not cursor.is_outdated:
                    break
            load.done.set_result(cursor.memory)
            if self._loads.get(key) is load and cursor.is_complete:
                self._sets[key] = cursor.memory
                self._account(key)
            self._in_background(self._on_load(key[0], cursor.memory))
        except Exception as error:
            load.done.set_exception(error)
        finally:
            if self._loads.get(key) is load:
                del self._loads[key]
                if key not in self._sets:
                    self._charge(key, 0)

    def _account(self, key: _Key) -> None:
        size = self._sets[key].nbytes
        if size > self._budget:
            self._evict(key)
            return
        self._charge(key, size)

    def _charge(self, key: _Key, size: int) -> None:
        """Sets a user's size and evicts to fit. Loading users count too, so room is made in advance."""
        self.nbytes += size - self._sizes.pop(key, 0)
        self._sizes.update({key: size} if size else {})
        while self.nbytes > self._budget and self._sets:
            self._evict(next(iter(self._sets)))
        metrics.CACHE_BYTES.set(self.nbytes)


def _keys(owner: str) -> list[_Key]:
    return [(owner, True), (owner, False)]


def _needs_a_load(record: Record, concealments: Concealments) -> bool:
    return concealments.is_changed_by(record) or shown(record, concealments) is not record


def _any_before(records: Sequence[Record], ceiling: int) -> bool:
    """True if a search depends on a record from before the erasure at `ceiling`, which may have removed it."""
    return any(record.seq <= ceiling and record.in_memory for record in records)
