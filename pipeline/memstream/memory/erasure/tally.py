"""Counting what an erasure removes."""

from collections import Counter
from collections.abc import Iterable, Sequence

from memstream.memory.erasure.removed import Removed
from memstream.memory.ledger.fold import Memory, fold
from memstream.memory.records import Record

_COUNTED_AS = {
    "turn": "turns",
    "fact": "memories",
    "summary": "summaries",
    "reflection": "reflections",
    "proposal": "proposals",
    "block": "blocks",
    "note": "notes",
}


def count_whole(things: Iterable[tuple[str, str]]) -> Removed:
    """Given the kind and id of records that go with all their versions."""
    return Removed(**Counter(_COUNTED_AS[kind] for kind, _ in set(things) if kind in _COUNTED_AS))


def memories_touched(reached: Sequence[Record], replacements: Sequence[Record]) -> list[tuple[Memory, Memory | None]]:
    """Each fact that loses something, before and after."""
    new, touched = {record.seq: record for record in replacements}, {record.id for record in replacements}
    after = fold(new.get(record.seq, record) for record in reached)
    return [(memory, after.get(id)) for id, memory in fold(reached).items() if id in touched]


def count_replaced(reached: Sequence[Record], replacements: Sequence[Record]) -> Removed:
    facts = memories_touched(reached, replacements)
    gone = [(each.was, each.id) for each in replacements if each.kind == "erased" and each.was != "fact"]
    removed = count_whole([*gone, *(("fact", before.id) for before, after in facts if not after)])
    changed = sum(after is not None for _, after in facts)
    shortened = len({each.id for each in replacements if each.kind == "turn"})
    return removed.model_copy(update={"changed_memories": changed, "shortened_turns": shortened})
