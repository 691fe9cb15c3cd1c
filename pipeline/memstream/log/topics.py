"""The topics, as `topics/topics.json` defines them."""

from dataclasses import dataclass
from importlib.resources import files

import orjson

TURNS = "turns"
COMMANDS = "commands"
CHANGES = "changes"
CANDIDATES = "candidates"
DEAD_LETTERS = "dead-letters"
BACKFILL = "backfill"
INPUTS = (TURNS, BACKFILL)  # where text enters


@dataclass(frozen=True)
class Topic:
    description: str
    schema: str
    keyed_by_owner: bool  # then its partition count must never change
    config: dict[str, str | int]

    @property
    def max_bytes(self) -> int:
        return int(self.config["max.message.bytes"])

    @property
    def retention_ms(self) -> int:
        return int(self.config["retention.ms"])


TOPICS = {
    name: Topic(**definition)
    for name, definition in orjson.loads((files("memstream_topics") / "topics.json").read_bytes()).items()
}
