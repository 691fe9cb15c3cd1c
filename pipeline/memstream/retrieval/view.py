"""What one search may return from a working set. A filter excludes; it never changes a score."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memstream.retrieval.standing import Standing
from memstream.retrieval.working_set import KINDS, NONE, TYPES, WorkingSet


@dataclass(frozen=True)
class Filters:
    now: datetime
    kinds: Collection[str] = KINDS
    types: Collection[str] | None = None  # only facts have one
    session_id: str | None = None
    agent_id: str | None = None
    metadata: Mapping[str, Any] = field(default_factory=dict)
    as_of: datetime | None = None
    known_at: datetime | None = None


class View:
    """Good until the working set next changes, so never across an `await`."""

    def __init__(self, memory: WorkingSet, filters: Filters) -> None:
        self.memory, self.filters = memory, filters
        self.allowed = _allowed(memory, filters)
        self.standing = memory.standing
        if filters.as_of or filters.known_at:
            self.standing = Standing(filters.as_of, filters.known_at)
            self.standing.settle(record for records in memory.fact_records.values() for record in records)

    def stand_in(self, row: int) -> int | None:
        """What to return for a match. Any version of a fact stands for the one that holds; an old summary, for none."""
        item = self.memory.items[row]
        if item.kind == "fact":
            return self.held_row(item.id)
        if item.kind == "summary":
            later = (other for version, other in self.memory.version_rows[item.id].items() if version > item.version)
            return None if any(self.allowed[other] for other in later) else row
        return row

    def held_row(self, memory_id: str) -> int | None:
        span = self.standing.held.get(memory_id)
        row = self.memory.version_rows[memory_id].get(span.version.version) if span else None
        return row if row is not None and self.allowed[row] else None

    def sources(self, row: int) -> list[str]:
        item = self.memory.items[row]
        return self.standing.memories[item.id].sources(item.version) if item.kind == "fact" else list(item.sources)

    def superseded_by(self, row: int) -> Collection[str]:
        """The memories that have moved on from what this turn said."""
        item = self.memory.items[row]
        return self.standing.outdated.get(item.sources[0], ()) if item.kind == "turn" else ()


def _allowed(memory: WorkingSet, filters: Filters) -> NDArray[np.bool_]:
    allowed: NDArray[np.bool_] = memory["expires"] > (filters.as_of or filters.now).timestamp()
    allowed &= np.array([kind in filters.kinds for kind in KINDS])[memory["kind"]]
    if filters.types is not None:
        allowed &= np.array([type_ in filters.types for type_ in TYPES])[memory["type"]]
    if filters.session_id:
        allowed &= memory["session"] == memory.sessions.get(filters.session_id, NONE)
    if filters.agent_id:
        allowed &= memory["agent"] == memory.agents.get(filters.agent_id, NONE)
    if filters.as_of:  # for a fact, the fold decides
        allowed &= (memory["since"] <= filters.as_of.timestamp()) | (memory["kind"] == KINDS.index("fact"))
    if filters.known_at:
        allowed &= memory["recorded"] <= filters.known_at.timestamp()
    for key, wanted in filters.metadata.items():
        allowed &= np.array([key in item.metadata and _same(item.metadata[key], wanted) for item in memory.items], bool)
    return allowed


def _same(one: Any, other: Any) -> bool:
    return bool(one == other) and isinstance(one, bool) == isinstance(other, bool)  # Python has True == 1
