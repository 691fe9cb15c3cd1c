"""A SQLite connection on a thread of its own, for the embedded log and store."""

import asyncio
import sqlite3
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from memstream.errors import Misconfigured, Unavailable

T = TypeVar("T")


class Database:
    def __init__(self, path: Path, schema: str, format_version: int) -> None:
        self._name = path.name
        try:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._connection = sqlite3.connect(path, timeout=30, check_same_thread=False, isolation_level=None)
            (found,) = self._connection.execute("PRAGMA user_version").fetchone()
            if found > format_version:
                self._connection.close()
                raise Misconfigured(f"{path} has format version {found}, which needs a later release of Memstream")
            # FULL: the log acknowledges a turn, and forgets a command, on the strength of these commits.
            self._connection.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;")
            if found == 0:
                self._connection.executescript(
                    f"BEGIN IMMEDIATE; {schema}; PRAGMA user_version = {format_version}; COMMIT;"
                )
        except (OSError, sqlite3.Error) as error:
            raise Misconfigured(f"cannot open {path}: {error}") from error
        self._thread = ThreadPoolExecutor(1, thread_name_prefix=path.name)

    async def read(self, work: Callable[[sqlite3.Connection], T]) -> T:
        return await self._transact("BEGIN", work)

    async def write(self, work: Callable[[sqlite3.Connection], T]) -> T:
        """All of it or none. Once called it runs to its end, even if the caller is cancelled."""
        return await asyncio.shield(self._transact("BEGIN IMMEDIATE", work))

    async def close(self) -> None:
        await asyncio.to_thread(self._thread.shutdown)
        self._connection.close()

    def _transact(self, begin: str, work: Callable[[sqlite3.Connection], T]) -> asyncio.Future[T]:
        def run() -> T:
            try:
                with self._connection:
                    self._connection.execute(begin)
                    return work(self._connection)
            except sqlite3.DatabaseError as error:  # locked, full, unreadable: no fault of the message
                raise Unavailable(f"{self._name}: {error}") from error

        return asyncio.get_running_loop().run_in_executor(self._thread, run)
