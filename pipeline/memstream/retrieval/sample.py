"""For a user who is not in the cache and too large to load: the store's own best candidates, as a working set."""

import asyncio

from memstream.memory.records import Vector
from memstream.memory.tags import Tags
from memstream.retrieval.view import Filters
from memstream.retrieval.working_set import WorkingSet
from memstream.store.base import Scope, Store

CANDIDATES = 200  # from each of the two searches


async def sample(store: Store, owner: str, terms: list[str], vector: Vector, filters: Filters) -> WorkingSet:
    tags = Tags(owner)
    scope = Scope(owner, _narrowest(tags, filters), filters.as_of)
    nearest, matching = await asyncio.gather(
        store.nearest(scope, vector, CANDIDATES), store.match(scope, terms, CANDIDATES)
    )
    found = await store.find({tags.version(hit.id, hit.version) for hit in nearest + matching})
    # A turn is outdated by a fact that may not have matched, and a fact is judged by all of its records.
    drawn = await store.find({tags.drawn_from(record.sources[0]) for record in found if record.kind == "turn"})
    facts = await store.find({tags.id(record.id) for record in found + drawn if record.kind in ("fact", "evidence")})
    return WorkingSet(sorted(found + facts, key=lambda record: record.seq), whole=False)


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
