"""How much an erasure removed. A tombstone keeps these counts, so a rerun reports the same."""

from collections.abc import Iterable

from pydantic import Field

from memstream.memory.wire import Frozen


class Removed(Frozen):
    """What was stored and is gone. Queued turns and dead letters are dropped too, but are not counted."""

    turns: int = 0
    memories: int = Field(0, description="Facts that are gone with all their versions.")
    changed_memories: int = Field(0, description="Facts that remain, without what the erased turns gave them.")
    summaries: int = 0
    reflections: int = 0
    proposals: int = 0
    blocks: int = 0
    notes: int = 0

    @property
    def is_empty(self) -> bool:
        return self == Removed()


def total(counts: Iterable[Removed]) -> Removed:
    parts = list(counts)
    return Removed(**{name: sum(getattr(each, name) for each in parts) for name in Removed.model_fields})
