"""commands → store and changes. The only writer."""

from collections.abc import Sequence
from dataclasses import dataclass

from memstream import metrics
from memstream.log.base import Message, Outgoing, addressed
from memstream.log.dead_letters import dead_letter
from memstream.log.topics import CHANGES
from memstream.memory.judge import Judge, tags_to_judge
from memstream.memory.messages import Change, Command
from memstream.memory.records import first_seq
from memstream.memory.wire import decode
from memstream.stages.base import Casualty, Tools
from memstream.store.base import Store

MAX_BATCH_COMMANDS = 100
MAX_BATCH_BYTES = 2 * 1024 * 1024
CONFLICT = "conflict: this event_id is already stored with other content"


@dataclass(frozen=True)
class Delivery:
    command: Command
    message: Message


def read(message: Message) -> Delivery:
    return Delivery(decode(Command, message.value), message)


def lane(delivery: Delivery) -> str:
    return delivery.command.owner


def fits(batch: Sequence[Delivery], delivery: Delivery) -> bool:
    return len(batch) < MAX_BATCH_COMMANDS and sum(len(d.message.value) for d in [*batch, delivery]) <= MAX_BATCH_BYTES


def casualty(message: Message) -> Casualty:
    command = decode(Command, message.value)
    turns = [draft.sources[0] for draft in command.drafts if draft.kind == "turn"]
    resolved = [turn.event_id for turn in command.covers if command.actor == "resolver"]
    return Casualty(command.tenant, command.user_id, (*turns, *resolved))


async def commit(deliveries: Sequence[Delivery], tools: Tools) -> list[Outgoing]:
    changes = await apply(deliveries, tools.store)
    conflicts = [
        dead_letter("committer", d.message, CONFLICT, d.command.user_id, casualty(d.message).event_ids)
        for d, change in zip(deliveries, changes, strict=True)
        if change.outcome == "conflict"
    ]
    metrics.DEAD_LETTERS.labels("committer").inc(len(conflicts))
    return [*conflicts, *(addressed(CHANGES, change) for change in changes)]


async def apply(deliveries: Sequence[Delivery], store: Store) -> list[Change]:
    """Judge and write consecutive commands of one user.

    Whatever these same commands wrote before a crash is left out of the verdict, and is written over.
    """
    first = deliveries[0]
    tags = {tag for delivery in deliveries for tag in tags_to_judge(delivery.command)}
    judge = Judge(first.command.owner, await store.find(tags, before=first_seq(first.message.position.offset)))
    changes = [judge.apply(delivery.command, delivery.message.position) for delivery in deliveries]
    await store.write([record for change in changes for record in change.records])
    return changes
