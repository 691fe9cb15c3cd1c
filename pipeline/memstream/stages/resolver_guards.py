"""The model proposes, code disposes. A decision that is refused here counts as not given.

The thresholds are cosines, set for the default embedder.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from memstream.memory.records import Draft
from memstream.metrics import Guard, count_refusal
from memstream.stages.resolver_prompt import Decision
from memstream.text.clauses import is_negative
from memstream.text.statements import NOT
from memstream.text.terms import wording

RELATED = 0.35  # below this, a candidate can neither replace a memory nor is worth a call to ask
SAME = 0.70  # below this, it is not a mere repeat
MAX_RETIRED_PER_TURN = 3


def similarity(one: Draft, other: Draft) -> float:
    """Two values of one attribute ("I live in Oslo", "We moved to Busan") are related whatever their vectors say."""
    cosine = float(one.passages[0].vector @ other.passages[0].vector)
    return max(cosine, RELATED) if one.attribute and one.attribute == other.attribute else cosine


def same_person(one: Draft, other: Draft) -> bool:
    return (one.speaker, one.subject) == (other.speaker, other.subject)


def repeats(fact: Draft, known: Draft) -> bool:
    """The same words, about the same person: no model is needed to tell."""
    return same_person(fact, known) and not _lapses(known) and wording(fact.text) == wording(known.text)


def can_take_over(fact: Draft, known: Draft) -> bool:
    """Whether both set one attribute. "I don't live in Paris" says nothing against living in Oslo."""
    denies_another = str(fact.value).startswith(NOT) and known.value not in (fact.value, str(fact.value)[len(NOT) :])
    return bool(fact.attribute) and fact.attribute == known.attribute and not denies_another


def admissible(
    decisions: Sequence[Decision], facts: Mapping[int, Draft], near: Mapping[int, Sequence[int]]
) -> dict[int, Decision]:
    """The decisions that answer what was asked, by candidate."""
    answers = Counter(decision.candidate for decision in set(decisions))

    def objection(decision: Decision) -> Guard | None:
        if decision.candidate not in near or (decision.op != "ADD" and decision.target not in near[decision.candidate]):
            return "target_not_shown"
        return "several_answers" if answers[decision.candidate] > 1 else None

    return {d.candidate: d for d in decisions if _allowed(objection(d))}


def sweeps(decisions: Sequence[Decision], near: Mapping[int, Sequence[int]]) -> dict[int, list[int]]:
    """The candidates that are said to end several memories at once ("I have no pets now"), with those memories."""
    targets: defaultdict[int, list[int]] = defaultdict(list)
    for decision in dict.fromkeys(decisions):
        if decision.op == "DELETE" and decision.target in near.get(decision.candidate, ()):
            targets[decision.candidate].append(decision.target)
    return {candidate: ended for candidate, ended in targets.items() if len(ended) > 1}


def may_repeat(fact: Draft, target: Draft) -> bool:
    if not same_person(fact, target):
        return _allowed("other_person")
    if fact.attribute and target.attribute:
        differs = (fact.attribute, fact.value) != (target.attribute, target.value)
    else:
        differs = similarity(fact, target) < SAME or is_negative(fact.text) != is_negative(target.text)
    return _allowed("not_a_repeat" if differs or _lapses(target) or fact.date not in (None, target.date) else None)


def may_retire(fact: Draft, target: Draft) -> bool:
    objections: dict[Guard, bool] = {
        "other_person": not same_person(fact, target),
        "unrelated": similarity(fact, target) < RELATED,
        "other_attribute": bool(fact.attribute and target.attribute) and not can_take_over(fact, target),
        "same_turn": not set(fact.sources).isdisjoint(target.sources),  # said in one breath, so both hold
    }
    return _allowed(next((guard for guard, objects in objections.items() if objects), None))


def needs_approval(target: Draft, sweeping: bool) -> Guard | None:
    """Why a change to this memory must wait for a person, if it must."""
    reasons: dict[Guard, bool] = {
        "confirmed": target.confirmed,
        "rule": target.type == "rule",
        "retires_too_many": sweeping,
    }
    reason = next((guard for guard, holds in reasons.items() if holds), None)
    _allowed(reason)
    return reason


def _lapses(known: Draft) -> bool:
    """A person set its end, which saying it again must not move: so that is another memory."""
    return bool(known.expires_at) and known.actor == "api"


def _allowed(objection: Guard | None) -> bool:
    if objection:
        count_refusal(objection)
    return objection is None
