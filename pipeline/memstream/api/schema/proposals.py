"""Changes that wait for a person."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from memstream.api.schema.base import MAX_PAGE, ById, Request, TenantCursor
from memstream.memory.input.fields import Id
from memstream.memory.ledger.proposals import ProposalState
from memstream.memory.wire import omitted_if_none

DecisionOutcome = Literal["approved", "rejected", "kept", "already_held", "already_decided"]


class ProposalQuery(Request):
    user_id: Id | None = Field(None, description="Without it, those of every user that the key may read.")
    limit: int | None = Field(None, ge=1, le=MAX_PAGE, description="The default is all of one user's, or else 100.")
    cursor: TenantCursor = ""
    state: Literal[ProposalState, "open", "all"] = Field("pending", description="`open` is pending or stale.")


class Rejection(ById):
    keep: bool = Field(False, description="Keep what was said as a memory of its own.")


class Proposed(BaseModel):
    memory_id: str
    op: Literal["add", "update", "delete"]
    before: str = Field(description="Empty for an add.")
    after: str = Field(description="The new text or, of a delete, what was said to end it.")
    current: str | None = Field(None, description="What the memory says now. Null if it does not hold.")


class Proposal(BaseModel):
    id: str
    user_id: str = ""
    state: ProposalState
    reason: str | None = Field(
        description="Why it waits: `confirmed`, `from_other_text`, `rule`, `retires_too_many` or `policy`."
    )
    timestamp: datetime
    sources: list[str]
    model: str | None
    changes: list[Proposed]
    repeats: list[str] = Field([], description="The ids of later proposals of the same. They are decided with it.")
    kept: bool = Field(False, description="It was rejected, and what was said was kept.")
    decided_at: datetime | None = omitted_if_none()
    decided_by: str | None = omitted_if_none("The name of the API key.")
    outcome: DecisionOutcome | None = omitted_if_none(
        "What this call did. `already_held`: it rejected, and a memory already says what was to be kept."
    )


class Proposals(BaseModel):
    proposals: list[Proposal]
    next_cursor: str | None = omitted_if_none("A tenant's page can be short or empty and still have one.")
