"""The embedded store: one SQLite file, with FTS5 for terms and a scan of the user's vectors."""

import sqlite3
from collections.abc import AsyncIterator, Collection, Sequence
from contextlib import AsyncExitStack, asynccontextmanager

import numpy as np
import orjson

from memstream.database import Database, mark_dirty
from memstream.memory.records import RECORD, Record
from memstream.memory.tags import Tags
from memstream.memory.values import Vector
from memstream.memory.wire import FORMAT_VERSION, decode, encode
from memstream.settings import Settings
from memstream.store.base import END, PAGE_BYTES, Hit, Page, Scope
from memstream.store.entries import Entry, entries, entry_keys, later_passage_tags, millis, owned_terms, record_key

_SCHEMA = """
CREATE TABLE IF NOT EXISTS stamp (one INTEGER PRIMARY KEY, body BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS records (row INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE, body BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS tags (tag TEXT, seq INTEGER, record INTEGER NOT NULL, PRIMARY KEY (tag, seq)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS passages (
    row INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE, id TEXT NOT NULL, version INTEGER NOT NULL,
    number INTEGER NOT NULL, since INTEGER NOT NULL, vector BLOB NOT NULL
);
CREATE TABLE IF NOT EXISTS scopes (tag TEXT, passage INTEGER, PRIMARY KEY (tag, passage)) WITHOUT ROWID;
CREATE VIRTUAL TABLE IF NOT EXISTS terms USING fts5(words, tokenize = 'ascii')
"""
_UPGRADES = {
    # Records can share a seq: one and its replacement, or two users' on the roster.
    2: """
    ALTER TABLE tags RENAME TO old_tags;
    CREATE TABLE tags (tag TEXT, seq INTEGER, record INTEGER, PRIMARY KEY (tag, seq, record)) WITHOUT ROWID;
    INSERT INTO tags SELECT * FROM old_tags;
    DROP TABLE old_tags;
    CREATE INDEX scopes_by_passage ON scopes (passage)
    """
}
_IN_TAGS = "tag IN (SELECT value FROM json_each(:tags))"
_FIND = f"""
SELECT body FROM (
    SELECT DISTINCT seq, record FROM tags WHERE {_IN_TAGS} AND seq > :after AND seq < :before
    ORDER BY seq {{order}} LIMIT :limit
) JOIN records ON row = record ORDER BY seq {{order}}
"""
_PAGE = f"""
SELECT DISTINCT seq, record FROM tags WHERE {_IN_TAGS} AND seq > :after AND seq <= (
    SELECT max(seq) FROM (
        SELECT DISTINCT seq, record FROM tags WHERE {_IN_TAGS} AND seq > :after AND seq < :before
        ORDER BY seq LIMIT :limit
    )
) ORDER BY seq
"""
_VECTORS = f"""
SELECT id, version, number, vector FROM passages
WHERE row IN (SELECT passage FROM scopes WHERE {_IN_TAGS}) AND since <= :until
"""
_MATCH = f"""
SELECT id, version, number FROM terms CROSS JOIN passages ON row = terms.rowid
WHERE terms MATCH :query AND since <= :until AND EXISTS (SELECT * FROM scopes WHERE {_IN_TAGS} AND passage = row)
ORDER BY rank LIMIT :limit
"""
_PUT_PASSAGE = """
INSERT INTO passages VALUES (NULL, ?, ?, ?, ?, ?, ?)
ON CONFLICT (key) DO UPDATE SET version = excluded.version, since = excluded.since, vector = excluded.vector
RETURNING row
"""


class SqliteStore:
    def __init__(self, writer: Database, reader: Database) -> None:
        self._writer, self._reader = writer, reader

    async def write(self, records: Sequence[Record]) -> None:
        index, shortened = (
            entries(records),
            later_passage_tags(record for record in records if record.kind == "summary"),
        )

        def put(db: sqlite3.Connection) -> None:
            _remove_entries(db, [], shortened)
            for record in records:
                _put_record(db, record)
            for entry in index:
                _put_entry(db, entry)

        if records:
            await self._writer.write(put)

    async def delete(self, records: Sequence[Record]) -> None:
        def remove(db: sqlite3.Connection) -> None:
            if any(record.kind != "watermark" for record in records):  # a watermark is not worth a compaction
                mark_dirty(db)
            _remove_entries(db, entry_keys(records), later_passage_tags(records))
            for key in map(record_key, records):
                for row, body in db.execute("DELETE FROM records WHERE key = ? RETURNING row, body", (key,)).fetchall():
                    _remove_tags(db, row, body)

        if records:
            await self._writer.write(remove)

    async def compact(self) -> None:
        await self._writer.compact("INSERT INTO terms (terms) VALUES ('rebuild')")  # FTS5 only marks what is deleted

    async def scan(self) -> AsyncIterator[list[Record]]:
        def page(db: sqlite3.Connection) -> list[tuple[int, bytes]]:
            return db.execute("SELECT row, body FROM records WHERE row > ? ORDER BY row LIMIT 1000", (last,)).fetchall()

        last = -1
        while rows := await self._reader.read(page):
            last = rows[-1][0]
            yield [decode(RECORD, body) for _, body in rows]

    async def find(
        self,
        tags: Collection[str],
        *,
        after: int = -1,
        before: int = END,
        limit: int | None = None,
        newest_first: bool = False,
    ) -> list[Record]:
        query = _FIND.format(order="DESC" if newest_first else "ASC")
        values = {"tags": _json(tags), "after": after, "before": before, "limit": -1 if limit is None else limit}
        rows = await self._reader.read(lambda db: db.execute(query, values).fetchall())
        return [decode(RECORD, body) for (body,) in rows]

    async def page(self, tags: Collection[str], *, after: int = -1, before: int = END, limit: int) -> Page:
        def take(db: sqlite3.Connection) -> tuple[list[bytes], bool]:
            values = {"tags": _json(tags), "after": after, "before": before, "limit": limit}
            bodies: list[bytes] = []
            size, last = 0, after
            for seq, row in db.execute(_PAGE, values).fetchall():
                if size >= PAGE_BYTES and seq != last:
                    return bodies, False
                bodies.append(db.execute("SELECT body FROM records WHERE row = ?", (row,)).fetchone()[0])
                size, last = size + len(bodies[-1]), seq
            return bodies, len(bodies) < limit

        bodies, is_last = await self._reader.read(take)
        return Page([decode(RECORD, body) for body in bodies], is_last)

    async def nearest(self, scope: Scope, vector: Vector, limit: int) -> list[Hit]:
        return (await self.nearest_exact(scope, [vector], limit))[0]

    async def nearest_exact(self, scope: Scope, vectors: Sequence[Vector], limit: int) -> list[list[Hit]]:
        def scan(db: sqlite3.Connection) -> list[list[Hit]]:
            rows = db.execute(_VECTORS, {"tags": _json(scope.tags), "until": millis(scope.as_of)}).fetchall()
            packed = np.frombuffer(b"".join(row[3] for row in rows), "<f2")
            stored = packed.reshape(len(rows), len(vectors[0])).astype(np.float32)
            return [[Hit(*rows[best][:3]) for best in np.argsort(-(stored @ vector))[:limit]] for vector in vectors]

        return await self._reader.read(scan) if vectors else []

    async def match(self, scope: Scope, terms: Sequence[str], limit: int) -> list[Hit]:
        if not terms:
            return []
        query = " OR ".join('"{}"'.format(term.replace('"', '""')) for term in owned_terms(scope.owner, terms))
        values = {"query": query, "tags": _json(scope.tags), "until": millis(scope.as_of), "limit": limit}
        return [Hit(*row) for row in await self._reader.read(lambda db: db.execute(_MATCH, values).fetchall())]

    async def read_stamp(self) -> bytes | None:
        row = await self._reader.read(lambda db: db.execute("SELECT body FROM stamp").fetchone())
        return bytes(row[0]) if row else None

    async def write_stamp(self, stamp: bytes) -> None:
        await self._writer.write(lambda db: db.execute("REPLACE INTO stamp VALUES (1, ?)", (stamp,)).close())


def _put_record(db: sqlite3.Connection, record: Record) -> None:
    key, body = record_key(record), encode(record)
    inserted = db.execute("INSERT OR IGNORE INTO records VALUES (NULL, ?, ?) RETURNING row, NULL", (key, body))
    row, stored = inserted.fetchone() or db.execute("SELECT row, body FROM records WHERE key = ?", (key,)).fetchone()
    if stored not in (None, body):
        _remove_tags(db, row, stored)
        db.execute("UPDATE records SET body = ? WHERE row = ?", (body, row))
    rows = [(tag, record.seq, row) for tag in Tags(record.owner).of(record)]
    db.executemany("INSERT OR IGNORE INTO tags VALUES (?, ?, ?)", rows)


def _remove_tags(db: sqlite3.Connection, row: int, body: bytes) -> None:
    record = decode(RECORD, body)
    rows = [(tag, record.seq, row) for tag in Tags(record.owner).of(record)]
    db.executemany("DELETE FROM tags WHERE tag = ? AND seq = ? AND record = ?", rows)


def _remove_entries(db: sqlite3.Connection, keys: Sequence[str], tags: Sequence[str]) -> None:
    rows = [row for key in keys for row in db.execute("SELECT row FROM passages WHERE key = ?", (key,))]
    rows += [row for tag in tags for row in db.execute("SELECT passage FROM scopes WHERE tag = ?", (tag,))]
    for row in rows:
        db.execute("DELETE FROM passages WHERE row = ?", row)
        db.execute("DELETE FROM scopes WHERE passage = ?", row)
        db.execute("DELETE FROM terms WHERE rowid = ?", row)


def _put_entry(db: sqlite3.Connection, entry: Entry) -> None:
    hit, vector = entry.hit, entry.vector.astype("<f2").tobytes()
    [(row,)] = db.execute(_PUT_PASSAGE, (entry.key, hit.id, hit.version, hit.passage, entry.since, vector)).fetchall()
    db.executemany("INSERT OR IGNORE INTO scopes VALUES (?, ?)", [(tag, row) for tag in entry.scopes])
    db.execute("REPLACE INTO terms (rowid, words) VALUES (?, ?)", (row, entry.terms))


def _json(tags: Collection[str]) -> str:
    return orjson.dumps(list(tags)).decode()


@asynccontextmanager
async def open_sqlite_store(settings: Settings) -> AsyncIterator[SqliteStore]:
    def connect() -> Database:
        name = ".".join(filter(None, [settings.namespace, settings.collection, "store.sqlite3"]))
        database = Database(settings.data / name, _SCHEMA, FORMAT_VERSION, _UPGRADES)
        stack.push_async_callback(database.close)
        return database

    async with AsyncExitStack() as stack:
        yield SqliteStore(writer=connect(), reader=connect())  # two, so that a search never waits for an fsync
