"""Asking the store whether something that is still on its way to the committer has been erased."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime

from memstream.memory.erasure.tombstones import erases_input, tombstone_tags
from memstream.memory.fields import Name, OptionalId
from memstream.memory.ids import DEFAULT_TENANT, turn_id
from memstream.memory.records import Draft, Record
from memstream.memory.tags import Tags
from memstream.memory.turns import ReceivedTurn
from memstream.memory.wire import Position
from memstream.store.base import Store
from memstream.store.reader import find_all


class TurnHeader(ReceivedTurn):
    """The fields that an erasure matches on. They can be read even from a turn that is refused."""

    session_id: OptionalId = None
    name: Name = None
    speaker_id: OptionalId = None


async def are_erased(
    store: Store, sent: Sequence[tuple[TurnHeader, Position]], *, by_tombstone: bool = False
) -> list[bool]:
    """Whether each turn is erased. With `by_tombstone`, only if that is certain to make the committer drop it.

    A speaker's tombstones are the same on every partition, so partition 0 is read.
    """
    asked = []
    for turn, origin in sent:
        tenant, tags = turn.tenant or DEFAULT_TENANT, Tags(turn.owner)
        id, speaker = turn_id(tags.owner, turn.event_id_at(origin)), turn.speaker_id or turn.name
        asked.append([tags.id(id), *tombstone_tags(tenant, tags.owner, id, turn.session_id, speaker, partition=0)])
    kinds = ("tombstone", "deletion") if by_tombstone else ("tombstone", "deletion", "erased")
    found: defaultdict[str, list[Record]] = defaultdict(list)
    for record in await find_all(store, {tag for tags_of_one in asked for tag in tags_of_one}):
        for tag in Tags(record.owner).of(record) if record.kind in kinds else ():
            found[tag].append(record)
    return [
        any(erases_input(record, origin, turn.received_at) for tag in tags_of_one for record in found.get(tag, ()))
        for tags_of_one, (turn, origin) in zip(asked, sent, strict=True)
    ]


async def is_erased_since(store: Store, tenant: str, owner: str, drafts: Iterable[Draft], time: datetime) -> bool:
    """True if an erasure from this time on names the user or any of these drafts."""
    tags = {tag for d in drafts for tag in tombstone_tags(tenant, owner, d.id, d.session_id, d.speaker, partition=0)}
    return any(time <= tombstone.recorded_at for tombstone in await find_all(store, tags))
