"""A search from end to end: get the user's working set, embed the query, and rank."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from memstream.errors import Unprocessable
from memstream.memory.records import Vector
from memstream.models.base import Embedder, LanguageModel, Reranker
from memstream.retrieval import features
from memstream.retrieval.cache import Cache
from memstream.retrieval.planner import plan
from memstream.retrieval.question import Question, read_question
from memstream.retrieval.ranking import Ranking, merge, rank
from memstream.retrieval.sample import sample
from memstream.retrieval.signals import Signals, measure
from memstream.retrieval.view import Filters, View
from memstream.retrieval.working_set import WorkingSet
from memstream.store.base import Store

RERANKED = 30


@dataclass(frozen=True)
class Searcher:
    store: Store
    cache: Cache
    embedder: Embedder
    reranker: Reranker | None
    feed_is_current: Callable[[], bool]
    model: LanguageModel | None = None

    async def search(self, owner: str, query: str, filters: Filters, limit: int, tenant: str = "") -> Ranking:
        """The ranking refers to rows of a live working set, so it must be used before the next `await`."""
        parts = await self._plan(query, tenant) if "plan" in filters.features else []
        memory = await self.working_set(owner)
        names = memory.names if memory else {}
        question = read_question(query, names, filters.now)
        vector = await self.embedder.embed_query(question.text)
        asked = [read_question(part, names, filters.now) for part in parts]
        vectors = await asyncio.gather(*(self.embedder.embed_query(part.text) for part in asked)) if asked else []
        if memory is None:
            terms = list(dict.fromkeys(term for each in [question, *asked] for term in each.terms))
            memory = await sample(self.store, owner, terms, vector, filters)
            question = read_question(query, memory.names, filters.now)
        opinions = {}
        if self.reranker:
            first = _rank(memory, filters, question, vector, RERANKED)
            texts = {}
            for result in first.results:
                item = memory.items[result.row]
                texts[result.row] = (f"{item.name}: " if item.name else "") + (first.passage(result.row) or item.text)
            opinions = dict(zip(texts, await self.reranker.score(query, list(texts.values())), strict=True))
        whole = _rank(memory, filters, question, vector, limit, opinions)
        return merge(whole, [_rank(memory, filters, *pair, limit) for pair in zip(asked, vectors, strict=True)], limit)

    async def working_set(self, owner: str) -> WorkingSet | None:
        """None for a user who is too large to wait for."""
        return await (self.cache.get(owner) if self.feed_is_current() else self.cache.bypass(owner))

    async def _plan(self, query: str, tenant: str) -> list[str]:
        if not self.model:
            raise Unprocessable("features: `plan` needs a language model, and this service has no --llm-model")
        return await plan(self.model, query, tenant)


def _rank(
    memory: WorkingSet,
    filters: Filters,
    question: Question,
    vector: Vector,
    limit: int,
    opinions: Mapping[int, float] | None = None,
) -> Ranking:
    is_broad = "levels" in filters.features and question.is_broad
    view = View(memory, replace(filters, overview=is_broad) if filters.overview is None else filters)
    signals = measure(memory, question, vector, opinions)
    if memory.items and is_broad:
        signals = _with(signals, features.level_signals(view, question))
    if memory.items and "graph" in filters.features:
        signals = _with(signals, features.graph_signals(view, question, vector))
    if memory.items and "links" in filters.features:
        best = [result.row for result in rank(view, question, signals, 10).results]
        signals = _with(signals, features.link_signals(view, best))
    return rank(view, question, signals, limit)


def _with(signals: Signals, rows: features.Rows) -> Signals:
    return Signals(signals.rows | rows, signals.passages)
