"""What the exports of chat applications have in common: one account, and an id for everything."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from memstream.errors import NewerFormat, Unprocessable
from memstream.imports.base import Line, Unreadable
from memstream.imports.completion import NO_USER
from memstream.imports.turn_events import TurnReader


@dataclass(frozen=True)
class Said:
    id: str
    role: str
    text: str
    time: Any


@dataclass(frozen=True)
class Exported:
    """A conversation. Each message comes with the name by which a fault points to it."""

    source: str
    id: str
    title: str | None
    started: Any
    messages: Iterable[tuple[int | str, Any]]
    said: Callable[[Any], Said | None]


def read_exported(line: Line, conversation: Exported, turns: TurnReader) -> Iterator[Line]:
    if not turns.options.user:
        raise Unreadable(f"this export names no user; {NO_USER}")
    metadata = {"source": conversation.source} | ({"title": conversation.title} if conversation.title else {})
    time = conversation.started
    for name, message in conversation.messages:
        place = replace(line, message=name)
        try:
            said = conversation.said(message)
        except (Unprocessable, NewerFormat) as error:
            yield place.refused(error)
            continue
        if said and said.text.strip():
            time = said.time or time
            fields = {
                # A conversation that was branched off another repeats its messages' ids.
                "event_id": f"{conversation.id}:{said.id}",
                "session_id": conversation.id,
                "role": said.role,
                "content": said.text,
                "timestamp": time,
                "metadata": metadata,
            }
            yield turns.read(place, fields)
