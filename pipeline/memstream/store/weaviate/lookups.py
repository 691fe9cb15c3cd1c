"""Looking up objects by tag, with one query for all the users who ask at once."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from memstream.concurrency.coalescing import Coalescer
from memstream.store.weaviate.messages import SearchResult
from memstream.store.weaviate.nodes import CALLS_IN_FLIGHT, NoAnswer, Nodes, TooLarge
from memstream.store.weaviate.queries import search, tagged, values

_TAGS_PER_QUERY = 1000
_FEW = 40  # objects that any shared query may return
_FEW_MORE = 4  # for each lookup in it

Found = Sequence[SearchResult] | None


class Lookups:
    def __init__(self, nodes: Nodes, collection: str, properties: Sequence[str]) -> None:
        self._nodes, self._collection, self._properties = nodes, collection, properties
        self._queue = Coalescer(self._run, max_size=_TAGS_PER_QUERY, in_flight=CALLS_IN_FLIGHT, patience=0.05)

    async def few(self, tags: Collection[str]) -> Found:
        """All the objects with any of the tags, or None if they are too many to make other users wait for."""
        return await self._queue.submit(tags, len(tags))

    async def _run(self, lookups: Sequence[Collection[str]]) -> list[Found]:
        limit, is_shared = _FEW + _FEW_MORE * len(lookups), len(lookups) > 1
        filters = tagged({tag for tags in lookups for tag in tags})
        request = search(self._collection, filters, limit, [*self._properties, *["tags"] * is_shared])
        try:
            results = await self._nodes.search(request)
        except TooLarge:
            return [None] * len(lookups)
        except NoAnswer as error:
            self._queue.fail_waiting(error)
            raise
        found = _by_lookup(lookups, results) if is_shared else [results]
        if len(results) < limit:
            return list(found)
        # The answer was cut short. The lookups that filled it leave, and the others are asked again.
        small = [number for number, own in enumerate(found) if len(own) <= _FEW_MORE]
        again = dict(zip(small, await self._run([lookups[n] for n in small]) if small else [], strict=True))
        return [again.get(number) for number in range(len(lookups))]


def _by_lookup(lookups: Sequence[Collection[str]], results: Sequence[SearchResult]) -> list[Sequence[SearchResult]]:
    asking: defaultdict[str, list[int]] = defaultdict(list)
    for number, tags in enumerate(lookups):
        for tag in tags:
            asking[tag].append(number)
    found: list[list[SearchResult]] = [[] for _ in lookups]
    for result in results:
        for number in {n for tag in values(result)["tags"].list_value.text_values.values for n in asking.get(tag, ())}:
            found[number].append(result)
    return list(found)
