"""Change events, a page at a time."""

from typing import Literal

from pydantic import BaseModel, Field

from memstream.api.schema.base import MAX_PAGE, Request
from memstream.memory.change_events import ChangeEvent
from memstream.memory.input.fields import Id

MAX_EVENT_CURSOR_CHARS = 16_000  # it has an offset for each partition


class EventQuery(Request):
    user_id: Id | None = Field(None, description="Without it, those of every user that the key may read.")
    cursor: str = Field("", max_length=MAX_EVENT_CURSOR_CHARS, description="Either cursor of an earlier reply.")
    start: Literal["earliest", "latest"] = Field(
        "earliest", description="Where to begin without a cursor: at the oldest change that the log holds, or now."
    )
    limit: int = Field(100, ge=1, le=MAX_PAGE)


class ChangeEvents(BaseModel):
    events: list[ChangeEvent]
    next_cursor: str | None = Field(description="Given while there is more to read now, even if this page is empty.")
    resume_cursor: str = Field(description="Always given. Keep it, and ask with it later for what has come since.")
