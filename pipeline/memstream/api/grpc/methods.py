"""The gRPC method of each call. It is the call's name in upper camel case, unless it was released under another."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from pydantic.alias_generators import to_pascal

from memstream.api import calls


@dataclass(frozen=True)
class Method:
    call: calls.Call[Any, Any]
    implied: Mapping[str, str] = field(default_factory=dict)  # request fields that the method's name implies
    ignored: tuple[str, ...] = ()  # fields to drop, of a message shared with another method


_NAMED_OTHERWISE = {
    "PublishTurns": Method(calls.publish),
    "GetTurnStatus": Method(calls.turn_status),
    "GetContext": Method(calls.context),
    "GetProfile": Method(calls.profile),
    "GetTrace": Method(calls.trace),
    "GetMemoryHistory": Method(calls.history),
    "BlameMemory": Method(calls.blame),
    "GetLog": Method(calls.log),
    "ApproveProposal": Method(calls.approve, ignored=("keep",)),
    "RejectProposal": Method(calls.reject),
    "GetGraph": Method(calls.graph),
    "GetLinks": Method(calls.links),
    "ListReflections": Method(calls.reflections),
    "GetBlockHistory": Method(calls.block_history),
    "CompactSession": Method(calls.compact),
    "RunNoteCommand": Method(calls.note_command),
    "GetNoteHistory": Method(calls.note_history),
    "Import": Method(calls.import_lines),
    "ReplayDeadLetters": Method(calls.settle_dead_letters, implied={"action": "replay"}),
    "DiscardDeadLetters": Method(calls.settle_dead_letters, implied={"action": "discard"}),
}


def methods_of(name: str) -> dict[str, Method]:
    call = calls.CALLS[name]
    named = {own: method for own, method in _NAMED_OTHERWISE.items() if method.call is call}
    return named or {to_pascal(name): Method(call)}


METHODS = {own: method for name in calls.CALLS for own, method in methods_of(name).items()}
