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
_WRITE_AHEAD_LOG, _WHOLE_FILE = 0, 1  # what may hold erased bytes. Formats 1 and 2 knew only the second.

Upgrade = str | Callable[[sqlite3.Connection], None]


def mark_dirty(db: sqlite3.Connection, *, whole_file: bool = False) -> None:
    """Flags the file for `compact`. Call it in the erasing transaction, so that a crash cannot lose the flag."""
    db.execute("INSERT OR IGNORE INTO dirty VALUES (?)", (_WHOLE_FILE if whole_file else _WRITE_AHEAD_LOG,))


def run_script(db: sqlite3.Connection, script: str) -> None:
    """Unlike `executescript`, it stays within the transaction."""
    for statement in script.split(";"):
        db.execute(statement)


class Database:
    def __init__(self, path: Path, schema: str, format_version: int, upgrades: Mapping[int, Upgrade]) -> None:
        """`schema` creates format 1. `upgrades` maps each later format version to the step that reaches it."""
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
            self._connection.execute(
                "PRAGMA secure_delete = ON"
            )  # or a table's first page would keep its rows as it grows
            if found < format_version:
                self._upgrade({1: schema, **upgrades}, format_version)
        except (OSError, sqlite3.Error) as error:
            raise Misconfigured(f"cannot open {path}: {error}") from error
        self._thread = ThreadPoolExecutor(1, thread_name_prefix=path.name)
        self._writes: deque[_Write] = deque()

    def _upgrade(self, steps: Mapping[int, Upgrade], format_version: int) -> None:
        with self._connection as db:
            db.execute("BEGIN IMMEDIATE")
            (found,) = db.execute("PRAGMA user_version").fetchone()  # another process may have been first
            db.execute(_DIRTY)
            for step in (step for version, step in sorted(steps.items()) if version > found):
                if isinstance(step, str):
                    run_script(db, step)
                else:
                    step(db)
            if 0 < found < format_version:
                mark_dirty(db, whole_file=True)
            db.execute(f"PRAGMA user_version = {format_version}")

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

    async def compact(self) -> None:
        """Removes erased bytes from the write-ahead log. After an upgrade it rewrites the whole file, once."""

        def clean() -> None:
            db = self._connection
            if not (dirty := db.execute("SELECT * FROM dirty").fetchall()):
                return
            if (_WHOLE_FILE,) in dirty:
                db.execute("VACUUM")
            if db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                raise sqlite3.OperationalError("another process is reading it")
            db.execute("DELETE FROM dirty")

        await asyncio.shield(self._run(clean))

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
