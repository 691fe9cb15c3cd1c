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
    """The index entries of these records. Where several records share a key, the last one wins."""
    last = {_entry_id(record): record for record in with_index(records)}
    return [
        Entry(
            key=digest(*entry_id, number),
            hit=Hit(record.id, record.version, number),
            scopes=[*Tags(record.owner).scopes(record), *(later_passage_tags([record]) if number else [])],
            since=millis(record.since),
            terms=" ".join(owned_terms(record.owner, [*terms(record.name or ""), *passage.terms.split()])),
            vector=passage.vector,
        )
        for entry_id, record in last.items()
        for number, passage in enumerate(record.passages)
    ]


def entry_keys(records: Iterable[Record]) -> list[str]:
    return list(
        {digest(*_entry_id(record), number) for record in with_index(records) for number in range(len(record.passages))}
    )


def later_passage_tags(records: Iterable[Record]) -> list[str]:
    """The tags of each record's entries after its first. An earlier write may have left more than it now has."""
    return list({digest(*_entry_id(record), "further") for record in with_index(records)})


def _entry_id(record: Record) -> tuple[str, str, int]:
    """The key of a record's entries. A summary's versions share one, or a long session would crowd out other hits."""
    return record.owner, record.id, 0 if record.kind == "summary" else record.version


def owned_terms(owner: str, words: Sequence[str]) -> list[str]:
    """Prefixes terms with their owner, so that postings and frequencies do not depend on other users.

    Isolation does not rest on the prefix: every search also filters by scope.
    """
    return [owner[:8] + word for word in words]


def record_key(record: Record) -> str:
    """A record's storage key. A replacement has its own, so that a late write of the original cannot overwrite it."""
    return digest(record.owner, record.seq, *([record.replaced_at] if record.replaced_at else []))


def millis(moment: datetime | None) -> int:
    return END if moment is None else int(moment.timestamp() * 1000)
