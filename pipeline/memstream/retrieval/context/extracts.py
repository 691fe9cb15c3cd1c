"""Filling a context with the sentences that tell the most for their tokens. Pure.

A word counts for more the rarer it is in the user's memory, and the more turns of its conversation use it. It counts
for less each time that the context has it already, so a plan that is restated in every answer is quoted once.
"""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from memstream.memory.erasure.cuts import overlaps
from memstream.retrieval.cache.working_set import WorkingSet
from memstream.retrieval.context.builder import Builder
from memstream.retrieval.context.lines import Line, Printer, further_text
from memstream.retrieval.context.sentences import Sentence, sentences
from memstream.retrieval.ranking.ranker import Ranking, Search
from memstream.retrieval.ranking.signals import Signals
from memstream.text.quotes import Span
from memstream.text.terms import plain_terms

_USERS, _STRESSED, _ASKED, _AGAIN = 1.9, 3.0, 2.2, 0.25
_RECURRING = 0.7  # the power of the number of turns that use a word
_USUAL_WORDS = 600  # of a conversation; of a longer one, less is needed again
_TELLING_BYTES = 40  # a shorter sentence does not stand for a conversation
_BYTES_PER_TOKEN, _JOINING_TOKENS = 3.5, 2
_MISSES_TO_STOP = 8


class Source(NamedTuple):
    """Parts of turns that belong together, such as those of one conversation."""

    parts: Mapping[int, Sequence[Span]]  # by row
    relevance: float
    why: str
    closeness: float = 0.4  # how much it counts that a sentence's meaning is close to the request's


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


@dataclass
class _Candidate:
    source: Source
    row: int
    sentence: Sentence
    worth: float  # for each token
    weights: dict[str, float]  # by term

    @property
    def size(self) -> int:
        return self.sentence.span[1] - self.sentence.span[0]


class Extracts:
    """Adds to the lines that the builder has. `finish` must follow."""

    def __init__(self, builder: Builder, printer: Printer, ranking: Ranking, search: Search) -> None:
        assert search.signals.match
        self._builder, self._printer, self._view, self._match = builder, printer, ranking.view, search.signals.match
        self._results = {result.row: result for result in ranking.results}
        self._asked = {word[0] for word in search.question.terms}
        self._told = Counter(term for line in builder.lines.values() for term in set(plain_terms(line.words)))
        self._rarities: dict[str, float] = {}
        self._waiting: list[_Candidate] = []
        self._longer: dict[int, list[Span]] = {}  # by row, all the spans of a line that has gained some

    def open(self, source: Source, within: int | None = None) -> bool:
        """Quotes the source's most telling sentence, unless it has a line. False if there was no room for it."""
        own = self._candidates(source)
        if own and not any(map(self._line, source.parts)):
            best = max(own, key=lambda each: (self._is_telling(each), self._gain(each) * each.size**0.5))
            if not self._take(best, within):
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

    def _is_telling(self, candidate: _Candidate) -> bool:
        text = self._view.memory.items[candidate.row].text
        return candidate.sentence.worth >= 1 and len(text[slice(*candidate.sentence.span)].encode()) >= _TELLING_BYTES

    def _gain(self, candidate: _Candidate) -> float:
        told = self._told
        return candidate.worth * sum(w * _AGAIN ** told[t] if t in told else w for t, w in candidate.weights.items())

    def _take(self, candidate: _Candidate, within: int | None = None) -> bool:
        row, sentence, builder = candidate.row, candidate.sentence, self._builder
        line, text = self._line(row), self._view.memory.items[row].text
        shown = self._longer.get(row, list(line.spans or [(0, len(text))]) if line else [])
        if overlaps(sentence.span, shown):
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
        self._told.update(sentence.terms)
        return True

    def _candidates(self, source: Source) -> list[_Candidate]:
        memory, found = self._view.memory, list[_Candidate]()
        read = {row: list(self._sentences(row, spans)) for row, spans in source.parts.items()}
        uses = Counter(term for own in read.values() for term in set[str]().union(*(each.terms for each in own)))
        stressed = set[str]().union(*(each.stressed for own in read.values() for each in own))
        self._rate(uses)
        weights = {term: self._rarities.get(term, 0) * turns**_RECURRING for term, turns in uses.items()}
        weights |= {term: weights[term] * _STRESSED for term in stressed if term in weights}
        weights |= {term: weights[term] * _ASKED for term in self._asked if term in weights}
        size = sum(len(each.terms) for own in read.values() for each in own)
        for row, own in read.items():
            text, closeness = memory.items[row].text, self._closeness(row)
            worth = source.relevance * (_USERS if memory["by_user"][row] else 1) / (size + _USUAL_WORDS / 2)
            for sentence in own:
                tokens = len(text[slice(*sentence.span)].encode()) / _BYTES_PER_TOKEN + 2 * _JOINING_TOKENS
                near = math.exp(source.closeness * closeness[sentence.span[0]])
                own_weights = {term: weights[term] for term in sorted(sentence.terms)}
                found.append(_Candidate(source, row, sentence, worth * near * sentence.worth / tokens, own_weights))
        return found

    def _sentences(self, row: int, spans: Iterable[Span]) -> Iterable[Sentence]:
        """What no longer holds is left out."""
        item, outdated = self._view.memory.items[row], self._view.outdated(row)
        found = (each for span in spans for each in sentences(item.text, *span, item.role == "user"))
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
