"""What an erasure names, what it would remove, and what it removed."""

from datetime import datetime
from typing import Literal, Self

from pydantic import BaseModel, Field, model_validator

from memstream.api.schema.base import MAX_PAGE, Phrase, Request, User
from memstream.api.schema.documents import BlockName
from memstream.memory.erasure.removed import Removed
from memstream.memory.input.fields import Id
from memstream.memory.wire import omitted_if_none

MAX_EXCERPT_CHARS = 300
_SPEAKER = "A `speaker_id` or, with `user_id`, the `name` of that room's turns that have no id."


class Session(User):
    session_id: Id


class Speaker(Request):
    speaker: Id = Field(description=_SPEAKER)
    user_id: Id | None = Field(None, description="The room, if `speaker` is a name.")


class Erased(BaseModel):
    erased: bool = Field(True, description="The erasure is in force, also if nothing matched.")
    matched: bool = Field(False, description="Whether anything that was stored has been removed.")
    removed: Removed = Removed()


class ErasureQuery(Request):
    """`speaker` alone, or `user_id` with at most one of the session, speaker, memory, block and note."""

    user_id: Id | None = None
    session_id: Id | None = None
    memory_id: Id | None = None
    block: BlockName | None = Field(None, description="A block's name.")
    note: Phrase | None = Field(None, description="A note's path.")
    speaker: Id | None = Field(None, description=_SPEAKER)
    limit: int = Field(100, ge=0, le=MAX_PAGE, description="Of each list. The counts are always whole.")

    @model_validator(mode="after")
    def _names_one_thing(self) -> Self:
        parts = sum(each is not None for each in (self.session_id, self.memory_id, self.block, self.note, self.speaker))
        if parts > 1 or not (self.user_id or self.speaker):
            raise ValueError(
                "give speaker alone, or user_id with at most one of session_id, speaker, memory_id, block and note"
            )
        return self


class AffectedMemory(BaseModel):
    user_id: str
    id: str
    outcome: Literal["erased", "changed", "kept"] = Field(
        description="All of it goes; it says something else afterwards; or only its history or sources change."
    )
    text: str = Field(description="Its current words or, if it no longer holds, its last.")
    after: str | None = omitted_if_none("What it will say. Absent if it will not hold.")


class AffectedTurn(BaseModel):
    user_id: str
    event_id: str
    session_id: str | None
    role: str
    name: str | None
    speaker_id: str | None
    timestamp: datetime
    text: str = Field(description=f"The first {MAX_EXCERPT_CHARS} characters of what goes.")
    outcome: Literal["erased", "shortened", "concealed"] = Field(
        "erased", description="All of it goes; these sentences go; or these may state it, and are only concealed."
    )


class ErasurePreview(BaseModel):
    matched: bool = Field(description="Whether anything that is stored would be removed.")
    removed: Removed
    memories: list[AffectedMemory] = Field(description="Those that would go come first.")
    turns: list[AffectedTurn]
    truncated: bool = Field(description="A list was cut at `limit`.")
