"""backfill → commands, changes. Indexes history, and hands stored turns to the fact lane, behind the live traffic."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from memstream.log.base import Message, Outgoing, addressed
from memstream.log.topics import CHANGES
from memstream.memory.messages import Change
from memstream.memory.turns import Turn, TurnSender, read_json
from memstream.memory.wire import Position, validate
from memstream.stages.base import Processor, Resources
from memstream.stages.turns import indexer
from memstream.store.reader import open_reader

EXTRACT = "extract"  # the `op` of a request to put a stored turn through the fact lane
MAX_BATCH = 8

_batch_locks: WeakKeyDictionary[asyncio.AbstractEventLoop, asyncio.Lock] = WeakKeyDictionary()


@dataclass(frozen=True)
class Item:
    sender: TurnSender  # a whole turn, unless it asks for extraction
    origin: Position


def read(message: Message) -> Item:
    fields = read_json(message.value)
    asks = isinstance(fields, dict) and fields.get("op") == EXTRACT
    return Item(validate(TurnSender if asks else Turn, fields), message.origin)


def fits(batch: Sequence[Item], item: Item) -> bool:
    chars = sum(len(each.sender.content) for each in [*batch, item] if isinstance(each.sender, Turn))
    return type(item.sender) is type(batch[0].sender) and len(batch) < MAX_BATCH and chars <= indexer.MAX_BATCH_CHARS


async def backfill(items: Sequence[Item], resources: Resources) -> list[Outgoing]:
    """Runs one small batch at a time and awaits its commit, so that a live turn never queues behind more than that."""
    arrivals = [indexer.Arrival(item.sender, item.origin) for item in items if isinstance(item.sender, Turn)]
    needs_fact_lane = not arrivals or any(arrival.turn.infer for arrival in arrivals)
    await resources.wait_for_headroom(needs_fact_lane)
    async with _batch_locks.setdefault(asyncio.get_running_loop(), asyncio.Lock()):
        await resources.wait_for_headroom(needs_fact_lane)
        if not arrivals:
            return await _announce_again(items, resources)
        await resources.submit(*await indexer.commands_for(arrivals, resources))
    return []


async def _announce_again(items: Sequence[Item], resources: Resources) -> list[Outgoing]:
    """Announces stored turns again, with `infer` set. A stage skips a turn that it has already finished."""
    reader = await open_reader(resources.store, items[0].sender.owner)
    turns = await reader.turns(item.sender.event_id_at(item.origin) for item in items)
    copies = (turn.model_copy(update={"infer": True, "actor": "backfill"}) for turn in turns.values())
    return [
        addressed(
            CHANGES,
            Change(**turn.ownership, command_id="", position=items[0].origin, outcome="skipped", records=(turn,)),
        )
        for turn in copies
    ]


PROCESSOR = Processor[Item](
    read=read,
    lane=lambda item: item.sender.owner,
    fits=fits,
    run=backfill,
    affected_turns=indexer.affected_turns,
    submits=True,
)
