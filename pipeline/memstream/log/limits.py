"""How large a message and a turn may be, given what the log's topics take."""

from collections.abc import Mapping

from memstream.errors import Unprocessable
from memstream.log.topics import BACKFILL, CHANGES, COMMANDS, TOPICS, TURNS
from memstream.memory.input.fields import MAX_CONTENT_BYTES

_FRAMING_BYTES = 512  # Kafka counts a record's key, its origin header and its batch's header too
_STAMP_BYTES = 64 * 1024  # what committing can add to one record: its owner, its position and an edited turn's metadata
# JSON can take 6 bytes for one of text. The rest is for tool text, metadata, ids and the least of an index.
_BYTES_PER_CONTENT_BYTE = 8


class Limits:
    """Sizes are those before compression, so whether a message is taken never depends on what it is batched with."""

    def __init__(self, caps: Mapping[str, int]) -> None:
        """`caps` is each topic's `max.message.bytes`."""
        self.message_bytes = {topic: cap - _FRAMING_BYTES for topic, cap in caps.items()}
        announceable = self.message_bytes[CHANGES] - min(_STAMP_BYTES, caps[CHANGES] // 16)
        self.message_bytes[COMMANDS] = min(self.message_bytes[COMMANDS], announceable)
        self.smallest = min((TURNS, BACKFILL, COMMANDS, CHANGES), key=caps.__getitem__)  # of those that a turn passes
        self._cap = caps[self.smallest]
        share = self._cap // _BYTES_PER_CONTENT_BYTE
        self.content_bytes = min(MAX_CONTENT_BYTES, share // 1024 * 1024 or share)

    def check_content(self, field: str, text: str) -> None:
        if len(text) * 4 > self.content_bytes and (size := len(text.encode())) > self.content_bytes:
            raise Unprocessable(
                f"{field}: is {size:,} bytes, over the limit of {self.content_bytes:,}, which follows from the"
                f" {self._cap:,} bytes that the {self.smallest} topic takes"
            )


DEFINED_LIMITS = Limits({name: topic.max_bytes for name, topic in TOPICS.items()})
