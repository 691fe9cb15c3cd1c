"""How much an erasure removed. A tombstone keeps these counts, so a rerun reports the same."""

from pydantic import Field

from memstream.memory.wire import Counts


class Removed(Counts):
    """What was stored and is gone. Queued turns and dead letters are dropped too, but are not counted."""

    turns: int = 0
    shortened_turns: int = Field(0, description="Turns that remain, without the sentences that stated it.")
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
