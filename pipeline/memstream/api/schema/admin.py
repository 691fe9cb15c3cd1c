"""Users, export and import, extraction of stored turns, and dead letters."""

from datetime import datetime
from typing import Literal, Self

from pydantic import BaseModel, Field, model_validator

from memstream.api.schema.base import MAX_PAGE, Cursor, Number, RecordId, Request, TenantCursor, User
from memstream.memory.fields import Id, Time

MAX_LINES = 500_000
MAX_LETTERS = 10_000


class UserPage(Request):
    limit: int = Field(100, ge=1, le=MAX_PAGE)
    cursor: TenantCursor = ""


class Users(BaseModel):
    users: list[str]
    next_cursor: str | None


class ExportPage(User):
    cursor: Cursor = ""


class Lines(BaseModel):
    lines: list[str]
    next_cursor: str | None


class Into(Request):
    user_id: Id | None = Field(None, description="Import as this user, whoever was exported.")
    first_line: Number = Field(1, description="The first line's number, for errors in a file that is sent in parts.")


class ImportLines(Request):
    lines: list[str] = Field([], max_length=MAX_LINES, fail_fast=True)


class Import(Into, ImportLines):
    pass


class Imported(BaseModel):
    imported: int
    skipped: int = Field(description="Lines that were there already, or whose subject has been erased here.")


class Extraction(User):
    since: Time = None
    until: Time = None
    uninferred: bool = Field(False, description="Also turns that were sent with `infer: false`.")


class Queued(BaseModel):
    queued: int


class LetterChoice(Request):
    ids: list[RecordId] = Field([], max_length=MAX_LETTERS, fail_fast=True)
    all: bool = False

    @model_validator(mode="after")
    def _one_or_the_other(self) -> Self:
        if bool(self.ids) == self.all:
            raise ValueError("give either ids or all")
        return self


class SettleLetters(LetterChoice):
    action: Literal["replay", "discard"]


class Letter(BaseModel):
    id: str
    stage: str
    reason: str
    position: str
    time: datetime
    user_id: str | None
    event_ids: list[str]


class Letters(BaseModel):
    dead_letters: list[Letter]
