"""One user's records as readers may see them: without what is erased, even if a paused committer wrote it back."""

from collections.abc import AsyncIterator, Collection, Iterable, Sequence
from dataclasses import dataclass

from memstream.batching import chunks
from memstream.memory.erasure.visibility import latest_replacements
from memstream.memory.ids import epoch_id, turn_id
from memstream.memory.records import Record, TombstoneRecord, TurnRecord, only
from memstream.memory.tags import Tags
from memstream.memory.values import TurnRef
from memstream.store.base import END, Store

_TAGS_PER_QUERY = 1000
_LOOKED_UP_SINGLY = 200
_PAGE = 1000


@dataclass(frozen=True)
class Reader:
    """Reads one user's records as of one tombstone. A command that includes `reads` is stale after a later one."""

    store: Store
    owner: str
    epoch: int = 0
    floor: int = -1  # nothing at or below this seq is left
    ceiling: int = -1  # nothing at or above this seq has been erased

    @property
    def tags(self) -> Tags:
        return Tags(self.owner)

    @property
    def reads(self) -> dict[str, int]:
        return {epoch_id(self.owner): self.epoch}

    async def find(
        self,
        tags: Collection[str],
        *,
        after: int = -1,
        before: int = END,
        limit: int | None = None,
        newest_first: bool = False,
    ) -> list[Record]:
        after = max(after, self.floor)
        if limit is None:
            found = await self._visible(await find_all(self.store, tags, after, before), set(tags))
            return sorted(found, key=lambda record: record.seq, reverse=newest_first)
        found = []
        while (wanted := limit - len(found)) > 0:
            page = await self.store.find(tags, after=after, before=before, limit=wanted, newest_first=newest_first)
            found += await self._visible(page, set(tags))
            if len(page) < wanted:
                break
            after, before = (after, page[-1].seq) if newest_first else (page[-1].seq, before)
        return found

    async def pages(self, *tags: str, after: int = -1, before: int = END) -> AsyncIterator[list[Record]]:
        while page := await self.find(tags, after=after, before=before, limit=_PAGE):
            yield page
            if len(page) < _PAGE:
                return
            after = page[-1].seq

    async def scan(self, tag: str, before: int = END) -> AsyncIterator[Record]:
        """The records with this tag in seq order, read a page at a time."""
        async for page in self.pages(tag, before=before):
            for record in page:
                yield record

    async def by_id(self, ids: Iterable[str]) -> list[Record]:
        return await self.find({self.tags.id(id) for id in ids})

    async def latest(self, id: str) -> Record | None:
        return next(iter(await self.find([self.tags.id(id)], limit=1, newest_first=True)), None)

    async def turns(self, event_ids: Iterable[str]) -> dict[str, TurnRecord]:
        """The latest version of each turn that is not erased, by event id."""
        latest = {record.id: record for record in await self.by_id(turn_id(self.owner, each) for each in event_ids)}
        return {record.sources[0]: record for record in latest.values() if record.kind == "turn"}

    async def live(self, turns: Sequence[TurnRef]) -> list[TurnRef]:
        """The given turn versions that have been neither edited nor erased since."""
        if not self.epoch:
            return list(turns)
        stored = {id: (each.version, each.origin) for id, each in (await self.turns(t.event_id for t in turns)).items()}
        return [turn for turn in turns if stored.get(turn.event_id) == (turn.version, turn.origin)]

    async def _visible(self, records: Sequence[Record], tags: set[str]) -> list[Record]:
        """Swaps each record for its latest replacement, which is kept only if it has one of the tags."""
        seqs = [record.seq for record in records if record.seq < self.ceiling]
        replacements: list[Record] = []
        if self.ceiling > self.floor and len(seqs) > _LOOKED_UP_SINGLY:
            replacements = await self.store.find([self.tags.replacements()], after=min(seqs) - 1, before=max(seqs) + 1)
        elif self.ceiling > self.floor and seqs:
            replacements = await self.store.find([self.tags.replacing(seq) for seq in seqs])
        latest, visible = latest_replacements(replacements, self.ceiling), {}
        for record in records:
            if replacement := latest.get(record.seq):
                if not tags.isdisjoint(self.tags.of(replacement)):
                    visible[record.seq] = replacement
            elif not record.replaced_at or record.replaced_at <= self.ceiling:
                visible[record.seq] = record
        return list(visible.values())


async def find_all(store: Store, tags: Collection[str], after: int = -1, before: int = END) -> list[Record]:
    """Like `Store.find`, for any number of tags and in no order. It includes records that a reader would hide."""
    found = {}
    for chunk in chunks(list(tags), _TAGS_PER_QUERY):
        for record in await store.find(chunk, after=after, before=before):
            found[record.seq, record.replaced_at, record.owner_hash] = record
    return list(found.values())


async def latest_tombstone(store: Store, owner: str, before: int = END) -> TombstoneRecord | None:
    found = await store.find([Tags(owner).id(epoch_id(owner))], before=before, limit=1, newest_first=True)
    return next(iter(only(TombstoneRecord, found)), None)


def reader_after(store: Store, owner: str, tombstone: TombstoneRecord | None) -> Reader:
    if not tombstone:
        return Reader(store, owner)
    return Reader(store, owner, tombstone.version, tombstone.erasure.floor, tombstone.erasure.ceiling)


async def open_reader(store: Store, owner: str) -> Reader:
    return reader_after(store, owner, await latest_tombstone(store, owner))
