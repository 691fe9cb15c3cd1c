"""What becomes of a message that is over its topic's limit."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from memstream.errors import Unprocessable
from memstream.log.base import Outgoing
from memstream.log.limits import Limits
from memstream.log.topics import CHANGES, DEAD_LETTERS
from memstream.memory.change_header import encode_header
from memstream.memory.messages import Change, DeadLetter
from memstream.memory.wire import decode, encode


def fitted(messages: Sequence[Outgoing], limits: Limits) -> Sequence[Outgoing]:
    """Called before anything is sent, so that a batch is not half published and both logs refuse the same messages."""
    if all(message.size <= limits.message_bytes[message.topic] for message in messages):
        return messages
    return [part for message in messages for part in _parts(message, limits.message_bytes[message.topic])]


def _parts(message: Outgoing, limit: int) -> Iterator[Outgoing]:
    if message.size <= limit:
        yield message
    elif smaller := _smaller(message):
        for part in smaller:
            yield from _parts(part, limit)
    else:
        raise Unprocessable(f"a message of {message.size:,} bytes is over {message.topic}' {limit:,}")


def _smaller(message: Outgoing) -> list[Outgoing]:
    """What can stand for a message that must not be refused, since it reports something that has already happened."""
    if message.topic == CHANGES:
        halves = _halves(decode(Change, message.value))
        return [replace(message, value=encode(half), change_header=encode_header(half)) for half in halves]
    if message.topic == DEAD_LETTERS and (letter := decode(DeadLetter, message.value)).value is not None:
        return [replace(message, value=encode(letter.model_copy(update={"key": None, "value": None})))]
    return []


def _halves(change: Change) -> list[Change]:
    """The command's id is on the last part alone, so that whoever awaits it has by then been told everything."""
    if len(change.records) < 2 and len(change.dropped) < 2:
        return []
    records, dropped = len(change.records) // 2, len(change.dropped) // 2
    first = {"records": change.records[:records], "dropped": change.dropped[:dropped], "command_id": ""}
    last = {"records": change.records[records:], "dropped": change.dropped[dropped:]}
    return [change.model_copy(update=first), change.model_copy(update=last)]
