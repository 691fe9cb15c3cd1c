"""A search from end to end: get the user's working set, embed the request, and rank."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from memstream.errors import Unprocessable
from memstream.memory.input.fields import no_offset
from memstream.memory.records import searched_text
from memstream.memory.user_settings import in_zone
from memstream.memory.values import Vector
from memstream.models.base import Embedder, LanguageModel, Reranker
from memstream.models.embedding.reference import Reference, reference_of
from memstream.retrieval.cache.users import Cache
from memstream.retrieval.cache.working_set import WorkingSet
from memstream.retrieval.conversation import ChatMessage, dependence, earlier_parts, request_parts
from memstream.retrieval.planner import plan
from memstream.retrieval.question import Question, read_question, read_subject, with_meaning
from memstream.retrieval.ranking import features
from memstream.retrieval.ranking.merging import by_relevance, interleaved
from memstream.retrieval.ranking.ranker import Ranking, rank
from memstream.retrieval.ranking.signals import measure
from memstream.retrieval.view import Filters, View

RERANKED = 30


@dataclass(frozen=True)
class _Query:
    question: Question
    vector: Vector
    weight: float = 1.0


@dataclass(frozen=True)
class _Request:
    said: str | Sequence[ChatMessage]
    plans: Sequence[str]
    limit: int
    vectors: dict[str, Vector] = field(default_factory=dict)  # by text, so that a second owner costs no embedding


class Prepared(NamedTuple):
    memory: WorkingSet
    rank: Callable[[], Ranking]


@dataclass(frozen=True)
class Searcher:
    cache: Cache
    embedder: Embedder
    reranker: Reranker | None
    feed_is_current: Callable[[], bool]
    model: LanguageModel | None = None

    async def search(
        self, owner: str, request: str | Sequence[ChatMessage], filters: Filters, limit: int, tenant: str = ""
    ) -> Ranking:
        """Ranks for a query, or for the end of a conversation, whose own turns are then left out.

        The ranking refers to rows of a live working set, so it must be used before the next `await`.
        """
        return (await self.prepare({owner: filters}, request, limit, tenant))[0].rank()

    async def prepare(
        self, owners: Mapping[str, Filters], request: str | Sequence[ChatMessage], limit: int, tenant: str = ""
    ) -> list[Prepared]:
        """Does all the waiting for a search of each owner's memory, so that their rankings can be used together."""
        (owner, filters), *others = owners.items()
        text = request if isinstance(request, str) else request[-1].text
        asking = _Request(request, await self._plan(text, tenant) if "plan" in filters.features else [], limit)
        first = await self._prepare(owner, filters, asking)
        return [first, *await asyncio.gather(*(self._prepare(*each, asking) for each in others))] if others else [first]

    async def _prepare(self, owner: str, filters: Filters, request: _Request) -> Prepared:
        said, limit, embed = request.said, request.limit, partial(self._embed, request.vectors)
        *earlier, last = [ChatMessage("user", said)] if isinstance(said, str) else said
        reference, memory = await reference_of(self.embedder), await self.working_set(owner, filters.sensitive)
        filters, names, parts = _under_settings(filters, memory), memory.names, request_parts(last.text)
        asked = await embed([(read_question(part.text, names, filters.now), part.weight) for part in parts])
        if earlier:
            parts = earlier_parts(earlier, dependence(asked[0].question, asked[0].vector, reference))
            asked += await embed([(read_subject(part.text, filters.now), part.weight) for part in parts], True)
        planned = await embed([(read_question(text, names, filters.now), 1.0) for text in request.plans])

        in_prompt = [] if isinstance(said, str) else [each.text for each in said]
        reranker_scores = (
            await self._rerank(_PartRanker(memory, filters, reference, in_prompt), asked[0]) if self.reranker else {}
        )

        def rank_now() -> Ranking:
            ranker = _PartRanker(memory, filters, reference, in_prompt)
            rankings = [ranker.rank(each, limit, reranker_scores if each is asked[0] else {}) for each in asked]
            return interleaved(by_relevance(rankings, limit), [ranker.rank(each, limit) for each in planned], limit)

        return Prepared(memory, rank_now)

    async def working_set(self, owner: str, sensitive: bool) -> WorkingSet:
        return await (self.cache.get if self.feed_is_current() else self.cache.bypass)(owner, sensitive)

    async def _embed(
        self, known: dict[str, Vector], questions: Sequence[tuple[Question, float]], are_earlier: bool = False
    ) -> list[_Query]:
        texts = [question.text for question, _ in questions if question.text not in known]
        calls = [self.embedder.embed_query(text) for text in texts]
        vectors = await asyncio.gather(*calls) if len(calls) > 1 else [await call for call in calls]
        known.update(zip(texts, vectors, strict=True))
        reference, found = await reference_of(self.embedder), []
        for question, weight in questions:
            vector = known[question.text]
            read = question if are_earlier else with_meaning(question, vector, reference)
            found.append(_Query(read, vector, weight))
        return found

    async def _rerank(self, ranker: "_PartRanker", asked: _Query) -> dict[int, float]:
        assert self.reranker
        first, texts = ranker.rank(asked, RERANKED), {}
        for result in first.results:
            item = ranker.memory.items[result.row]
            text = first.passage(result) or searched_text(item.text, item.tool_text)
            texts[result.row] = (f"{item.name}: " if item.name else "") + text
        return dict(zip(texts, await self.reranker.score(asked.question.query, list(texts.values())), strict=True))

    async def _plan(self, query: str, tenant: str) -> list[str]:
        if not self.model:
            raise Unprocessable("features: `plan` needs a language model, and this service has no --llm-model")
        return await plan(self.model, query, tenant)


def _under_settings(filters: Filters, memory: WorkingSet) -> Filters:
    """Which day "yesterday" is depends on the user's time zone."""
    if not (form := no_offset(filters.now)):
        return filters
    settings = memory.concealments.settings
    return replace(filters, now=in_zone(filters.now, form, settings.time_zone if settings else None))


class _PartRanker:
    """Ranks the parts of one request. They share one view, which is built for the first part."""

    def __init__(self, memory: WorkingSet, filters: Filters, reference: Reference, in_prompt: Sequence[str]) -> None:
        self.memory, self._filters, self._reference = memory, filters, reference
        self._in_prompt = np.flatnonzero(memory.turns_with_text(in_prompt)).tolist() if in_prompt else []
        self._view: View | None = None

    def rank(self, asked: _Query, limit: int, reranker_scores: Mapping[int, float] | None = None) -> Ranking:
        memory, filters, question = self.memory, self._filters, asked.question
        is_broad = "levels" in filters.features and question.is_broad
        if not self._view:
            self._view = View(memory, replace(filters, overview=is_broad) if filters.overview is None else filters)
            self._view.allowed[self._in_prompt] = False
        view = self._view
        masked = view.concealed_rows.union(self._in_prompt)
        signals = measure(memory, question, asked.vector, self._reference, masked, reranker_scores)
        if signals.match and is_broad:
            signals = signals.plus(features.level_signals(view, question))
        if signals.match and "graph" in filters.features:
            signals = signals.plus(features.graph_signals(view, question, asked.vector, self._reference))
        if signals.match and "links" in filters.features:
            best = [result.row for result in rank(view, question, signals, self._reference, 10).results]
            signals = signals.plus(features.link_signals(view, best, self._reference))
        return rank(view, question, signals, self._reference, limit, asked.weight)
