"""The store seam: records found by tag, and passages found by vector or by term."""

from collections.abc import AsyncIterator, Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Protocol

from memstream.memory.records import Record
from memstream.memory.values import Vector

END = 2**53  # above every seq, and still exact as a float
PAGE_BYTES = 8 * 1024 * 1024


@dataclass(frozen=True)
class Hit:
    """A passage of one version of a turn, fact or summary."""

    id: str
    version: int
    passage: int


@dataclass(frozen=True)
class Scope:
    """Passages with any of these tags (see `Tags.scopes`) that held by `as_of`."""

    owner: str
    tags: Sequence[str]
    as_of: datetime | None = None


@dataclass(frozen=True)
class Page:
    records: list[Record]
    is_last: bool  # otherwise the next page begins after the last record's seq


class Store(Protocol):
    """Every method raises `Unavailable` if the store cannot answer. A failure is never an empty result."""

    async def write(self, records: Sequence[Record]) -> None:
        """Upserts records and their passages, by owner, seq and `replaced_at`.

        Hence an original never overwrites its replacement. A summary's passages replace all those of other versions. A
        record is readable only once it is searchable, and a receipt or tombstone only once those written with it are.
        """

    async def delete(self, records: Sequence[Record]) -> None:
        """Deletes records and their passages. A replacement shares those, so it must then be written again.

        If a record has passages, all that are stored for it go, even if it was since written again with more.
        """

    async def settle(self) -> None:
        """Returns once no earlier write that failed or was cancelled can still overtake a later one."""

    async def compact(self) -> None:
        """Removes the bytes of deleted data, if the store supports that."""

    async def clear(self) -> None:
        """Removes every record and passage, with their bytes. The manifest stays."""

    def scan(self) -> AsyncIterator[list[Record]]:
        """Every owner's records, in no order."""

    async def find(
        self,
        tags: Collection[str],
        *,
        after: int = -1,
        before: int = END,
        limit: int | None = None,
        newest_first: bool = False,
    ) -> list[Record]:
        """One owner's records with any of the tags and a seq between the bounds, in seq order. No limit means all."""

    async def page(self, tags: Collection[str], *, after: int = -1, before: int = END, limit: int) -> Page:
        """Like `find`, but it also ends once it holds `PAGE_BYTES`. It never ends between records that share a seq."""

    async def nearest(self, scope: Scope, vector: Vector, limit: int) -> list[Hit]:
        """The nearest passages by cosine, best first. It may miss recent writes, if the index is built behind them."""

    async def nearest_exact(self, scope: Scope, vectors: Sequence[Vector], limit: int) -> list[list[Hit]]:
        """Like `nearest` for each vector, but it misses no write. It reads the whole scope, so that must be small."""

    async def match(self, scope: Scope, terms: Sequence[str], limit: int) -> list[Hit]:
        """The passages with any of the terms, best first by BM25."""

    async def read_manifest(self) -> bytes | None: ...

    async def write_manifest(self, manifest: bytes) -> None: ...
