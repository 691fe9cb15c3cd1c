"""Versions, the log, differences and blame."""

from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, Field, model_validator

from memstream.api.schema.base import ById, Number, Quoted, User
from memstream.api.schema.memories import Fact
from memstream.memory.input.fields import Time


class Version(Fact):
    op: Literal["add", "update", "delete"]
    current: bool
    actor: str
    model: str | None
    author: str | None = Field(None, description="The name of the API key that wrote it.")
    reason: str | None = None
    withdrawn: bool = Field(False, description="Every turn that stated it has been edited, or it was undone.")
    never_held: bool = Field(
        False, description="The next statement is dated no later than this one, so no `as_of` returns it."
    )

    @model_validator(mode="after")
    def _mark_empty_span(self) -> Self:
        self.never_held = not self.withdrawn and self.valid_to is not None and self.valid_to <= self.valid_from
        return self


class History(BaseModel):
    versions: list[Version]


class Log(History):
    next_cursor: str | None


class Blamed(Version):
    turns: list[Quoted]
    sentence: str | None = Field(None, description="The whole sentence around its quote.")


class Blame(BaseModel):
    versions: list[Blamed]


class VersionDiff(ById):
    from_version: Number | None = Field(None, description="The default is the one before `to_version`.")
    to_version: Number | None = Field(None, description="The default is the last.")


def _given(time: datetime | None) -> datetime:
    if time is None:
        raise ValueError("must be a time")
    return time


class TimeDiff(User):
    since: Annotated[Time, AfterValidator(_given)]
    until: Time = Field(None, description="The default is now.")
    by: Literal["recorded", "valid"] = Field("recorded", description="What was believed then, or what was true then.")


class Words(BaseModel):
    change: Literal["same", "removed", "added"]
    text: str


class Difference(BaseModel):
    before: Version
    after: Version
    fields: list[str] = Field(description="Those that differ.")
    words: list[Words]


class Differences(BaseModel):
    added: list[Fact]
    changed: list[Difference]
    removed: list[Fact]
