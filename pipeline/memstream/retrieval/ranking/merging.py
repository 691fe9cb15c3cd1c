"""One ranking from those of a request's several searches. Pure."""

import heapq
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, chain, islice, repeat, zip_longest
from typing import TypeVar

from memstream.retrieval.ranking.ranker import Ranked, Ranking

T = TypeVar("T")


def by_relevance(rankings: Sequence[Ranking], limit: int) -> Ranking:
    """Merges a conversation's rankings by relevance, since a part may match nothing. Each keeps its own order."""
    if len(rankings) == 1:
        return rankings[0]
    queues = []
    for part, ranking in enumerate(rankings):
        weight = ranking.searches[0].weight
        results = [each._replace(part=part, relevance=round(each.relevance * weight, 4)) for each in ranking.results]
        queues.append(results)
    return _merged(rankings, (result for _, result in _most_relevant_first(queues)), "merged", limit)


def across_memories(rankings: Sequence[Ranking], limit: int | None = None) -> list[tuple[int, Ranked]]:
    """The results of several users' rankings in one order, each with the number of its ranking."""
    if len(rankings) == 1:
        return [(0, result) for result in rankings[0].results]
    found, floor = [], math.inf
    for number, result in islice(_most_relevant_first([ranking.results for ranking in rankings]), limit):
        floor = min(floor, result.score)
        found.append((number, _lowered(result, floor, "merged")))
    return found


def _most_relevant_first(queues: Sequence[Sequence[Ranked]]) -> Iterator[tuple[int, Ranked]]:
    """Takes next from the queue with the most relevant result left, and yields its number too."""
    keyed = [
        zip(list(accumulate((each.relevance for each in reversed(queue)), max))[::-1], repeat(number), queue)
        for number, queue in enumerate(queues)
    ]
    return ((number, result) for _, number, result in heapq.merge(*keyed, key=lambda entry: -entry[0]))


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
            chosen[result.row] = _lowered(result, floor, adjustment)
    searches = [search for ranking in rankings for search in ranking.searches]
    return replace(rankings[0], results=list(chosen.values())[:limit], searches=searches)


def _lowered(result: Ranked, floor: float, adjustment: str) -> Ranked:
    return result if result.score == floor else result._replace(score=floor, adjustment=adjustment)
