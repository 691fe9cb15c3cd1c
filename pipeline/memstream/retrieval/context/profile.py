"""The few lines that every context opens with. They depend on the memory and the filters, never on the query. Pure."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from enum import Enum, auto
from typing import NamedTuple

from memstream.memory.records import FactRecord
from memstream.models.embedding.reference import HARMS, Reference
from memstream.retrieval.cache.working_set import WorkingSet
from memstream.retrieval.context.vital import vital_sentences
from memstream.retrieval.ranking.merging import round_robin
from memstream.retrieval.view import Filters, View
from memstream.text.english.attributes import NOT
from memstream.text.quotes import Span

TYPES = ("profile", "preference", "event")
VITAL_IMPORTANCE = 0.9  # a model's 9 or 10
TRIVIAL_IMPORTANCE = 0.3
_BASICS = ("diet", "name", "language", "home")
_GROUPS = ("harm", "important", *_BASICS, "health", "preference")
_ATTRIBUTES = ("allergy", "diet", "name", "home")  # each is its own topic


class Need(Enum):
    VITAL = auto()  # an answer that ignores it can do harm
    BASIC = auto()
    PREFERENCE = auto()


_NEEDS = {"harm": Need.VITAL, "important": Need.VITAL, "preference": Need.PREFERENCE}


class Entry(NamedTuple):
    row: int
    need: Need
    spans: Sequence[Span] = ()  # the sentences, if the row is a turn


class _Held(NamedTuple):
    fact: FactRecord
    row: int
    topic: str


def profile(memory: WorkingSet, filters: Filters, reference: Reference) -> tuple[View, list[Entry]]:
    """The profile's rows, in the order of `_GROUPS`. Speakers alternate in each."""
    view = View(memory, filters)
    groups: defaultdict[str, list[_Held]] = defaultdict(list)
    for id, span in view.beliefs.held.items():
        fact = span.version
        row = memory.version_rows[id].get(fact.version)
        if row is not None and _may_be_shown(fact):
            topic = _topic(memory, reference, fact, row)
            if (group := _group(fact, topic)) and view.held_row(id) == row:
                groups[group].append(_Held(fact, row, topic))
    facts = [
        Entry(held.row, _NEEDS.get(group, Need.BASIC))
        for group in _GROUPS
        for held in round_robin(map(_in_order, _split(groups[group], lambda held: held.fact.speaker or "")))
    ]
    sentences: dict[int, list[Span]] = {}
    for row, sentence in vital_sentences(view, reference):
        sentences.setdefault(row, []).append(sentence)
    vital = sum(entry.need is Need.VITAL for entry in facts)
    return view, [*facts[:vital], *(Entry(row, Need.VITAL, spans) for row, spans in sentences.items()), *facts[vital:]]


def _may_be_shown(fact: FactRecord) -> bool:
    is_lasting = fact.type in TYPES and (fact.type != "event" or _is_important(fact))
    return is_lasting and not (fact.from_other_text or fact.role)


def _is_important(fact: FactRecord) -> bool:
    return (fact.importance or 0) >= VITAL_IMPORTANCE


def _topic(memory: WorkingSet, reference: Reference, fact: FactRecord, row: int) -> str:
    if (attribute := (fact.attribute or "").partition(":")[0]) in _ATTRIBUTES:
        return attribute
    if row not in memory.topics:
        memory.topics[row] = reference.topic(memory.lead(row))
    return memory.topics[row]


def _group(fact: FactRecord, topic: str) -> str | None:
    """A fact's group in the profile, or None to leave it out.

    Facts about other people count only for health, since a child's allergy matters to every meal. An event counts
    only if it can harm, as a diagnosis can.
    """
    if topic in HARMS:
        is_harmless = 0 < (fact.importance or 0) <= TRIVIAL_IMPORTANCE or (fact.value or "").startswith(NOT)
        return "health" if is_harmless else "harm"
    if fact.type == "event":
        return None
    if _is_important(fact):  # also in a language that the embedder does not know
        return "important"
    if topic in ("diet", "health") or (topic in _BASICS and not fact.subject):
        return topic
    return "preference" if not fact.subject and (fact.type == "preference" or fact.confirmed) else None


def _in_order(facts: list[_Held]) -> Iterable[_Held]:
    """One speaker's facts in a group. The kinds of harm alternate, so that many allergies leave room for a medicine."""
    kinds = _split(facts, lambda held: held.topic if held.topic in HARMS else "")
    return round_robin(sorted(kind, key=_precedence, reverse=True) for kind in kinds)


def _precedence(held: _Held) -> tuple[object, ...]:
    """Being confirmed makes nothing more harmful, so there it counts for nothing."""
    fact = held.fact
    if held.topic in HARMS:
        return fact.importance or VITAL_IMPORTANCE, bool(fact.attribute), fact.timestamp, fact.id
    is_confirmed = fact.confirmed and not _is_important(fact)
    return is_confirmed, fact.importance or 0, bool(fact.attribute), fact.timestamp, fact.id


def _split(facts: Iterable[_Held], key: Callable[[_Held], str]) -> list[list[_Held]]:
    parts: defaultdict[str, list[_Held]] = defaultdict(list)
    for held in facts:
        parts[key(held)].append(held)
    return [part for _, part in sorted(parts.items())]
