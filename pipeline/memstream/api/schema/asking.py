"""A question for the model, and its answer."""

from typing import Any

from pydantic import BaseModel, Field

from memstream.api.schema.base import NonBlank
from memstream.api.schema.retrieval import Scope

MAX_ASKING_TOKENS = 32_000


class Question(Scope):
    query: NonBlank
    response_schema: dict[str, Any] | None = Field(None, description="A JSON Schema of an object, for `data`.")
    max_tokens: int = Field(
        4000, ge=200, le=MAX_ASKING_TOKENS, description="Of the context that the model starts with."
    )


class AnswerCitation(BaseModel):
    id: str
    kind: str
    version: int
    sources: list[str]
    user_id: str
    quote: str = Field(description="The words that the answer rests on, as the model was shown them.")


class Answer(BaseModel):
    known: bool = Field(description="False if the memory does not say. Then there is no answer, data or citation.")
    answer: str
    data: dict[str, Any] | None = Field(description="The answer in the shape of `response_schema`.")
    citations: list[AnswerCitation]
    searches: list[str] = Field(description="What the model searched for besides `query`.")
