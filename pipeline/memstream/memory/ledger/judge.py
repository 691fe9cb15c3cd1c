"""Which commands take effect. The first one wins.

A verdict depends only on the command, its position and records from lower offsets. There is no clock and no random id
here, so a redelivered command produces the same records again, except for those erased since.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from memstream.memory.erasure.reach import placeholder
from memstream.memory.erasure.tombstones import identity, predates, tombstone, tombstone_tags
from memstream.memory.ids import SETTINGS_ID, digest, epoch_id
from memstream.memory.ledger.edits import next_version
from memstream.memory.messages import Change, Command, Outcome
from memstream.memory.records import (
    RECORDS_PER_COMMAND,
    Draft,
    MarkerDraft,
    ReceiptDraft,
    Record,
    RewindDraft,
    SettingsRecord,
    TombstoneRecord,
    TurnDraft,
    committed,
    first_seq,
    only,
)
from memstream.memory.roster import member, member_ids
from memstream.memory.tags import Tags
from memstream.memory.user_settings import in_zone, settings_at
from memstream.memory.values import Erasure
from memstream.memory.wire import Position, hashed_owner

_MAX_WITHDRAWALS = RECORDS_PER_COMMAND - 8


def tags_to_judge(command: Command, partition: int = 0) -> list[str]:
    """The tags of the records that a verdict needs. Versions count up by one, so a read is stale if the next exists.

    An edit needs only the last record of its turn, so those are not among them.
    """
    tags, drafts = Tags(command.owner), [*command.drafts, *command.records]
    return [
        *(tags.covered(command.actor, turn) for turn in command.covers),
        *(tags.version(id, version + 1) for id, version in command.reads.items()),
        *(tags.id(id) for id in member_ids(command.tenant, command.owner, drafts)),
        *(tags.id(draft.id) for draft in command.drafts if draft.kind == "turn" and not draft.edited_at),
        *(tags.id(SETTINGS_ID) for draft in command.drafts if draft.kind == "turn"),
        *(tags.drawn_from(id) for each in only(RewindDraft, command.drafts) for id in each.abandons + each.restores),
        *(tags.replacing(record.seq) for record in command.records),
        *_tombstone_tags(command, partition),
    ]


def _tombstone_tags(command: Command, partition: int) -> list[str]:
    """The tags of the erasures that could name this command's user, its turns, or whatever a call has brought."""
    named = [*command.drafts, *command.records] if command.received_at else only(TurnDraft, command.drafts)
    found = []
    for each in named:
        found += tombstone_tags(command.tenant, command.owner, identity(each), partition)
    return list(dict.fromkeys(found)) or [Tags(command.owner).tombstone(command.owner)]


def withdrawn_through(command: Command, stored: Sequence[Record]) -> int:
    """The seq up to which an earlier edit has withdrawn what was drawn from this command's turn, or -1."""
    head = max(stored, key=lambda record: record.version, default=None)
    has_withdrawn = head and _is_edit(head) and head.origin.topic != "import"
    is_edit = any(turn.edited_at for turn in only(TurnDraft, command.drafts))
    return head.seq if head and has_withdrawn and is_edit and not command.withdraws_again else -1


def _is_edit(draft: Draft) -> bool:
    return draft.kind == "turn" and bool(draft.edited_at) and draft.version > 1


class Judge:
    """Judges one user's commands in log order, given the earlier records that `tags_to_judge` names.

    Where a turn is edited it also needs that turn's last record, the latest tombstone, and what was drawn from the turn
    after `withdrawn_through`. `later` is what is found at the commands' own offsets or above, which is nothing unless
    they are being redelivered.
    """

    def __init__(self, owner: str, earlier: Iterable[Record], later: Iterable[Record] = ()) -> None:
        self._tags = Tags(owner)
        self._known: defaultdict[str, dict[int, Record]] = defaultdict(dict)
        self._members: dict[int, str | None] = {}  # roster ids by seq; None once erased
        self._unlearned = sorted(earlier, key=lambda record: record.replaced_at)  # tagged only if a command follows
        self._later = list(later)

    def apply(self, command: Command, position: Position, origin: Position | None = None) -> Change:
        """Judges one command and returns its change. `origin` is where a replayed dead letter first entered the log."""
        origin = command.origin or origin or position
        self._learn()
        outcome, drafts = self._verdict(command, position, origin)
        records = self._stamp(command, drafts, position, origin) if outcome == "applied" or drafts else []
        if outcome == "erased":  # the placeholder tells a later edit that the turn was erased
            anonymous = hashed_owner(command.tenant, command.owner)
            markers = [record.model_copy(update=anonymous) for record in records if record.kind == "deletion"]
            records = [*(placeholder(record) for record in records if record.kind == "turn"), *markers]
        self._unlearned += records
        return Change(
            **hashed_owner(command.tenant, command.owner) if outcome != "applied" else command.ownership,
            command_id=command.id,
            position=position,
            outcome=outcome,
            records=tuple(records),
            dropped=tuple(draft.id for draft in command.drafts if outcome == "erased" and draft.kind == "turn"),
            restored=bool(command.records),
        )

    def is_erased(self, command: Command, position: Position, origin: Position) -> bool:
        """True if the command predates an erasure of its whole user."""
        tombstones = self._tombstones(self._tags.tombstone(command.owner))
        tombstones += [each for each in only(TombstoneRecord, self._later) if each.erasure.scope == "user"]
        return any(predates(at, each, command.received_at) for each in tombstones for at in (position, origin))

    def _verdict(self, command: Command, position: Position, origin: Position) -> tuple[Outcome, Sequence[Draft]]:
        if (
            not self._known and not self._later and len(command.drafts) == 1 and not command.paused
        ):  # as for nearly every turn
            return "applied", command.drafts
        covered = [bool(self._found(self._tags.covered(command.actor, turn))) for turn in command.covers]
        if covered and all(covered):
            return "skipped", ()
        turns = only(TurnDraft, command.drafts)
        moved_on = any(self._found(self._tags.version(id, version + 1)) for id, version in command.reads.items())
        if not turns and (moved_on or any(covered)):
            return "stale", ()
        if self.is_erased(command, position, origin):
            return "erased", ()
        if turns:
            return self._turn_verdict(command, turns[0], position, origin)
        if command.received_at and any(command.received_at <= t.recorded_at for t in self._naming(command, position)):
            return "erased", ()
        return "applied", command.drafts

    def _naming(self, command: Command, position: Position) -> list[TombstoneRecord]:
        return [each for tag in _tombstone_tags(command, position.partition) for each in self._tombstones(tag)]

    def _turn_verdict(
        self, command: Command, turn: TurnDraft, position: Position, origin: Position
    ) -> tuple[Outcome, Sequence[Draft]]:
        stored = self._found(self._tags.id(turn.id))
        placeholders = (record for record in stored + self._later if record.kind == "erased" and record.id == turn.id)
        erased_since = (record.replaced_at > first_seq(position.offset) for record in placeholders)
        if any(erased_since) or any(record.kind == "deletion" for record in stored):
            return "erased", ()
        if any(predates(origin, each, command.received_at) for each in self._naming(command, position)):
            return "erased", () if stored else [turn]
        settings = settings_at(only(SettingsRecord, self._found(self._tags.id(SETTINGS_ID))), origin.time)
        if command.paused or (settings and settings.paused):
            identity = {name: getattr(turn, name) for name in ("id", "sources", "actor")}
            marker = MarkerDraft(kind="deletion", reason="paused", timestamp=position.time, **identity)
            return "erased", () if stored or turn.edited_at else [marker]
        if settings:
            said_at = in_zone(turn.timestamp, command.no_offset, settings.time_zone)
            turn = turn.model_copy(update={"timestamp": said_at, "edited_at": turn.edited_at and said_at})
        version = next_version(turn, origin, stored, trusts_edit_time=command.trusts_edit_time)
        return (version, ()) if isinstance(version, str) else ("applied", [version])

    def _stamp(self, command: Command, drafts: Sequence[Draft], position: Position, origin: Position) -> list[Record]:
        first = first_seq(position.offset)
        edit = any(map(_is_edit, drafts))
        drafts = [*drafts, *(self._withdrawals(command, position) if edit else ())]
        drafts += [marker for each in only(RewindDraft, drafts) for marker in self._after_rewind(each, position)]
        if command.covers:
            id = digest("receipt", command.owner, position.offset)
            drafts.append(
                ReceiptDraft(kind="receipt", id=id, actor=command.actor, timestamp=position.time, covers=command.covers)
            )
        records = [
            committed(draft, **command.ownership, seq=first + place, recorded_at=position.time, origin=origin)
            for place, draft in enumerate(drafts)
        ]
        records += [copy.model_copy(update={"seq": first + copy.seq % RECORDS_PER_COMMAND}) for copy in command.records]
        if edit:
            epochs = self._tombstones(self._tags.id(epoch_id(command.owner)))
            previous = max(epochs, key=lambda record: record.version, default=None)
            notice = Erasure(scope="edit")
            records.append(tombstone(command.tenant, command.owner, notice, previous, first + len(records), position))
        listed = {record.id for record in records if record.kind == "member"}.union(self._members.values())
        for number, id in enumerate(member_ids(command.tenant, command.owner, records)):
            if id not in listed:
                records.append(member(id, number, records[0]))
        return records

    def _withdrawals(self, command: Command, position: Position) -> list[Draft]:
        edit = only(TurnDraft, command.drafts)[0]
        through = withdrawn_through(command, self._found(self._tags.id(edit.id)))
        drawn = {record.id for record in self._drawn_from(edit.sources[0]) if record.seq > through}
        return [
            MarkerDraft(kind="withdrawal", id=id, actor="committer", timestamp=position.time, sources=edit.sources)
            for id in sorted(drawn)[:_MAX_WITHDRAWALS]
        ]

    def _after_rewind(self, rewind: RewindDraft, position: Position) -> list[Draft]:
        """Withdraws what was drawn from the turns that it abandons, and undoes that for those that it restores."""
        markers: list[Draft] = []
        for reason, event_ids in (("abandoned", rewind.abandons), ("restored", rewind.restores)):
            sources = defaultdict(list)
            for event_id in event_ids:
                for id in {record.id for record in self._drawn_from(event_id)}:
                    sources[id].append(event_id)
            markers += [
                MarkerDraft(
                    kind="withdrawal", id=id, actor="committer", timestamp=position.time, sources=own, reason=reason
                )
                for id, own in sorted(sources.items())
            ]
        return markers[:_MAX_WITHDRAWALS]

    def _drawn_from(self, event_id: str) -> list[Record]:
        return [record for record in self._found(self._tags.drawn_from(event_id)) if record.kind != "concealment"]

    def _found(self, tag: str) -> list[Record]:
        return list(self._known[tag].values()) if tag in self._known else []

    def _tombstones(self, tag: str) -> list[TombstoneRecord]:
        return only(TombstoneRecord, self._found(tag))

    def _learn(self) -> None:
        for record in self._unlearned:
            if record.original_kind == "member":
                self._members[record.seq] = record.id if record.kind == "member" else None
                continue
            for tag in (Tags(record.owner) if record.kind == "tombstone" else self._tags).of(record):
                self._known[tag][record.seq] = record
        self._unlearned = []
