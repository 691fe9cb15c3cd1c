"""Filling a store with other users' turns, through the store seam and without the embedder."""

import asyncio
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime

from load.passages import index_turn, random_vector
from memstream.memory.ids import DEFAULT_TENANT, owner_of, turn_id
from memstream.memory.input.turns import Turn
from memstream.memory.records import Record, TurnDraft, committed, first_seq
from memstream.memory.values import pack
from memstream.memory.wire import Position
from memstream.store.base import Store

_SESSION_TURNS = 20
_PARTITIONS = 12
_WRITES_IN_FLIGHT = 3


async def drafts_of(turns: Sequence[Turn]) -> list[TurnDraft]:
    return [(await index_turn(turn))[0] for turn in turns]


def history(drafts: Sequence[TurnDraft], user: int, count: int) -> Iterator[Record]:
    """The records of `other(user)`: the drafts' text, passages and terms, with new ids and new random vectors."""
    user_id, now = other(user), datetime.now(UTC)
    owner = owner_of(DEFAULT_TENANT, user_id)
    for said in range(count):
        draft, offset = drafts[(user * count + said) % len(drafts)], user // _PARTITIONS * count + said
        own = {
            "id": turn_id(owner, str(said)),
            "sources": (str(said),),
            "session_id": f"s{said // _SESSION_TURNS}",
            "passages": tuple(each.model_copy(update={"packed": pack(random_vector())}) for each in draft.passages),
        }
        origin = Position(topic="turns", partition=user % _PARTITIONS, offset=offset, time=now)
        stamp = {"seq": first_seq(offset), "recorded_at": now, "origin": origin}
        yield committed(draft, **own, **stamp, tenant=DEFAULT_TENANT, user_id=user_id)


def other(user: int) -> str:
    return f"other-{user}"


async def write_all(store: Store, batches: Iterable[Sequence[Record]]) -> None:
    """Several at once, so that the next batch is made while the store works."""

    async def write(waiting: Iterator[Sequence[Record]]) -> None:
        for batch in waiting:
            await store.write(batch)

    shared = iter(batches)
    await asyncio.gather(*(write(shared) for _ in range(_WRITES_IN_FLIGHT)))
