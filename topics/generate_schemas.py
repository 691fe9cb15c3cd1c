"""Write `schemas/` from the classes that read and write the messages. A test fails if the two differ."""

import json
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from memstream.log import topics
from memstream.memory.change_events import ChangeEvent
from memstream.memory.input.turns import Turn
from memstream.memory.messages import Candidates, Change, Command, DeadLetter

FOLDER = Path(__file__).parent
MESSAGES: dict[str, type[BaseModel]] = {
    topics.TURNS: Turn,
    topics.BACKFILL: Turn,
    topics.COMMANDS: Command,
    topics.CHANGES: Change,
    topics.CANDIDATES: Candidates,
    topics.DEAD_LETTERS: DeadLetter,
    topics.EVENTS: ChangeEvent,
}


def schema(topic: str) -> dict[str, Any]:
    generated = MESSAGES[topic].model_json_schema()
    if topic != topics.EVENTS:  # an event's version is in its type
        generated["properties"]["format_version"] = {
            "type": "integer",
            "default": 1,
            "description": "A reader waits on a version above its own.",
        }
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **generated}


if __name__ == "__main__":
    for name, topic in topics.ALL_TOPICS.items():
        (FOLDER / topic.schema).write_text(json.dumps(schema(name), indent=2) + "\n")
