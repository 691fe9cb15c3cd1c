"""Listing, adding and changing facts."""

from datetime import datetime
from typing import Annotated, ClassVar, Literal

from pydantic import BaseModel, Field

from memstream.api.schema.base import ById, Item, NonBlank, Number, Paging, Phrase, Request, User, UserAt
from memstream.memory.input.fields import Id, Metadata, Text, Time, at_most
from memstream.memory.values import FactType
from memstream.memory.wire import omitted_if_none

MAX_LABELS = 32
Labels = Annotated[
    list[Annotated[Text, Field(min_length=1, max_length=100), at_most(100)]], Field(max_length=MAX_LABELS)
]


class Fact(Item):
    type: FactType
    subject: str | None = Field(description="Whom it is about, if not its speaker.")
    importance: float | None
    confidence: float | None
    date: str | None = Field(description="The ISO 8601 day, week, month or year that it names.")
    valid_from: datetime
    valid_to: datetime | None
    expires_at: datetime | None
    confirmed: bool
    applies_when: str | None = None
    hidden: bool = False
    sensitive: bool = False
    labels: list[str] = Field([])
    quote: str | None = Field(None, description="The speaker's exact words, while their turn can be read.")
    role: str | None = Field(None, description="`assistant` or `tool` if it is theirs, which a policy can allow.")
    about_room: bool = Field(False, description="Any speaker in the room may update it.")
    from_other_text: bool = Field(False, description="It rests on pasted text, or on agreeing to an assistant's words.")
    state: Literal["expired", "ended", "withdrawn", "forgotten"] | None = omitted_if_none(
        "With `include_all`, or for a question about the past: why it no longer holds. It ran out, life changed, its"
        " turns were edited or abandoned, or a person removed it."
    )
    plan: Literal["past", "in_effect"] | None = omitted_if_none(
        "Its date was still to come when it was said, and has come: a plan is over, or a change has taken effect."
    )


class MemoryAt(ById, UserAt):
    pass


class ListMemories(UserAt, Paging):
    type: FactType | None = None
    label: Phrase | None = None
    include_hidden: bool = False
    include_all: bool = Field(False, description="All that is held: also what is hidden, or no longer holds.")


class MemoryPage(BaseModel):
    memories: list[Fact]
    next_cursor: str | None


class NewMemory(User):
    text: NonBlank
    type: FactType = "profile"
    expires_at: Time = None
    metadata: Metadata = Field({})
    applies_when: Phrase | None = Field(None, description="The occasion on which a reference is needed.")
    labels: Labels = Field([])
    confirmed: bool = Field(
        True, description="A change to it then needs approval. For a key that is bound to the user, false unless given."
    )
    sensitive: bool = False
    hidden: bool = False
    session_id: Id | None = None
    agent_id: Id | None = None
    timestamp: Time = Field(None, description="When it was said. The default is now.")
    idempotency_key: Id | None = Field(None, description="Sent again with the same key, it is not added again.")


class Edit(Request):
    """What is not mentioned stays."""

    clearable: ClassVar = ("expires_at", "applies_when")  # null clears these, and leaves any other as it is

    text: NonBlank | None = None
    type: FactType | None = None
    expires_at: Time = Field(None, description="Null or empty: never.")
    applies_when: Phrase | None = None
    confirmed: bool | None = None
    hidden: bool | None = None
    sensitive: bool | None = None
    labels: Labels | None = None
    metadata: Metadata = Field({}, description="Merged into what it has. A key set to null is removed.")
    version: Number | None = Field(None, description="The version that was read. If there is a later one, a conflict.")
    reason: Phrase | None = None


class EditMemory(Edit, ById):
    pass


class RetractMemory(ById):
    version: Number | None = Field(None, description="The version that was read. If there is a later one, a conflict.")
    reason: Phrase | None = None


class Revert(Request):
    version: Number = Field(description="The version to go back to.")
    expected_version: Number | None = None
    reason: Phrase | None = None


class RevertMemory(Revert, ById):
    pass
