"""How far the store has followed `commands`, in the log's own offsets.

The committer commits an offset only once the store holds it, so a store whose position is below a committed offset
has gone back in time.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime

from memstream.log.topics import COMMANDS
from memstream.memory.ids import digest
from memstream.memory.records import WatermarkRecord, only
from memstream.memory.tags import Tags
from memstream.memory.wire import Position, hashed_owner
from memstream.store.base import Store

POSITIONS = digest("positions")  # an owner that is on no roster, so no backup holds them


class Positions:
    """Each partition has two records, which are written in turn.

    A write that was under way while the store was put back can land in the older store. It spoils only one of the two,
    so a repair is safe from the lower.
    """

    def __init__(self, records: Sequence[WatermarkRecord] = ()) -> None:
        self.saved_at = max((record.timestamp for record in records), default=None)
        self._slots: defaultdict[int, list[int]] = defaultdict(lambda: [0, 0])
        for record in records:
            self._slots[record.seq // 2][record.seq % 2] = record.through

    @property
    def reached(self) -> dict[int, int]:
        return {partition: max(slots) for partition, slots in self._slots.items()}

    @property
    def before_last(self) -> dict[int, int]:
        return {partition: min(slots) for partition, slots in self._slots.items()}

    def is_behind(self, offsets: Mapping[int, int]) -> bool:
        reached = self.reached
        return any(reached.get(partition, 0) < offset for partition, offset in offsets.items())

    async def advance(self, store: Store, offsets: Mapping[int, int]) -> None:
        slots = self._slots
        later = {partition: offset for partition, offset in offsets.items() if offset > max(slots[partition])}
        await store.write([_record(p, slots[p].index(min(slots[p])), offset) for p, offset in later.items()])


async def read_positions(store: Store) -> Positions:
    return Positions(await _records(store))


async def set_positions(store: Store, offsets: Mapping[int, int]) -> None:
    """Replaces them all. No committer may be saving its position meanwhile."""
    await store.delete([record for record in await _records(store) if record.seq // 2 not in offsets])
    await store.write([_record(partition, slot, offset) for partition, offset in offsets.items() for slot in (0, 1)])


async def _records(store: Store) -> list[WatermarkRecord]:
    return only(WatermarkRecord, await store.find([Tags(POSITIONS).everything()]))


def _record(partition: int, slot: int, offset: int) -> WatermarkRecord:
    now = datetime.now(UTC)
    return WatermarkRecord(
        **hashed_owner("", POSITIONS),
        kind="watermark",
        id=POSITIONS,
        actor="committer",
        through=offset,
        seq=2 * partition + slot,
        timestamp=now,
        recorded_at=now,
        origin=Position(topic=COMMANDS, partition=partition, offset=offset, time=now),
    )
