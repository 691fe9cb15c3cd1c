"""Checks on the resolver's decisions. A decision that is refused here is ignored.

A decision on a trusted fact stands if it is well formed. Others must also pass checks on their words.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from memstream.memory.fold import Memory
from memstream.memory.records import FactDraft
from memstream.metrics import Guard, count_refusal
from memstream.stages.facts.resolver_prompt import NO_TARGET, Decision
from memstream.stages.facts.strict_checks import FRAMING, MIN_SUPPORT
from memstream.text.clauses import is_negative
from memstream.text.statements import NOT
from memstream.text.terms import terms, wording

MAX_RETIRED_PER_TURN = 3
RETIRING = ("UPDATE", "DELETE")
_PRECEDENCE = ("NOOP", "UPDATE", "ADD", "DELETE")


@dataclass(frozen=True)
class Answer:
    """What the model decided for one candidate."""

    decision: Decision | None = None  # where the candidate itself goes
    also_ends: tuple[int, ...] = ()
    reveals: tuple[int, ...] = ()

    @property
    def retires(self) -> int:
        return len(self.also_ends) + bool(self.decision and self.decision.op in RETIRING)


def is_trusted(fact: FactDraft, strict: bool) -> bool:
    """True if a model gave it with a quote that was found. A model that gives none is treated as a weak one."""
    return bool(fact.model and fact.quoted) and not strict


def may_change(fact: FactDraft, known: FactDraft) -> bool:
    """True if both are one speaker's, or both are about the room."""
    return (fact.speaker, fact.role) == (known.speaker, known.role) or (fact.about_room and known.about_room)


def is_open(memory: Memory, facts: Sequence[FactDraft]) -> bool:
    """False for a deleted memory, unless a fact was said before that. Whatever is told anew becomes a new memory."""
    return not memory.deletion or any(fact.timestamp < memory.deletion.timestamp for fact in facts)


def same_person(one: FactDraft, other: FactDraft) -> bool:
    return may_change(one, other) and one.subject == other.subject


def in_one_turn(one: FactDraft, other: FactDraft) -> bool:
    if one.quoted and other.quoted:  # a correction may also cite the turn that it corrects
        return (one.quoted.event_id, one.quoted.version) == (other.quoted.event_id, other.quoted.version)
    return not set(one.sources).isdisjoint(other.sources)


def repeats(fact: FactDraft, known: FactDraft) -> bool:
    """True if the fact has the same wording and person as `known`, so that no model is needed."""
    return same_person(fact, known) and not _has_fixed_expiry(known) and wording(fact.text) == wording(known.text)


def replaces_value(fact: FactDraft, known: FactDraft) -> bool:
    """True if the fact replaces `known`'s value of one attribute. "I don't live in Paris" does not replace Oslo."""
    denies_another = str(fact.value).startswith(NOT) and known.value not in (fact.value, str(fact.value)[len(NOT) :])
    return bool(fact.attribute) and fact.attribute == known.attribute and not denies_another


def admissible(
    decisions: Sequence[Decision], facts: Mapping[int, FactDraft], near: Mapping[int, Sequence[int]], strict: bool
) -> dict[int, Answer]:
    """The decisions whose candidate and target were shown to the model, as one answer for each candidate."""
    given: defaultdict[int, list[Decision]] = defaultdict(list)
    for decision in dict.fromkeys(decisions):
        was_shown = decision.candidate in near and (decision.op == "ADD" or decision.target in near[decision.candidate])
        if not was_shown:
            count_refusal("target_not_shown")
        elif decision.op in RETIRING and facts[decision.candidate].from_other_text:
            count_refusal("from_other_text")
        else:
            given[decision.candidate].append(decision)
    return {number: _answer(own, is_trusted(facts[number], strict)) for number, own in given.items()}


def _answer(decisions: Sequence[Decision], trusted: bool) -> Answer:
    """Combines a candidate's decisions. It can end several memories ("I have no pets now"), but goes into only one."""
    if revealed := tuple(decision.target for decision in decisions if decision.op == "REVEAL"):
        rest = [decision for decision in decisions if decision.op != "REVEAL"]
        return replace(_answer(rest, trusted) if rest else Answer(), reveals=revealed if trusted else ())
    first, *others = sorted(decisions, key=lambda decision: _PRECEDENCE.index(decision.op))
    if not others:
        return Answer(first)
    targets = [decision.target for decision in decisions if decision.op != "ADD"]
    if not trusted or len(set(targets)) < len(targets):
        count_refusal("several_answers", len(decisions))
        ended = tuple(decision.target for decision in decisions if decision.op == "DELETE")
        return Answer(None, ended if len(ended) > 1 else ())
    if first.op == "DELETE":
        return Answer(Decision(candidate=first.candidate, op="ADD", target=NO_TARGET), tuple(targets))
    return Answer(first, tuple(decision.target for decision in others if decision.op in RETIRING))


def may_repeat(fact: FactDraft, target: FactDraft, trusted: bool) -> bool:
    if _has_fixed_expiry(target):
        return _passes("not_a_repeat")
    if trusted:
        return True
    if fact.attribute and target.attribute:
        differs = (fact.attribute, fact.value) != (target.attribute, target.value)
    else:
        differs = _share_of_terms(fact, target) <= MIN_SUPPORT or is_negative(fact.text) != is_negative(target.text)
    return _passes("not_a_repeat" if differs or fact.date not in (None, target.date) else None)


def may_retire(fact: FactDraft, target: FactDraft, trusted: bool, is_replaced: bool) -> bool:
    """True if the fact may update or end the target.

    `is_replaced` means that an earlier candidate has updated the target, and would be lost with it.
    """
    both_set_one = bool(fact.attribute and target.attribute)
    objections: dict[Guard, bool] = {
        "same_turn": in_one_turn(fact, target),  # said together, so both hold
        "already_replaced": is_replaced,
        "other_person": not trusted and not same_person(fact, target),
        "other_attribute": not trusted and both_set_one and not replaces_value(fact, target),
        "unrelated": not trusted and not both_set_one and not _share_of_terms(fact, target),
    }
    return _passes(next((guard for guard, objects in objections.items() if objects), None))


def needs_approval(target: FactDraft, trusted: bool, retires_too_many: bool, by_policy: bool) -> Guard | None:
    """The reason that a change to this memory needs a person's approval, or None."""
    reasons: dict[Guard, bool] = {
        "confirmed": target.confirmed,
        "rule": target.type == "rule" and not trusted,
        "retires_too_many": retires_too_many,
        "policy": by_policy,
    }
    reason = next((guard for guard, holds in reasons.items() if holds), None)
    _passes(reason)
    return reason


def _share_of_terms(fact: FactDraft, target: FactDraft) -> float:
    own = set(terms(fact.text)) - FRAMING
    return len(own.intersection(terms(target.text))) / max(len(own), 1)


def _has_fixed_expiry(known: FactDraft) -> bool:
    """True if `expires_at` was set through the API. A repeat must not extend it, so the repeat is stored separately."""
    return bool(known.expires_at) and known.actor == "api"


def _passes(objection: Guard | None) -> bool:
    if objection:
        count_refusal(objection)
    return objection is None
