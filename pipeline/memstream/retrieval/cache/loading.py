"""Reading a user's working set from the store."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import AsyncExitStack, aclosing
from functools import partial

from memstream.concurrency.offloading import off_loop
from memstream.memory.erasure.concealments import Concealments
from memstream.memory.records import Record
from memstream.memory.tags import Tags
from memstream.models.base import Embedder
from memstream.retrieval.cache.concealing import shown_and_embedded
from memstream.retrieval.cache.paged import PAGE, Changed, PagedSet
from memstream.retrieval.cache.preambles import PreambleLedger
from memstream.retrieval.cache.updating import updated
from memstream.retrieval.cache.working_set import WorkingSet
from memstream.store.base import Page, Store
from memstream.store.concealments import load_concealments
from memstream.store.reader import Reader, open_reader

FIRST_PAGE = 3000  # records; it holds most users whole
LOADS = 4  # first pages that are read at once
LONG_LOADS = 3  # users who have more than that
_LARGE_SHARE = 8  # one user at a time is loaded beyond an eighth of the limit
_RECORD_SIZE = 500  # the bytes of text that take about as long to work on as one record


class Loader:
    """Small users never wait for large ones, and all loads together take little more memory than the largest may."""

    def __init__(self, store: Store, embedder: Embedder | None) -> None:
        self._store, self._embedder = store, embedder
        self._first, self._long, self._large = asyncio.Semaphore(LOADS), asyncio.Semaphore(LONG_LOADS), asyncio.Lock()

    @property
    def is_busy(self) -> bool:
        return self._first.locked() or self._large.locked()

    async def load(
        self, owner: str, sensitive: bool, limit: float, on_growth: Callable[[int], None]
    ) -> WorkingSet | None:
        """The user's working set, or None once it is larger than `limit`."""
        async with AsyncExitStack() as held:
            async with self._first:
                reader, concealments, page = await self._begin(owner, sensitive)
                memory = WorkingSet(concealments=concealments)
                memory.ceiling = reader.ceiling
                if page.is_last:
                    is_outdated = await self._add(memory, await _visible(reader, page))
            if not page.is_last:
                if self._long.locked():  # it holds nothing while it waits
                    page = Page([], is_last=False)
                await held.enter_async_context(self._long)
                is_outdated = is_large = False
                async for records in await held.enter_async_context(aclosing(_pages(reader, page))):
                    is_outdated |= await self._add(memory, records)
                    if memory.nbytes > limit:
                        return None
                    on_growth(memory.nbytes)
                    if not is_large and (is_large := memory.nbytes > limit / _LARGE_SHARE):
                        await held.enter_async_context(self._large)
        if is_outdated or memory.preambles.misread():
            memory = await self.update(owner, sensitive, memory, (), reread=is_outdated)
        return memory if memory.nbytes <= limit else None

    async def load_paged(self, owner: str, sensitive: bool) -> PagedSet:
        memory = await self._load_paged(owner, sensitive, PreambleLedger())
        if memory.preambles.misread():  # a later page showed what a preamble is, and its rows cannot be replaced
            memory = await self._load_paged(owner, sensitive, memory.preambles.settled())
        return memory

    async def _load_paged(self, owner: str, sensitive: bool, preambles: PreambleLedger) -> PagedSet:
        reader, concealments, page = await self._begin(owner, sensitive, PAGE)
        memory = PagedSet(reader, concealments, self._embedder)
        memory.preambles = preambles
        async with aclosing(_pages(reader, page)) as pages:
            async for records in pages:
                if await self._add(memory, records):
                    raise Changed
        return memory

    async def update(
        self, owner: str, sensitive: bool, memory: WorkingSet, arrived: Sequence[Record], reread: bool
    ) -> WorkingSet:
        return await updated(
            memory, arrived, reread, partial(open_reader, self._store, owner), sensitive, self._embedder
        )

    async def _begin(self, owner: str, sensitive: bool, limit: int = 0) -> tuple[Reader, Concealments, Page]:
        """The first page is read beside the tombstone, not after it.

        So it can lack records that were written just before an erasure which the tombstone already shows. Their changes
        are then still to come.
        """

        async def opened() -> tuple[Reader, Concealments]:
            reader = await open_reader(self._store, owner)
            return reader, (await load_concealments(reader)).for_reader(sensitive)

        first = self._store.page([Tags(owner).memory()], limit=limit or FIRST_PAGE)
        (reader, concealments), page = await asyncio.gather(opened(), first)
        return reader, concealments, page

    async def _add(self, memory: WorkingSet, records: Sequence[Record]) -> bool:
        """True if what is concealed has changed since the load began."""
        found = await shown_and_embedded(await memory.preambles.take(records), memory.concealments, self._embedder)
        await off_loop(_RECORD_SIZE * len(records), partial(memory.add, found.records))
        memory.note(found)
        return any(map(memory.concealments.is_changed_by, records))


async def _visible(reader: Reader, page: Page) -> list[Record]:
    return await reader.visible(page.records, [reader.tags.memory()])


async def _pages(reader: Reader, page: Page) -> AsyncGenerator[list[Record]]:
    """The records of this page and of the rest. Each page is read while the caller works on the one before."""
    while not page.is_last:
        after = page.records[-1].seq if page.records else -1
        reading = reader.store.page([reader.tags.memory()], after=after, limit=PAGE, following=page)
        following = asyncio.ensure_future(reading)
        try:
            yield await _visible(reader, page)
            page = await following
        finally:
            following.cancel()
            await asyncio.gather(following, return_exceptions=True)
    yield await _visible(reader, page)
