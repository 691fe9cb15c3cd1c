"""Filling a context with the sentences that tell the most for their tokens. Pure.

A word counts for more the rarer it is in the user's memory, and the more turns of its conversation use it. It counts
for less each time that the context has it already, so a plan that is restated in every answer is quoted once.
"""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain, repeat, starmap
from operator import mul
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from memstream.memory.erasure.cuts import overlaps
from memstream.retrieval.cache.working_set import WorkingSet
from memstream.retrieval.context.builder import Builder
from memstream.retrieval.context.lines import Line, Printer, further_text
from memstream.retrieval.context.sentences import MAX_CHARS, Sentence, sentences, stressed_terms
from memstream.retrieval.ranking.ranker import Ranking, Search
from memstream.retrieval.ranking.signals import Signals
from memstream.text.quotes import Span
from memstream.text.terms import plain_terms

_USERS, _STRESSED, _ASKED, _AGAIN = 1.9, 3.0, 2.2, 0.25
_RECURRING = 0.7  # the power of the number of turns that use a word
_USUAL_WORDS = 600  # of a conversation; of a longer one, less is needed again
_TELLING_BYTES = 40  # a shorter sentence does not stand for a conversation
_BYTES_PER_TOKEN, _JOINING_TOKENS = 3.5, 4
_EVENNESS = 0.6  # the power of a source's relevance, so that the likeliest does not fill the budget with its courtesies
_LEAST_RELEVANCE = 0.0001  # relevance is rounded
_MISSES_TO_STOP = 8


class Source(NamedTuple):
    """Parts of turns that belong together, such as those of one conversation."""

    parts: Mapping[int, Sequence[Span]]  # by row
    relevance: float
    why: str
    closeness: float = 0.4  # how much it counts that a sentence's meaning is close to the request's
    max_chars: int = MAX_CHARS  # a longer sentence is taken in pieces


def best_parts(memory: WorkingSet, signals: Signals, rows: ArrayLike, chars: int) -> dict[int, list[Span]]:
    """The best passages of these rows, by row: one, and more up to this length. Those that overlap are joined."""
    rows, starts = np.asarray(rows), np.append(memory["passages"], len(memory.spans.values))
    owners = np.repeat(rows, starts[rows + 1] - starts[rows])
    passages = np.arange(len(owners)) - np.searchsorted(owners, owners) + starts[owners]
    order = np.argsort(-signals.passages[passages], kind="stable")
    spans = memory.spans.values[passages]
    chosen = np.sort(order[: np.searchsorted(np.cumsum(np.diff(spans[order])), chars) + 1])
    parts: dict[int, list[Span]] = {}
    for row, (start, end) in zip(owners[chosen].tolist(), spans[chosen].tolist(), strict=True):
        own = parts.setdefault(row, [])
        own.append((own.pop()[0] if own and own[-1][1] >= start else start, end))
    return parts


class _Candidate(NamedTuple):
    source: Source
    row: int
    sentence: Sentence
    worth: float  # for each token
    weights: list[float]  # of its terms


class Extracts:
    """Adds to the lines that the builder has. `finish` must follow."""

    def __init__(self, builder: Builder, printer: Printer, ranking: Ranking, search: Search) -> None:
        assert search.signals.match
        self._builder, self._printer, self._view, self._match = builder, printer, ranking.view, search.signals.match
        self._results = {result.row: result for result in ranking.results}
        self._asked = {word[0] for word in search.question.terms}
        self._with_outdated = search.question.asks_many or search.question.asks_past  # which the printer marks
        # A new request needs only the statement that a result quotes, and not the rest of its turn.
        self._complete = set() if search.question.continues else set(builder.lines)
        self._news: dict[str, float] = {}  # by term that the context has, what is left of its weight
        for line in builder.lines.values():
            self._tell(plain_terms(line.words))
        self._rarities: dict[str, float] = {}
        self._waiting: list[_Candidate] = []
        self._longer: dict[int, list[Span]] = {}  # by row, all the spans of a line that has gained some

    def open(self, source: Source, within: int | None = None) -> bool:
        """Quotes the source's most telling sentence, unless it has a line. False if there was no room for it."""
        own = self._candidates(source)
        is_new = own and not any(map(self._line, source.parts))
        if is_new and not self._take(max(own, key=self._as_opening), within):
            return False
        self._waiting += own
        return True

    def offer(self, source: Source) -> None:
        self._waiting += self._candidates(source)

    def finish(self) -> None:
        """Quotes more of the sources while there is room. A gain only ever falls, so few need to be rated again."""
        queue = [(-self._gain(each), number) for number, each in enumerate(self._waiting)]
        heapq.heapify(queue)
        misses = 0
        while queue and misses < _MISSES_TO_STOP:
            _, number = heapq.heappop(queue)
            entry = -self._gain(self._waiting[number]), number
            if queue and entry > queue[0]:
                heapq.heappush(queue, entry)
            else:
                misses += not self._take(self._waiting[number])
        for row, spans in self._longer.items():
            if line := self._line(row):
                longer = self._printer.line(row, line.result, spans, is_extract=True)
                self._builder.lines[line.key] = replace(longer, relevance=line.relevance, why=line.why)

    def _line(self, row: int) -> Line | None:
        return self._builder.lines.get(self._printer.key(row))

    def _gain(self, candidate: _Candidate) -> float:
        news = map(self._news.get, candidate.sentence.terms, repeat(1.0))
        return candidate.worth * float(sum(map(mul, candidate.weights, news)))

    def _as_opening(self, candidate: _Candidate) -> tuple[bool, float]:
        sentence = candidate.sentence
        return sentence.worth >= 1 and sentence.size >= _TELLING_BYTES, self._gain(candidate) * sentence.size**0.5

    def _tell(self, terms: Iterable[str]) -> None:
        self._news.update({term: self._news.get(term, 1.0) * _AGAIN for term in terms})

    def _take(self, candidate: _Candidate, within: int | None = None) -> bool:
        row, sentence, builder = candidate.row, candidate.sentence, self._builder
        line, text = self._line(row), self._view.memory.items[row].text
        shown = self._longer.get(row, list(line.spans or [(0, len(text))]) if line else [])
        if overlaps(sentence.span, shown) or (line and line.key in self._complete):
            return True
        new = [span for span in (sentence.lead_in, sentence.span) if span and not overlaps(span, shown)]
        if not line:
            line = self._printer.line(row, self._results.get(row), new, is_extract=True)
            if not builder.add(replace(line, relevance=candidate.source.relevance, why=candidate.source.why), within):
                return False
        elif builder.reserve(sum(builder.count(further_text(text[slice(*span)])) for span in new), within):
            self._longer[row] = shown + new
        else:
            return False
        self._tell(sentence.terms)
        return True

    def _candidates(self, source: Source) -> list[_Candidate]:
        memory, found = self._view.memory, list[_Candidate]()
        read = {row: list(self._sentences(row, spans, source.max_chars)) for row, spans in source.parts.items()}
        uses = Counter(chain.from_iterable(set[str]().union(*(each.terms for each in own)) for own in read.values()))
        self._rate(uses)
        weights = {term: self._rarities.get(term, 0) * turns**_RECURRING for term, turns in uses.items()}
        parts = ((memory.items[row].text, *span) for row, spans in source.parts.items() for span in spans)
        for terms, factor in (chain.from_iterable(starmap(stressed_terms, parts)), _STRESSED), (self._asked, _ASKED):
            weights |= {term: weights[term] * factor for term in weights.keys() & terms}
        size = sum(len(each.terms) for own in read.values() for each in own) + _USUAL_WORDS / 2
        for row, own in read.items():
            closeness = self._closeness(row)
            of_turn = (
                max(source.relevance, _LEAST_RELEVANCE) ** _EVENNESS * (_USERS if memory["by_user"][row] else 1) / size
            )
            for sentence in own:
                worth = of_turn * sentence.worth * math.exp(source.closeness * closeness[sentence.span[0]])
                tokens = sentence.size / _BYTES_PER_TOKEN + _JOINING_TOKENS
                found.append(_Candidate(source, row, sentence, worth / tokens, [weights[t] for t in sentence.terms]))
        return found

    def _sentences(self, row: int, spans: Iterable[Span], max_chars: int) -> Iterable[Sentence]:
        item, outdated = self._view.memory.items[row], None if self._with_outdated else self._view.outdated(row)
        found = (each for span in spans for each in sentences(item.text, *span, item.role == "user", max_chars))
        return (each for each in found if not overlaps(each.span, outdated.spans)) if outdated else found

    def _closeness(self, row: int) -> Mapping[int, float]:
        """By where a sentence starts. One that has no vector of its own gets that of its turn."""
        memory, match = self._view.memory, self._match
        own = slice(*np.searchsorted(memory.statement_rows.values, (row, row + 1)))
        starts = [start for start, _ in memory.statement_spans.values[own].tolist()]
        of_turn = float(match.of_whole[row])
        return defaultdict(lambda: of_turn, zip(starts, match.statements[own].tolist(), strict=True))

    def _rate(self, terms: Iterable[str]) -> None:
        """Finds how rare these are. Masked rows do not count. A word that is not in the index is a function word."""
        postings, visible = self._view.memory.postings, self._match.visible_passages
        if new := {term: postings[term] for term in terms if term not in self._rarities and term in postings}:
            starts = np.cumsum([0, *map(len, new.values())])[:-1]
            uses = np.add.reduceat(visible[np.frombuffer(b"".join(new.values()), np.int32)], starts, dtype=np.int32)
            self._rarities.update(zip(new, np.log1p(visible.sum() / (uses + 0.5)).tolist(), strict=True))
