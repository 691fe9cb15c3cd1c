"""Rewriting stored records outside the committer, without bringing back what the committer erases meanwhile.

A store has no compare-and-set, so a write is checked afterwards. In case the writer dies before that, it first says in
a checkpoint what it is about to write, and whoever finds the checkpoint makes the check.
"""

import random
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from memstream.memory.ids import digest
from memstream.memory.records import INDEX_VERSION, RECORD, Record, WatermarkRecord, only, with_index
from memstream.memory.tags import Tags
from memstream.memory.values import Passage
from memstream.memory.wire import Position, hashed_owner
from memstream.stages.commit.eraser import hidden_among
from memstream.store.base import END, Store
from memstream.store.entries import with_entries
from memstream.store.reader import Reader, open_reader

CHECKPOINTS = digest("checkpoints")  # an owner that is on no roster, so no backup holds them
_ABANDONED_AFTER = timedelta(hours=1)  # until then a checkpoint's writer may only be paused, and still write
_KEY_FIELDS = {"kind", "id", "version", "seq", "replaced_at"}
_BLANK = Passage(start=0, end=0, packed="", terms="")


class Rewriter:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._number = random.randrange(END)  # each process has a checkpoint of its own
        self.cursor = -1  # the caller's place in its work, which is saved with each write

    async def write(self, owner: str, records: Sequence[Record]) -> None:
        """Writes one user's records, and removes any that were erased meanwhile."""
        while records:
            await self._store.write([self._checkpoint(owner, records)])
            await self._store.write(records)
            records = await self._remove_erased(owner, records)

    async def undo_if_late(self, owner: str, records: Sequence[Record]) -> None:
        """For a write by someone else, which may have landed after an erasure."""
        if displaced := await self._remove_erased(owner, records):
            await self.write(owner, displaced)
            await self._store.delete([self._checkpoint(owner, [])])

    async def recover(self) -> set[str]:
        """Finish every write that may be unchecked, and move the cursor to the furthest. Returns their users."""
        checkpoints = await self._checkpoints()
        self.cursor = max((each.through for each in checkpoints if each.version == INDEX_VERSION), default=-1)
        for checkpoint in sorted(checkpoints, key=lambda each: each.seq != self._number):  # before it is written over
            owner = checkpoint.metadata["owner"]
            reader, written = await open_reader(self._store, owner), _listed(checkpoint)
            await self._store.delete(await hidden_among(reader, written))
            await self.write(owner, await _standing(reader, written))
        return {checkpoint.metadata["owner"] for checkpoint in checkpoints}

    async def remove_checkpoints(self) -> None:
        """After `recover`, remove the checkpoints that no write can follow."""
        abandoned = datetime.now(UTC) - _ABANDONED_AFTER
        found = await self._checkpoints()
        await self._store.delete([each for each in found if each.seq == self._number or each.timestamp < abandoned])

    async def _remove_erased(self, owner: str, written: Sequence[Record]) -> list[Record]:
        """Returns the replacements that shared their index entries with those removed, and must be written again."""
        reader = await open_reader(self._store, owner)
        await self._store.delete(hidden := await hidden_among(reader, written))
        return await _standing(reader, with_entries(hidden))

    async def _checkpoints(self) -> list[WatermarkRecord]:
        return only(WatermarkRecord, await self._store.find([Tags(CHECKPOINTS).everything()]))

    def _checkpoint(self, owner: str, records: Sequence[Record]) -> Record:
        """A checkpoint holds only hashes and numbers, because no erasure reaches it."""
        now = datetime.now(UTC)
        listed = [
            each.model_dump(include=_KEY_FIELDS) | {"passages": len(each.passages)} for each in with_index(records)
        ]
        return WatermarkRecord(
            **hashed_owner("", CHECKPOINTS),
            kind="watermark",
            id=CHECKPOINTS,
            version=INDEX_VERSION,
            actor="sweeper",
            through=self.cursor,
            metadata={"owner": owner, "records": listed},
            seq=self._number,
            timestamp=now,
            recorded_at=now,
            origin=Position(topic="commands", partition=0, offset=0, time=now),
        )


def _listed(checkpoint: WatermarkRecord) -> list[Record]:
    """Enough of each record to delete it and its index entries, which may have been written without it."""
    shared: dict[str, object] = vars(checkpoint) | {
        "owner_hash": checkpoint.metadata["owner"],
        "metadata": {},
        "role": "user",
    }
    keys = checkpoint.metadata["records"]
    return [RECORD.validate_python(shared | key | {"passages": (_BLANK,) * key["passages"]}) for key in keys]


async def _standing(reader: Reader, records: Sequence[Record]) -> list[Record]:
    """These records as they are stored now, or their replacements."""
    return list(with_index(await reader.find({reader.tags.version(each.id, each.version) for each in records})))
