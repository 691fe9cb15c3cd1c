"""What the exports of chat applications have in common: one account, and an id for everything."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from pydantic import TypeAdapter, ValidationError

from memstream.errors import NewerFormat, Unprocessable
from memstream.imports.base import Line, Unreadable
from memstream.imports.completion import NO_USER
from memstream.imports.turn_events import TurnReader
from memstream.memory.input.fields import Time

_TIME: TypeAdapter[datetime | None] = TypeAdapter(Time)


@dataclass(frozen=True)
class ExportedMessage:
    """`text` is empty if the user never saw the message."""

    id: str
    role: str
    text: str
    time: Any
    updated: Any = None


@dataclass(frozen=True)
class ExportedConversation:
    """`messages` pairs each raw message with the number or id that error messages call it by."""

    source: str
    id: str
    title: str | None
    started: Any
    messages: Iterable[tuple[int | str, Any]]
    read_message: Callable[[Any], ExportedMessage]
    updated: Any = None


def read_exported(line: Line, conversation: ExportedConversation, turns: TurnReader) -> Iterator[Line]:
    if not turns.options.user:
        raise Unreadable(f"this export names no user; {NO_USER}")
    metadata = {"source": conversation.source} | ({"title": conversation.title} if conversation.title else {})
    shown: list[tuple[Line, ExportedMessage | None]] = []
    fallback = conversation.updated
    for name, message in conversation.messages:
        place = replace(line, message=name)
        try:
            said = conversation.read_message(message)
        except (Unprocessable, NewerFormat) as error:
            shown.append((place.refused(error), None))
            continue
        if said.text.strip():
            shown.append((place, said))
        else:
            fallback = fallback or _parse_time(said.time) or _parse_time(said.updated)
    times = iter(_times([each for _, each in shown if each], conversation.started, fallback))
    for place, each in shown:
        if not each:
            yield place
            continue
        fields = {
            # A conversation that was branched off another repeats its messages' ids.
            "event_id": f"{conversation.id}:{each.id}",
            "session_id": conversation.id,
            "role": each.role,
            "content": each.text,
            "timestamp": next(times),
            "metadata": metadata,
        }
        yield turns.read(place, fields)


def _times(messages: list[ExportedMessage], started: Any, fallback: Any) -> list[Any]:
    """Returns each message's time, if any is known. An undated turn is dated today and would displace newer facts.

    A message without a time of creation takes that of its last change, or else that of the message before it or of the
    conversation, but never one later than a message after it.
    """
    times, previous = [], started
    for said in messages:
        previous = said.time or said.updated or previous
        times.append(previous)
    earliest = None  # of the messages after this one
    for at in reversed(range(len(messages))):
        time = times[at] or earliest or fallback
        moment = _parse_time(time)
        if earliest and not messages[at].time and (not moment or moment > earliest):
            time = moment = earliest
        times[at] = time
        earliest = min(filter(None, (earliest, moment)), default=None)
    return times


def _parse_time(time: Any) -> datetime | None:
    """Returns None for a missing or invalid time. An invalid one is reported when its turn is validated."""
    try:
        return _TIME.validate_python(time)
    except ValidationError:
        return None
