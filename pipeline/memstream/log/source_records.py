"""A record of a source topic, with the parts that a mapping can read and Memstream's own topics do not use."""

from collections.abc import Mapping
from dataclasses import dataclass

from memstream.log.base import Message


@dataclass(frozen=True, kw_only=True)
class SourceRecord(Message):
    """The time in its position is by the producer's clock, unless the topic has the broker stamp it."""

    headers: Mapping[str, bytes]
    is_tombstone: bool = False
