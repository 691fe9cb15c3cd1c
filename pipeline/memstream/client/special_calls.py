"""What some calls do beyond sending their fields. Each class here is a base of the generated call of the same name."""

import uuid
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any

from memstream.client import replies
from memstream.client.turns import Time, Turn, fixed
from memstream.client.wire import Call, Effect

_DEFAULT_WAIT_SECONDS = 30.0


class Publish(Call[replies.Published]):
    turns: Iterable[Turn]
    wait: str | None
    timeout: float | None

    def __post_init__(self) -> None:
        self.turns = fixed(self.turns)

    @property
    def waits(self) -> float:
        return (self.timeout or _DEFAULT_WAIT_SECONDS) if self.wait else 0.0


class AddMemory(Call[replies.Fact]):
    idempotency_key: str | None
    timestamp: Time | None

    def __post_init__(self) -> None:
        if self.idempotency_key is None:
            self.idempotency_key = uuid.uuid4().hex
        if self.timestamp is None:
            self.timestamp = datetime.now(UTC)


class CallTool(Call[replies.ToolResult]):
    name: str

    @property
    def effect(self) -> Effect:
        return Effect.READS if self.name == "search_memory" else Effect.UNREPEATABLE


class NoteCommand(Call[replies.ToolResult]):
    command: str

    @property
    def effect(self) -> Effect:
        return Effect.READS if self.command == "view" else Effect.UNREPEATABLE


class Export(Call[replies.Export]):
    def read(self, content: bytes) -> replies.Export:
        # Split as bytes: as text, a U+2028 inside a record would end a line too.
        return replies.Export(lines=[line.decode() for line in content.splitlines()])


class ImportLines(Call[replies.Imported]):
    lines: Iterable[str]

    def __post_init__(self) -> None:
        if isinstance(self.lines, str):
            raise TypeError("give a list of lines, or an open file")
        self.lines = [line.rstrip("\r\n") for line in self.lines]

    def body(self, given: dict[str, Any]) -> tuple[str, bytes]:
        return "application/x-ndjson", "\n".join(self.lines).encode()
