"""One ranking from those of a request's several searches. Pure."""

import heapq
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, chain, zip_longest
from typing import TypeVar

from memstream.retrieval.ranking import Ranked, Ranking

T = TypeVar("T")


def by_relevance(rankings: Sequence[Ranking], limit: int) -> Ranking:
    """Merges a conversation's rankings by relevance, since a part may match nothing. Each keeps its own order."""
    if len(rankings) == 1:
        return rankings[0]
    queues = []
    for part, ranking in enumerate(rankings):
        weight = ranking.searches[0].weight
        results = [each._replace(part=part, relevance=round(each.relevance * weight, 4)) for each in ranking.results]
        best_remaining = list(accumulate((result.relevance for result in reversed(results)), max))[::-1]
        queues.append(zip(best_remaining, results, strict=True))
    merged = (result for _, result in heapq.merge(*queues, key=lambda pair: -pair[0]))
    return _merged(rankings, merged, "merged", limit)


def interleaved(whole: Ranking, parts: Sequence[Ranking], limit: int) -> Ranking:
    """Merges the rankings of a plan's searches round-robin, so that each part of the question gets its share."""
    if not parts:
        return whole
    numbered = ([r._replace(part=n) for r in part.results] for n, part in enumerate(parts, len(whole.searches)))
    return _merged([whole, *parts], round_robin([whole.results, *numbered]), "planned", limit)


def round_robin(lists: Iterable[Iterable[T]]) -> Iterator[T]:
    """The first item of each list, then the second of each, and so on."""
    return (item for item in chain.from_iterable(zip_longest(*lists)) if item is not None)


def _merged(rankings: Sequence[Ranking], results: Iterable[Ranked], adjustment: str, limit: int) -> Ranking:
    """Keeps each row once, at its first position and with its highest relevance. Scores are lowered to match."""
    chosen: dict[int, Ranked] = {}
    floor = math.inf
    for result in results:
        if first := chosen.get(result.row):
            chosen[result.row] = first._replace(relevance=max(first.relevance, result.relevance))
        else:
            floor = min(floor, result.score)
            chosen[result.row] = (
                result if result.score == floor else result._replace(score=floor, adjustment=adjustment)
            )
    searches = [search for ranking in rankings for search in ranking.searches]
    return replace(rankings[0], results=list(chosen.values())[:limit], searches=searches)
