"""The search index's entries. They are derived from records, the same way for both stores."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

from memstream.memory.ids import digest
from memstream.memory.records import Record, Vector
from memstream.memory.tags import Tags
from memstream.store.base import END, Hit
from memstream.text.terms import terms


@dataclass(frozen=True)
class Entry:
    key: str
    hit: Hit
    scopes: list[str]
    since: int  # epoch milliseconds, which unlike Weaviate's dates cannot overflow
    terms: str
    vector: Vector


def entries(records: Iterable[Record]) -> list[Entry]:
    """Each version of a summary takes the place of the last, or a long session would crowd out every other hit."""
    found = {}
    for record in records:
        for number, passage in enumerate(record.passages):
            key = digest(record.owner, record.id, 0 if record.kind == "summary" else record.version, number)
            found[key] = Entry(
                key=key,
                hit=Hit(record.id, record.version, number),
                scopes=Tags(record.owner).scopes(record),
                since=millis(record.valid_from or record.timestamp),
                terms=" ".join(owned_terms(record.owner, [*terms(record.name or ""), *passage.terms.split()])),
                vector=passage.vector,
            )
    return list(found.values())


def owned_terms(owner: str, words: Sequence[str]) -> list[str]:
    """With its owner's prefix a term has postings and a frequency of its own, whatever other users say.

    Isolation does not rest on the prefix: every search also filters by scope.
    """
    return [owner[:8] + word for word in words]


def record_key(record: Record) -> str:
    """A replacement has a key of its own, so that a late write of the original cannot overwrite it."""
    return digest(record.owner, record.seq, *([record.replaced_at] if record.replaced_at else []))


def millis(moment: datetime | None) -> int:
    return END if moment is None else int(moment.timestamp() * 1000)
