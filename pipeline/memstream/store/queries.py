"""Reads that stages and the service share, written once above the seam."""

from collections.abc import Iterable, Sequence

from memstream.memory.fold import Memory, fold
from memstream.memory.ids import summary_id
from memstream.memory.records import Actor, Record, TurnRef
from memstream.memory.tags import Tags
from memstream.store.base import Store


async def load_memories(store: Store, owner: str, ids: Iterable[str]) -> dict[str, Memory[Record]]:
    return fold(await store.find({Tags(owner).id(id) for id in ids}))


async def uncovered(store: Store, owner: str, actor: Actor, turns: Sequence[TurnRef]) -> list[TurnRef]:
    """The turns that this stage has yet to finish, each once."""
    receipts = await store.find({Tags(owner).covered(actor, turn) for turn in turns})
    done = {(turn.event_id, turn.version) for receipt in receipts for turn in receipt.covers}
    return list({turn.event_id: turn for turn in turns if (turn.event_id, turn.version) not in done}.values())


async def latest_summary(store: Store, owner: str, session_id: str | None) -> Record | None:
    found = await store.find([Tags(owner).id(summary_id(owner, session_id))], limit=1, newest_first=True)
    return found[0] if found else None
