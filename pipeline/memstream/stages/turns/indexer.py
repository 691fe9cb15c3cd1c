"""turns → commands. Validates, redacts and embeds each turn. Freshness never waits on a language model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from memstream.log.base import Message, Outgoing, addressed
from memstream.log.limits import DEFINED_LIMITS
from memstream.log.topics import COMMANDS
from memstream.memory.ids import DEFAULT_TENANT, digest, turn_id
from memstream.memory.messages import Command
from memstream.memory.records import Draft, MarkerDraft, TurnDraft
from memstream.memory.turns import Turn, TurnSender, read_json, read_turn
from memstream.memory.values import Erasure
from memstream.memory.wire import Position, validate
from memstream.models.indexing import with_passages
from memstream.stages.base import AffectedTurns, Processor, Resources
from memstream.stages.turns.index_size import with_index_within

MAX_BATCH_TURNS = 16  # the first turn of a batch waits for the last one's vectors
MAX_BATCH_CHARS = 32_000


@dataclass(frozen=True)
class Arrival:
    turn: Turn
    origin: Position


def read(message: Message) -> Arrival:
    return Arrival(read_turn(message.value), message.origin)


def lane(arrival: Arrival) -> str:
    """The turn's owner. The message key is not used: producers differ in how they key, and some do not key at all."""
    return arrival.turn.owner


def fits(batch: Sequence[Arrival], arrival: Arrival) -> bool:
    chars = sum(len(each.turn.content) + len(each.turn.tool_text) for each in [*batch, arrival])
    return len(batch) < MAX_BATCH_TURNS and chars <= MAX_BATCH_CHARS


def affected_turns(message: Message) -> AffectedTurns:
    sender = validate(TurnSender, read_json(message.value))
    return AffectedTurns(sender.tenant or DEFAULT_TENANT, sender.user_id, (sender.event_id_at(message.origin),))


async def index(arrivals: Sequence[Arrival], resources: Resources) -> list[Outgoing]:
    return [addressed(COMMANDS, command) for command in await commands_for(arrivals, resources)]


async def commands_for(arrivals: Sequence[Arrival], resources: Resources) -> list[Command]:
    embedder, limits = resources.embedder, resources.log.limits() if resources.log else DEFINED_LIMITS
    for arrival in arrivals:  # a producer can put a turn on the topic that the service would have refused
        limits.check_content("content", arrival.turn.content)
    drafts = await with_passages(embedder, [_draft(arrival) for arrival in arrivals])
    return [
        Command(
            id=digest(str(arrival.origin)),
            tenant=arrival.turn.tenant or DEFAULT_TENANT,
            user_id=arrival.turn.user_id,
            actor="indexer",
            embedder=embedder.identity,
            origin=arrival.origin,
            drafts=(with_index_within(draft, limits.message_bytes[COMMANDS]),),
            erasure=Erasure(scope="message", targets=(draft.id,)) if draft.kind == "deletion" else None,
        )
        for arrival, draft in zip(arrivals, drafts, strict=True)
    ]


def _draft(arrival: Arrival) -> Draft:
    """The draft of a turn or of its deletion. The committer assigns the version."""
    turn = arrival.turn
    event_id, said_at = turn.event_id_at(arrival.origin), turn.timestamp or arrival.origin.time
    identity: dict[str, Any] = {"id": turn_id(turn.owner, event_id), "sources": (event_id,), "actor": "indexer"}
    if turn.op == "delete":
        return MarkerDraft(kind="deletion", timestamp=said_at, **identity)
    return TurnDraft(
        kind="turn",
        **identity,
        op="update" if turn.op == "edit" else "add",
        edited_at=said_at if turn.op == "edit" else None,
        text=turn.content if turn.content.strip() or not turn.tool_text else "",
        tool_text=turn.tool_text,
        timestamp=said_at,
        session_id=turn.session_id,
        agent_id=turn.agent_id,
        role=turn.role,
        name=turn.name,
        speaker_id=turn.speaker_id,
        infer=turn.infer,
        metadata=turn.metadata,
    )


PROCESSOR = Processor[Arrival](read=read, lane=lane, fits=fits, run=index, affected_turns=affected_turns)
