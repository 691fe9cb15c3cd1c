"""What an erasure names, other than a user or an id."""

from pydantic import BaseModel, Field

from memstream.api.schema.base import Request, User
from memstream.memory.fields import Id


class Session(User):
    session_id: Id


class Speaker(Request):
    speaker: Id = Field(description="The `speaker_id` or, of turns that have none, the `name`.")


class Erased(BaseModel):
    erased: bool = True
