"""What is concealed apart from memories, a session's branch, and a user's own settings."""

from datetime import datetime
from typing import Annotated, ClassVar, Literal

from pydantic import AfterValidator, BaseModel, Field

from memstream.api.schema.base import Request, User
from memstream.memory.input.fields import Id, OptionalId
from memstream.memory.user_settings import zone_name

MAX_LISTED_SENTENCES = 50


class ConcealedText(BaseModel):
    event_id: str
    role: str
    text: str


class Concealment(BaseModel):
    id: str
    cause: Literal["request", "erasure"] = Field(
        description="A request to forget, or an erasure that could not tell whether these sentences stated its fact."
    )
    text: str = Field(description="What was to be forgotten. Empty where it could tell something sensitive or erased.")
    memory_ids: list[str] = Field(description="The memories that the request deleted.")
    sentences: list[ConcealedText] = Field(description=f"Of its first {MAX_LISTED_SENTENCES} turns.")
    recorded_at: datetime
    undone: bool


class Concealments(BaseModel):
    concealments: list[Concealment] = Field(description="Oldest first.")
    next_cursor: str | None


class Rewind(User):
    session_id: OptionalId = Field(None, description="Without it, the session of `event_id`.")
    event_id: Id = Field(description="The turn that the session is to end with. It may be an abandoned one.")


class Rewound(BaseModel):
    abandoned: list[str] = Field(description="The event ids of the turns that this call concealed.")
    restored: list[str] = Field(description="Those of the turns that it brought back.")


class UserSettings(BaseModel):
    paused: bool = Field(False, description="New turns are acknowledged and dropped, and contexts are empty.")
    time_zone: str | None = Field(None, description="For turns and requests whose times have no offset.")


class SettingsChange(Request):
    """What is not mentioned stays."""

    clearable: ClassVar = ("time_zone",)

    paused: bool | None = None
    time_zone: Annotated[str, Field(max_length=100), AfterValidator(lambda name: name and zone_name(name))] | None = (
        Field(None, description="A name such as Asia/Seoul, or an offset such as +09:00. Null or empty: UTC.")
    )


class NewSettings(SettingsChange, User):
    pass
