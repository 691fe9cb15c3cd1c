"""A search: the store's nearest and best-matching passages, ranked, with the past kept from posing as the present."""

import asyncio
from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import datetime

from memstream.memory.fold import Memory
from memstream.memory.records import Record, SearchKind
from memstream.memory.tags import Tags
from memstream.models.base import Embedder
from memstream.retrieval.ranking import Result, below, best_first, score
from memstream.store.base import Hit, Scope, Store
from memstream.store.queries import load_memories
from memstream.text.terms import terms

MIN_CANDIDATES = 50  # from each of the two searches
MAX_QUERY_TERMS = 64


@dataclass(frozen=True)
class Query:
    owner: str
    text: str
    limit: int
    kinds: Collection[SearchKind]
    as_of: datetime | None
    now: datetime


async def search(query: Query, store: Store, embedder: Embedder) -> list[Result]:
    tags = Tags(query.owner)
    scope = Scope(query.owner, [tags.kind(kind) for kind in query.kinds], query.as_of)
    words = list(dict.fromkeys(terms(query.text)))[:MAX_QUERY_TERMS]
    vector = await embedder.embed_query(query.text)
    wanted = max(MIN_CANDIDATES, 2 * query.limit)
    nearest, matching = await asyncio.gather(store.nearest(scope, vector, wanted), store.match(scope, words, wanted))
    hits = set(nearest + matching)

    stored = await store.find({tags.version(hit.id, hit.version) for hit in hits})
    turn_ids = [record.sources[0] for record in stored if record.kind == "turn"]
    drawn = await store.find({tags.drawn_from(event_id) for event_id in turn_ids})
    fact_ids = {record.id for record in stored + drawn if record.kind in ("fact", "evidence")}
    memories = await load_memories(store, query.owner, fact_ids)
    results = score(_results(hits, stored, memories, query), words, vector)
    return _put_the_past_in_its_place(results, memories, query)[: query.limit]


def _results(hits: set[Hit], stored: list[Record], memories: dict[str, Memory[Record]], query: Query) -> list[Result]:
    """A hit on any version of a fact stands for the version that holds, if one does."""
    records = {(record.id, record.version): record for record in stored}
    results = []
    for hit in hits:
        record = records.get((hit.id, hit.version))
        if record and record.kind != "fact":
            results.append(Result(record, record.passages[hit.passage]))
    for id in memories.keys() & {hit.id for hit in hits}:
        results += _current(memories[id], query)
    return results


def _current(memory: Memory[Record], query: Query) -> list[Result]:
    span = memory.current(query.now, query.as_of)
    return (
        [Result(span.version, passage, memory=memory, span=span) for passage in span.version.passages] if span else []
    )


def _put_the_past_in_its_place(
    results: list[Result], memories: dict[str, Memory[Record]], query: Query
) -> list[Result]:
    """A turn whose fact was superseded is marked, and goes below the fact that holds and the turn that stated it."""
    turns = {result.record.sources[0]: result for result in results if result.record.kind == "turn"}
    others = [result for result in results if result.record.kind != "turn"]
    for memory in memories.values():
        held = memory.span_at(query.as_of)
        if held is None:
            continue
        holding = set(memory.sources(held.version.version))
        stale = turns.keys() & {source for record in memory.records for source in record.sources} - holding
        if not stale:
            continue
        best = max(turns[event_id].score for event_id in stale)
        if "fact" in query.kinds:  # what matched the old words is a question about this fact
            others += [replace(result, score=best) for result in _current(memory, query)[:1]]
        ceiling = min(best, max((turns[event_id].score for event_id in holding & turns.keys()), default=best))
        for event_id in stale:
            turns[event_id] = below(replace(turns[event_id], outdated=True), ceiling)
    return best_first([*others, *turns.values()])
