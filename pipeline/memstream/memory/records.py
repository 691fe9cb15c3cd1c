"""The one immutable record that turns, facts, summaries and the pipeline's own notes all share."""

import base64
from collections.abc import Iterable
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import AwareDatetime, Field

from memstream.memory.turns import Role
from memstream.memory.wire import Frozen, Owned, Position
from memstream.text.statements import ATTRIBUTE_WORDS
from memstream.text.terms import index_terms

Vector = NDArray[np.float32]
SearchKind = Literal["turn", "fact", "summary", "reflection"]
Kind = Literal[
    SearchKind,
    "evidence",
    "withdrawal",
    "challenge",
    "proposal",
    "block",
    "note",
    "trace",
    "watermark",
    "receipt",
    "failure",
    "refusal",
    "member",
    "deletion",
    "tombstone",
    "erased",
]
FactType = Literal["profile", "preference", "rule", "project", "reference", "event"]
Actor = Literal[
    "indexer", "committer", "extractor", "resolver", "summarizer", "reflector", "backfill", "sweeper", "api"
]

RECORDS_PER_COMMAND = 1024
INDEX_VERSION = 1
VERSIONED = ("turn", "fact", "summary", "reflection", "proposal", "block", "note", "trace", "watermark", "tombstone")
OF_A_FACT = ("fact", "evidence", "withdrawal", "challenge")


def pack(vector: Vector) -> str:
    return base64.b64encode(vector.astype("<f2").tobytes()).decode()


def unpack(packed: str) -> Vector:
    return np.frombuffer(base64.b64decode(packed), "<f2").astype(np.float32)


class Passage(Frozen):
    """A span of a record's `searched_text`, and what it is found by. Both are made once, so a user loads quickly."""

    start: int
    end: int
    packed: str = Field(description="The unit vector, as little-endian float16 in base64.")
    terms: str = Field(description="Search terms, separated by spaces.")

    @property
    def vector(self) -> Vector:
        return unpack(self.packed)


class StatementSpan(Frozen):
    """A span of a user's turn in which they tell something of themselves."""

    start: int
    end: int
    packed: str = Field("", description="As a passage's. Empty where the turn's first passage stands for it.")


class TurnRef(Frozen):
    """One version of a turn, and where it entered the log."""

    event_id: str
    version: int = 1
    origin: Position
    history: bool = Field(False, description="It came by the backfill, so its lag says nothing about freshness.")


class Entity(Frozen):
    name: str = Field(description="Empty for the fact's speaker.")
    type: str
    aliases: tuple[str, ...] = ()
    packed: str = Field("", description="The name's vector, if it is of a type that is merged by embedding.")


class Relation(Frozen):
    subject: Entity
    relation: str
    object: Entity
    packed: str = Field("", description="The whole triple's vector.")

    @property
    def text(self) -> str:
        return f"{self.subject.name or 'I'} {self.relation.replace('_', ' ')} {self.object.name or 'me'}"


class Cite(Frozen):
    """One version of another record."""

    id: str
    version: int = 1


class QuoteRef(Frozen):
    """Where in one version of a turn its speaker states a fact."""

    event_id: str
    version: int = 1
    start: int = Field(ge=0)
    end: int = Field(ge=0)
    turn_chars: int = Field(description="The turn's length. An import that redacts it further moves the words.")


class RefusedFact(Frozen):
    """What a model proposed and a check did not let through."""

    reason: str
    text: str = ""
    quote: str = ""


class Erasure(Frozen):
    """What to erase, in hashes alone. `edit` erases nothing: it only tells commands in flight that a turn changed."""

    scope: Literal["user", "session", "speaker", "memory", "message", "expired", "edit"]
    targets: tuple[str, ...] = Field((), description="See `memory.erasure.marks`.")
    frontier: dict[str, dict[int, int]] = Field({}, description="The input topics' end offsets when it was asked for.")
    floor: int = Field(-1, description="On a tombstone: the seq of the latest erasure of the whole user.")
    ceiling: int = Field(-1, description="On a tombstone: the seq of the latest erasure of anything.")


class Draft(Frozen):
    """A record as a stage proposes it.

    A record of a `VERSIONED` kind is one version of the thing with that id. A `watermark` says how far a job has read.
    `evidence` repeats that version of a fact, and a `withdrawal` says that its sources were edited since.
    A `challenge` ties a fact to the turns behind a proposal to change it, so that they are hidden and erased with it.
    A `receipt` says that its actor has finished the turns that it covers; a `failure`, that it gave up on its sources.
    A `refusal` lists the facts that were refused of one turn. It cites that turn, then all else that the model saw.
    A `member` puts a user, or a speaker in a room, on the roster. A `deletion` keeps an event id from being used.
    A `tombstone` records an erasure, and `erased` holds the place of a record that one removed.
    """

    kind: Kind
    id: str
    version: int = 1
    op: Literal["add", "update", "delete"] = "add"
    actor: Actor
    text: str = ""
    tool_text: str = Field("", description="A turn's tool calls and results. No language model is shown it.")
    passages: tuple[Passage, ...] = ()
    statements: tuple[StatementSpan, ...] = ()
    index_version: int = Field(0, description="How its passages and statements were made. Formats 1 and 2 have 0.")
    timestamp: AwareDatetime = Field(description="When it was said, with the speaker's offset.")
    valid_from: AwareDatetime | None = Field(None, description="When it became true, if before it was said.")
    sources: tuple[str, ...] = Field((), description="Event ids.")

    session_id: str | None = None
    agent_id: str | None = None
    role: Role | None = None
    name: str | None = None
    speaker_id: str | None = None
    infer: bool = True
    metadata: dict[str, Any] = Field({})
    edited_at: AwareDatetime | None = Field(None, description="Of a turn whose text is an edit's.")

    type: FactType | None = None
    subject: str | None = Field(None, description="Whom a fact is about, if not its speaker.")
    quoted: QuoteRef | None = None
    from_other_text: bool = Field(False, description="It rests on pasted text, or on agreeing to an assistant's words.")
    importance: float | None = None
    confidence: float | None = None
    date: str | None = Field(None, description="The ISO 8601 day, week, month or year that a fact names.")
    attribute: str | None = Field(None, description="The single-valued attribute that a fact sets, such as home.")
    value: str | None = None
    expires_at: AwareDatetime | None = None
    applies_when: str | None = None
    relations: tuple[Relation, ...] = ()
    confirmed: bool = Field(False, description="Given by a person, so a change to it needs approval.")
    hidden: bool = False
    sensitive: bool = False
    labels: tuple[str, ...] = ()
    amends: int | None = Field(None, description="The version whose statement this one keeps, with other properties.")
    model: str | None = None
    author: str | None = Field(None, description="The name of the API key that wrote it.")

    path: str | None = Field(None, description="The name of a block or note.")
    max_chars: int | None = None
    through: int = Field(-1, description="The seq up to which an overview or a watermark has read.")
    omits: tuple[str, ...] = Field((), description="The keys of the outdated mentions that a summary leaves out.")

    reason: str | None = None
    covers: tuple[TurnRef, ...] = ()
    cites: tuple[Cite, ...] = Field((), description="What it derives from, other than turns.")
    proposed: tuple["Draft", ...] = Field((), description="The versions that approving a proposal appends.")
    refused: tuple[RefusedFact, ...] = ()
    decision: Literal["approved", "rejected"] | None = None
    erasure: Erasure | None = None
    was: Kind | None = Field(None, description="The kind of the record whose place an `erased` one holds.")

    @property
    def speaker(self) -> str | None:
        return self.speaker_id or self.name

    @property
    def in_memory(self) -> bool:
        """Whether a search depends on it, unlike the pipeline's own notes."""
        return self.kind in ("turn", "summary", "reflection", "block") or self.is_of_a_fact

    @property
    def is_of_a_fact(self) -> bool:
        return self.kind in OF_A_FACT or self.was == "fact"

    @property
    def is_rebuilt(self) -> bool:
        """Whether it is a summary that was written afresh, and so voids its earlier versions."""
        return self.kind == "summary" and self.op == "add" and self.version > 1

    @property
    def cite(self) -> Cite:
        return Cite(id=self.id, version=self.version)

    @property
    def in_dialogue(self) -> bool:
        """Whether a model may be shown this as part of the conversation. System prompts and tool output never are."""
        has_words = bool(self.passages) and bool(self.text)
        return self.kind == "turn" and self.infer and self.role in ("user", "assistant") and has_words

    @property
    def can_state_facts(self) -> bool:
        return self.in_dialogue and self.role == "user"

    def passage(self, start: int, end: int, vector: Vector) -> Passage:
        asked_as = " ".join([ATTRIBUTE_WORDS.get(self.attribute or "", ""), self.applies_when or ""])
        words = index_terms(f"{asked_as}\n{searched_text(self.text, self.tool_text)[start:end]}")
        return Passage(start=start, end=end, packed=pack(vector), terms=" ".join(words))

    def without_refused_text(self) -> Self:
        """A refusal's reasons alone, for when something that the model was shown has been erased."""
        reasons = tuple(RefusedFact(reason=each.reason) for each in self.refused)
        return self.model_copy(update={"refused": reasons, "cites": self.cites[:1]})


class Record(Draft, Owned):
    """A draft that the committer accepted, stamped from its command's position alone."""

    seq: int = Field(description=f"The command's offset times {RECORDS_PER_COMMAND}, plus the record's place in it.")
    recorded_at: AwareDatetime
    origin: Position = Field(description="The oldest input that it derives from.")
    replaced_at: int = Field(0, description="The seq of the erasure that put this in place of the record at its seq.")

    @property
    def draft(self) -> Draft:
        return Draft(**{name: getattr(self, name) for name in Draft.model_fields})

    @property
    def ref(self) -> TurnRef:
        history = "backfill" in (self.actor, self.origin.topic)
        return TurnRef(event_id=self.sources[0], version=self.version, origin=self.origin, history=history)


def searched_text(text: str, tool_text: str) -> str:
    """What a record's passages are spans of."""
    return f"{text}\n{tool_text}" if text and tool_text else text or tool_text


def first_seq(offset: int) -> int:
    return offset * RECORDS_PER_COMMAND


def oldest(positions: Iterable[Position]) -> Position:
    return min(positions, key=lambda position: (position.time, position.offset))
