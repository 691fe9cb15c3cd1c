# Generated from api/calls.py and api/schema by `make format`. Do not edit.
"""What the service answers.

A later release may add fields, which are kept in `model_extra`, and values, so no field here is a closed set.
"""

from datetime import datetime
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field


class Reply(BaseModel):
    model_config = ConfigDict(frozen=True, extra="allow", defer_build=True)


class Paged(Reply):
    next_cursor: str | None


class Fault(Reply):
    field: str
    detail: str


class Problem(Reply):
    """RFC 9457."""

    type: str = "about:blank"
    title: str = ""
    status: int
    detail: str
    field: str | None = None
    errors: list[Fault] = Field([])


class Export(Reply):
    lines: list[str]


class Failure(Reply):
    user_id: str
    event_id: str
    reason: str


class Published(Reply):
    event_ids: list[str]
    failed: list[Failure] = Field([])
    reached: bool = False


class DrawnFact(Reply):
    memory_id: str
    version: int
    outcome: str
    text: str
    quote: str | None = None
    proposal_id: str | None = None


class RefusedFact(Reply):
    reason: str
    text: str | None = None
    quote: str | None = None


class TurnStatus(Reply):
    state: str
    reason: str | None = None
    facts: list[DrawnFact] = Field([])
    refused: list[RefusedFact] = Field([])


class Item(Reply):
    id: str
    kind: str
    text: str
    sources: list[str]
    version: int
    timestamp: datetime
    recorded_at: datetime
    session_id: str | None
    agent_id: str | None
    name: str | None
    speaker_id: str | None
    metadata: dict[str, Any]


class Fact(Item):
    type: str
    subject: str | None
    importance: float | None
    confidence: float | None
    date: str | None
    valid_from: datetime
    valid_to: datetime | None
    expires_at: datetime | None
    confirmed: bool
    applies_when: str | None = None
    hidden: bool = False
    sensitive: bool = False
    labels: list[str] = Field([])
    quote: str | None = None
    from_other_text: bool = False


class Scored(Item):
    score: float
    relevance: float | None = None
    outdated: bool
    passage: str | None
    explain: dict[str, float] | None = None
    reasons: list[str] | None = None


class FactResult(Fact, Scored):
    pass


class Quoted(Item):
    role: str | None
    tool_text: str = ""


class TextResult(Quoted, Scored):
    cites: list[str] = Field([])
    overview: bool = False


class Results(Reply):
    results: list[Annotated[FactResult | TextResult, Field(union_mode="left_to_right")]]


class Citation(Reply):
    id: str
    kind: str
    sources: list[str]
    version: int = 1
    section: str = ""
    relevance: float | None = None
    explain: dict[str, float] | None = None
    reasons: list[str] | None = None


class Context(Reply):
    text: str
    tokens: int
    items: list[Citation]
    trace_id: str = ""


class Profile(Reply):
    text: str
    tokens: int
    items: list[Citation]


class Trace(Reply):
    id: str
    time: datetime | None
    items: list[Quoted]


class MemoryPage(Paged):
    memories: list[Fact]
    next_cursor: str | None


class Version(Fact):
    op: str
    current: bool
    actor: str
    model: str | None
    author: str | None = None
    reason: str | None = None
    withdrawn: bool = False


class History(Reply):
    versions: list[Version]


class Blamed(Version):
    turns: list[Quoted]
    sentence: str | None = None


class Blame(Reply):
    versions: list[Blamed]


class Words(Reply):
    change: str
    text: str


class Difference(Reply):
    before: Version
    after: Version
    fields: list[str]
    words: list[Words]


class Differences(Reply):
    added: list[Fact]
    changed: list[Difference]
    removed: list[Fact]


class Log(History, Paged):
    next_cursor: str | None


class Proposed(Reply):
    memory_id: str
    op: str
    before: str
    after: str


class Proposal(Reply):
    id: str
    user_id: str = ""
    state: str
    reason: str | None
    timestamp: datetime
    sources: list[str]
    model: str | None
    changes: list[Proposed]


class Proposals(Paged):
    proposals: list[Proposal]
    next_cursor: str | None = None


class Edge(Reply):
    subject: str
    relation: str
    object: str
    subject_type: str
    object_type: str
    subject_id: int
    object_id: int
    memory_id: str
    version: int
    text: str
    valid_from: datetime
    valid_to: datetime | None
    sources: list[str]


class Edges(Paged):
    edges: list[Edge]
    next_cursor: str | None


class Link(Reply):
    memory: Fact
    entity: str | None
    similarity: float


class Links(Reply):
    links: list[Link]


class Reflection(Reply):
    id: str
    text: str
    timestamp: datetime
    recorded_at: datetime
    model: str | None
    withdrawn: bool
    evidence: list[Version]


class Reflections(Reply):
    reflections: list[Reflection]
    note: str | None


class Document(Reply):
    """A version of a block or a note."""

    id: str
    name: str
    text: str
    version: int
    limit: int | None
    deleted: bool
    recorded_at: datetime
    author: str | None


class Blocks(Reply):
    blocks: list[Document]


class Documents(Reply):
    versions: list[Document]


class Compacted(Reply):
    summary: str
    turns: list[Quoted]
    tokens: int
    left_out: int
    unsummarized: int
    pressure: float
    level: str


class Tools(Reply):
    tools: list[dict[str, Any]]


class ToolResult(Reply):
    content: str
    is_error: bool = False


class Notes(Reply):
    notes: list[Document]


class Erased(Reply):
    erased: bool = True


class Users(Paged):
    users: list[str]
    next_cursor: str | None


class Imported(Reply):
    imported: int
    skipped: int


class Queued(Reply):
    queued: int


class Letter(Reply):
    id: str
    stage: str
    reason: str
    position: str
    time: datetime
    user_id: str | None
    event_ids: list[str]


class Letters(Reply):
    dead_letters: list[Letter]
