"""How far the store has followed `commands`, in the log's own offsets.

The committer commits an offset only once the store holds it, so a store whose position is below a committed offset
has gone back in time.
"""

import random
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime

from memstream.errors import Unavailable
from memstream.log.topics import COMMANDS
from memstream.memory.ids import digest
from memstream.memory.records import WatermarkRecord, only
from memstream.memory.tags import Tags
from memstream.memory.wire import Position, hashed_owner
from memstream.runtime.topology import STAGES
from memstream.store.base import END, Store

POSITIONS = digest("positions")  # an owner that is on no roster, so no backup holds them
[COMMITTER] = (name for name, stage in STAGES.items() if stage.reads == COMMANDS)  # the name of its consumer group


class Positions:
    """A partition's committer writes two records in turn.

    A write that was under way while the store was put back can land in the older store. It spoils only one of the two,
    so a repair is safe from the lower.
    """

    def __init__(self, records: Sequence[WatermarkRecord] = ()) -> None:
        self.saved_at = max((record.timestamp for record in records), default=None)
        self._highest_first: dict[int, list[WatermarkRecord]] = {}
        for record in sorted(records, key=lambda record: -record.through):
            self._highest_first.setdefault(record.origin.partition, []).append(record)

    @property
    def reached(self) -> dict[int, int]:
        return {partition: records[0].through for partition, records in self._highest_first.items()}

    @property
    def before_last(self) -> dict[int, int]:
        return {partition: records[1].through for partition, records in self._highest_first.items() if records[1:]}

    def is_behind(self, offsets: Mapping[int, int]) -> bool:
        reached = self.reached
        return any(reached.get(partition, 0) < offset for partition, offset in offsets.items())

    async def advance(self, store: Store, offsets: Mapping[int, int], own: set[int]) -> None:
        """`own` is kept by the caller between calls. It has the seqs of the records whose writes were all answered.

        Only those are written over. A write that timed out, or a paused committer's, may still be on its way to any
        other. It would lower the position, and a store that has lost nothing would be taken out of service.
        """
        reached, written, superseded = self.reached, [], []
        for partition, offset in offsets.items():
            if offset > reached.get(partition, 0):
                records = self._highest_first.get(partition, [])
                reusable = records[1].seq if records[1:] and records[1].seq in own else None
                written.append(_record(partition, offset, reusable))
                superseded += records[2:]
        seqs = {record.seq for record in written}
        own -= seqs
        await store.write(written)
        own |= seqs
        if superseded:
            with suppress(Unavailable):  # they do no harm, and the next call tries again
                await store.delete(superseded)


async def read_positions(store: Store) -> Positions:
    return Positions(await _records(store))


async def set_positions(store: Store, offsets: Mapping[int, int]) -> None:
    """Replaces them all. No committer may be saving its position meanwhile."""
    replaced = await _records(store)
    await store.write([_record(partition, offset) for partition, offset in offsets.items() for _ in range(2)])
    await store.delete(replaced)


async def _records(store: Store) -> list[WatermarkRecord]:
    return only(WatermarkRecord, await store.find([Tags(POSITIONS).everything()]))


def _record(partition: int, offset: int, seq: int | None = None) -> WatermarkRecord:
    now = datetime.now(UTC)
    return WatermarkRecord(
        **hashed_owner("", POSITIONS),
        kind="watermark",
        id=POSITIONS,
        actor="committer",
        through=offset,
        seq=random.randrange(END) if seq is None else seq,
        timestamp=now,
        recorded_at=now,
        origin=Position(topic=COMMANDS, partition=partition, offset=offset, time=now),
    )
