"""The topics, as `topics/topics.json` defines them."""

from dataclasses import dataclass
from importlib.resources import files

import orjson

from memstream.settings import Settings

TURNS = "turns"
COMMANDS = "commands"
CHANGES = "changes"
CANDIDATES = "candidates"
DEAD_LETTERS = "dead-letters"
BACKFILL = "backfill"
EVENTS = "events"
INPUTS = (TURNS, BACKFILL)  # where text enters


@dataclass(frozen=True)
class Topic:
    description: str
    schema: str
    keyed_by_owner: bool  # then its partition count must never change
    config: dict[str, str | int]
    optional: bool = False

    @property
    def max_bytes(self) -> int:
        return int(self.config["max.message.bytes"])

    @property
    def retention_ms(self) -> int:
        return int(self.config["retention.ms"])


ALL_TOPICS = {
    name: Topic(**definition)
    for name, definition in orjson.loads((files("memstream_topics") / "topics.json").read_bytes()).items()
}
TOPICS = {name: topic for name, topic in ALL_TOPICS.items() if not topic.optional}


def topics_of(settings: Settings) -> dict[str, Topic]:
    return ALL_TOPICS if settings.events else TOPICS
