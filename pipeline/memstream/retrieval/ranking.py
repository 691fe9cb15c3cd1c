"""The ranker: a weighted sum of signals, then one pass that keeps results apart and the past below the present.

Pure. `signals.py` says what each signal is, and `weights.json` what it counts for.
"""

import heapq
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from importlib.resources import files
from itertools import chain, zip_longest
from typing import NamedTuple

import numpy as np
import orjson

from memstream.memory.records import Vector, searched_text
from memstream.retrieval.question import Question
from memstream.retrieval.signals import Signals
from memstream.retrieval.view import View
from memstream.retrieval.working_set import KINDS, Item

_WEIGHTS = orjson.loads((files("memstream.retrieval") / "weights.json").read_bytes())
WEIGHTS: Mapping[str, float] = _WEIGHTS["fitted"] | _WEIGHTS["set"]

# Scores are log-odds. These two put an item behind others that are relevant, and leave it ahead of those that are not.
ALREADY_CITED = -3.0
OUTDATED = -3.5  # further, so that it is also behind the turn that replaced it
SAID_AGAIN = 0.8  # the cosine from which two statements are the same one, perhaps with a new value
STATEMENT_CHARS = 200  # longer texts reach that cosine merely by sharing a topic
_ALIKE_WITHIN = {"keywords_covered": 0.01, "meaning": 1.0}
_LOOKAHEAD = 3


class Ranked(NamedTuple):
    row: int
    score: float
    matched_row: int  # whose signals earned the score: an old version's, or an outdated turn's, can lift what holds now
    adjustment: str | None = None  # why the score is not just the sum of those signals
    part: int = 0  # which search of a plan found it; 0 is the question itself


@dataclass(frozen=True)
class Ranking:
    view: View
    signals: Signals
    weights: Mapping[str, float]
    results: list[Ranked]
    parts: Sequence[Signals] = ()

    def explain(self, result: Ranked) -> dict[str, float]:
        """Each signal's share, largest first. They add up to the score."""
        signals = [self.signals, *self.parts][result.part]
        shares = {name: self.weights.get(name, 0) * float(x[result.matched_row]) for name, x in signals.rows.items()}
        if result.adjustment:
            shares[result.adjustment] = result.score - sum(shares.values())
        return {name: round(share, 4) for name, share in sorted(shares.items(), key=lambda s: -abs(s[1])) if share}

    def passage(self, row: int) -> str | None:
        """The part of a long text that matches best."""
        item, span = self.view.memory.items[row], self._best_span(row)
        return searched_text(item.text, item.tool_text)[span[0] : span[1]] if span else None

    def matches_tool_text(self, row: int) -> bool:
        item = self.view.memory.items[row]
        return bool(item.tool_text) and (not item.text or (self._best_span(row) or (0,))[0] > len(item.text))

    def _best_span(self, row: int) -> tuple[int, int] | None:
        memory = self.view.memory
        first = memory["passages"][row]
        end = memory["passages"][row + 1] if row + 1 < len(memory.items) else len(memory.spans.values)
        if end - first == 1:
            return None
        start, stop = memory.spans.values[first + self.signals.passages[first:end].argmax()]
        return int(start), int(stop)


def rank(
    view: View, question: Question, signals: Signals, limit: int, weights: Mapping[str, float] = WEIGHTS
) -> Ranking:
    scores = np.zeros(len(view.memory.items), np.float32)
    for name, values in signals.rows.items():
        if weight := weights.get(name):
            scores += np.float32(weight) * values
    results = _select(view, question, _best_first(view, scores, 2 * limit + 20), limit + _LOOKAHEAD)
    if weights.get("recency") and not (question.asks_past or question.days):
        results = _put_the_latest_first(view, signals, results)
    return Ranking(view, signals, weights, results[:limit])


def merge(whole: Ranking, parts: Sequence[Ranking], limit: int) -> Ranking:
    """The searches of a plan take turns, so that each part of a question gets its share. Scores keep that order."""
    if not parts:
        return whole
    numbered = ([result._replace(part=part) for result in each.results] for part, each in enumerate([whole, *parts]))
    chosen: dict[int, Ranked] = {}
    floor = math.inf
    for result in filter(None, chain.from_iterable(zip_longest(*numbered))):
        if result.row not in chosen:
            floor = min(floor, result.score)
            chosen[result.row] = result if result.score == floor else result._replace(score=floor, adjustment="planned")
    return replace(whole, results=list(chosen.values())[:limit], parts=[each.signals for each in parts])


def _best_first(view: View, scores: Vector, first_few: int) -> Iterator[Ranked]:
    """Sorts no more than it has to. Of equal scores, the latest comes first."""
    rows = np.flatnonzero(view.allowed)[::-1]
    scores = scores[rows]
    cut = np.partition(scores, -first_few)[-first_few] if len(rows) > first_few else -np.inf
    for beyond_the_cut in (False, True):
        part = np.flatnonzero((scores < cut) == beyond_the_cut)
        part = part[np.argsort(-scores[part], kind="stable")]
        for matched, score in zip(rows[part].tolist(), scores[part].tolist(), strict=True):
            if (row := view.stand_in(matched)) is not None:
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
        if not result.adjustment and not question.asks_past and view.superseded_by(result.row):
            later = [result._replace(row=row) for row in _successors(view, result.row)]
            later.append(result._replace(score=result.score + OUTDATED, adjustment="outdated"))
        elif not result.adjustment and not cited["fact" if kind == "turn" else "turn"].isdisjoint(sources):
            later = [result._replace(score=result.score + ALREADY_CITED, adjustment="already_cited")]
        else:
            chosen[result.row] = result
            cited[kind].update(sources)
        for place, each in enumerate(later):
            heapq.heappush(deferred, (-each.score + place * 1e-9, each))
    return list(chosen.values())


def _successors(view: View, row: int) -> Iterator[int]:
    """The facts that hold in place of what a turn said, and the turns that stated or retracted them."""
    for memory_id in sorted(view.superseded_by(row)):
        if (held := view.held_row(memory_id)) is not None:
            yield held
        if span := view.standing.memories[memory_id].span_at(view.filters.as_of):
            for source in span.version.sources[-1:]:
                turn = view.memory.turn_rows.get(source)
                if turn is not None and view.allowed[turn] and not view.superseded_by(turn):
                    yield turn


def _put_the_latest_first(view: View, signals: Signals, results: list[Ranked]) -> list[Ranked]:
    """Of one speaker's near-identical statements, the later takes the better place, which a first mention has won."""
    short = (len(view.memory.items[result.row].text) <= STATEMENT_CHARS for result in results)
    places = [place for place, is_short in enumerate(short) if is_short and results[place].adjustment is None]
    if len(places) < 2:
        return results
    vectors = view.memory.lead([results[place].row for place in places])
    grouped: set[int] = set()
    moves: dict[int, Ranked] = {}
    alike = vectors @ vectors.T >= SAID_AGAIN
    for leader in np.flatnonzero(alike.sum(axis=1) > 1).tolist():
        items = {places[n]: view.memory.items[results[places[n]].row] for n in np.flatnonzero(alike[leader])}
        first = items[places[leader]]
        rivals = (p for p, item in items.items() if p not in grouped and _voice(item) == _voice(first))
        group = [p for p in rivals if _match_alike(signals, results[p], results[places[leader]])]
        grouped.update(group)
        latest_first = [results[p] for p in sorted(group, key=lambda p: -items[p].timestamp.timestamp())]
        for place, result in zip(group, latest_first, strict=True):
            if result is not results[place]:
                moves[place] = result._replace(score=results[place].score, adjustment="said_again")
    return [moves.get(place, result) for place, result in enumerate(results)]


def _match_alike(signals: Signals, one: Ranked, other: Ranked) -> bool:
    """Not if the query tells them apart: a question about order 4471 is not answered by a later order 9912."""
    compared = ((signals.rows[name], margin) for name, margin in _ALIKE_WITHIN.items() if name in signals.rows)
    return all(abs(values[one.matched_row] - values[other.matched_row]) <= margin for values, margin in compared)


def _voice(item: Item) -> tuple[str | None, ...]:
    return item.kind, item.role, item.speaker_id or item.name
