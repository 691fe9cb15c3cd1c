"""For a user who is not in the cache and too large to load: the store's own best candidates, as a working set."""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Sequence
from functools import partial
from itertools import zip_longest

from memstream.concurrency.batching import chunks
from memstream.memory.erasure.concealments import Concealments
from memstream.memory.ids import turn_id
from memstream.memory.records import FactRecord, Record, only
from memstream.memory.sizes import size_of, without_content
from memstream.memory.tags import Tags
from memstream.memory.values import Vector
from memstream.models.base import Embedder
from memstream.retrieval.cache.concealing import shown_and_embedded
from memstream.retrieval.cache.staleness import without_stale_summaries
from memstream.retrieval.cache.working_set import WorkingSet
from memstream.retrieval.view import Filters
from memstream.store.base import Hit, Scope, Store
from memstream.store.concealments import load_concealments
from memstream.store.reader import Reader, open_reader

CANDIDATES = 200  # per search
MAX_HITS = 10_000  # the most that Weaviate gives for one query
MAX_BYTES = 16_000_000  # of the candidates, and again of the turns that their facts quote
_HITS_AT_ONCE = 8


async def sample(
    store: Store, embedder: Embedder, owner: str, terms: list[str], vector: Vector, filters: Filters
) -> WorkingSet:
    tags = Tags(owner)
    scope = Scope(owner, _narrowest(tags, filters), filters.as_of)
    facts = Scope(owner, [tags.kind("fact")], filters.as_of)
    reader = await open_reader(store, owner)
    concealments = (await load_concealments(reader)).for_reader(filters.sensitive)
    concealing = list(concealments.records)
    searches = [
        partial(store.nearest, scope, vector),
        partial(store.match, scope, terms),
        partial(_exactly, store, Scope(owner, [tags.having("type", "rule")]), vector),
        # A fact is indexed where it was first said, and may have been repeated elsewhere.
        *([partial(store.nearest, facts, vector)] if filters.names_a_place else []),
    ]
    concealed_ids = await _concealed_ids(reader, concealments)
    hits = await asyncio.gather(*(_best(search, concealed_ids) for search in searches))
    best_first = list(dict.fromkeys((hit.id, hit.version) for tied in zip_longest(*hits) for hit in tied if hit))
    found = await _candidates(reader, best_first)
    found = await without_stale_summaries(reader, found, filters.as_of, filters.known_at)
    # A turn is outdated by a fact that may not have matched, and a fact is judged by all of its records.
    drawn = await reader.find({tags.drawn_from(record.sources[0]) for record in found if record.kind == "turn"})
    ids = {record.id for record in found + drawn if record.is_of_a_fact or (record.kind == "turn" and record.edited_at)}
    ids |= {
        turn_id(owner, record.quoted.event_id)
        for record in only(FactRecord, found + drawn + concealing)
        if record.quoted
    }
    ids |= {cite.id for each in found if each.kind == "reflection" for cite in each.cites}
    whole, size, seen = [], 0, {record.seq for record in found}
    async for page in reader.pages(*map(tags.id, ids)):
        for record in (record for record in page if record.seq not in seen):
            size += size_of(record)
            whole.append(record if size <= MAX_BYTES else without_content(record))  # it still voids earlier versions
    records = sorted(found + whole + concealing, key=lambda record: record.seq)
    return WorkingSet(
        (await shown_and_embedded(records, concealments, embedder)).records, whole=False, concealments=concealments
    )


async def _candidates(reader: Reader, versions: Sequence[tuple[str, int]]) -> list[Record]:
    """The blocks, and as many of these versions as fit in `MAX_BYTES`, taken in order."""

    def tags_of(some: Sequence[tuple[str, int]]) -> set[str]:
        """The next version may be an edit or a rebuild, which has no passage if it is empty."""
        return {reader.tags.version(id, version + later) for id, version in some for later in (0, 1)}

    found, size = [], 0
    async for page in reader.pages(reader.tags.kind("block"), *tags_of(versions)):
        found += page
        if (size := size + sum(map(size_of, page))) > MAX_BYTES:
            break
    else:
        return found
    found, size = await reader.find([reader.tags.kind("block")]), 0
    for chunk in chunks(versions, _HITS_AT_ONCE):
        found += (page := await reader.find(tags_of(chunk)))
        if (size := size + sum(map(size_of, page))) > MAX_BYTES:
            break
    return found


async def _exactly(store: Store, scope: Scope, vector: Vector, limit: int) -> list[Hit]:
    return (await store.nearest_exact(scope, [vector], limit))[0]


async def _concealed_ids(reader: Reader, concealments: Concealments) -> set[str]:
    """The ids of the memories that this caller may not see, and of the turns and insights that tell of them."""
    ids = {each.id for each in concealments.chosen}
    citing = await reader.find({reader.tags.citing(id) for id in ids})
    turns = {turn_id(reader.owner, place.event_id) for each in concealments.chosen for place in each.places}
    return ids | turns | {record.id for record in citing if record.kind == "reflection"}


async def _best(search: Callable[[int], Awaitable[list[Hit]]], concealed_ids: Collection[str]) -> list[Hit]:
    """The best hits. Those with something concealed do not count, or its text would displace other candidates."""
    limit = CANDIDATES + min(len(concealed_ids), CANDIDATES)
    while True:
        hits = await search(limit)
        seen = [hit for hit in hits if hit.id not in concealed_ids]
        if len(seen) >= CANDIDATES or len(hits) < limit or limit == MAX_HITS:
            return seen[:CANDIDATES] + [hit for hit in hits if hit.id in concealed_ids][:CANDIDATES]
        limit = min(4 * limit, MAX_HITS)


def _narrowest(tags: Tags, filters: Filters) -> list[str]:
    """The tags of the most selective filter. The store applies only this one, and the view applies them all."""
    if filters.session_id:
        return [tags.having("session", filters.session_id)]
    if filters.metadata:
        return [tags.having_metadata(*next(iter(filters.metadata.items()))), tags.having_more_metadata()]
    if filters.types is not None:
        return [tags.having("type", type_) for type_ in filters.types]
    if filters.agent_id:
        return [tags.having("agent", filters.agent_id)]
    return [tags.kind(kind) for kind in filters.kinds]
