"""The one immutable record that turns, facts, summaries and the pipeline's own notes all share."""

import base64
from collections.abc import Iterable
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import AwareDatetime, Field

from memstream.memory.turns import Role
from memstream.memory.wire import Frozen, Owned, Position
from memstream.text.statements import ATTRIBUTE_WORDS
from memstream.text.terms import terms

Vector = NDArray[np.float32]
SearchKind = Literal["turn", "fact", "summary"]
Kind = Literal[SearchKind, "evidence", "receipt", "failure"]
FactType = Literal["profile", "preference", "rule", "project", "reference", "event"]
Actor = Literal["indexer", "committer", "extractor", "resolver", "summarizer", "api"]

RECORDS_PER_COMMAND = 1024


class Passage(Frozen):
    """A span of a record's text, with what it is found by. Both are made once, so that loading a user is quick."""

    start: int
    end: int
    packed: str = Field(description="The unit vector, as little-endian float16 in base64.")
    terms: str = Field(description="Search terms, separated by spaces.")

    @property
    def vector(self) -> Vector:
        return np.frombuffer(base64.b64decode(self.packed), "<f2").astype(np.float32)


class TurnRef(Frozen):
    """One version of a turn, and where it entered the log."""

    event_id: str
    version: int = 1
    origin: Position


class Draft(Frozen):
    """A record as a stage proposes it.

    A `turn`, `fact` or `summary` is one version of the thing with that id. `evidence` repeats that version of a fact.
    A `receipt` says that its actor has finished the turns that it covers; a `failure`, that it gave up on its sources.
    """

    kind: Kind
    id: str
    version: int = 1
    op: Literal["add", "update", "delete"] = "add"
    actor: Actor
    text: str = ""
    passages: tuple[Passage, ...] = ()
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

    type: FactType | None = None
    subject: str | None = Field(None, description="Whom a fact is about, if not its speaker.")
    importance: float | None = None
    confidence: float | None = None
    date: str | None = Field(None, description="The ISO 8601 day, week, month or year that a fact names.")
    attribute: str | None = Field(None, description="The single-valued attribute that a fact sets, such as home.")
    value: str | None = None
    expires_at: AwareDatetime | None = None
    confirmed: bool = Field(False, description="Given by a person, so no model may change it.")
    model: str | None = None

    reason: str | None = None
    covers: tuple[TurnRef, ...] = ()

    @property
    def speaker(self) -> str | None:
        return self.speaker_id or self.name

    @property
    def in_memory(self) -> bool:
        """Whether a search depends on it, unlike the pipeline's own notes."""
        return self.kind not in ("receipt", "failure")

    @property
    def in_dialogue(self) -> bool:
        """Whether a model may be shown this as part of the conversation. System prompts and tool output never are."""
        return self.kind == "turn" and self.infer and self.role in ("user", "assistant") and bool(self.passages)

    @property
    def can_state_facts(self) -> bool:
        return self.in_dialogue and self.role == "user"

    def passage(self, start: int, end: int, vector: Vector) -> Passage:
        asked_as = ATTRIBUTE_WORDS.get(self.attribute or "", "")
        packed = base64.b64encode(vector.astype("<f2").tobytes()).decode()
        return Passage(start=start, end=end, packed=packed, terms=" ".join(terms(f"{asked_as} {self.text[start:end]}")))


class Record(Draft, Owned):
    """A draft that the committer accepted, stamped from its command's position alone."""

    seq: int = Field(description=f"The command's offset times {RECORDS_PER_COMMAND}, plus the record's place in it.")
    recorded_at: AwareDatetime
    origin: Position = Field(description="The oldest input that it derives from.")

    @property
    def ref(self) -> TurnRef:
        return TurnRef(event_id=self.sources[0], version=self.version, origin=self.origin)


def first_seq(offset: int) -> int:
    return offset * RECORDS_PER_COMMAND


def oldest(positions: Iterable[Position]) -> Position:
    return min(positions, key=lambda position: (position.time, position.offset))
