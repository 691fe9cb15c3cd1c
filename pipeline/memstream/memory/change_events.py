"""The public change events, and what they take from a change. Pure.

An event holds no text, which could be hidden or erased after it has been sent. Its consumer fetches that with a key.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal
from urllib.parse import quote

from pydantic import BaseModel, Field

from memstream.memory.ids import digest, partition_owner
from memstream.memory.messages import Change
from memstream.memory.records import Record
from memstream.memory.wire import omitted_if_none

MAX_ERASED_IDS = 1000
NOTICED_KINDS = ("fact", "evidence", "withdrawal", "proposal", "tombstone")  # no other record calls for an event

EventType = Literal[
    "memstream.fact.added.v1",
    "memstream.fact.updated.v1",
    "memstream.fact.retracted.v1",
    "memstream.proposal.waiting.v1",
    "memstream.erased.v1",
]
EventOp = Literal["add", "update", "delete", "withdraw", "repeat", "propose", "erase"]


class ChangeEventData(BaseModel):
    tenant: str
    sequence: str = Field(description="16 digits, which rise from each event of a user to the next.")
    op: EventOp = Field(
        description="`withdraw`: a turn that stated the fact was edited or rejected."
        " `repeat`: an earlier version was said again."
    )
    user_id: str | None = omitted_if_none("Left out of an erasure, which names its user by `subject` alone.")
    memory_id: str | None = omitted_if_none("The fact.")
    version: int | None = omitted_if_none(
        "The version that was written or, for `withdraw` and `repeat`, that holds now."
    )
    proposal_id: str | None = omitted_if_none("The proposal that waits.")
    scope: str | None = omitted_if_none(
        "What was erased: `user`, `session`, `speaker`, `memory`, `message` or `expired`."
    )
    memory_ids: list[str] | None = omitted_if_none(
        "The facts that a proposal would change, or that an erasure removed in whole or in part."
        " Left out when a whole user is erased."
    )
    proposal_ids: list[str] | None = omitted_if_none("The proposals that an erasure removed.")
    truncated: bool | None = omitted_if_none(
        f"An erasure reached more than the {MAX_ERASED_IDS:,} ids that a list holds, so read the user anew."
    )


class ChangeEvent(BaseModel):
    """A CloudEvent in its JSON format. A later release may add fields and types, which a consumer should ignore."""

    specversion: Literal["1.0"]
    id: str = Field(description="The same whenever the event is delivered again, on the topic or over HTTP.")
    source: str = Field(description="/NAMESPACE/tenants/TENANT, with the tenant percent-encoded.")
    type: EventType
    subject: str = Field(description="A hash of tenant and user, and the event's key on the topic.")
    time: datetime = Field(description="When the log accepted the change.")
    datacontenttype: Literal["application/json"]
    data: ChangeEventData


@dataclass(frozen=True, slots=True)
class Notice:
    """A record that may call for an event, without its text. The user's other records say which event, if any."""

    tenant: str
    user_id: str
    owner: str
    kind: str
    id: str
    version: int
    op: EventOp
    seq: int
    time: datetime
    named: tuple[str, ...]  # the facts of a proposal, or all that an erasure reached if that is known
    scope: str | None

    def event(self, namespace: str, type: EventType, **data: Any) -> ChangeEvent:
        user_id = None if self.scope else self.user_id
        return ChangeEvent(
            specversion="1.0",
            id=digest("change event", self.owner, self.seq, round(self.time.timestamp() * 1000)),
            source=f"/{namespace}/tenants/{quote(self.tenant, safe='')}",
            type=type,
            subject=self.owner,
            time=self.time,
            datacontenttype="application/json",
            data=ChangeEventData(tenant=self.tenant, sequence=f"{self.seq:016d}", op=self.op, user_id=user_id, **data),
        )


def notices_in(change: Change) -> list[Notice]:
    return sorted(_notices_of(change), key=lambda notice: notice.seq)


def _notices_of(change: Change) -> Iterator[Notice]:
    for record in change.records if change.outcome == "applied" else ():
        if not (op := _op(record, change)):
            continue
        named: tuple[str, ...] = ()
        if record.kind == "proposal":
            named = tuple(draft.id for draft in record.proposed)
        elif record.kind == "tombstone":
            named = record.erasure.targets if record.erasure.scope == "expired" else change.dropped
        yield Notice(
            tenant=change.tenant,
            user_id=record.user_id,
            owner=change.owner,
            kind=record.kind,
            id=record.id,
            version=record.version,
            op=op,
            seq=record.seq,
            time=change.position.time,
            named=named,
            scope=record.erasure.scope if record.kind == "tombstone" else None,
        )


def _op(record: Record, change: Change) -> EventOp | None:
    match record.kind:
        case "fact":
            return "update" if record.ends_at else record.op
        case "evidence":
            return "repeat"
        case "withdrawal":
            return "withdraw"
        case "proposal" if record.proposed:
            return "propose"
        # A speaker's erasure also leaves a tombstone on each partition. That one is no user's, and removes nothing.
        case "tombstone" if record.erasure.scope != "edit":
            return None if change.owner == partition_owner(change.tenant, change.position.partition) else "erase"
    return None
