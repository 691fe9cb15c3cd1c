"""Which words of a turn no longer hold. The rest of the turn still does. Pure."""

from collections.abc import Collection, Iterator
from datetime import datetime
from typing import NamedTuple

from memstream.memory.erasure.cuts import chars_as_said, overlaps
from memstream.memory.ledger.fold import Memory
from memstream.memory.ledger.quotes import first_quote
from memstream.memory.records import MarkerRecord, only
from memstream.memory.values import QuoteRef
from memstream.retrieval.cache.beliefs import Beliefs
from memstream.retrieval.cache.working_set import Item, WorkingSet
from memstream.retrieval.echoes import Echoes, facts_held_in
from memstream.text.quotes import Span


class Outdated(NamedTuple):
    memory_ids: Collection[str]  # of the memories that have superseded them
    spans: list[Span]  # in order, and apart from each other
    is_partly: bool = False  # a fact that still holds rests on some of the same words


class OutdatedTurns:
    def __init__(self, memory: WorkingSet, beliefs: Beliefs, now: datetime, concealed: Collection[str]) -> None:
        self._memory, self._beliefs, self._now, self._concealed = memory, beliefs, now, concealed
        self._known: dict[int, Outdated | None] = {}
        self._ended: dict[str, set[str]] = {}  # like `Beliefs.outdated`, for the announced changes that have come
        for id in beliefs.announced:
            held = beliefs.held.get(id)
            if held and (end := beliefs.memories[id].ends_at(held.version.version)) and end <= self._now:
                for source in beliefs.memories[id].sources(held.version.version):
                    self._ended.setdefault(source, set()).add(id)

    def of(self, row: int) -> Outdated | None:
        item = self._memory.items[row]
        if item.kind != "turn" or not (self._beliefs.revised or self._beliefs.denying):
            return None
        if row not in self._known:
            found = [*self._stated(item), *(self._echoed(row) if item.role == "assistant" else ())]
            self._known[row] = self._of_spans(item, found) if found else None
        return self._known[row]

    def _of_spans(self, item: Item, found: list[tuple[str, Span]]) -> Outdated:
        ids, spans = {id for id, _ in found}, list[Span]()
        for start, end in sorted(span for _, span in found):
            joins = bool(spans) and not item.text[spans[-1][1] : start].strip()
            spans[len(spans) - joins :] = [(spans[-1][0], max(end, spans[-1][1])) if joins else (start, end)]
        others = (fact for fact in facts_held_in(self._memory, self._beliefs, item.sources[0]) if fact.id not in ids)
        still = (_span(fact.quoted, item) for fact in others if fact.quoted and fact.id not in self._concealed)
        return Outdated(ids, spans, any(overlaps(span, spans) for span in still if span))

    def _stated(self, item: Item) -> Iterator[tuple[str, Span]]:
        source = item.sources[0]
        for id in (*self._beliefs.outdated.get(source, ()), *self._ended.get(source, ())):
            spans = (_span(ref, item) for ref in _quotes(self._beliefs.memories[id], source))
            yield from ((id, span) for span in spans if span)

    def _echoed(self, row: int) -> Iterator[tuple[str, Span]]:
        if not isinstance(echoes := self._beliefs.echoes, Echoes):
            echoes = self._beliefs.echoes = Echoes(self._memory, self._beliefs)
        for id, span, since in echoes.of(self._memory, row):
            if id not in self._concealed and (not since or since <= self._now):
                yield id, span


def _quotes(memory: Memory, source: str) -> list[QuoteRef | None]:
    challenges = (each for each in only(MarkerRecord, memory.records) if each.kind == "challenge")
    said = [*memory.statements, *(challenges if source in memory.rejected else ())]
    return [each.quoted for each in said if source in each.sources]


def _span(ref: QuoteRef | None, item: Item) -> Span | None:
    """All of the turn if the place is not known, and None if those words are concealed or erased."""
    if not ref or (ref.event_id, ref.version, ref.turn_chars) != (item.sources[0], item.version, chars_as_said(item)):
        return 0, len(item.text)
    quote = first_quote([ref], lambda _: item)
    return quote.span if quote else None
