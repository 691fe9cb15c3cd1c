"""What callers send. An unknown option is an error: ignoring a filter would return what it was meant to exclude."""

from typing import Annotated, Literal, Self, get_args

from pydantic import BaseModel, ConfigDict, Field, model_validator

from memstream.memory.fields import Id, Metadata, Text, Time
from memstream.memory.records import FactType, SearchKind
from memstream.memory.turns import Turn

MAX_TURNS = 1000
MAX_RESULTS = 200
MAX_PAGE = 1000
MAX_TEXT_CHARS = 32_000
DEFAULT_WAIT_SECONDS = 30.0
MAX_WAIT_SECONDS = 600.0

Wait = Literal["searchable", "resolved"]
Words = Annotated[Text, Field(max_length=MAX_TEXT_CHARS, pattern=r"\S")]


class Request(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class TurnBatch(BaseModel):
    turns: list[Turn] = Field(max_length=MAX_TURNS)


class Search(Request):
    user_id: Id
    query: Words
    limit: int = Field(10, ge=1, le=MAX_RESULTS)
    kinds: Annotated[list[SearchKind], Field(min_length=1)] | None = Field(None, examples=[get_args(SearchKind)])
    as_of: Time = Field(None, description="Return what had been said, and what was true, at this time.")
    now: Time = Field(None, description="The time against which memories expire. The default is the clock's.")


class NewMemory(Request):
    user_id: Id
    text: Words
    type: FactType = "profile"
    expires_at: Time = None
    metadata: Metadata = {}


class LetterChoice(Request):
    ids: list[str] = []
    all: bool = False

    @model_validator(mode="after")
    def _one_or_the_other(self) -> Self:
        if bool(self.ids) == self.all:
            raise ValueError("give either ids or all")
        return self
