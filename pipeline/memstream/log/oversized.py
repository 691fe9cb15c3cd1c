"""What becomes of a message that is over its topic's limit."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from memstream.errors import Unprocessable
from memstream.log.base import Outgoing
from memstream.log.limits import Limits
from memstream.log.topics import CHANGES, DEAD_LETTERS
from memstream.memory.messages import Change, DeadLetter
from memstream.memory.wire import decode, encode


def fitted(messages: Sequence[Outgoing], limits: Limits) -> Sequence[Outgoing]:
    """Called before anything is sent, so that a batch is not half published and both logs refuse the same messages."""
    if all(len(message.value) <= limits.message_bytes[message.topic] for message in messages):
        return messages
    return [part for message in messages for part in _parts(message, limits.message_bytes[message.topic])]


def _parts(message: Outgoing, limit: int) -> Iterator[Outgoing]:
    if len(message.value) <= limit:
        yield message
    elif smaller := _smaller(message):
        for value in smaller:
            yield from _parts(replace(message, value=value), limit)
    else:
        raise Unprocessable(f"a message of {len(message.value):,} bytes is over {message.topic}' {limit:,}")


def _smaller(message: Outgoing) -> list[bytes]:
    """What can stand for a message that must not be refused, since it reports something that has already happened."""
    if message.topic == CHANGES:
        return [encode(half) for half in _halves(decode(Change, message.value))]
    if message.topic == DEAD_LETTERS and (letter := decode(DeadLetter, message.value)).value is not None:
        return [encode(letter.model_copy(update={"key": None, "value": None}))]
    return []


def _halves(change: Change) -> list[Change]:
    """The command's id is on the last part alone, so that whoever awaits it has by then been told everything."""
    if len(change.records) < 2 and len(change.dropped) < 2:
        return []
    records, dropped = len(change.records) // 2, len(change.dropped) // 2
    first = {"records": change.records[:records], "dropped": change.dropped[:dropped], "command_id": ""}
    last = {"records": change.records[records:], "dropped": change.dropped[dropped:]}
    return [change.model_copy(update=first), change.model_copy(update=last)]
