"""What callers get back."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field

from memstream.memory.fold import Memory, Span
from memstream.memory.messages import DeadLetter
from memstream.memory.progress import State
from memstream.memory.records import FactType, Record
from memstream.retrieval.ranking import Result


class Failure(BaseModel):
    user_id: str
    event_id: str
    reason: str


class Published(BaseModel):
    event_ids: list[str]
    failed: list[Failure] = Field([], description="Turns that were dead-lettered while the call waited.")
    reached: bool = Field(False, exclude=True)


class TurnStatus(BaseModel):
    state: State
    reason: str | None = None


class Item(BaseModel):
    id: str
    kind: str
    text: str
    sources: list[str] = Field(description="Event ids of the turns that it quotes or was extracted from.")
    version: int
    timestamp: datetime = Field(description="When it was said.")
    recorded_at: datetime
    session_id: str | None
    agent_id: str | None
    name: str | None
    speaker_id: str | None
    metadata: dict[str, Any]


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


class Version(Fact):
    op: Literal["add", "update", "delete"]
    current: bool
    actor: str
    model: str | None


class FactResult(Fact):
    score: float
    outdated: bool = False


class TextResult(Item):
    score: float
    role: str | None
    outdated: bool = Field(description="A fact drawn from this turn has since been superseded or retracted.")
    passage: str | None = Field(description="The part that matched, if the text is long.")


class Results(BaseModel):
    results: list[FactResult | TextResult]


class MemoryPage(BaseModel):
    memories: list[Fact]
    next_cursor: str | None


class History(BaseModel):
    versions: list[Version]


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


def fact_fields(memory: Memory[Record], span: Span[Record]) -> dict[str, Any]:
    sources = memory.sources(span.version.version)
    return dict(span.version) | {"sources": sources, "valid_from": span.valid_from, "valid_to": span.valid_to}


def result_of(result: Result) -> FactResult | TextResult:
    score = round(result.score, 6)
    if result.memory and result.span:
        return FactResult(**fact_fields(result.memory, result.span), score=score)
    record, passage = result.record, result.passage
    matched = record.text[passage.start : passage.end] if len(record.passages) > 1 else None
    return TextResult(**dict(record), score=score, outdated=result.outdated, passage=matched)


def letter_of(letter: DeadLetter) -> Letter:
    return Letter(**dict(letter) | {"position": str(letter.position), "time": letter.position.time})
