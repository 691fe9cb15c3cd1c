"""For a user who is not in the cache and too large to load: the store's own best candidates, as a working set."""

import asyncio

from memstream.memory.ids import turn_id
from memstream.memory.records import Vector
from memstream.memory.tags import Tags
from memstream.retrieval.view import Filters
from memstream.retrieval.working_set import WorkingSet
from memstream.store.base import Scope, Store
from memstream.store.reader import open_reader

CANDIDATES = 200  # from each search


async def sample(store: Store, owner: str, terms: list[str], vector: Vector, filters: Filters) -> WorkingSet:
    tags = Tags(owner)
    scope = Scope(owner, _narrowest(tags, filters), filters.as_of)
    facts = Scope(owner, [tags.kind("fact")], filters.as_of)
    reader = await open_reader(store, owner)
    hits = await asyncio.gather(
        store.nearest(scope, vector, CANDIDATES),
        store.match(scope, terms, CANDIDATES),
        store.nearest(Scope(owner, [tags.having("type", "rule")]), vector, CANDIDATES),
        # A fact is indexed under the session and agent where it was first said, and may have been repeated elsewhere.
        *([store.nearest(facts, vector, CANDIDATES)] if filters.session_id or filters.agent_id else []),
    )
    # The next version may be an edit or a rebuild, which has no passage if it is empty.
    versions = {tags.version(hit.id, hit.version + later) for each in hits for hit in each for later in (0, 1)}
    found = await reader.find(versions | {tags.guarded(), tags.kind("block")})
    # A turn is outdated by a fact that may not have matched, and a fact is judged by all of its records.
    drawn = await reader.find({tags.drawn_from(record.sources[0]) for record in found if record.kind == "turn"})
    ids = {record.id for record in found + drawn if record.is_of_a_fact or record.edited_at}
    ids |= {turn_id(owner, record.quoted.event_id) for record in found + drawn if record.quoted}
    whole = await reader.by_id(ids | {cite.id for each in found if each.kind == "reflection" for cite in each.cites})
    return WorkingSet(sorted(found + whole, key=lambda record: record.seq), whole=False)


def _narrowest(tags: Tags, filters: Filters) -> list[str]:
    """The store applies one filter. The view applies them all."""
    if filters.session_id:
        return [tags.having("session", filters.session_id)]
    if filters.metadata:
        return [tags.having_metadata(*next(iter(filters.metadata.items())))]
    if filters.types is not None:
        return [tags.having("type", type_) for type_ in filters.types]
    if filters.agent_id:
        return [tags.having("agent", filters.agent_id)]
    return [tags.kind(kind) for kind in filters.kinds]
