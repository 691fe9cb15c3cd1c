"""Which commands take effect. The first one wins.

A verdict depends only on the command, its position and records from lower offsets. There is no clock and no random id
here, so a redelivered command gives the same records again.
"""

from collections.abc import Iterable

from memstream.memory.ids import digest
from memstream.memory.messages import Change, Command, Outcome
from memstream.memory.records import Draft, Record, first_seq
from memstream.memory.tags import Tags
from memstream.memory.turns import Turn
from memstream.memory.wire import Position


def tags_to_judge(command: Command) -> list[str]:
    """What must be loaded for a verdict. Versions count up by one, so a memory has moved on if its next one exists."""
    tags = Tags(command.owner)
    return [
        *(tags.covered(command.actor, turn) for turn in command.covers),
        *(tags.version(id, version + 1) for id, version in command.reads.items()),
    ]


class Judge:
    """Judges one user's commands in log order, given the earlier records that `tags_to_judge` names."""

    def __init__(self, owner: str, earlier: Iterable[Record]) -> None:
        self._tags = Tags(owner)
        self._known: dict[str, Record] = {}
        self._learn(earlier)

    def apply(self, command: Command, position: Position) -> Change:
        outcome = self._outcome(command)
        records = _stamp(command, position) if outcome == "applied" else ()
        self._learn(records)
        return Change(
            tenant=command.tenant,
            user_id=command.user_id,
            command_id=command.id,
            position=position,
            outcome=outcome,
            records=records,
        )

    def _outcome(self, command: Command) -> Outcome:
        covered = [self._tags.covered(command.actor, turn) in self._known for turn in command.covers]
        if covered and all(covered):
            return "skipped"
        for draft in command.drafts:
            if draft.kind == "turn" and (stored := self._known.get(self._tags.version(draft.id, draft.version))):
                return "skipped" if same_turn(stored, draft.text, draft) else "conflict"
        moved_on = any(self._tags.version(id, version + 1) in self._known for id, version in command.reads.items())
        return "stale" if moved_on or any(covered) else "applied"

    def _learn(self, records: Iterable[Record]) -> None:
        self._known.update((tag, record) for record in records for tag in self._tags.of(record))


def same_turn(stored: Record, text: str, sent: Draft | Turn) -> bool:
    """Whether a turn sent under a stored id is a retry. Times are not compared: a retry may be given a new one."""
    speaker = sent.speaker_id or sent.name
    return (stored.text, stored.role, stored.speaker, stored.session_id) == (text, sent.role, speaker, sent.session_id)


def _stamp(command: Command, position: Position) -> tuple[Record, ...]:
    drafts = list(command.drafts)
    if command.covers:
        receipt_id = digest("receipt", command.owner, position.offset)
        drafts.append(
            Draft(kind="receipt", id=receipt_id, actor=command.actor, timestamp=position.time, covers=command.covers)
        )
    return tuple(
        Record(
            **dict(draft),
            tenant=command.tenant,
            user_id=command.user_id,
            seq=first_seq(position.offset) + place,
            recorded_at=position.time,
            origin=command.origin or position,
        )
        for place, draft in enumerate(drafts)
    )
