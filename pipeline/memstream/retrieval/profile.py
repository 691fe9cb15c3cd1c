"""The few facts that every context opens with. They depend on the memory and the filters, never on the query. Pure."""

from collections import defaultdict
from typing import NamedTuple

from memstream.memory.records import FactRecord
from memstream.models.reference import Reference
from memstream.retrieval.merging import round_robin
from memstream.retrieval.view import Filters, View
from memstream.retrieval.working_set import WorkingSet

TYPES = ("profile", "preference")
VITAL_IMPORTANCE = 0.9  # a model's 9 or 10
VITAL = ("health", "name", "language", "home")
_TOPIC_OF_ATTRIBUTE = {"allergy": "health", "diet": "health", "name": "name", "home": "home"}


class Entry(NamedTuple):
    row: int
    is_vital: bool


def profile(memory: WorkingSet, filters: Filters, reference: Reference) -> tuple[View, list[Entry]]:
    """The profile's rows: health and safety, name, language, home, then preferences. Speakers alternate in each."""
    view = View(memory, filters)
    groups: defaultdict[tuple[int, int], defaultdict[str | None, list[tuple[FactRecord, int]]]]
    groups = defaultdict(lambda: defaultdict(list))
    for id, span in view.beliefs.held.items():
        fact = span.version
        row = memory.version_rows[id].get(fact.version)
        if row is not None and fact.type in TYPES and not (fact.from_other_text or fact.role):
            key = _group_key(fact, _topic(memory, reference, fact, row))
            if key and view.held_row(id) == row:
                groups[key][fact.speaker].append((fact, row))
    entries = []
    for key, by_speaker in sorted(groups.items()):
        each = [sorted(facts, key=_precedence, reverse=True) for _, facts in sorted(by_speaker.items(), key=_name)]
        entries += [Entry(row, key[0] == 0) for _, row in round_robin(each)]
    return view, entries


def _topic(memory: WorkingSet, reference: Reference, fact: FactRecord, row: int) -> str:
    if fact.attribute and (known := _TOPIC_OF_ATTRIBUTE.get(fact.attribute.partition(":")[0])):
        return known
    if row not in memory.topics:
        memory.topics[row] = reference.topic(memory.lead(row))
    return memory.topics[row]


def _group_key(fact: FactRecord, topic: str) -> tuple[int, int] | None:
    """The sort key of a fact's group in the profile, or None to leave it out.

    Of facts about other people only the vital ones count: a child's allergy matters to every meal.
    """
    is_own = not fact.subject
    if topic == "health" or (topic in VITAL and is_own):
        return 0, 2 * VITAL.index(topic)
    if (fact.importance or 0) >= VITAL_IMPORTANCE:  # also in a language that the embedder does not know
        return 0, 1
    return (1, 0) if is_own and (fact.type == "preference" or fact.confirmed) else None


def _precedence(entry: tuple[FactRecord, int]) -> tuple[object, ...]:
    fact = entry[0]
    return fact.confirmed, fact.importance or 0, bool(fact.attribute), fact.timestamp, fact.id


def _name(speaker: tuple[str | None, object]) -> str:
    return speaker[0] or ""
