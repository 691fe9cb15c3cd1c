"""Every call, once: its route, arguments and reply, and whether it may be sent twice.

The service checks the arguments and holds their defaults.
"""

import uuid
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from datetime import UTC, datetime
from types import EllipsisType
from typing import Any, Literal

from pydantic import BaseModel

from memstream.client import replies
from memstream.client.turns import Time, Turn, fixed
from memstream.client.wire import Call, Effect, R

FactType = Literal["profile", "preference", "rule", "project", "reference", "event"]
Kind = Literal["turn", "fact", "summary", "reflection"]
Feature = Literal["graph", "links", "reflections", "levels", "plan", "none"]

_DEFAULT_WAIT_SECONDS = 30.0
_LONG_SECONDS = 600.0


@dataclass
class _OfUser(Call[R]):
    user_id: str


@dataclass
class _OfOne(_OfUser[R]):
    id: str


@dataclass(kw_only=True)
class Paging(Call[R]):
    limit: int | None = None
    cursor: str | None = None


@dataclass(kw_only=True)
class _AtTime(Call[R]):
    as_of: Time | None = None
    known_at: Time | None = None


@dataclass
class Publish(Call[replies.Published]):
    """Send up to 1,000 turns. It returns once they are durable or, with `wait`, once they have got that far."""

    route, reply, effect = "POST /v1/turns", replies.Published, Effect.IDEMPOTENT
    in_query = ("wait", "timeout", "backfill")

    turns: Iterable[Turn]
    _: KW_ONLY
    wait: Literal["searchable", "resolved"] | None = None
    timeout: float | None = None
    backfill: bool | None = None

    def __post_init__(self) -> None:
        self.turns = fixed(self.turns)

    @property
    def waits(self) -> float:
        return (self.timeout or _DEFAULT_WAIT_SECONDS) if self.wait else 0.0


@dataclass
class TurnStatus(_OfUser[replies.TurnStatus]):
    """Whether a turn is pending, searchable, resolved or failed, and which facts it gave or had refused."""

    route, reply = "GET /v1/turns/status", replies.TurnStatus

    event_id: str


@dataclass(kw_only=True)
class _Filtered(_AtTime[R], _OfUser[R]):
    kinds: Sequence[Kind] | None = None
    types: Sequence[FactType] | None = None
    agent_id: str | None = None
    metadata: Mapping[str, Any] | None = None
    now: Time | None = None


@dataclass
class _Question(_Filtered[R]):
    in_query, effect = (), Effect.READS

    query: str | None = None
    _: KW_ONLY
    messages: Sequence[Mapping[str, Any] | BaseModel] | None = None
    limit: int | None = None
    min_relevance: float | None = None
    session_id: str | None = None
    exclude_session_id: str | None = None
    wait_for: Sequence[str] | None = None
    explain: bool | None = None
    features: Sequence[Feature] | None = None


class Search(_Question[replies.Results]):
    """What the user's memory holds about `query`, or about the end of `messages`, best first."""

    route, reply = "POST /v1/search", replies.Results


@dataclass(kw_only=True)
class Context(_Question[replies.Context]):
    """A block for a prompt, within a token budget: the profile, and what bears on `query` or on `messages`."""

    route, reply = "POST /v1/context", replies.Context

    max_tokens: int | None = None
    profile: bool | None = None


@dataclass(kw_only=True)
class Profile(_Filtered[replies.Profile]):
    """The lines that a context with these filters and this `max_tokens` opens with."""

    route, reply = "GET /v1/profile", replies.Profile

    max_tokens: int | None = None


class Trace(_OfOne[replies.Trace]):
    """The versions that a context was made of. `id` is its `trace_id`."""

    route, reply = "GET /v1/traces/{id}", replies.Trace


@dataclass(kw_only=True)
class ListMemories(Paging[replies.MemoryPage], _AtTime[replies.MemoryPage], _OfUser[replies.MemoryPage]):
    """Current facts, oldest first."""

    route, reply = "GET /v1/memories", replies.MemoryPage

    type: FactType | None = None
    label: str | None = None
    include_hidden: bool | None = None


@dataclass
class AddMemory(_OfUser[replies.Fact]):
    """Store a fact as it is given."""

    route, reply, effect, in_query = "POST /v1/memories", replies.Fact, Effect.IDEMPOTENT, ()

    text: str
    _: KW_ONLY
    type: FactType | None = None
    expires_at: Time | None = None
    metadata: Mapping[str, Any] | None = None
    applies_when: str | None = None
    labels: Sequence[str] | None = None
    confirmed: bool | None = None
    sensitive: bool | None = None
    hidden: bool | None = None
    session_id: str | None = None
    agent_id: str | None = None
    timestamp: Time | None = None
    idempotency_key: str | None = None

    def __post_init__(self) -> None:
        if self.idempotency_key is None:
            self.idempotency_key = uuid.uuid4().hex
        if self.timestamp is None:
            self.timestamp = datetime.now(UTC)


@dataclass
class GetMemory(_AtTime[replies.Fact], _OfOne[replies.Fact]):
    """A fact as it stands, or as it once stood."""

    route, reply = "GET /v1/memories/{id}", replies.Fact


@dataclass(kw_only=True)
class _Change(_OfOne[replies.Fact]):
    reply = replies.Fact

    version: int | None = None
    reason: str | None = None

    @property
    def effect(self) -> Effect:
        return Effect.GUARDED if self.version else Effect.UNREPEATABLE


@dataclass(kw_only=True)
class EditMemory(_Change):
    """Change what is given. None clears `expires_at` or `applies_when`. `version` is the one that was read."""

    route, in_query = "PATCH /v1/memories/{id}", ("user_id",)

    text: str | None = None
    type: FactType | None = None
    expires_at: Time | EllipsisType | None = ...
    metadata: Mapping[str, Any] | None = None
    applies_when: str | EllipsisType | None = ...
    labels: Sequence[str] | None = None
    confirmed: bool | None = None
    hidden: bool | None = None
    sensitive: bool | None = None


class RetractMemory(_Change):
    """End a fact and keep its history. `version` is the one that was read."""

    route = "DELETE /v1/memories/{id}"


@dataclass
class RevertMemory(_OfOne[replies.Fact]):
    """Go back to `version`. `expected_version` is the one that was read."""

    route, reply, in_query = "POST /v1/memories/{id}/revert", replies.Fact, ("user_id",)

    version: int
    _: KW_ONLY
    expected_version: int | None = None
    reason: str | None = None

    @property
    def effect(self) -> Effect:
        return Effect.GUARDED if self.expected_version else Effect.UNREPEATABLE


class History(_OfOne[replies.History]):
    """A fact's versions, oldest first."""

    route, reply = "GET /v1/memories/{id}/history", replies.History


@dataclass(kw_only=True)
class DiffVersions(_OfOne[replies.Difference]):
    """How two versions of a fact differ; by default, the last two."""

    route, reply = "GET /v1/memories/{id}/diff", replies.Difference

    from_version: int | None = None
    to_version: int | None = None


class Blame(_OfOne[replies.Blame]):
    """A fact's versions, each with the turns that it came from."""

    route, reply = "GET /v1/memories/{id}/blame", replies.Blame


@dataclass
class Log(Paging[replies.Log], _OfUser[replies.Log]):
    """Every version of every fact, newest first."""

    route, reply = "GET /v1/log", replies.Log


@dataclass
class DiffTimes(_OfUser[replies.Differences]):
    """The facts that were added, changed and removed between two times."""

    route, reply = "GET /v1/diff", replies.Differences

    since: Time
    _: KW_ONLY
    until: Time | None = None
    by: Literal["recorded", "valid"] | None = None


@dataclass
class ListProposals(Paging[replies.Proposals]):
    """Changes that wait for a person: one user's or, with no `user_id`, those of the whole tenant."""

    route, reply = "GET /v1/proposals", replies.Proposals

    user_id: str | None = None
    _: KW_ONLY
    state: Literal["pending", "stale", "withdrawn", "approved", "rejected", "all"] | None = None


class Approve(_OfOne[replies.Proposal]):
    """Make a proposal's changes."""

    route, reply, effect = "POST /v1/proposals/{id}/approve", replies.Proposal, Effect.IDEMPOTENT


@dataclass(kw_only=True)
class Reject(_OfOne[replies.Proposal]):
    """Turn a proposal down. With `keep`, what was said becomes a memory of its own."""

    route, reply, effect = "POST /v1/proposals/{id}/reject", replies.Proposal, Effect.IDEMPOTENT

    keep: bool | None = None


@dataclass(kw_only=True)
class Graph(Paging[replies.Edges], _OfUser[replies.Edges]):
    """The edges around an entity or, without one, all."""

    route, reply = "GET /v1/graph", replies.Edges

    entity: str | None = None
    hops: int | None = None
    as_of: Time | None = None
    closed: bool | None = None


@dataclass
class Links(_AtTime[replies.Links], _OfOne[replies.Links]):
    """The facts that share an entity with this one, or are near it in meaning."""

    route, reply = "GET /v1/memories/{id}/links", replies.Links


@dataclass(kw_only=True)
class Reflections(_OfUser[replies.Reflections]):
    """Insights, each with the facts that it rests on."""

    route, reply = "GET /v1/reflections", replies.Reflections

    as_of: Time | None = None
    withdrawn: bool | None = None


@dataclass
class _OfBlock(_OfUser[R]):
    name: str


@dataclass
class ListBlocks(_AtTime[replies.Blocks], _OfUser[replies.Blocks]):
    """The user's working memory."""

    route, reply = "GET /v1/blocks", replies.Blocks


@dataclass
class PutBlock(_OfBlock[replies.Document]):
    """Set a block's text. `version` is the one that was read, or 0 for a new block."""

    route, reply, in_query = "PUT /v1/blocks/{name}", replies.Document, ("user_id",)

    text: str
    _: KW_ONLY
    limit: int | None = None
    version: int | None = None

    @property
    def effect(self) -> Effect:
        # Version 0 is no guard: a block that has been deleted since is new again.
        return Effect.GUARDED if self.version else Effect.UNREPEATABLE


@dataclass
class GetBlock(_AtTime[replies.Document], _OfBlock[replies.Document]):
    """A block as it stands, or as it once stood."""

    route, reply = "GET /v1/blocks/{name}", replies.Document


class DeleteBlock(_OfBlock[replies.Document]):
    """Take a block out of working memory and keep its history."""

    route, reply = "DELETE /v1/blocks/{name}", replies.Document


class BlockHistory(_OfBlock[replies.Documents]):
    """A block's versions, oldest first."""

    route, reply = "GET /v1/blocks/{name}/history", replies.Documents


@dataclass(kw_only=True)
class Compact(_AtTime[replies.Compacted], _OfUser[replies.Compacted]):
    """A session's summary and the latest turns that fit a token budget."""

    route, reply, effect, in_query = "POST /v1/sessions/compact", replies.Compacted, Effect.READS, ()

    session_id: str | None = None
    max_tokens: int | None = None


class ListTools(Call[replies.Tools]):
    """Definitions of the memory tools, in OpenAI's format."""

    route, reply = "GET /v1/tools", replies.Tools


@dataclass
class CallTool(_OfUser[replies.ToolResult]):
    """Run one of those tools, with the arguments as the model gave them."""

    route, reply, in_query = "POST /v1/tools/call", replies.ToolResult, ()

    name: str
    arguments: str | Mapping[str, Any] | None = None

    @property
    def effect(self) -> Effect:
        return Effect.READS if self.name == "search_memory" else Effect.UNREPEATABLE


@dataclass
class NoteCommand(_AtTime[replies.ToolResult], _OfUser[replies.ToolResult]):
    """Run a command of Anthropic's memory tool on the user's notes."""

    route, reply, in_query = "POST /v1/notes", replies.ToolResult, ()

    command: Literal["view", "create", "str_replace", "insert", "delete", "rename"]
    _: KW_ONLY
    path: str | None = None
    view_range: Sequence[int] | None = None
    file_text: str | None = None
    old_str: str | None = None
    new_str: str | None = None
    insert_line: int | None = None
    insert_text: str | None = None
    old_path: str | None = None
    new_path: str | None = None

    @property
    def effect(self) -> Effect:
        return Effect.READS if self.command == "view" else Effect.UNREPEATABLE


@dataclass
class ListNotes(_AtTime[replies.Notes], _OfUser[replies.Notes]):
    """The user's notes."""

    route, reply = "GET /v1/notes", replies.Notes


@dataclass
class NoteHistory(_OfUser[replies.Documents]):
    """A note's versions, oldest first."""

    route, reply = "GET /v1/notes/history", replies.Documents

    path: str


class ListUsers(Paging[replies.Users]):
    """The tenant's users, in about the order that they first spoke."""

    route, reply = "GET /v1/users", replies.Users


class _Erasure(Call[replies.Erased]):
    """A second one would also take whatever has been said since the first."""

    reply, effect, waits = replies.Erased, Effect.UNREPEATABLE, _LONG_SECONDS


@dataclass
class EraseUser(_Erasure, _OfUser[replies.Erased]):
    """Remove all that is held of a user, for good."""

    route = "DELETE /v1/users"


@dataclass
class EraseSession(_Erasure, _OfUser[replies.Erased]):
    """Remove a session and what was drawn from it, for good."""

    route = "DELETE /v1/sessions"

    session_id: str


@dataclass
class EraseSpeaker(_Erasure):
    """Remove what one speaker said in every room, for good."""

    route = "DELETE /v1/speakers"

    speaker: str


@dataclass
class EraseMemory(_Erasure, _OfOne[replies.Erased]):
    """Remove a fact and its history, for good."""

    route = "POST /v1/memories/{id}/erase"


@dataclass
class EraseBlock(_Erasure, _OfBlock[replies.Erased]):
    """Remove a block and its history, for good."""

    route = "POST /v1/blocks/{name}/erase"


@dataclass
class EraseNote(_Erasure, _OfUser[replies.Erased]):
    """Remove a note and its history, for good."""

    route = "POST /v1/notes/erase"

    path: str


class Export(_OfUser[replies.Export]):
    """A user's whole ledger, as JSON Lines."""

    route, reply = "GET /v1/export", replies.Export

    def read(self, content: bytes) -> replies.Export:
        # Split as bytes: as text, a U+2028 inside a record would end a line too.
        return replies.Export(lines=[line.decode() for line in content.splitlines()])


@dataclass
class Import(Call[replies.Imported]):
    """Take in the lines of an export, as `user_id` if that is given. What is already there is skipped."""

    route, reply, effect = "POST /v1/import", replies.Imported, Effect.IDEMPOTENT
    in_query, waits = ("user_id", "first_line"), _LONG_SECONDS

    lines: Iterable[str]
    _: KW_ONLY
    user_id: str | None = None
    first_line: int | None = None

    def __post_init__(self) -> None:
        if isinstance(self.lines, str):
            raise TypeError("give a list of lines, or an open file")
        self.lines = [line.rstrip("\r\n") for line in self.lines]

    def body(self, given: dict[str, Any]) -> tuple[str, bytes]:
        return "application/x-ndjson", "\n".join(self.lines).encode()


@dataclass(kw_only=True)
class Extract(_OfUser[replies.Queued]):
    """Queue stored turns that were never resolved."""

    route, reply, effect, in_query = "POST /v1/extract", replies.Queued, Effect.IDEMPOTENT, ()

    since: Time | None = None
    until: Time | None = None
    uninferred: bool | None = None


class ListDeadLetters(Call[replies.Letters]):
    """Messages that a stage gave up on."""

    route, reply = "GET /v1/dead-letters", replies.Letters


@dataclass
class SettleDeadLetters(Call[replies.Letters]):
    """Replay or discard the dead letters with these `ids`, or `all`."""

    route, reply, in_query = "POST /v1/dead-letters/{action}", replies.Letters, ()

    action: Literal["replay", "discard"]
    _: KW_ONLY
    ids: Sequence[str] | None = None
    all: bool | None = None
