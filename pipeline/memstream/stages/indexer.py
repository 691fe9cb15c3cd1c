"""turns → commands. Validates and embeds each turn. No language model is involved, so freshness never waits on one."""

from collections.abc import Sequence
from dataclasses import dataclass

from memstream.log.base import Message, Outgoing, addressed
from memstream.log.topics import COMMANDS
from memstream.memory.ids import DEFAULT_TENANT, digest, turn_id
from memstream.memory.messages import Command
from memstream.memory.records import Draft
from memstream.memory.turns import Turn, TurnSender, read_json, read_turn
from memstream.memory.wire import Position, validate
from memstream.models.base import with_passages
from memstream.stages.base import Casualty, Tools

MAX_BATCH_TURNS = 16  # the first turn of a batch waits for the last one's vectors
MAX_BATCH_CHARS = 32_000


@dataclass(frozen=True)
class Arrival:
    turn: Turn
    origin: Position


def read(message: Message) -> Arrival:
    return Arrival(read_turn(message.value), message.origin)


def lane(arrival: Arrival) -> str:
    """From the turn itself: producers differ in how they key and partition, and some do not key at all."""
    return arrival.turn.owner


def fits(batch: Sequence[Arrival], arrival: Arrival) -> bool:
    return len(batch) < MAX_BATCH_TURNS and sum(len(a.turn.content) for a in [*batch, arrival]) <= MAX_BATCH_CHARS


def casualty(message: Message) -> Casualty:
    sender = validate(TurnSender, read_json(message.value))
    return Casualty(sender.tenant or DEFAULT_TENANT, sender.user_id, (sender.event_id_at(message.origin),))


async def index(arrivals: Sequence[Arrival], tools: Tools) -> list[Outgoing]:
    drafts = await with_passages(tools.embedder, [_draft(arrival) for arrival in arrivals])
    commands = [
        Command(
            id=digest(str(arrival.origin)),
            tenant=arrival.turn.tenant or DEFAULT_TENANT,
            user_id=arrival.turn.user_id,
            actor="indexer",
            embedder=tools.embedder.identity,
            origin=arrival.origin,
            reads={draft.id: 0},
            drafts=(draft,),
        )
        for arrival, draft in zip(arrivals, drafts, strict=True)
    ]
    return [addressed(COMMANDS, command) for command in commands]


def _draft(arrival: Arrival) -> Draft:
    turn = arrival.turn
    event_id = turn.event_id_at(arrival.origin)
    return Draft(
        kind="turn",
        id=turn_id(turn.owner, event_id),
        actor="indexer",
        text=turn.content,
        timestamp=turn.timestamp or arrival.origin.time,
        sources=(event_id,),
        session_id=turn.session_id,
        agent_id=turn.agent_id,
        role=turn.role,
        name=turn.name,
        speaker_id=turn.speaker_id,
        infer=turn.infer,
        metadata=turn.metadata,
    )
