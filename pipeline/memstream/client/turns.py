"""The turn event as a sender writes it, for HTTP and Kafka alike."""

import time
import uuid
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any, Literal, Required, TypedDict

Time = datetime | str | float  # ISO 8601, or epoch seconds or milliseconds. Without an offset it is in the user's zone.


class Turn(TypedDict, total=False):
    """A plain dict, so an OpenAI message with a `user_id` added is one."""

    user_id: Required[str]
    content: str | Sequence[str | Mapping[str, Any]] | None
    tool_text: str
    event_id: str
    session_id: str | None
    role: Literal["user", "assistant", "system", "tool"]
    name: str | None
    speaker_id: str | None
    timestamp: Time
    agent_id: str | None
    metadata: Mapping[str, Any]
    infer: bool
    op: Literal["add", "edit", "delete"]


def fixed(turns: Iterable[Turn]) -> list[Turn]:
    """Copies that each have an id and a time, so that sending them again adds nothing."""
    if isinstance(turns, Mapping | str):
        raise TypeError("give a list of turns, even of one")
    now, copies = round(time.time(), 6), [turn.copy() for turn in turns]
    for turn in copies:
        # An edit under a made-up id would be stored as a new turn. Without one it is refused, as it should be.
        is_change = str(turn.get("op")).strip().lower() in ("edit", "delete")
        if turn.get("event_id") in (None, "") and not is_change:
            turn["event_id"] = uuid.uuid4().hex
        if turn.get("timestamp") in (None, ""):
            turn["timestamp"] = now
    return copies
