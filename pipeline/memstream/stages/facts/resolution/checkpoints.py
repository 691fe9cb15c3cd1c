"""Loading a memory without most of its repeats, so that the thousandth costs what the tenth did.

What is said now is judged against a memory's versions and against what was said last. A checkpoint is a watermark that
names those records up to some seq, so the resolver reads them and whatever came after. It holds no text and decides
nothing: where it may not be enough, the whole memory is read.
"""

import asyncio
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime

from memstream.memory.ids import digest
from memstream.memory.ledger.fold import Memory, fold, ordering_time
from memstream.memory.records import FactDraft, Record, WatermarkDraft, WatermarkRecord
from memstream.store.queries import load_memories
from memstream.store.reader import Reader

REPEATS_PER_CHECKPOINT = 12
_MAX_KEPT = 4  # records besides the versions; each takes a read of its own
_MAX_PER_COMMAND = 32


@dataclass(frozen=True)
class Loaded:
    memories: list[Memory]  # oldest first
    checkpoints: list[WatermarkDraft]  # those that are due; the command must be stale if one has moved on


def checkpoint_id(memory_id: str) -> str:
    return digest("checkpoint", memory_id)


async def load(
    reader: Reader, ids: set[str], without: set[str], checkpointed: Collection[str], facts: Sequence[FactDraft]
) -> Loaded:
    """These memories, with all that a decision on the facts depends on. `checkpointed` are ids of checkpoints."""
    if not facts:
        return Loaded([], [])
    ids = ids - without
    long, since = [id for id in ids if checkpoint_id(id) in checkpointed], min(map(ordering_time, facts))
    whole, abridged = await asyncio.gather(
        load_memories(reader, ids.difference(long)), asyncio.gather(*(_load_long(reader, id, since) for id in long))
    )
    found = [*((memory, 0) for memory in whole.values()), *((memory, last) for memory, last in abridged if memory)]
    # If an announced change is called off or moved, so is the end of what it was to replace.
    if ended := {id for memory, _ in found for id in memory.last_stated.ends} - ids - without:
        found += ((memory, 0) for memory in (await load_memories(reader, ended)).values())
    found.sort(key=lambda pair: pair[0].records[0].seq)
    due = [checkpoint for memory, last in found if memory.id in ids and (checkpoint := _checkpoint(memory, last + 1))]
    return Loaded([memory for memory, _ in found], due[:_MAX_PER_COMMAND])


async def _load_long(reader: Reader, id: str, since: datetime) -> tuple[Memory | None, int]:
    """The memory, and the version of its last checkpoint. One from before an erasure may name what is gone."""
    checkpoint, memory = await reader.latest(checkpoint_id(id)), None
    if isinstance(checkpoint, WatermarkRecord) and checkpoint.seq > reader.ceiling:
        memory = await _abridged(reader, id, checkpoint)
    # A late statement takes its place among the repeats that are left out.
    if not memory or (memory.spans and since < max(ordering_time(memory.said[-1]), memory.spans[-1].valid_from)):
        memory = (await load_memories(reader, [id])).get(id)
    return memory, checkpoint.version if checkpoint else 0


async def _abridged(reader: Reader, id: str, checkpoint: WatermarkRecord) -> Memory | None:
    """None if a withdrawal or an amendment since the checkpoint may have changed which records count."""
    tags, through, kept = reader.tags, checkpoint.through, checkpoint.metadata["kept"]

    async def from_through() -> list[Record]:
        return [record async for page in reader.pages(tags.id(id), after=through - 1) for record in page]

    reads = await asyncio.gather(
        reader.find([tags.version(id, number) for number in range(1, checkpoint.metadata["head"] + 1)]),
        from_through(),
        *(reader.find([tags.id(id)], after=seq - 1, before=seq + 1, limit=1) for seq in kept if seq < through),
    )
    found = {record.seq: record for records in reads for record in records}
    later = (record for seq, record in found.items() if seq > through)
    if any(each.kind == "withdrawal" or (each.kind == "fact" and each.amends) for each in later):
        return None
    return fold(found[seq] for seq in sorted(found)).get(id) if found.keys() >= {through, *kept} else None


def _checkpoint(memory: Memory, version: int) -> WatermarkDraft | None:
    """The memory's next checkpoint, if it is due."""
    last, repeats = memory.records[-1], [record for record in memory.statements if record.kind == "evidence"]
    # An import in progress can show a record before those below it. Anything else would make the command stale.
    if len(repeats) < REPEATS_PER_CHECKPOINT or last.origin.topic == "import":
        return None
    stated = [record for record in memory.said if memory.stated_by(record).op != "delete"]
    amended_expiries = {each.expires_at for each in memory.versions.values() if each.amends and each.expires_at}
    by_expiry = {each.expires_at: each for each in repeats if each.expires_at in amended_expiries}
    needed = [*memory.versions.values(), *memory.said[-1:], *stated[-1:], *by_expiry.values()]
    sources = {source for each in needed for source in each.sources}
    kept = {each.seq for each in needed if each.kind == "evidence"}
    kept |= {each.seq for each in memory.records if each.kind == "withdrawal" and sources.intersection(each.sources)}
    if len(kept) > _MAX_KEPT or any(each.ends_at for each in memory.versions.values()):
        return None
    return WatermarkDraft(
        kind="watermark",
        id=checkpoint_id(memory.id),
        version=version,
        actor="resolver",
        timestamp=last.recorded_at,
        through=last.seq,
        metadata={"head": memory.head, "kept": sorted(kept)},
    )
