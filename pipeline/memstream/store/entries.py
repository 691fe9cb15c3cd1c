"""The index by which the resolver finds facts. Its entries are derived from records, the same way for both stores.

Nothing else has entries: a search ranks its user's records in memory.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

from memstream.memory.ids import digest
from memstream.memory.records import FactRecord, Record
from memstream.memory.tags import Tags
from memstream.memory.values import Vector
from memstream.store.base import END, Hit
from memstream.text.terms import terms

_ONCE_INDEXED = ("turn", "summary", "reflection")


@dataclass(frozen=True)
class Entry:
    key: str
    hit: Hit
    scopes: list[str]
    terms: str
    vector: Vector


def with_entries(records: Iterable[Record]) -> list[FactRecord]:
    return [record for record in records if record.kind == "fact" and record.passages]


def entries(records: Iterable[Record]) -> list[Entry]:
    """The index entries of these records. Of a fact and its replacement, which share their keys, the last one wins."""
    last = {(fact.owner, fact.id, fact.version): fact for fact in with_entries(records)}
    return [
        Entry(
            key=_key(fact, number),
            hit=Hit(fact.id, fact.version, number),
            scopes=[*Tags(fact.owner).scopes(fact), *([_key(fact, "further")] if number else [])],
            terms=" ".join(owned_terms(fact.owner, [*terms(fact.name or ""), *passage.terms.split()])),
            vector=passage.vector,
        )
        for fact in last.values()
        for number, passage in enumerate(fact.passages)
    ]


def entry_keys(records: Iterable[Record]) -> list[str]:
    return list({_key(fact, number) for fact in with_entries(records) for number in range(len(fact.passages))})


def leftover_tags(records: Sequence[Record]) -> list[str]:
    """The tags of the entries that may hold these records' words, although their keys are not among `entry_keys`.

    An earlier write of a fact may have had more passages. And a turn's record cannot tell which entries it once had,
    so it takes all of its user's obsolete ones with it.
    """
    owners = {record.owner for record in records if record.kind in _ONCE_INDEXED}
    return [*{_key(fact, "further") for fact in with_entries(records)}, *obsolete_tags(owners)]


def obsolete_tags(owners: Iterable[str]) -> list[str]:
    """The tags of the entries that formats 1 to 3 made for other records than facts. Nothing reads those."""
    return [Tags(owner).kind(kind) for owner in owners for kind in _ONCE_INDEXED]


def _key(fact: FactRecord, part: int | str) -> str:
    return digest(fact.owner, fact.id, fact.version, part)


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
