"""Ids for turns that have none. Stored turns depend on their exact values: another id would double them."""

import hashlib
import sqlite3
from typing import Any

from memstream.memory.fields import joined, without_attachments
from memstream.memory.ids import digest
from memstream.memory.turns import Turn


class Repeats:
    """Ids from what was said and how often it was said before, so that other records can be added or mended."""

    def __init__(self) -> None:
        self._counts = sqlite3.connect("")  # a temporary file behind a small cache, which keeps memory flat
        self._counts.execute("CREATE TABLE seen (key TEXT PRIMARY KEY, times INTEGER) WITHOUT ROWID")

    def next_id(self, *parts: str | None) -> str:
        key = digest(*parts)
        self._counts.execute("INSERT INTO seen VALUES (?, 1) ON CONFLICT (key) DO UPDATE SET times = times + 1", [key])
        return digest(key, *self._counts.execute("SELECT times FROM seen WHERE key = ?", [key]).fetchone())

    def event_id(self, turn: Turn) -> str:
        who = (turn.user_id, turn.session_id, turn.agent_id, turn.role, turn.name, turn.speaker_id)
        return self.next_id("turn", *who, turn.content, _seconds(turn))

    def close(self) -> None:
        self._counts.close()


class Chain:
    """For JSON Lines: a hash of the turns so far, the same each run, yet new for a repeated "ok"."""

    def __init__(self) -> None:
        self._so_far = hashlib.sha256()

    def event_id(self, turn: Turn, content: Any) -> str:
        """It takes the content as written, because an id must not move when the rules of redaction do."""
        text = without_attachments(joined(content) if isinstance(content, list) else content or "")
        self._so_far.update(repr((turn.user_id, turn.session_id, turn.role, turn.name, text)).encode())
        self._so_far.update(_seconds(turn).encode())
        return self._so_far.hexdigest()[:32]


def _seconds(turn: Turn) -> str:
    return str(turn.timestamp and turn.timestamp.timestamp())
