"""What callers get back."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from memstream.memory.fold import Memory, Span
from memstream.memory.messages import DeadLetter
from memstream.memory.progress import State
from memstream.memory.records import FactType, Record
from memstream.retrieval.context import Block
from memstream.retrieval.ranking import Ranked, Ranking


class Failure(BaseModel):
    user_id: str
    event_id: str
    reason: str


class Published(BaseModel):
    event_ids: list[str]
    failed: list[Failure] = Field([], description="Turns that were dead-lettered while the call waited.")
    reached: bool = Field(False, description="Whether every turn got as far as `wait`.")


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


Shares = Annotated[
    dict[str, float] | None,
    Field(description="With `explain`: each signal's share of the score.", exclude_if=lambda shares: shares is None),
]


class Scored(Item):
    score: float = Field(description="Log-odds, comparable within one reply.")
    outdated: bool = Field(description="A fact drawn from this turn has since been superseded or retracted.")
    passage: str | None = Field(description="The part that matched, if the text is long.")
    explain: Shares = None


class FactResult(Fact, Scored):
    pass


class TextResult(Scored):
    role: str | None


class Results(BaseModel):
    results: list[FactResult | TextResult]


class Citation(BaseModel):
    id: str
    kind: str
    sources: list[str]
    explain: Shares = None


class Context(BaseModel):
    text: str
    tokens: int
    items: list[Citation] = Field(description="Best first. The text's [1] is the first.")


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
    return vars(span.version) | {"sources": sources, "valid_from": span.valid_from, "valid_to": span.valid_to}


def result_of(ranking: Ranking, result: Ranked, explain: bool) -> FactResult | TextResult:
    view, item = ranking.view, ranking.view.memory.items[result.row]
    scored = {
        "score": round(result.score, 4),
        "outdated": bool(view.superseded_by(result.row)),
        "passage": ranking.passage(result.row),
        "explain": ranking.explain(result) if explain else None,
    }
    if item.kind == "fact":
        return FactResult(**fact_fields(view.standing.memories[item.id], view.standing.held[item.id]), **scored)
    return TextResult(**item._asdict(), **scored)


def context_of(ranking: Ranking, block: Block, explain: bool) -> Context:
    items = [
        Citation(
            id=line.item.id,
            kind=line.item.kind,
            sources=ranking.view.sources(line.row),
            explain=ranking.explain(line.result) if explain and line.result else None,
        )
        for line in block.lines
    ]
    return Context(text=block.text, tokens=block.tokens, items=items)


def letter_of(letter: DeadLetter) -> Letter:
    return Letter(**dict(letter) | {"position": str(letter.position), "time": letter.position.time})
