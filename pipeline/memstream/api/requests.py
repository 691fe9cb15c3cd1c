"""What callers send. An unknown option is an error: ignoring a filter would return what it was meant to exclude."""

from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationInfo,
    field_validator,
    model_validator,
)

from memstream.memory.fields import Content, Id, Metadata, Text, Time
from memstream.memory.records import FactType, SearchKind
from memstream.memory.tool_traffic import with_tools_apart
from memstream.memory.turns import Turn, read_role
from memstream.settings import Feature

MAX_TURNS = 1000
MAX_RESULTS = 200
MAX_MESSAGES = 10_000
MESSAGES_READ = 50
MAX_CONTEXT_TOKENS = 1_000_000
MAX_PAGE = 1000
MAX_TEXT_CHARS = 32_000
MAX_PHRASE_CHARS = 1000
MAX_LABELS = 32
MAX_BLOCK_CHARS = 20_000
BLOCK_NAME = r"^[A-Za-z0-9_][A-Za-z0-9_.-]{0,63}$"
DEFAULT_WAIT_SECONDS = 30.0
MAX_WAIT_SECONDS = 600.0

Wait = Literal["searchable", "resolved"]
Words = Annotated[Text, Field(max_length=MAX_TEXT_CHARS, pattern=r"\S")]
Phrase = Annotated[Text, Field(max_length=MAX_PHRASE_CHARS)]
Labels = Annotated[list[Annotated[Text, Field(min_length=1, max_length=100)]], Field(max_length=MAX_LABELS)]
BlockName = Annotated[str, Field(pattern=BLOCK_NAME)]
Cursor = Annotated[str, Field(pattern=r"^[0-9]{0,15}$")]
TenantCursor = Annotated[str, Field(pattern=r"^(?:[0-9]{1,15}\.[0-9a-f]{32})?$")]
Number = Annotated[int, Field(ge=1, le=2**31 - 1)]


def _given(time: datetime | None) -> datetime:
    if time is None:
        raise ValueError("must be a time")
    return time


class Request(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class TurnBatch(BaseModel):
    turns: list[Turn] = Field(max_length=MAX_TURNS)


class Waiting(Request):
    wait: Wait | None = None
    timeout: float = Field(DEFAULT_WAIT_SECONDS, ge=0, le=MAX_WAIT_SECONDS)
    backfill: bool = Field(False, description="It is history: take it only as fast as the live traffic allows.")


class User(Request):
    user_id: Id


class Event(User):
    event_id: Id


class UserAt(User):
    as_of: Time = Field(None, description="What was true at this time.")
    known_at: Time = Field(None, description="What was believed at this time.")


class LogPage(User):
    limit: int = Field(100, ge=1, le=MAX_PAGE)
    cursor: Cursor = ""


class Page(LogPage, UserAt):
    type: FactType | None = None
    label: Phrase | None = None
    include_hidden: bool = False


class OneMemory(User):
    id: str


class MemoryAt(OneMemory, UserAt):
    pass


class Filtered(User):
    kinds: Annotated[list[SearchKind], Field(min_length=1)] | None = None
    types: Annotated[list[FactType], Field(min_length=1)] | None = Field(None, description="Only facts of these types.")
    agent_id: Id | None = None
    metadata: Metadata = Field({}, description="Each key must be there with exactly this value.")
    as_of: Time = Field(None, description="Return what had been said, and what was true, at this time.")
    known_at: Time = Field(None, description="Use only what had been recorded by this time.")
    now: Time = Field(None, description="For dates in the query, recency and expiry. The default is the clock's.")


class Profile(Filtered):
    max_tokens: int = Field(2000, ge=1, le=MAX_CONTEXT_TOKENS, description="The budget of the context that it opens.")


def _spoken(message: Any) -> Any:
    """A message's role and words. What is never searched for is dropped unread, so its size refuses no call."""
    if not isinstance(message, dict):
        return message
    if read_role(message.get("role")) in ("user", "assistant") and message.get("type") != "reasoning":
        message = with_tools_apart(message)
        if (role := read_role(message.get("role"))) != "tool":
            return {"role": role, "content": "" if message.get("content") is None else message["content"]}
    return {"role": message.get("role")}


class Message(BaseModel):
    """As OpenAI or Anthropic write one. Only the text of users and assistants is read."""

    role: Annotated[str, BeforeValidator(read_role)] = "user"
    content: Content = ""

    @model_validator(mode="before")
    @classmethod
    def _without_tools(cls, fields: Any) -> Any:
        return _spoken(fields)


def _is_users_words(message: Any) -> bool:
    if isinstance(message, Message):
        message = dict(message)
    if not isinstance(message, dict) or read_role(message.get("role")) != "user":
        return False
    spoken = _spoken(message)
    return spoken["role"] == "user" and bool(spoken.get("content"))


def _the_last(messages: Any) -> Any:
    """Those up to the user's last words, however many steps an agent has taken since.

    The earlier ones would be redacted for nothing. They are blanked rather than cut, so that an error names the right
    place. A list over the limit is left whole, to be refused.
    """
    if not isinstance(messages, list) or not MESSAGES_READ < len(messages) <= MAX_MESSAGES:
        return messages
    end = next((n for n in range(len(messages), 0, -1) if _is_users_words(messages[n - 1])), len(messages))
    start = max(end - MESSAGES_READ, 0)
    return [Message()] * start + messages[start:end]


def _dialogue(messages: list[Message]) -> list[Message]:
    said = [each for each in messages if each.content.strip()]
    return said[: max((n for n, each in enumerate(said, start=1) if each.role == "user"), default=len(said))]


class Search(Filtered):
    messages: Annotated[list[Message], Field(max_length=MAX_MESSAGES), BeforeValidator(_the_last)] | None = Field(
        None, description="In place of `query`: the end of the conversation."
    )
    query: Words | None = Field(None, validate_default=True)  # after `messages`, which its check reads
    limit: int = Field(10, ge=1, le=MAX_RESULTS)
    min_relevance: float | None = Field(None, ge=0, le=1, description="Leave out results below this.")
    session_id: Id | None = None
    exclude_session_id: Id | None = Field(None, description="Leave out what was said in this session alone.")
    wait_for: list[Id] = Field([], max_length=MAX_TURNS, description="Event ids that must be searchable first.")
    explain: bool = False
    features: list[Literal[Feature, "none"]] | None = Field(None, description="In place of the service's --features.")

    @property
    def dialogue(self) -> list[Message]:
        """Up to the user's last words: what an agent has said or done since is not the request."""
        return _dialogue(self.messages or [])

    @field_validator("messages")
    @classmethod
    def _has_words(cls, messages: list[Message] | None) -> list[Message] | None:
        if messages and not _dialogue(messages):
            raise ValueError("none has text from a user or an assistant")
        return messages

    @field_validator("query")
    @classmethod
    def _is_the_one_request(cls, query: str | None, info: ValidationInfo) -> str | None:
        if "messages" in info.data and bool(query) == bool(info.data["messages"]):
            raise ValueError("give either query or messages")
        return query


class Context(Search):
    limit: int = Field(MAX_RESULTS, ge=1, le=MAX_RESULTS)
    max_tokens: int = Field(2000, ge=1, le=MAX_CONTEXT_TOKENS, description="A ceiling.")
    profile: bool = Field(True, description="False leaves the profile out.")


class NewMemory(User):
    text: Words
    type: FactType = "profile"
    expires_at: Time = None
    metadata: Metadata = Field({})
    applies_when: Phrase | None = Field(None, description="The occasion on which a reference is needed.")
    labels: Labels = Field([])
    confirmed: bool = Field(True, description="False if no person vouches for it: the fact lane may then change it.")
    sensitive: bool = False
    hidden: bool = False
    session_id: Id | None = None
    agent_id: Id | None = None
    timestamp: Time = Field(None, description="When it was said. The default is now.")
    idempotency_key: Id | None = Field(None, description="Sent again with the same key, it is not added again.")


class Edit(Request):
    """What is not mentioned stays."""

    text: Words | None = None
    type: FactType | None = None
    expires_at: Time = Field(None, description="Null or empty: never.")
    metadata: Metadata = Field({}, description="Merged into what it has. A key set to null is removed.")
    applies_when: Phrase | None = None
    labels: Labels | None = None
    confirmed: bool | None = None
    hidden: bool | None = None
    sensitive: bool | None = None
    version: Number | None = Field(None, description="The version that was read. If there is a later one, a conflict.")
    reason: Phrase | None = None


class EditMemory(OneMemory, Edit):
    pass


class Retraction(User):
    version: Number | None = Field(None, description="The version that was read. If there is a later one, a conflict.")
    reason: Phrase | None = None


class RetractMemory(OneMemory, Retraction):
    pass


class Revert(Request):
    version: Number = Field(description="The version to go back to.")
    expected_version: Number | None = None
    reason: Phrase | None = None


class RevertMemory(OneMemory, Revert):
    pass


class Versions(User):
    from_version: Number | None = Field(None, description="The default is the one before `to_version`.")
    to_version: Number | None = Field(None, description="The default is the last.")


class VersionDiff(OneMemory, Versions):
    pass


class TimeDiff(User):
    since: Annotated[Time, AfterValidator(_given)]
    until: Time = Field(None, description="The default is now.")
    by: Literal["recorded", "valid"] = Field("recorded", description="What was believed then, or what was true then.")


class ProposalQuery(Request):
    user_id: Id | None = Field(None, description="Without it, those of every user that the key may read.")
    limit: int | None = Field(None, ge=1, le=MAX_PAGE, description="The default is all of one user's, or else 100.")
    cursor: TenantCursor = ""
    state: Literal["pending", "stale", "withdrawn", "approved", "rejected", "all"] = "pending"


class Rejection(User):
    keep: bool = Field(False, description="Keep what was said as a memory of its own.")


class Decision(OneMemory, Rejection):
    pass


class Session(User):
    session_id: Id


class Speaker(Request):
    speaker: Id = Field(description="The `speaker_id` or, of turns that have none, the `name`.")


class UserPage(Request):
    limit: int = Field(100, ge=1, le=MAX_PAGE)
    cursor: TenantCursor = ""


class ExportPage(User):
    cursor: Cursor = ""


class Into(Request):
    user_id: Id | None = Field(None, description="Import as this user, whoever was exported.")
    first_line: Number = Field(1, description="The first line's number, for errors in a file that is sent in parts.")


class Import(Into):
    lines: list[str] = Field([])


class Extraction(User):
    since: Time = None
    until: Time = None
    uninferred: bool = Field(False, description="Also turns that were sent with `infer: false`.")


class GraphQuery(LogPage):
    entity: Phrase | None = Field(None, description="A name or alias. Without it, all edges.")
    hops: int = Field(1, ge=1, le=2)
    as_of: Time = None
    closed: bool = Field(False, description="Also edges that had closed by then.")


class ReflectionQuery(User):
    as_of: Time = None
    withdrawn: bool = Field(False, description="Also those whose evidence no longer holds.")


class OneBlock(User):
    name: BlockName


class BlockAt(OneBlock, UserAt):
    pass


class BlockText(Request):
    text: Text
    limit: int | None = Field(
        None, ge=1, le=MAX_BLOCK_CHARS, description="In characters. It stays until it is changed."
    )
    version: int | None = Field(None, ge=0, description="The version that was read, or 0 for a new block.")


class PutBlock(OneBlock, BlockText):
    pass


class Compaction(UserAt):
    session_id: Id | None = Field(None, description="Without it, the turns that were sent without one.")
    max_tokens: int = Field(2000, ge=1, le=MAX_CONTEXT_TOKENS)


class ToolCall(User):
    name: Phrase
    arguments: str | dict[str, Any] = Field("{}", description="As the model gave them.")


class OneNote(User):
    path: Phrase


class NoteCommand(UserAt):
    """The input of a call to Anthropic's memory tool, with the user added."""

    command: Literal["view", "create", "str_replace", "insert", "delete", "rename"]
    path: Phrase | None = None
    view_range: tuple[int, int] | None = None
    file_text: Text | None = None
    old_str: Text | None = None
    new_str: Text | None = None
    insert_line: int | None = None
    insert_text: Text | None = None
    old_path: Phrase | None = None
    new_path: Phrase | None = None


class LetterChoice(Request):
    ids: list[str] = Field([])
    all: bool = False

    @model_validator(mode="after")
    def _one_or_the_other(self) -> Self:
        if bool(self.ids) == self.all:
            raise ValueError("give either ids or all")
        return self
