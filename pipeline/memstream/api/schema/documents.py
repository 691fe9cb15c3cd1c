"""Working-memory blocks and notes."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from memstream.api.schema.base import Phrase, Request, User, UserAt
from memstream.memory.input.fields import Text

MAX_BLOCK_CHARS = 20_000
BlockName = Annotated[str, Field(pattern=r"^[A-Za-z0-9_][A-Za-z0-9_.-]{0,63}$")]


class OneBlock(User):
    name: BlockName


class BlockAt(UserAt, OneBlock):
    pass


class BlockText(Request):
    text: Text
    limit: int | None = Field(
        None, ge=1, le=MAX_BLOCK_CHARS, description="In characters. It stays until it is changed."
    )
    version: int | None = Field(None, ge=0, description="The version that was read, or 0 for a new block.")


class PutBlock(BlockText, OneBlock):
    pass


class OneNote(User):
    path: Phrase


class NoteCommand(UserAt):
    """The input of a call to Anthropic's memory tool, with the user added."""

    command: Literal["view", "create", "str_replace", "insert", "delete", "rename"]
    path: Phrase | None = None
    view_range: tuple[int, int] | None = None
    file_text: Text | None = None
    old_str: Text | None = None
    new_str: Text | None = None
    insert_line: int | None = None
    insert_text: Text | None = None
    old_path: Phrase | None = None
    new_path: Phrase | None = None


class Document(BaseModel):
    """A version of a block or a note."""

    id: str
    name: str
    text: str
    version: int
    limit: int | None
    deleted: bool
    recorded_at: datetime
    author: str | None


class Documents(BaseModel):
    versions: list[Document]


class Blocks(BaseModel):
    blocks: list[Document]


class Notes(BaseModel):
    notes: list[Document]
