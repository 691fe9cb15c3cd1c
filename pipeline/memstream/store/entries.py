"""The search index's entries. They are derived from records, the same way for both stores."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

from memstream.memory.ids import digest
from memstream.memory.records import Record, with_index
from memstream.memory.tags import Tags
from memstream.memory.values import Vector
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
    """Of the records that share their passages' keys, the last one's."""
    last = {_place(record): record for record in with_index(records)}
    return [
        Entry(
            key=digest(*place, number),
            hit=Hit(record.id, record.version, number),
            scopes=[*Tags(record.owner).scopes(record), *(further_tags([record]) if number else [])],
            since=millis(record.since),
            terms=" ".join(owned_terms(record.owner, [*terms(record.name or ""), *passage.terms.split()])),
            vector=passage.vector,
        )
        for place, record in last.items()
        for number, passage in enumerate(record.passages)
    ]


def entry_keys(records: Iterable[Record]) -> list[str]:
    return list(
        {digest(*_place(record), number) for record in with_index(records) for number in range(len(record.passages))}
    )


def further_tags(records: Iterable[Record]) -> list[str]:
    """They find the entries after each record's first, of which another write may have left more than it knows of."""
    return list({digest(*_place(record), "further") for record in with_index(records)})


def _place(record: Record) -> tuple[str, str, int]:
    """Each version of a summary takes the place of the last, or a long session would crowd out every other hit."""
    return record.owner, record.id, 0 if record.kind == "summary" else record.version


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
