"""The ranker: a weighted sum of signals, then one pass that demotes redundant and outdated results.

Pure. `signals.py` defines the signals, and `weights.json` holds their weights.
"""

import heapq
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from memstream.memory.values import Vector
from memstream.models.embedding.reference import Reference
from memstream.retrieval.cache.working_set import KINDS, Item
from memstream.retrieval.question import Question
from memstream.retrieval.ranking.quoting import best_passage, quoted_spans
from memstream.retrieval.ranking.relevance import Subject, relevances
from memstream.retrieval.ranking.signals import Signals
from memstream.retrieval.ranking.weights import WEIGHTS
from memstream.retrieval.view import View
from memstream.text.quotes import Span
from memstream.text.terms import index_terms

# Scores are log-odds. These two penalties put an item behind relevant ones, but leave it ahead of irrelevant ones.
ALREADY_CITED = -3.0
OUTDATED = -3.5  # larger, so that it also falls behind the turn that replaced it
DUPLICATE_LIKENESS = 0.78  # the likeness above which two statements count as one, perhaps with a new value
STATEMENT_CHARS = 200  # longer texts reach that likeness merely by sharing a topic
_SAME_WORDS, _SAME_MEANING = 0.01, 1.0  # the margins within which two rows match a query alike
_LOOKAHEAD = 3
_MOSTLY_OUTDATED, _AN_ASIDE = 0.8, 0.2  # shares of a turn's length


class Ranked(NamedTuple):
    row: int
    score: float
    matched_row: int  # the row that earned the score; an old version or outdated turn passes it to the current one
    adjustment: str | None = None  # why the score is not just the sum of those signals
    part: int = 0  # which of the ranking's searches found it
    relevance: float = 1.0


class Search(NamedTuple):
    question: Question
    signals: Signals
    weight: float = 1.0  # multiplies the relevance of its results when rankings are merged
    subject: Subject = Subject()


@dataclass(frozen=True)
class Ranking:
    view: View
    searches: Sequence[Search]
    results: list[Ranked]

    def explain(self, result: Ranked) -> dict[str, float]:
        """Each signal's share, largest first. They add up to the score."""
        signals = self.searches[result.part].signals
        shares = {name: WEIGHTS.get(name, 0) * float(x[result.matched_row]) for name, x in signals.rows.items()}
        if result.adjustment:
            shares[result.adjustment] = result.score - sum(shares.values())
        return {name: round(share, 4) for name, share in sorted(shares.items(), key=lambda s: -abs(s[1])) if share}

    def passage(self, result: Ranked) -> str | None:
        return best_passage(self.view.memory, self.searches[result.part].signals, result.row)

    def spans(self, result: Ranked) -> list[list[Span]]:
        return quoted_spans(self.view.memory, self.searches[result.part].signals, result.row)


def score(signals: Signals, rows: int, weights: Mapping[str, float] = WEIGHTS) -> Vector:
    scores = np.zeros(rows, np.float32)
    for name, values in signals.rows.items():
        if weight := weights.get(name):
            scores += np.float32(weight) * values
    return scores


def rank(
    view: View, question: Question, signals: Signals, reference: Reference, limit: int, weight: float = 1.0
) -> Ranking:
    scores = score(signals, len(view.memory.items))
    matches = _best_first(view, scores, 2 * limit + 20, question.looks_back)
    results = _select(view, question, matches, limit + _LOOKAHEAD)
    if not (question.asks_past or question.days):
        results = _put_the_latest_first(view, signals, reference, results)
    results = results[:limit]
    subject, chances = relevances(question, signals, scores, [result.matched_row for result in results])
    rated = [
        result._replace(relevance=round(chance, 4)) for result, chance in zip(results, chances.tolist(), strict=True)
    ]
    return Ranking(view, [Search(question, signals, weight, subject)], rated)


def _best_first(view: View, scores: Vector, first_few: int, with_lapsed: bool) -> Iterator[Ranked]:
    """Yields allowed rows by score, the latest first among equals. Rows after `first_few` are sorted only on demand."""
    rows = np.flatnonzero(view.allowed)[::-1]
    scores = scores[rows]
    cut = np.partition(scores, -first_few)[-first_few] if len(rows) > first_few else -np.inf
    for beyond_the_cut in (False, True):
        part = np.flatnonzero((scores < cut) == beyond_the_cut)
        part = part[np.argsort(-scores[part], kind="stable")]
        for matched, score in zip(rows[part].tolist(), scores[part].tolist(), strict=True):
            if (row := view.result_row(matched, with_lapsed)) is not None:
                yield Ranked(row, score, matched)


def _select(view: View, question: Question, matches: Iterator[Ranked], limit: int) -> list[Ranked]:
    chosen: dict[int, Ranked] = {}
    cited: dict[str, set[str]] = {kind: set() for kind in KINDS}
    deferred: list[tuple[float, Ranked]] = []
    upcoming = next(matches, None)
    while len(chosen) < limit:
        if deferred and (upcoming is None or deferred[0][1].score >= upcoming.score):
            result = heapq.heappop(deferred)[1]
        elif upcoming:
            result, upcoming = upcoming, next(matches, None)
        else:
            break
        if result.row in chosen:
            continue
        kind, sources = view.memory.items[result.row].kind, view.sources(result.row)
        later = []
        if not result.adjustment and not question.asks_past and (ids := _superseding(view, question, result.row)):
            later = [result._replace(row=row) for row in _successors(view, ids)]
            later.append(result._replace(score=result.score + OUTDATED, adjustment="outdated"))
        elif not result.adjustment and not cited["fact" if kind == "turn" else "turn"].isdisjoint(sources):
            later = [result._replace(score=result.score + ALREADY_CITED, adjustment="already_cited")]
        else:
            chosen[result.row] = result
            cited[kind].update(sources)
        for position, each in enumerate(later):
            heapq.heappush(deferred, (-each.score + position * 1e-9, each))
    return list(chosen.values())


def _superseding(view: View, question: Question, row: int) -> Collection[str]:
    """The ids of the memories that have superseded words of this turn, unless the question is about its other words."""
    if not (outdated := view.outdated(row)):
        return ()
    text, asked = view.memory.items[row].text, {term for word in question.terms for term in word}
    words = " ".join(text[start:end] for start, end in outdated.spans)
    if len(words) >= _MOSTLY_OUTDATED * len(text):
        return outdated.memory_ids
    facts = (view.beliefs.memories[id].last_stated for id in outdated.memory_ids)
    told = " ".join([words, *(f"{fact.text} {fact.further_keywords()}" for fact in facts)])
    is_asked = not asked.isdisjoint(index_terms(told))
    is_aside = len(words) < _AN_ASIDE * len(text) or not asked.isdisjoint(index_terms(text))
    return outdated.memory_ids if is_asked or not is_aside else ()


def _successors(view: View, ids: Collection[str]) -> Iterator[int]:
    """The rows of the facts that have superseded something, and of the turns that stated or retracted them."""
    for memory_id in sorted(ids):
        if (held := view.held_row(memory_id)) is not None:
            yield held
        memory = view.beliefs.memories[memory_id]
        if span := memory.span_at(view.filters.as_of):
            for source in ((held is None and memory.ending(span.version.version)) or span.version).sources[-1:]:
                turn = view.memory.turn_rows.get(source)
                if turn is not None and view.allowed[turn] and not view.outdated(turn):
                    yield turn


def _put_the_latest_first(view: View, signals: Signals, reference: Reference, results: list[Ranked]) -> list[Ranked]:
    """Reorders one speaker's near-identical statements latest first, since the first mention tends to score best."""
    short = (len(view.memory.items[result.row].text) <= STATEMENT_CHARS for result in results)
    positions = [
        position for position, is_short in enumerate(short) if is_short and results[position].adjustment is None
    ]
    if len(positions) < 2 or not signals.match:
        return results
    vectors = view.memory.lead([results[position].row for position in positions])
    grouped: set[int] = set()
    moves: dict[int, Ranked] = {}
    alike = reference.likeness(vectors @ vectors.T) >= DUPLICATE_LIKENESS
    for leader in np.flatnonzero(alike.sum(axis=1) > 1).tolist():
        items = {positions[n]: view.memory.items[results[positions[n]].row] for n in np.flatnonzero(alike[leader])}
        first = items[positions[leader]]
        rivals = (p for p, item in items.items() if p not in grouped and _author_key(item) == _author_key(first))
        group = [p for p in rivals if _match_alike(signals, results[p], results[positions[leader]])]
        grouped.update(group)
        latest_first = [results[p] for p in sorted(group, key=lambda p: -items[p].timestamp.timestamp())]
        for position, result in zip(group, latest_first, strict=True):
            if result is not results[position]:
                moves[position] = result._replace(score=results[position].score, adjustment="said_again")
    return [moves.get(position, result) for position, result in enumerate(results)]


def _match_alike(signals: Signals, one: Ranked, other: Ranked) -> bool:
    """True unless the query tells the two apart: a question about order 4471 is not answered by a later order 9912."""
    assert signals.match
    compared = ((signals.match.words, _SAME_WORDS), (signals.rows["meaning"], _SAME_MEANING))
    return all(abs(values[one.matched_row] - values[other.matched_row]) <= margin for values, margin in compared)


def _author_key(item: Item) -> tuple[str | None, ...]:
    return item.kind, item.role, item.speaker_id or item.name
