"""The embedded store's tables, as each format left them. A new file goes through the same steps as an old one."""

import sqlite3

from memstream.database import heap
from memstream.database.connection import Upgrade, run_script

FORMAT_1 = """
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
# Records can share a seq: one and its replacement, or two users' on the roster.
_FORMAT_2 = """
ALTER TABLE tags RENAME TO old_tags;
CREATE TABLE tags (tag TEXT, seq INTEGER, record INTEGER, PRIMARY KEY (tag, seq, record)) WITHOUT ROWID;
INSERT INTO tags SELECT * FROM old_tags;
DROP TABLE old_tags;
CREATE INDEX scopes_by_passage ON scopes (passage)
"""
# Bodies, vectors and terms are in the heap. Every other table holds only hashes and numbers.
_FORMAT_3 = f"""
{heap.SCHEMA};
ALTER TABLE records RENAME TO old_records;
ALTER TABLE passages RENAME TO old_passages;
CREATE TABLE records (row INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE, slot INTEGER NOT NULL);
CREATE TABLE passages (
    row INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE, id TEXT NOT NULL, version INTEGER NOT NULL,
    number INTEGER NOT NULL, since INTEGER NOT NULL, vector_slot INTEGER NOT NULL, terms_slot INTEGER NOT NULL
)
"""
_OLD_PASSAGES = "SELECT old_passages.*, coalesce(words, '') FROM old_passages LEFT JOIN terms ON terms.rowid = row"


def _to_format_3(db: sqlite3.Connection) -> None:
    run_script(db, _FORMAT_3)
    for row, key, body in db.execute("SELECT * FROM old_records"):
        db.execute("INSERT INTO records VALUES (?, ?, ?)", (row, key, heap.put(db, body)))
    for *head, vector, words in db.execute(_OLD_PASSAGES):
        slots = heap.put(db, vector), heap.put(db, words.encode())
        db.execute("INSERT INTO passages VALUES (?, ?, ?, ?, ?, ?, ?, ?)", (*head, *slots))
    run_script(db, "DROP TABLE old_records; DROP TABLE old_passages; DROP TABLE terms")


UPGRADES: dict[int, Upgrade] = {2: _FORMAT_2, 3: _to_format_3, 4: "ALTER TABLE passages DROP COLUMN since"}
