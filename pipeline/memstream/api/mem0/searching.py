"""search: Memstream's own ranking, over the entries that a mem0 filter lets through."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from memstream.api.mem0 import options
from memstream.api.mem0.entries import Entry, Json, of_fact, of_turn, shown, source_event_ids
from memstream.api.mem0.filters import Filter
from memstream.api.mem0.finding import matching_users, selected
from memstream.api.service.base import Service, now
from memstream.errors import Unprocessable
from memstream.memory.input.fields import INSTANT
from memstream.memory.values import Vector
from memstream.models.embedding.reference import Reference, reference_of
from memstream.retrieval.ranking.merging import by_relevance
from memstream.retrieval.ranking.ranker import Ranking, rank
from memstream.retrieval.view import Filters, View
from memstream.telemetry import metrics


async def search(service: Service, request: options.Search) -> Json:
    if request.rerank and not service.searcher.reranker:
        raise Unprocessable("rerank: this service has no reranker; start it with --reranker, or leave rerank out")
    wanted, found = selected(request), list[tuple[float, Entry]]()
    with metrics.SEARCH.labels("mem0").time():
        users = await matching_users(service, wanted)
        vector = await service.node.embedder.embed_query(request.query)
        for user_id in users:
            found += await _best_of(service, user_id, request, wanted, vector)
    best = sorted((pair for pair in found if pair[0] >= request.threshold), key=lambda pair: -pair[0])
    return {"results": [shown(entry, request.fields, score=score) for score, entry in best[: request.top_k]]}


async def _best_of(
    service: Service, user_id: str, request: options.Search, wanted: Filter, vector: Vector
) -> list[tuple[float, Entry]]:
    """One user's best entries. It ranks again under the filter, since filtering a finished list loses rare matches."""
    filters = Filters(
        now=now().replace(tzinfo=INSTANT), kinds=("fact", "turn"), sensitive=service.caller.sees_sensitive
    )
    asked_at, reference = request.reference_date or filters.now, await reference_of(service.node.embedder)

    def best(rankings: list[Ranking]) -> list[tuple[float, Entry]]:
        [first] = rankings
        view = View(
            first.view.memory, filters
        )  # a reference date moves "yesterday", and must not revive what has expired
        rows = [row for row, entry in _entries(view, user_id, range(len(view.allowed))) if wanted.matches(entry)]
        if not rows or view.memory.is_paused:
            return []
        view.allowed &= np.isin(np.arange(len(view.allowed)), rows)
        ranked = [
            rank(view, each.question, each.signals, reference, request.top_k, each.weight) for each in first.searches
        ]
        ranking = by_relevance(ranked, request.top_k)
        entries = dict(_entries(view, user_id, sorted(result.row for result in ranking.results)))
        scores = _scores(ranking, vector, reference)
        return list(zip(scores, (entries[result.row] for result in ranking.results), strict=True))

    owners = {await service.readable(user_id): replace(filters, now=asked_at)}
    found = await service.searcher.answer(owners, request.query, 1, best)
    service.count_search()
    return found


def _entries(view: View, user_id: str, rows: Sequence[int]) -> Iterator[tuple[int, Entry]]:
    """The searchable entries of these rows.

    Only users' turns that gave no fact count: others could echo a deleted memory.
    """
    memories = view.beliefs.memories
    fact_sources = source_event_ids(memories.values())
    for row, item in zip(rows, view.memory.items_at(rows), strict=True):
        if item.kind == "fact" and item.id in view.beliefs.held and view.held_row(item.id) is not None:
            yield row, of_fact(user_id, memories[item.id])
        elif item.kind == "turn" and item.role == "user" and item.sources[0] not in fact_sources:
            yield row, of_turn(user_id, item)


def _scores(ranking: Ranking, vector: Vector, reference: Reference) -> list[float]:
    """The results' similarities, 0 if unrelated, raised where needed so that they never increase down the list.

    mem0's `threshold` is a similarity. The ranker's own score only compares results: it is high for the best of a
    user's memories even if none has anything to do with the query.
    """
    vectors = ranking.view.memory.vectors.values
    edges = np.append(ranking.view.memory["vectors"], len(vectors))
    own = (vectors[edges[result.row] : edges[result.row + 1]] for result in reversed(ranking.results))
    last_first = np.clip([reference.languages.alike(each, vector).max() for each in own], 0, 1)
    return [round(float(score), 4) for score in reversed(np.maximum.accumulate(last_first))]
