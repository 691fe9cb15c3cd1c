"""What a stage is. It knows neither Faust nor SQL, so the same code runs on both logs and both stores."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from memstream.log.base import Log, Message, Outgoing
from memstream.log.dispatch import Linger
from memstream.memory.messages import Change
from memstream.memory.records import Actor, Record
from memstream.memory.wire import FORMAT_VERSION, decode
from memstream.models.base import Embedder, LanguageModel
from memstream.settings import Settings
from memstream.store.base import Store

T = TypeVar("T")
_OUR_FORMAT = b'{"format_version":%d,"' % FORMAT_VERSION


async def _at_once(_: bool) -> None:
    pass


@dataclass(frozen=True)
class Resources:
    store: Store  # only the committer writes to it
    embedder: Embedder
    model: LanguageModel | None
    submit: Callable[..., Awaitable[Change]]  # see `Feed.submit`
    settings: Settings = field(default_factory=Settings)
    log: Log | None = None  # only to scrub it
    wait_for_headroom: Callable[[bool], Awaitable[None]] = (
        _at_once  # waits until the turn lane, and the fact lane if asked, keep up
    )


@dataclass(frozen=True)
class AffectedTurns:
    """The turns that fail if a message does."""

    tenant: str
    user_id: str
    event_ids: tuple[str, ...]


@dataclass(frozen=True)
class Stage(Generic[T]):
    """`run` may be called again with the same items, or a different grouping of them, after any failure."""

    name: Actor
    topic: str
    read: Callable[[Message], T | None]  # None for a message that is not for this stage
    lane: Callable[[T], str]  # items of one lane are run in order
    fits: Callable[[Sequence[T], T], bool]  # whether a batch has room for one more
    run: Callable[[Sequence[T], Resources], Awaitable[list[Outgoing]]]
    affected_turns: Callable[[Message], AffectedTurns | None]
    linger: Callable[[Settings], Linger[T] | None] = lambda _: None  # how a lane with few items waits for more
    is_urgent: Callable[[T], bool] = lambda _: False  # unless one of them is this
    is_barrier: Callable[[T], bool] = lambda _: False  # it runs alone in its partition
    submits: bool = True  # it calls `Resources.submit`, which returns only in a process that follows the change feed


def read_change(message: Message, *kinds: str) -> Change | None:
    """None if it is a copy, or plainly has no record of these kinds: most have not, and need not be parsed."""
    value = message.value
    if value.startswith(_OUR_FORMAT) and not any(b'"kind":"%s"' % kind.encode() in value for kind in kinds):
        return None
    change = decode(Change, value)
    return None if change.restored else change


def read_dialogue_turn(message: Message) -> Record | None:
    """The extractor and the summarizer react to turns alone, so nothing feeds on its own output."""
    change = read_change(message, "turn")
    return next((record for record in change.records if record.in_dialogue), None) if change else None
