"""Compaction of a session, and an agent's tools."""

from typing import Any, Literal

from pydantic import BaseModel, Field

from memstream.api.schema.base import MAX_CONTEXT_TOKENS, Phrase, Quoted, User, UserAt
from memstream.memory.input.fields import Id


class Compaction(UserAt):
    session_id: Id | None = Field(None, description="Without it, the turns that were sent without one.")
    max_tokens: int = Field(2000, ge=1, le=MAX_CONTEXT_TOKENS)


class Compacted(BaseModel):
    summary: str
    turns: list[Quoted] = Field(description="The latest that fit, oldest first.")
    tokens: int
    left_out: int
    unsummarized: int = Field(description="Of the turns left out, those that the summary does not reach either.")
    pressure: float = Field(description="The whole session's tokens over the budget.")
    level: Literal["ok", "warning", "full"]


class Tools(BaseModel):
    tools: list[dict[str, Any]]


class ToolCall(User):
    name: Phrase
    arguments: str | dict[str, Any] = Field("{}", description="As the model gave them.")


class ToolResult(BaseModel):
    content: str
    is_error: bool = False
