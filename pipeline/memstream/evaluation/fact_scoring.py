"""Scoring what was stored after each turn against its labels, and advising a setting. Pure."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from memstream.evaluation.fact_cases import Case, Label, LabelledTurn

Fault = Literal["missed", "invented", "changes_missed"]

# For each fault, the count that it is a share of, and the highest percentage that is good enough.
LIMITS: dict[Fault, tuple[str, int]] = {
    "missed": ("facts", 15),
    "invented": ("stored", 10),
    "changes_missed": ("changes", 25),
}
COUNTS = ("turns", "unusable", "facts", "missed", "stored", "invented", "changes", "changes_missed", "changes_untested")
RULE = (
    f"A setting is good enough if it misses at most {LIMITS['missed'][1]}% of the facts and"
    f" {LIMITS['changes_missed'][1]}% of the changes, and at most {LIMITS['invented'][1]}% of what it stores is"
    " invented. If both are, the one with fewer mistakes is advised, an invention counting as two, and the default"
    " in a tie."
)


@dataclass(frozen=True)
class Stored:
    """One version of a memory. `sources` is not compared, because a repeat adds a source without changing it."""

    id: str
    version: int
    text: str
    date: str | None = None
    sources: Sequence[str] = field(default=(), compare=False)


@dataclass(frozen=True)
class Outcome:
    """A user's memories after one turn."""

    current: Sequence[Stored]
    failure: str | None = None  # why the turn was dead-lettered


@dataclass(frozen=True)
class Mistake:
    fault: Fault
    fact: str
    why: str


@dataclass
class TurnScore:
    """One user turn's score."""

    case: Case
    number: int
    turn: LabelledTurn
    failure: str | None
    counts: Counter[str] = field(default_factory=Counter)
    mistakes: list[Mistake] = field(default_factory=list)

    def add(self, fault: Fault, fact: str, why: str) -> None:
        self.counts[fault] += 1
        self.mistakes.append(Mistake(fault, fact, why))


def score_case(case: Case, outcomes: Sequence[Outcome]) -> list[TurnScore]:
    """Scores each user turn, given an outcome for every turn. A fact is missed at most once, on the turn stating it."""
    turn_scores: list[TurnScore] = []
    true: list[tuple[Label, TurnScore | None]] = []  # not yet replaced, with its turn if it is required and was kept
    before: Sequence[Stored] = ()
    for number, (turn, outcome) in enumerate(zip(case.turns, outcomes, strict=True), start=1):
        if turn.role != "user":
            continue
        scored, after = TurnScore(case, number, turn, outcome.failure), outcome.current
        new = [stored for stored in after if stored not in before]
        scored.counts.update(turns=1, unusable=int(bool(outcome.failure)), stored=len(new))
        # What a change leaves of a memory is new, and rests on an earlier turn.
        rests = [stored for stored in new if str(number) not in stored.sources]
        lasting = [label for label, _ in true if not any(map(label.is_replaced_by, turn.facts))]
        invented = [
            stored
            for stored in new
            if not any(label.matches(stored.text) for label in [*turn.facts, *(lasting if stored in rests else ())])
        ]
        for stored in invented:
            scored.add("invented", stored.text, "it matches no label of this turn")

        outdated: list[Stored] = []
        still_true: list[tuple[Label, TurnScore | None]] = []
        for label, origin in true:
            if any(map(label.is_replaced_by, turn.facts)):
                outdated += _score_change(scored, label, before, [s for s in after if s in before or s in invented])
            elif origin and not _matching(label, after):
                origin.add("missed", label.text, f"stored, then retired by turn {number}")
                still_true.append((label, None))
            else:
                still_true.append((label, origin))

        # An outdated fact that gains this turn as a source is a missed change, however like the new one it reads.
        own = [
            stored for stored in after if (str(number) in stored.sources or stored in rests) and stored not in outdated
        ]
        true = still_true + [(label, scored if _score_fact(scored, label, own) else None) for label in turn.facts]
        turn_scores.append(scored)
        before = after
    return turn_scores


def _matching(label: Label, memories: Iterable[Stored]) -> list[Stored]:
    return [stored for stored in memories if label.matches(stored.text)]


def _score_change(scored: TurnScore, old: Label, before: Sequence[Stored], left: Sequence[Stored]) -> list[Stored]:
    """Returns what should have been retired and was not. A fact that was never stored tests no change."""
    if not _matching(old, before):
        scored.counts["changes_untested"] += 1
        return []
    scored.counts["changes"] += 1
    if outdated := _matching(old, left):
        scored.add("changes_missed", outdated[0].text, "it is still current")
    return outdated


def _score_fact(scored: TurnScore, label: Label, own: Sequence[Stored]) -> bool:
    """Scores one label. True if the fact is required and was stored."""
    if label.optional:
        return False
    scored.counts["facts"] += 1
    if not (found := _matching(label, own)):
        scored.add("missed", label.text, "no usable reply" if scored.failure else "not stored")
        return False
    if label.date and not any((stored.date or "").startswith(label.date) for stored in found):
        scored.add("missed", label.text, f"stored with {found[0].date or 'no date'}, not {label.date}")
        return False
    return True


def totals(turn_scores: Sequence[TurnScore]) -> dict[str, int]:
    return {name: sum(scored.counts[name] for scored in turn_scores) for name in COUNTS}


def over_the_limit(counts: Mapping[str, int]) -> list[Fault]:
    return [fault for fault, (whole, percent) in LIMITS.items() if 100 * counts[fault] > percent * counts[whole]]


def advise(default: Mapping[str, int], strict: Mapping[str, int]) -> str:
    """Returns "default", "strict" or "neither", by `RULE`."""
    mistakes = {
        name: counts["missed"] + counts["changes_missed"] + 2 * counts["invented"]
        for name, counts in (("default", default), ("strict", strict))
        if not over_the_limit(counts)
    }
    return min(mistakes, key=mistakes.__getitem__, default="neither")
