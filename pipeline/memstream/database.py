"""A SQLite connection on a thread of its own, for the embedded log and store."""

import asyncio
import sqlite3
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from memstream.errors import Misconfigured, Unavailable

T = TypeVar("T")
_Write = tuple[Callable[[sqlite3.Connection], Any], Future[Any]]
_WRITES_PER_COMMIT = 200
_DIRTY = "CREATE TABLE IF NOT EXISTS dirty (one INTEGER PRIMARY KEY)"


def mark_dirty(db: sqlite3.Connection) -> None:
    """Flags the file for `compact`. Call it in the deleting transaction, so that a crash cannot lose the flag."""
    db.execute("INSERT OR IGNORE INTO dirty VALUES (1)")


class Database:
    def __init__(self, path: Path, schema: str, format_version: int, upgrades: Mapping[int, str] | None = None) -> None:
        """`schema` creates format 1. `upgrades` maps each later format version to the script that reaches it."""
        self._name = path.name
        try:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._connection = sqlite3.connect(path, timeout=30, check_same_thread=False, isolation_level=None)
            (found,) = self._connection.execute("PRAGMA user_version").fetchone()
            if found > format_version:
                self._connection.close()
                raise Misconfigured(f"{path} has format version {found}, which needs a later release of Memstream")
            # FULL, because the log acknowledges a turn, and drops a command, as soon as these commits return.
            self._connection.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;")
            if found < format_version:
                steps = {1: schema, **(upgrades or {})}
                script = "; ".join([_DIRTY, *(step for version, step in sorted(steps.items()) if version > found)])
                self._connection.executescript(
                    f"BEGIN IMMEDIATE; {script}; PRAGMA user_version = {format_version}; COMMIT;"
                )
        except (OSError, sqlite3.Error) as error:
            raise Misconfigured(f"cannot open {path}: {error}") from error
        self._thread = ThreadPoolExecutor(1, thread_name_prefix=path.name)
        self._writes: deque[_Write] = deque()

    async def read(self, work: Callable[[sqlite3.Connection], T]) -> T:
        def transaction() -> T:
            with self._connection:
                self._connection.execute("BEGIN")
                return work(self._connection)

        return await self._run(transaction)

    async def write(self, work: Callable[[sqlite3.Connection], T]) -> T:
        """Runs `work` atomically, even if the caller is cancelled. Writes that wait together share one flush."""
        outcome = Future[T]()
        outcome.set_running_or_notify_cancel()
        self._writes.append((work, outcome))
        self._thread.submit(self._commit_waiting_writes)
        return await asyncio.wrap_future(outcome)

    async def compact(self, first: str = "") -> None:
        """Rewrites the file if it is dirty. Only that removes deleted bytes: a row that moved leaves copies behind."""

        def rewrite() -> None:
            db = self._connection
            if not db.execute("SELECT * FROM dirty").fetchall():
                return
            db.executescript(f"{first}; VACUUM")
            if db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                raise sqlite3.OperationalError("another process is reading it")
            db.execute("DELETE FROM dirty")

        await asyncio.shield(self._run(rewrite))

    async def close(self) -> None:
        await asyncio.to_thread(self._thread.shutdown)
        self._connection.close()

    def _commit_waiting_writes(self) -> None:
        if writes := [self._writes.popleft() for _ in range(min(len(self._writes), _WRITES_PER_COMMIT))]:
            self._commit(writes)

    def _commit(self, writes: Sequence[_Write]) -> None:
        db, settle = self._connection, list[Callable[[], None]]()
        try:
            with self._as_unavailable(), db:
                db.execute("BEGIN IMMEDIATE")
                for work, outcome in writes:
                    db.execute("SAVEPOINT one")
                    try:
                        with self._as_unavailable():
                            settle.append(partial(outcome.set_result, work(db)))
                    except Exception as error:
                        if not db.in_transaction:  # a full disk, for one, undoes them all
                            raise
                        db.execute("ROLLBACK TO one")
                        settle.append(partial(outcome.set_exception, error))
                    db.execute("RELEASE one")
        except Exception as error:
            settle = [partial(outcome.set_exception, error) for _, outcome in writes]
        for each in settle:
            each()

    def _run(self, work: Callable[[], T]) -> asyncio.Future[T]:
        def run() -> T:
            with self._as_unavailable():
                return work()

        return asyncio.get_running_loop().run_in_executor(self._thread, run)

    @contextmanager
    def _as_unavailable(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:  # locked, full, unreadable: no fault of the message
            raise Unavailable(f"{self._name}: {error}") from error
