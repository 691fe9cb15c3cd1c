"""Checks on the resolver's decisions. A decision that is refused here is ignored.

A decision on a trusted fact stands if it is well formed. Others must also pass checks on their words.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from memstream.memory.ledger.announcements import ends_later
from memstream.memory.ledger.fold import Memory, R
from memstream.memory.records import FactDraft
from memstream.stages.facts.extraction.strict_checks import FRAMING, MIN_SUPPORT
from memstream.stages.facts.resolution.prompt import MAX_SHOWN_CHARS, NO_TARGET, Decision
from memstream.telemetry.metrics import Guard, count_refusal
from memstream.text.english.clauses import is_negative
from memstream.text.english.notes import attribute_of
from memstream.text.english.places import lies_in
from memstream.text.english.statements import NOT
from memstream.text.terms import terms, wording

MAX_RETIRED_PER_TURN = 10
RETIRING = ("UPDATE", "DELETE")
_PRECEDENCE = ("NOOP", "UPDATE", "ADD", "DELETE")


@dataclass(frozen=True)
class Answer:
    """What the model decided for one candidate."""

    decision: Decision | None = None  # where the candidate itself goes
    also_ends: tuple[int, ...] = ()
    reveals: tuple[int, ...] = ()
    corrects: tuple[int, ...] = ()  # the targets that end at once, whatever date the candidate names
    still_true: Mapping[int, str] = field(default_factory=dict)  # by target

    @property
    def retires(self) -> int:
        return len(self.also_ends) + bool(self.decision and self.decision.op in RETIRING)


def is_trusted(fact: FactDraft, strict: bool) -> bool:
    """True if a model gave it with a quote that was found. A model that gives none is treated as a weak one."""
    return bool(fact.model and fact.quoted) and not strict


def may_change(fact: FactDraft, known: FactDraft) -> bool:
    """True if both are one speaker's, or both are about the room."""
    return (fact.speaker, fact.role) == (known.speaker, known.role) or (fact.about_room and known.about_room)


def _reaches(fact: FactDraft, memory: Memory[R]) -> bool:
    """False if either is a rule, and the fact was said to one agent while the memory also serves another, or all."""
    known = memory.last_stated
    if not fact.agent_id or "rule" not in (fact.type, known.type):
        return True
    return all(each.agent_id == fact.agent_id for each in (known, *memory.mentions(known.version)))


def may_join(fact: FactDraft, known: FactDraft) -> bool:
    """A repeat must not extend an expiry that a person set. Two agents' rules stay apart, so that each can change."""
    is_another_agents = "rule" in (fact.type, known.type) and known.agent_id not in (None, fact.agent_id)
    return not (known.has_fixed_expiry or is_another_agents)


def is_open(memory: Memory, facts: Sequence[FactDraft]) -> bool:
    """False for a deleted memory, unless a fact was said before that. Whatever is told anew becomes a new memory."""
    return not memory.deletion or any(fact.timestamp < memory.deletion.timestamp for fact in facts)


def same_person(one: FactDraft, other: FactDraft) -> bool:
    return may_change(one, other) and one.subject == other.subject


def in_one_turn(one: FactDraft, other: FactDraft) -> bool:
    if one.quoted and other.quoted:  # a correction may also cite the turn that it corrects
        return (one.quoted.event_id, one.quoted.version) == (other.quoted.event_id, other.quoted.version)
    return not set(one.sources).isdisjoint(other.sources)


def hold_together(fact: FactDraft, other: FactDraft) -> bool:
    """What is said in one turn holds together, unless one part announces a change to the other."""
    return in_one_turn(fact, other) and not ends_later(fact, other)


def repeats(fact: FactDraft, known: FactDraft) -> bool:
    """True if the fact has the same wording and person as `known`, so that no model is needed."""
    return same_person(fact, known) and may_join(fact, known) and wording(fact.text) == wording(known.text)


def replaces_value(fact: FactDraft, known: FactDraft) -> bool:
    """True if the fact replaces `known`'s value of one attribute. "I don't live in Paris" does not replace Oslo."""
    denies_another = str(fact.value).startswith(NOT) and known.value not in (fact.value, str(fact.value)[len(NOT) :])
    return (
        bool(fact.attribute) and fact.attribute == known.attribute and not denies_another and not _is_wider(fact, known)
    )


def _is_wider(fact: FactDraft, known: FactDraft) -> bool:
    """True for "I live in Norway" after Oslo."""
    new, old = (attribute_of(each.text) if each.attribute == "home" else None for each in (fact, known))
    is_denial = str(fact.value).startswith(NOT)
    return bool(new and old and not is_denial and lies_in(old.named or "", new.named or ""))


def admissible(
    decisions: Sequence[Decision], facts: Mapping[int, FactDraft], targets: Mapping[int, Collection[int]], strict: bool
) -> dict[int, Answer]:
    """The decisions on the targets that each candidate may have, as one answer for each candidate."""
    given: defaultdict[int, list[Decision]] = defaultdict(list)
    for decision in dict.fromkeys(decisions):
        allowed = targets.get(decision.candidate)
        if allowed is None or (decision.op != "ADD" and decision.target not in allowed):
            count_refusal("target_not_shown")
        elif decision.op in (*RETIRING, "CORRECT") and facts[decision.candidate].from_other_text:
            count_refusal("from_other_text")
        else:
            given[decision.candidate].append(decision)
    return {number: _answer(own, is_trusted(facts[number], strict)) for number, own in given.items()}


def _answer(decisions: Sequence[Decision], trusted: bool) -> Answer:
    plain = {"CORRECT": "UPDATE"}
    rest = [
        Decision(candidate=each.candidate, op=plain.get(each.op, each.op), target=each.target)
        for each in decisions
        if each.op != "REVEAL"
    ]
    return replace(
        _combined(list(dict.fromkeys(rest)), trusted) if rest else Answer(),
        reveals=tuple(each.target for each in decisions if each.op == "REVEAL" and trusted),
        corrects=tuple(each.target for each in decisions if each.op == "CORRECT"),
        still_true={each.target: each.still_true for each in decisions if each.still_true and each.op != "NOOP"},
    )


def _combined(decisions: Sequence[Decision], trusted: bool) -> Answer:
    """A candidate can end several memories ("I have no pets now"), but goes into only one."""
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
    if not may_join(fact, target):
        return _passes("not_a_repeat")
    if trusted:
        return True
    if fact.attribute and target.attribute:
        differs = (fact.attribute, fact.value) != (target.attribute, target.value)
    else:
        differs = _share_of_terms(fact, target) <= MIN_SUPPORT or is_negative(fact.text) != is_negative(target.text)
    return _passes("not_a_repeat" if differs or fact.date not in (None, target.date) else None)


def may_retire(fact: FactDraft, memory: Memory[R], trusted: bool, is_replaced: bool) -> bool:
    """True if the fact may update or end the memory."""
    target = memory.last_stated
    both_set_one = bool(fact.attribute and target.attribute)
    objections: dict[Guard, bool] = {
        "same_turn": hold_together(fact, target),
        "other_person": not trusted and not same_person(fact, target),
        "other_attribute": not trusted and both_set_one and not replaces_value(fact, target),
        "unrelated": not trusted and not both_set_one and not _share_of_terms(fact, target),
    }
    objection = next((guard for guard, objects in objections.items() if objects), None)
    return may_end(fact, memory, is_replaced) and _passes(objection)


def may_end(fact: FactDraft, memory: Memory[R], is_replaced: bool) -> bool:
    """The checks that also hold for the further memories that a candidate ends.

    `is_replaced` means that an earlier candidate has updated the memory, and would be lost with it.
    """
    return _passes("already_replaced" if is_replaced else None if _reaches(fact, memory) else "other_agent")


def may_remain(text: str, target: FactDraft, trusted: bool) -> bool:
    """True if this text may be kept as what still holds of the target. A weak model must keep to the target's words."""
    if len(text) > MAX_SHOWN_CHARS:
        return _passes("too_long")
    is_faithful = trusted or set(terms(text)) - FRAMING <= set(terms(target.text))
    return any(map(str.isalnum, text)) and _passes(None if is_faithful else "unfaithful")


def needs_approval(target: FactDraft, trusted: bool, retires_too_many: bool, by_policy: bool) -> tuple[Guard, ...]:
    """The reasons for which a change to this memory needs a person's approval."""
    reasons: dict[Guard, bool] = {
        "confirmed": target.confirmed,
        "rule": target.type == "rule" and not trusted,
        "retires_too_many": retires_too_many,
        "policy": by_policy,
    }
    found = tuple(guard for guard, holds in reasons.items() if holds)
    _passes(next(iter(found), None))
    return found


def _share_of_terms(fact: FactDraft, target: FactDraft) -> float:
    own = set(terms(fact.text)) - FRAMING
    return len(own.intersection(terms(target.text))) / max(len(own), 1)


def _passes(objection: Guard | None) -> bool:
    if objection:
        count_refusal(objection)
    return objection is None
