"""Reading sessions and their turns."""

import re
from datetime import datetime
from typing import Annotated

from pydantic import AfterValidator, BaseModel, Field

from memstream.api.schema.base import MAX_PAGE, Quoted, User
from memstream.api.schema.turns import TurnStatus
from memstream.memory.input.fields import OptionalId
from memstream.memory.wire import omitted_if_none

MAX_LISTED_SPEAKERS = 20


def _cursor(text: str) -> str:
    if text and not re.fullmatch(r"(?:after|before)_-?[0-9]{1,18}_[0-9]{1,16}", text):
        raise ValueError("is not a cursor that this call gave")
    return text


class ListSessions(User):
    limit: int = Field(100, ge=1, le=MAX_PAGE)
    cursor: Annotated[str, AfterValidator(_cursor)] = ""


class SessionSpeaker(BaseModel):
    role: str
    name: str | None
    speaker_id: str | None


class ListedSession(BaseModel):
    session_id: str | None = Field(description="Null for the turns that were sent without one.")
    turns: int = Field(description="How many of its turns the caller may see.")
    first_at: datetime
    last_at: datetime
    speakers: list[SessionSpeaker] = Field(
        description=f"The first {MAX_LISTED_SPEAKERS}, in the order that they spoke."
    )
    opening: str = Field(description="The start of its first turn by a user, or else of its first turn.")


class SessionPage(BaseModel):
    sessions: list[ListedSession] = Field(description="The one with the latest turn comes first.")
    next_cursor: str | None


class ListTurns(ListSessions):
    session_id: OptionalId = Field(
        None, description="Without it, the session of `around`, or else all of the user's turns."
    )
    sessionless: bool = Field(False, description="Only the turns that were sent without a `session_id`.")
    around: OptionalId = Field(None, description="An event id. The first page has this turn in its middle.")
    latest: bool = Field(False, description="Without `around`: the first page is the last one.")
    include_status: bool = Field(False, description="Give each turn's state, and the facts it gave or had refused.")


class ListedTurn(Quoted):
    event_id: str
    edited: bool
    status: TurnStatus | None = omitted_if_none("With `include_status`: what `GET /v1/turns/status` gives.")


class TurnPage(BaseModel):
    turns: list[ListedTurn] = Field(description="In the order that they were said. Long turns make a page shorter.")
    next_cursor: str | None = Field(description="Gives the later turns.")
    previous_cursor: str | None = Field(description="Gives the earlier turns.")
