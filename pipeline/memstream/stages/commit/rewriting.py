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
        """Writes one user's records, given in log order, and removes any that were erased meanwhile."""
        # A summary's versions share their entries, so the latest is written last.
        summaries = [record for record in records if record.kind == "summary"]
        records = [*records, *_others(await _entry_owners(await open_reader(self._store, owner), summaries), records)]
        while records:
            await self._store.write([self._checkpoint(owner, records)])
            await self._store.write(records)
            records = await self._remove_erased(owner, records)

    async def undo_if_late(self, owner: str, records: Sequence[Record]) -> None:
        """For a write by someone else, which may have landed after an erasure or a later summary."""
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
            await self.write(owner, await _entry_owners(reader, written))
        return {checkpoint.metadata["owner"] for checkpoint in checkpoints}

    async def remove_checkpoints(self) -> None:
        """After `recover`, remove the checkpoints that no write can follow."""
        abandoned = datetime.now(UTC) - _ABANDONED_AFTER
        found = await self._checkpoints()
        await self._store.delete([each for each in found if each.seq == self._number or each.timestamp < abandoned])

    async def _remove_erased(self, owner: str, written: Sequence[Record]) -> list[Record]:
        """Returns the records whose index entries were lost to these, and must be written again."""
        reader = await open_reader(self._store, owner)
        await self._store.delete(hidden := await hidden_among(reader, written))
        summaries = [record for record in written if record.kind == "summary"]
        displaced = _others(await _entry_owners(reader, summaries), written)
        return list({each.seq: each for each in [*await _entry_owners(reader, hidden), *displaced]}.values())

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
    """Enough of each record to delete it and its passages, which may have been written without it."""
    shared: dict[str, object] = vars(checkpoint) | {
        "owner_hash": checkpoint.metadata["owner"],
        "metadata": {},
        "role": "user",
    }
    keys = checkpoint.metadata["records"]
    return [RECORD.validate_python(shared | key | {"passages": (_BLANK,) * key["passages"]}) for key in keys]


async def _entry_owners(reader: Reader, records: Sequence[Record]) -> list[Record]:
    """The records that now own these records' index entries: themselves, a replacement, or a later summary."""
    found = await reader.find(
        {reader.tags.version(each.id, each.version) for each in records if each.kind != "summary"}
    )
    for id in {each.id for each in records if each.kind == "summary"}:
        before = END
        while latest := await reader.find([reader.tags.id(id)], before=before, limit=1, newest_first=True):
            if with_index(latest) or latest[0].kind == "erased":
                break
            before = latest[0].seq
        found += latest
    return list(with_index(found))


def _others(found: Sequence[Record], known: Sequence[Record]) -> list[Record]:
    keys = {(record.seq, record.replaced_at) for record in known}
    return [record for record in found if (record.seq, record.replaced_at) not in keys]
