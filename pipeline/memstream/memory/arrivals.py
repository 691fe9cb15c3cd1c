"""When the turns that a change makes available entered the log, for the freshness metric.

A change ends with them, so a replica can count the lag of a user whom it does not hold without decoding the rest.
"""

from collections.abc import Iterator
from contextlib import suppress

import orjson

from memstream.memory.messages import Arrival, Change
from memstream.memory.wire import is_current_format

_FIELD = b',"arrivals":'


def arrivals_of(change: Change) -> Iterator[Arrival]:
    for record in () if change.restored else change.records:
        if record.kind == "turn" and not record.ref.history:
            yield "turn", record.ref.origin.time.timestamp()
        elif record.kind == "receipt" and record.actor == "resolver":
            yield from (("fact", turn.origin.time.timestamp()) for turn in record.covers if not turn.history)


def with_arrivals(change: Change) -> Change:
    return change.model_copy(update={"arrivals": tuple(arrivals_of(change))})


def peek_arrivals(value: bytes) -> list[Arrival] | None:
    """Reads them from the end of an encoded change. None if it is of another format, and so has to be decoded."""
    if not is_current_format(value):
        return None
    if (start := value.rfind(_FIELD)) >= 0:
        with suppress(orjson.JSONDecodeError):  # a key of that name in metadata is followed by more closing brackets
            return [(lane, time) for lane, time in orjson.loads(b"{" + value[start + 1 :])["arrivals"]]
    return []
