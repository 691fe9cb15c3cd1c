"""The store seam: records found by tag, and the passages of facts found by vector or by term."""

from collections.abc import AsyncIterator, Collection, Sequence
from dataclasses import dataclass
from typing import Protocol

from memstream.memory.records import Record
from memstream.memory.values import Vector

END = 2**53  # above every seq, and still exact as a float
PAGE_BYTES = 8 * 1024 * 1024


@dataclass(frozen=True)
class Hit:
    """A passage of one version of a fact."""

    id: str
    version: int
    passage: int


@dataclass(frozen=True)
class Scope:
    """The passages with any of these tags. See `Tags.scopes`."""

    owner: str
    tags: Sequence[str]


@dataclass(frozen=True)
class Page:
    records: list[Record]
    is_last: bool  # otherwise the next page begins after the last record's seq


class Store(Protocol):
    """Every method raises `Unavailable` if the store cannot answer. A failure is never an empty result."""

    async def write(self, records: Sequence[Record]) -> None:
        """Upserts records, by owner, seq and `replaced_at`, so an original never overwrites its replacement.

        A fact is readable only once it is searchable, and a receipt or tombstone only once those written with it are.
        """

    async def delete(self, records: Sequence[Record]) -> None:
        """Deletes records and their index entries. A fact's replacement shares those, so it must then be written again.

        All of a fact's entries go, even if it was since written again with more.
        """

    async def unindex(self, tags: Collection[str]) -> int:
        """Deletes a batch of the index entries with any of the tags, and returns how many. 0 says that none is left."""

    async def settle(self) -> None:
        """Returns once no earlier write that failed or was cancelled can still overtake a later one."""

    async def compact(self) -> None:
        """Removes the bytes of deleted data, if the store supports that."""

    async def clear(self) -> None:
        """Removes every record and index entry, with their bytes. The manifest stays."""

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

    async def page(
        self, tags: Collection[str], *, after: int = -1, before: int = END, limit: int, following: Page | None = None
    ) -> Page:
        """Like `find`, but it also ends once it holds `PAGE_BYTES`. It never ends between records that share a seq.

        `following` is the page of the same read that ended at `after`. A store may go on from what it found then, and
        so leave out what has been written since.
        """

    async def nearest_exact(self, scope: Scope, vectors: Sequence[Vector], limit: int) -> list[list[Hit]]:
        """Each vector's nearest passages by cosine, best first. It reads the whole scope, and so misses no write."""

    async def match(self, scope: Scope, terms: Sequence[str], limit: int) -> list[Hit]:
        """The passages with any of the terms, best first by BM25."""

    async def read_manifest(self) -> bytes | None: ...

    async def write_manifest(self, manifest: bytes) -> None: ...
