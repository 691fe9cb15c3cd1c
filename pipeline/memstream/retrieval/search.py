"""A search from end to end: get the user's working set, embed the query, and rank."""

from collections.abc import Callable
from dataclasses import dataclass

from memstream.models.base import Embedder, Reranker
from memstream.retrieval.cache import Cache
from memstream.retrieval.question import read_question
from memstream.retrieval.ranking import Ranking, rank
from memstream.retrieval.sample import sample
from memstream.retrieval.signals import measure
from memstream.retrieval.view import Filters, View
from memstream.store.base import Store

RERANKED = 30


@dataclass(frozen=True)
class Searcher:
    store: Store
    cache: Cache
    embedder: Embedder
    reranker: Reranker | None
    feed_is_current: Callable[[], bool]

    async def search(self, owner: str, query: str, filters: Filters, limit: int) -> Ranking:
        """The ranking refers to rows of a live working set, so it must be used before the next `await`."""
        memory = await (self.cache.get(owner) if self.feed_is_current() else self.cache.bypass(owner))
        question = read_question(query, memory.names if memory else {}, filters.now)
        vector = await self.embedder.embed_query(question.text)
        if memory is None:
            memory = await sample(self.store, owner, question.terms, vector, filters)
            question = read_question(query, memory.names, filters.now)
        opinions = {}
        if self.reranker:
            first = rank(View(memory, filters), question, measure(memory, question, vector), RERANKED)
            texts = {}
            for result in first.results:
                item = memory.items[result.row]
                texts[result.row] = (f"{item.name}: " if item.name else "") + (first.passage(result.row) or item.text)
            opinions = dict(zip(texts, await self.reranker.score(query, list(texts.values())), strict=True))
        return rank(View(memory, filters), question, measure(memory, question, vector, opinions), limit)
