"""Memstream and its three baselines, each asked one question. All of them search the same stored turns."""

import time
from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, datetime

from memstream.api.schema import MAX_RESULTS
from memstream.api.service.base import Service
from memstream.evaluation.baselines import everything, keyword_only, vector_only
from memstream.evaluation.dataset import Question, recall
from memstream.memory.ids import DEFAULT_TENANT, owner_of
from memstream.models.embedding.reference import reference_of
from memstream.retrieval.context.packing import pack, pack_profile
from memstream.retrieval.question import read_question
from memstream.retrieval.ranking.ranker import Ranking
from memstream.retrieval.view import Filters, View

MEMSTREAM, KEYWORD, VECTOR, FULL = SYSTEMS = ("memstream", "keyword only", "vector only", "full context")
DEPTHS = (5, 10, 20)


@dataclass(frozen=True)
class Trial:
    recall_at: dict[int, float]  # by depth; empty for full context, which ranks nothing
    millis: float | None
    by_budget: dict[int, tuple[int, float]]  # tokens used, and recall within the context
    context: str  # at the reader's budget


class Systems:
    def __init__(self, service: Service, budgets: list[int], reader_budget: int) -> None:
        self._service, self._searcher = service, service.searcher
        self._budgets, self._reader_budget = budgets, reader_budget
        self._full: tuple[str, str, int, list[list[str]]] | None = None  # cached for the last user

    async def ask(self, system: str, question: Question, features: Collection[str] | None = None) -> Trial:
        owner = owner_of(DEFAULT_TENANT, question.user_id)
        features = self._service.features if features is None else features
        filters = Filters(question.now or datetime.now(UTC), features=features if system == MEMSTREAM else ())
        if system == FULL:
            return await self._everything(owner, filters, question)
        start = time.perf_counter()
        top = await self._rank(system, owner, question.query, filters, max(DEPTHS))
        millis = (time.perf_counter() - start) * 1000
        sources = [top.view.sources(result.row) for result in top.results]
        reference, count = await reference_of(self._searcher.embedder), self._service.count_tokens
        ranking = await self._rank(system, owner, question.query, filters, MAX_RESULTS)
        blocks = {}
        for budget in self._budgets:
            opening = (
                pack_profile(ranking.view.memory, filters, reference, budget, count) if system == MEMSTREAM else None
            )
            blocks[budget] = pack([ranking], budget, count, opening)
        by_budget = {
            budget: (block.tokens, recall(question, (line.sources for line in block.lines)))
            for budget, block in blocks.items()
        }
        recall_at = {depth: recall(question, sources, depth) for depth in DEPTHS}
        return Trial(recall_at, millis, by_budget, blocks[self._reader_budget].text)

    async def _rank(self, system: str, owner: str, query: str, filters: Filters, limit: int) -> Ranking:
        if system == MEMSTREAM:
            return await self._searcher.search(owner, query, filters, limit)
        memory = await self._searcher.cache.whole(owner)
        if system == KEYWORD:
            return keyword_only(View(memory, filters), query, limit)
        # Stored vectors hold no speakers' names, so leaving them in the query would handicap this baseline.
        vector = await self._searcher.embedder.embed_query(read_question(query, memory.names, filters.now).text)
        return vector_only(View(memory, filters), query, vector, limit)

    async def _everything(self, owner: str, filters: Filters, question: Question) -> Trial:
        if not self._full or self._full[0] != owner:
            text, sources = everything(View(await self._searcher.cache.whole(owner), filters))
            self._full = (owner, text, self._service.count_tokens(text), sources)
        _, text, tokens, sources = self._full
        return Trial({}, None, dict.fromkeys(self._budgets, (tokens, recall(question, sources))), text)
