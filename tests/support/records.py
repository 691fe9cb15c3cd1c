"""Records and messages made by hand."""

from datetime import UTC, datetime

import numpy as np

from memstream.log.base import Message
from memstream.memory.records import RECORD
from memstream.memory.values import TurnRef
from memstream.memory.wire import Position
from memstream.models.base import unit


def at(year, month=1, day=1):
    return datetime(year, month, day, tzinfo=UTC)


def position(offset, topic="commands", partition=0):
    return Position(topic=topic, partition=partition, offset=offset, time=at(2025))


def message(offset, key="a", partition=0, value=b"x"):
    where = position(offset, partition=partition)
    return Message(where, key.encode(), value, where)


def ref(event_id):
    return TurnRef(event_id=event_id, origin=position(0, "turns"))


def direction(*components):
    return unit(np.array(components, dtype=np.float32))


def fact(seq, text="", vector=None, **fields):
    return record(seq, text, vector, **{"kind": "fact"} | fields)


def record(seq, text="", vector=None, **fields):
    defaults = {
        "kind": "turn",
        "id": f"id-{seq}",
        "actor": "indexer",
        "role": "tool",
        "timestamp": at(2025),
        "sources": (f"e{seq}",),
    }
    stamp = {"tenant": "default", "user_id": "u", "seq": seq, "recorded_at": at(2025), "origin": position(0)}
    bare = RECORD.validate_python(defaults | stamp | {"text": text} | fields)
    return bare if vector is None else bare.model_copy(update={"passages": (bare.passage(0, len(text), vector),)})
