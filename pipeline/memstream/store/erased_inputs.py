"""Asking the store whether something that is still on its way to the committer has been erased."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any

from memstream.memory.erasure.tombstones import Identity, erases_input, identity, tombstone_tags
from memstream.memory.ids import DEFAULT_TENANT, SETTINGS_ID, turn_id
from memstream.memory.input.fields import Name, OptionalId
from memstream.memory.input.turns import FLUSH, ReceivedTurn
from memstream.memory.records import Draft, Record, SettingsRecord, TurnRecord, only
from memstream.memory.tags import Tags
from memstream.memory.user_settings import settings_at
from memstream.memory.wire import Position
from memstream.store.base import Store
from memstream.store.reader import find_all


class TurnHeader(ReceivedTurn):
    """The fields that an erasure matches on. They can be read even from a turn that is refused."""

    session_id: OptionalId = None
    name: Name = None
    speaker_id: OptionalId = None
    op: Any = None


async def are_erased(
    store: Store, sent: Sequence[tuple[TurnHeader, Position]], *, by_tombstone: bool = False
) -> list[bool]:
    """Whether each turn is erased or paused. With `by_tombstone`, only if the committer is certain to drop it.

    A speaker's tombstones are the same on every partition, so partition 0 is read.
    """
    asked = []
    for turn, origin in sent:
        tenant, tags = turn.tenant or DEFAULT_TENANT, Tags(turn.owner)
        id = turn_id(tags.owner, turn.event_id_at(origin))
        named = tombstone_tags(
            tenant, tags.owner, Identity(id, turn.session_id, turn.speaker_id, turn.name), partition=0
        )
        asked.append([tags.id(id), tags.id(SETTINGS_ID), *named])
    kinds = ("tombstone", "deletion", "settings", *(() if by_tombstone else ("erased", "turn")))
    found: defaultdict[str, list[Record]] = defaultdict(list)
    for record in await find_all(store, {tag for tags_of_one in asked for tag in tags_of_one}):
        for tag in Tags(record.owner).of(record) if record.kind in kinds else ():
            found[tag].append(record)
    return [
        _is_kept_out(turn, origin, [record for tag in tags_of_one for record in found.get(tag, ())])
        for tags_of_one, (turn, origin) in zip(asked, sent, strict=True)
    ]


def _is_kept_out(turn: TurnHeader, origin: Position, records: Sequence[Record]) -> bool:
    op, settings = str(turn.op).strip().lower(), settings_at(only(SettingsRecord, records), origin.time)
    if op not in ("delete", FLUSH) and settings and settings.paused:
        return True
    if op not in ("delete", "edit") and any(stored.cuts for stored in only(TurnRecord, records)):
        return True
    # A delete has no text, and a cut in its turn must not cancel it.
    applying = (each for each in records if op != "delete" or each.kind != "tombstone" or not each.erasure.shortened)
    return any(erases_input(record, origin, turn.received_at) for record in applying)


async def is_erased_since(store: Store, tenant: str, owner: str, drafts: Iterable[Draft], time: datetime) -> bool:
    """True if an erasure from this time on names the user or any of these drafts."""
    tags = {tag for draft in drafts for tag in tombstone_tags(tenant, owner, identity(draft), partition=0)}
    return any(time <= tombstone.recorded_at for tombstone in await find_all(store, tags))
