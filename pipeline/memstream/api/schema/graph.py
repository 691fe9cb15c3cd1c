"""The graph, links between facts, and insights."""

from datetime import datetime

from pydantic import BaseModel, Field

from memstream.api.schema.base import Paging, Phrase, User
from memstream.api.schema.history import Version
from memstream.api.schema.memories import Fact
from memstream.memory.input.fields import Time


class GraphQuery(Paging):
    entity: Phrase | None = Field(None, description="A name or alias. Without it, all edges.")
    hops: int = Field(1, ge=1, le=2)
    as_of: Time = None
    closed: bool = Field(False, description="Also edges that had closed by then.")


class Edge(BaseModel):
    subject: str
    relation: str
    object: str
    subject_type: str
    object_type: str
    subject_id: int = Field(description="Tells entities of one name apart, within a reply.")
    object_id: int
    memory_id: str
    version: int
    text: str = Field(description="The fact that states it.")
    valid_from: datetime
    valid_to: datetime | None
    sources: list[str]


class Edges(BaseModel):
    edges: list[Edge]
    next_cursor: str | None


class Link(BaseModel):
    memory: Fact
    entity: str | None = Field(description="One that both are about.")
    similarity: float


class Links(BaseModel):
    links: list[Link]


class ReflectionQuery(User):
    as_of: Time = None
    withdrawn: bool = Field(False, description="Also those whose evidence no longer holds.")


class Reflection(BaseModel):
    id: str
    text: str
    timestamp: datetime
    recorded_at: datetime
    model: str | None
    withdrawn: bool
    evidence: list[Version]


class Reflections(BaseModel):
    reflections: list[Reflection]
    note: str | None = Field(description="Why there can be none.")
