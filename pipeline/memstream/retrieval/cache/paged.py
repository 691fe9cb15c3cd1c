"""The working set of a user who does not fit in memory. The text and vectors of their turns stay in the store.

It looks like any other to the ranker, and reads what is asked of it: one row by its seq, and a product with every
vector by going through all the pages. Those reads block, so it is used in a thread, and for one request.
"""

import asyncio
import threading
import weakref
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike

from memstream.errors import Unavailable
from memstream.memory.erasure.concealments import Concealments
from memstream.memory.records import SearchableRecord, with_index
from memstream.memory.values import Vector
from memstream.models.base import Embedder
from memstream.retrieval.cache.columns import Column, unpacked
from memstream.retrieval.cache.concealing import shown_and_embedded
from memstream.retrieval.cache.rows import Numbers, statements
from memstream.retrieval.cache.working_set import Item, WorkingSet
from memstream.store.reader import Reader

PAGE = 1000  # records
_ROWS_KEPT = 256  # of those that were read singly
_FAR = 50  # rows; a wanted row that is farther from the one before starts another read
_BLOCK = 64  # vectors
_SPARE = 1.25  # the most that a column takes, for the size of its values


class Changed(Unavailable):
    def __init__(self) -> None:
        super().__init__("something was erased or concealed while this user's memory was being read")


class PagedSet(WorkingSet):
    """It holds the small columns, the postings and the facts."""

    def __init__(self, reader: Reader, concealments: Concealments, embedder: Embedder | None) -> None:
        super().__init__(concealments=concealments)
        self._reader, self._embedder, self._loop = reader, embedder, asyncio.get_running_loop()
        self._loop_thread = threading.get_ident()
        self._facts: dict[int, tuple[Item, str]] = {}  # by row, with its first vector, like the next
        self._recent: OrderedDict[int, tuple[Item, str]] = OrderedDict()
        self._replaced_at = Column(np.int64)
        self._dimensions = 0
        this = weakref.proxy(self)  # without a cycle, it is freed as its request ends
        self._passages = _Vectors(this, lambda: this["vectors"], lambda record: [p.packed for p in record.embedded])
        self._statements = _Vectors(
            this,
            lambda: np.searchsorted(this.statement_rows.values, np.arange(len(this.items))),
            lambda record: [packed for _, packed in statements(record)],
        )
        self.items = _Items(this)
        self.vectors.values, self.statement_vectors.values = self._passages, self._statements  # type: ignore[assignment]
        self._expected: list[Vector] = []
        self.is_closed = False

    @property
    def whole_bytes(self) -> float:
        """At least the `nbytes` of the user's whole working set."""
        vectors = 4 * self._dimensions * (len(self._passages) + len(self._statements))
        return self.nbytes + int(self["bytes"].sum()) + _SPARE * vectors

    def expect(self, directions: Iterable[Vector]) -> None:
        """The next pass also multiplies every vector by these, which saves a pass for each."""
        self._expected += directions

    def items_at(self, rows: Sequence[int]) -> Iterator[Item]:
        return (Item.of(record) for _, records in self.pages(rows) for record in records)

    def lead(self, rows: ArrayLike) -> Any:
        vectors = unpacked([self.row(row)[1] for row in np.ravel(rows).tolist()])
        return vectors.astype(np.float32).reshape(*np.shape(rows), self._dimensions)

    def row(self, row: int) -> tuple[Item, str]:
        if row in self._facts:
            return self._facts[row]
        if row not in self._recent:
            [(_, [record])] = self.pages([row])
            self._recent[row] = Item.of(record), record.passages[0].packed
            if len(self._recent) > _ROWS_KEPT:
                self._recent.popitem(last=False)
        return self._recent[row]

    def pages(self, rows: Sequence[int]) -> Iterator[tuple[Sequence[int], list[SearchableRecord]]]:
        """Some of these rows at a time, with their records. They must ascend."""
        wanted = np.asarray(rows, np.intp)
        for run in np.split(wanted, np.flatnonzero(np.diff(wanted) > _FAR) + 1):
            while len(run):
                if self.is_closed or threading.get_ident() == self._loop_thread:
                    raise RuntimeError("a paged set is read in a thread, and while its request lasts")
                records = asyncio.run_coroutine_threadsafe(self._read(run), self._loop).result()
                yield run[: len(records)].tolist(), records
                run = run[len(records) :]

    def scan(self, operands: Sequence[Vector] = (), visit: Callable[[int, Vector], None] | None = None) -> None:
        """One pass, which multiplies every vector by these and by those that are expected."""
        operands, self._expected = [*operands, *self._expected], []
        kinds = (self._passages, self._statements)
        products = [_Products(operands, kind.of(())) for kind in kinds]
        for rows, records in self.pages(range(len(self.items))):
            for kind, own in zip(kinds, products, strict=True):
                own.add(kind.of(records))
            if visit:
                leads = unpacked([record.passages[0].packed for record in records]).astype(np.float32)
                for row, lead in zip(rows, leads, strict=True):
                    visit(row, lead)
        for kind, own in zip(kinds, products, strict=True):
            kind.products |= zip(map(_key, operands), own.whole(), strict=True)

    def _hold(self, records: Sequence[SearchableRecord], items: Sequence[Item], stated: list[str]) -> None:
        self._replaced_at.extend([record.replaced_at for record in records])
        self._dimensions = self._dimensions or len(records[0].passages[0].vector)
        self._passages.shape = len(self.vector_passages.values), self._dimensions
        self._statements.shape = len(self.statement_rows.values), self._dimensions
        for row, (record, item) in enumerate(zip(records, items, strict=True), len(self.items) - len(records)):
            if record.kind == "fact":
                self._facts[row] = item, record.passages[0].packed

    def _cosines(self, rows: Numbers, others: Numbers) -> Vector:
        """In one pass. A vector is held from its own row to the last that it is compared with."""
        found, held = np.zeros(len(rows), np.float32), dict[int, Vector]()
        early, late = np.minimum(rows, others), np.maximum(rows, others)
        needed_until = np.full(len(self.items), -1)
        np.maximum.at(needed_until, early, late)
        order = np.argsort(late)
        bounds = np.searchsorted(late[order], np.arange(len(self.items) + 1))

        def visit(row: int, lead: Vector) -> None:
            pairs = order[bounds[row] : bounds[row + 1]]
            for pair, other in zip(pairs.tolist(), early[pairs].tolist(), strict=True):
                found[pair] = np.einsum("j,j", held[other].astype(np.float32), lead)
            for other in early[pairs].tolist():
                if needed_until[other] == row:
                    held.pop(other, None)
            if needed_until[row] > row:
                held[row] = lead.astype(np.float16)  # as it is stored

        self.scan(visit=visit)
        return found

    async def _read(self, rows: Numbers) -> list[SearchableRecord]:
        """The records of the first of these rows, and of as many more as a page holds."""
        seqs, reader = self["seq"][rows[:PAGE]].tolist(), self._reader
        page = await reader.page([reader.tags.memory()], after=seqs[0] - 1, before=seqs[-1] + 1, limit=PAGE)
        stored = {record.seq: record for record in page.records}
        seqs = seqs if page.is_last else [seq for seq in seqs if seq <= page.records[-1].seq] or seqs[:1]
        found = [stored[seq] for seq in seqs if seq in stored]
        if [record.replaced_at for record in found] != self._replaced_at.values[rows[: len(seqs)]].tolist():
            raise Changed
        found = await self.preambles.as_taken(found)
        return with_index((await shown_and_embedded(found, self.concealments, self._embedder)).records)


class _Items(Sequence[Item]):
    def __init__(self, memory: PagedSet) -> None:
        self._memory = memory

    def __len__(self) -> int:
        return len(self._memory["seq"])

    def __getitem__(self, row: Any) -> Any:
        return self._memory.row(range(len(self))[row])[0]

    def __iter__(self) -> Iterator[Item]:
        return self._memory.items_at(range(len(self)))


class _Vectors:
    """A matrix that can be multiplied and indexed. `starts` gives the number of each row's first vector."""

    def __init__(
        self, memory: PagedSet, starts: Callable[[], Numbers], packed: Callable[[SearchableRecord], list[str]]
    ) -> None:
        self._memory, self._starts, self._packed = memory, starts, packed
        self.shape = 0, 0
        self.products: dict[tuple[object, ...], Vector] = {}  # by operand

    def __len__(self) -> int:
        return self.shape[0]

    def __matmul__(self, operand: Vector) -> Vector:
        if _key(operand) not in self.products:
            self._memory.scan([operand])
        return self.products[_key(operand)].copy()

    def __getitem__(self, index: Any) -> Any:
        numbers, starts = np.arange(len(self))[index], self._starts()
        wanted, places = np.unique(numbers, return_inverse=True)
        owners = np.searchsorted(starts, wanted, "right") - 1
        records = (pair for page in self._memory.pages(np.unique(owners).tolist()) for pair in zip(*page, strict=True))
        is_wanted = set(wanted.tolist()).__contains__
        packed = [
            each for row, record in records for n, each in enumerate(self._packed(record), starts[row]) if is_wanted(n)
        ]
        return self._floats(packed)[places.reshape(np.shape(numbers))]

    def __array__(self, *_: object, **__: object) -> NoReturn:
        raise TypeError("a paged set's vectors are multiplied or indexed, and never held all at once")

    def of(self, records: Iterable[SearchableRecord]) -> Vector:
        return self._floats([each for record in records for each in self._packed(record)])

    def _floats(self, packed: list[str]) -> Vector:
        return unpacked(packed).astype(np.float32).reshape(len(packed), self.shape[1])


class _Products:
    """BLAS sums the last few rows of a matrix in another order. Whole blocks get the bits that one product gives."""

    def __init__(self, operands: Sequence[Vector], left: Vector) -> None:
        self._operands, self._left, self._parts = operands, left, list[list[Vector]]()

    def add(self, vectors: Vector) -> None:
        vectors = np.concatenate([self._left, vectors])
        ready = max(len(vectors) // _BLOCK - 1, 0) * _BLOCK
        self._parts.append([vectors[:ready] @ operand for operand in self._operands])
        self._left = vectors[ready:]

    def whole(self) -> Iterator[Vector]:
        return map(np.concatenate, zip(*self._parts, [self._left @ each for each in self._operands], strict=True))


def _key(operand: Vector) -> tuple[object, ...]:
    return operand.shape, operand.tobytes()
