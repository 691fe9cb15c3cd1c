"""What callers get back."""

from datetime import UTC, datetime
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, Field, model_validator

from memstream.memory.fold import Memory, Span
from memstream.memory.messages import DeadLetter
from memstream.memory.progress import State
from memstream.memory.records import FactType, Record
from memstream.retrieval.context import Block
from memstream.retrieval.lines import Line
from memstream.retrieval.ranking import Ranked, Ranking
from memstream.retrieval.reasons import reasons


class Failure(BaseModel):
    user_id: str
    event_id: str
    reason: str


class Published(BaseModel):
    event_ids: list[str]
    failed: list[Failure] = Field([], description="Turns that were dead-lettered while the call waited.")
    reached: bool = Field(False, description="Whether every turn got as far as `wait`.")


FactOutcome = Literal["added", "updated", "retracted", "repeated", "proposed"]


class DrawnFact(BaseModel):
    memory_id: str
    version: int
    outcome: FactOutcome
    text: str
    quote: str | None = None
    proposal_id: str | None = None


class RefusedFact(BaseModel):
    reason: str = Field(description="The check that refused it, as in `memstream_guard_refusals_total`.")
    text: str | None = Field(None, description="Absent where it could tell something that is concealed or erased.")
    quote: str | None = Field(None, description="What the model gave as the speaker's words.")


class TurnStatus(BaseModel):
    state: State
    reason: str | None = None
    facts: list[DrawnFact] = Field([], exclude_if=lambda facts: not facts)
    refused: list[RefusedFact] = Field([], exclude_if=lambda facts: not facts)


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
    applies_when: str | None = None
    hidden: bool = False
    sensitive: bool = False
    labels: list[str] = Field([])
    quote: str | None = Field(None, description="The speaker's exact words, while their turn can be read.")
    from_other_text: bool = Field(False, description="It rests on pasted text, or on agreeing to an assistant's words.")


class Version(Fact):
    op: Literal["add", "update", "delete"]
    current: bool
    actor: str
    model: str | None
    author: str | None = Field(None, description="The name of the API key that wrote it.")
    reason: str | None = None
    withdrawn: bool = Field(False, description="Every turn that stated it has been edited.")


class Quoted(Item):
    role: str | None
    tool_text: str = Field(
        "",
        description="A turn's tool calls and results. If it has nothing else, they are its `text` too.",
        exclude_if=lambda text: not text,
    )

    @model_validator(mode="after")
    def _is_never_blank(self) -> Self:
        self.text = self.text or self.tool_text
        return self


class Blamed(Version):
    turns: list[Quoted]
    sentence: str | None = Field(None, description="The whole sentence around its quote.")


Shares = Annotated[
    dict[str, float] | None,
    Field(description="With `explain`: each signal's share of the score.", exclude_if=lambda shares: shares is None),
]

Reasons = Annotated[
    list[str] | None,
    Field(description="With `explain`: why it was returned, in sentences.", exclude_if=lambda said: said is None),
]


class Scored(Item):
    score: float = Field(description="Log-odds, comparable within one reply.")
    relevance: float = Field(description="The chance that it bears on the request, comparable between replies.")
    outdated: bool = Field(description="A fact drawn from this turn has since been superseded or retracted.")
    passage: str | None = Field(description="The part that matched best, if that is not the whole text.")
    explain: Shares = None
    reasons: Reasons = None


class FactResult(Fact, Scored):
    pass


class TextResult(Quoted, Scored):
    cites: list[str] = Field([], description="The memories that an insight rests on.", exclude_if=lambda ids: not ids)
    overview: bool = Field(False, description="The summary of all sessions.", exclude_if=lambda is_one: not is_one)


def needed_passage(result: Scored, max_chars: int) -> str | None:
    """None for a text that is short enough to give whole, since a clause alone can mislead a model."""
    is_short = len(result.text) <= max_chars and not getattr(result, "tool_text", "")
    return None if is_short else result.passage


class Results(BaseModel):
    results: list[FactResult | TextResult]


class Citation(BaseModel):
    id: str
    kind: str
    sources: list[str]
    version: int = 1
    section: str = Field("", description="`profile`, `rule`, or else its kind.")
    relevance: float | None = Field(None, description="Null for a line that is there whatever was asked.")
    explain: Shares = None
    reasons: Reasons = None


class Profile(BaseModel):
    text: str
    tokens: int
    items: list[Citation] = Field(description="The text's [1] is the first.")


class Context(BaseModel):
    text: str
    tokens: int
    items: list[Citation] = Field(description="The profile, rules and blocks, then the best first. [1] is the first.")
    trace_id: str = Field("", description="Gives the versions that it was made of, at any later time.")


class Trace(BaseModel):
    id: str
    time: datetime | None
    items: list[Quoted] = Field(description="As they then stood, without any that are erased.")


class MemoryPage(BaseModel):
    memories: list[Fact]
    next_cursor: str | None


class History(BaseModel):
    versions: list[Version]


class Log(History):
    next_cursor: str | None


class Blame(BaseModel):
    versions: list[Blamed]


class Words(BaseModel):
    change: Literal["same", "removed", "added"]
    text: str


class Difference(BaseModel):
    before: Version
    after: Version
    fields: list[str] = Field(description="Those that differ.")
    words: list[Words]


class Differences(BaseModel):
    added: list[Fact]
    changed: list[Difference]
    removed: list[Fact]


ProposalState = Literal["pending", "stale", "withdrawn", "approved", "rejected"]


class Proposed(BaseModel):
    memory_id: str
    op: Literal["add", "update", "delete"]
    before: str = Field(description="Empty for an add.")
    after: str = Field(description="The new text or, of a delete, what was said to end it.")


class Proposal(BaseModel):
    id: str
    user_id: str = ""
    state: ProposalState
    reason: str | None = Field(
        description="Why it waits: `confirmed`, `from_other_text`, `rule` or `retires_too_many`."
    )
    timestamp: datetime
    sources: list[str]
    model: str | None
    changes: list[Proposed]


class Proposals(BaseModel):
    proposals: list[Proposal]
    next_cursor: str | None = Field(None, exclude_if=lambda cursor: cursor is None)


class Erased(BaseModel):
    erased: bool = True


class Users(BaseModel):
    users: list[str]
    next_cursor: str | None


class Lines(BaseModel):
    lines: list[str]
    next_cursor: str | None


class Imported(BaseModel):
    imported: int
    skipped: int = Field(description="Lines that were there already, or whose subject has been erased here.")


class Queued(BaseModel):
    queued: int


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


class ToolResult(BaseModel):
    content: str
    is_error: bool = False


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
    number = span.version.version
    times = {"valid_from": span.valid_from, "valid_to": span.valid_to, "expires_at": memory.expiry(number)}
    return vars(span.version) | times | {"sources": memory.sources(number)}


def marks(memory: Memory[Record]) -> dict[str, Any]:
    """What a person has said of the memory as a whole, rather than of one version."""
    labels = memory.versions[max(memory.versions)].labels
    return {"hidden": memory.latest.hidden, "sensitive": memory.latest.sensitive, "labels": labels}


def version_of(memory: Memory[Record], number: int) -> Version:
    record, span, current = memory.versions[number], memory.span_of(number), memory.current(datetime.now(UTC))
    fields = fact_fields(memory, span or Span(record, record.timestamp, record.timestamp))
    if not record.text:  # a person's retraction is shown with what it retracted
        retracted = [each for earlier, each in memory.versions.items() if earlier < number and each.text][-1:]
        fields |= {name: getattr(each, name) for each in retracted for name in ("text", "metadata")}
    return Version(**fields, current=bool(current and current.version.version == number), withdrawn=span is None)


def result_of(ranking: Ranking, result: Ranked, explain: bool) -> FactResult | TextResult:
    view, item = ranking.view, ranking.view.memory.items[result.row]
    scored = {
        "score": round(result.score, 4),
        "relevance": result.relevance,
        "outdated": bool(view.superseded_by(result.row)),
        "passage": ranking.passage(result),
        **(_explained(ranking, result) if explain else {}),
    }
    if item.kind == "fact":
        fields = fact_fields(view.standing.memories[item.id], view.standing.held[item.id])
        fields["quote"] = view.quote(item.id, item.version)
        if (view.filters.session_id or view.filters.agent_id) and (told := view.telling(item.id, item.version)):
            fields |= {"session_id": told.session_id, "agent_id": told.agent_id}
        return FactResult(**fields | marks(view.memory.standing.memories[item.id]), **scored)
    cites = [cite.id for cite in view.memory.evidence.get(result.row, ())]
    overview = item.kind == "summary" and result.row in view.memory.overview_rows
    return TextResult(**item._asdict(), **scored, cites=cites, overview=overview)


def context_of(ranking: Ranking, block: Block, explain: bool, trace_id: str = "") -> Context:
    items = [
        _citation(line, _explained(ranking, line.result) if explain and line.result else {}) for line in block.lines
    ]
    return Context(text=block.text, tokens=block.tokens, items=items, trace_id=trace_id)


def profile_of(block: Block) -> Profile:
    return Profile(text=block.text, tokens=block.tokens, items=[_citation(line, {}) for line in block.lines])


def _citation(line: Line, explained: dict[str, Any]) -> Citation:
    item, relevance = line.item, line.result.relevance if line.result else None
    where = {"id": item.id, "kind": item.kind, "version": item.version, "section": line.section}
    return Citation(**where, sources=line.sources, relevance=relevance, **explained)


def _explained(ranking: Ranking, result: Ranked) -> dict[str, Any]:
    return {"explain": ranking.explain(result), "reasons": reasons(ranking, result)}


def letter_of(letter: DeadLetter) -> Letter:
    return Letter(**dict(letter) | {"position": str(letter.position), "time": letter.position.time})
