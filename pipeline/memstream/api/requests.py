"""What callers send. An unknown option is an error: ignoring a filter would return what it was meant to exclude."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from memstream.memory.fields import Id, Metadata, Text, Time
from memstream.memory.records import FactType, SearchKind
from memstream.memory.turns import Turn

MAX_TURNS = 1000
MAX_RESULTS = 200
MAX_CONTEXT_TOKENS = 1_000_000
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


class Waiting(Request):
    wait: Wait | None = None
    timeout: float = Field(DEFAULT_WAIT_SECONDS, ge=0, le=MAX_WAIT_SECONDS)


class User(Request):
    user_id: Id


class Event(User):
    event_id: Id


class Page(User):
    limit: int = Field(100, ge=1, le=MAX_PAGE)
    cursor: str = Field("", pattern=r"^[0-9]{0,15}$")


class Search(User):
    query: Words
    limit: int = Field(10, ge=1, le=MAX_RESULTS)
    kinds: Annotated[list[SearchKind], Field(min_length=1)] | None = None
    types: Annotated[list[FactType], Field(min_length=1)] | None = Field(None, description="Only facts of these types.")
    session_id: Id | None = None
    agent_id: Id | None = None
    metadata: Metadata = Field({}, description="Each key must be there with exactly this value.")
    as_of: Time = Field(None, description="Return what had been said, and what was true, at this time.")
    known_at: Time = Field(None, description="Use only what had been recorded by this time.")
    now: Time = Field(None, description="For dates in the query, recency and expiry. The default is the clock's.")
    wait_for: list[Id] = Field([], max_length=MAX_TURNS, description="Event ids that must be searchable first.")
    explain: bool = False


class Context(Search):
    limit: int = Field(MAX_RESULTS, ge=1, le=MAX_RESULTS)
    max_tokens: int = Field(2000, ge=1, le=MAX_CONTEXT_TOKENS)


class NewMemory(User):
    text: Words
    type: FactType = "profile"
    expires_at: Time = None
    metadata: Metadata = Field({})


class LetterChoice(Request):
    ids: list[str] = Field([])
    all: bool = False

    @model_validator(mode="after")
    def _one_or_the_other(self) -> Self:
        if bool(self.ids) == self.all:
            raise ValueError("give either ids or all")
        return self
