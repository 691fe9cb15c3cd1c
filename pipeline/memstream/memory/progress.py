"""How far a turn has come, from the records that mention it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from memstream.memory.records import Record

State = Literal["pending", "searchable", "resolved", "failed"]


@dataclass
class Progress:
    turn: Record | None = None
    receipt: bool = False
    failure: Record | None = None

    @property
    def state(self) -> State:
        """A success outranks a failure, whose dead letter must then have been replayed."""
        if self.turn is None:
            return "failed" if self.failure else "pending"
        if self.receipt or not self.turn.can_state_facts:
            return "resolved"
        return "failed" if self.failure and self.failure.seq > self.turn.seq else "searchable"

    @property
    def reason(self) -> str | None:
        return self.failure.reason if self.failure and self.state == "failed" else None


def advance(progress: dict[str, Progress], records: Iterable[Record]) -> set[str]:
    """Bring the progress of some event ids up to date, and say which. Seeing a record twice changes nothing."""
    mentioned = set()
    for record in records:
        for event_id in progress.keys() & {*record.sources, *(turn.event_id for turn in record.covers)}:
            entry = progress[event_id]
            mentioned.add(event_id)
            if record.kind == "turn":
                entry.turn = record
            elif record.kind == "receipt" and record.actor == "resolver":
                entry.receipt = True
            elif record.kind == "failure" and (entry.failure is None or entry.failure.seq < record.seq):
                entry.failure = record
    return mentioned
