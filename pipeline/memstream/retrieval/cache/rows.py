"""What a search can return of one user, as arrays. A row is a version of a turn, a fact, a summary or an insight."""

import math
import sys
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from functools import partial
from operator import itemgetter
from typing import Any, NamedTuple, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from memstream.memory.records import INDEX_VERSION, Record, SearchableRecord, SearchKind
from memstream.memory.values import FactType, Passage, Vector
from memstream.retrieval.cache.columns import Codes, Column, unpacked
from memstream.retrieval.cache.packed_metadata import compact
from memstream.text.dates import relative_period
from memstream.text.terms import word_count
from memstream.text.traits import TRAITS, traits

KINDS: tuple[str, ...] = get_args(SearchKind)
TYPES: tuple[str | None, ...] = (None, *get_args(FactType))
NONE = -1
MAX_NEW_WORDS = 10  # the most new words that count towards a row's novelty
_TIME = TRAITS.index("time")
_PAIRS_AT_ONCE = 512  # of vectors to compare, so that their copies stay small
# Python's own cost of a row and of a term. A test holds the estimate to tracemalloc's.
_ROW_BYTES, _TERM_BYTES = 900, 220

Numbers = NDArray[np.integer[Any]]


class Item(NamedTuple):
    """The fields of a record that a result needs, in a tenth of the memory."""

    id: str
    kind: str
    text: str
    tool_text: str
    sources: tuple[str, ...]
    version: int
    timestamp: datetime
    recorded_at: datetime
    session_id: str | None
    agent_id: str | None
    role: str | None
    name: str | None
    speaker_id: str | None
    metadata: Mapping[str, Any]
    cuts: tuple[tuple[int, int], ...]
    uncut_chars: int

    @classmethod
    def of(cls, record: Record) -> "Item":
        return cls._make(_item_fields(vars(record) if record.kind == "turn" else _ITEM_DEFAULTS | vars(record)))


_ITEM_DEFAULTS = dict.fromkeys(Item._fields) | {
    "text": "",
    "tool_text": "",
    "metadata": {},
    "cuts": (),
    "uncut_chars": 0,
}
_item_fields = itemgetter(*Item._fields)
# What a row has from its own record.
_OWN = {
    "seq": np.int64,
    "version": np.int32,
    "kind": np.int8,
    "type": np.int8,
    "by_user": np.bool_,
    "may_tell": np.bool_,  # it is a turn from which facts may be drawn
    "in_dialogue": np.bool_,  # it is a turn with words of a user or an assistant
    "since": np.float64,  # epoch seconds, like the next
    "recorded": np.float64,
    "day": np.int32,  # the speaker's calendar day, as an ordinal
    "about": np.int32,  # the range of days that its text refers to
    "importance": np.float32,
    "traits": np.float32,
    "text_hash": np.int64,
    "bytes": np.int32,
}
# What it has from its place among the others.
_PLACED = {
    "passages": np.int32,  # its first passage's number
    "vectors": np.int32,  # its first vector's number
    "novelty": np.float32,
    "voided": np.float64,  # when an edit or a rebuilt summary was recorded in its place
    "session": np.int32,
    "agent": np.int32,
    "name": np.int32,
    "anchor": np.int32,  # a turn itself, or the turn that a fact was drawn from
    "original": np.int32,  # a turn's earliest version, which gives it its place in its session
}


class Rows:
    """Rows are in the order of their seqs, so no value depends on how or when their records arrived.

    Three more columns are made when they are read: `before` and `after` are a turn's neighbours in its session, each in
    its latest version, and `likeness` is its cosine with the one before it, or NaN.
    """

    def __init__(self) -> None:
        self.sessions, self.agents, self.names = Codes(), Codes(), Codes()
        self.speakers: set[tuple[str | None, str | None]] = set()  # (name, speaker id) pairs
        self.spans, self.lengths = Column(np.int32), Column(np.float32)  # by passage
        self.vectors, self.vector_passages = Column(np.float32), Column(np.int32)  # of the passages that have one
        self.statement_vectors, self.statement_spans = Column(np.float32), Column(np.int32)
        self.statement_rows = Column(np.int32)  # each statement's row, ascending
        # By term, a passage for each occurrence.
        self.postings: defaultdict[str, array[int]] = defaultdict(partial(array, "i"))
        self.opening_terms: list[str] = []  # by row: those of a turn's first passage
        self.turn_rows: dict[str, int] = {}  # by event id
        self.version_rows: defaultdict[str, dict[int, int]] = defaultdict(dict)  # by id; of turns only once edited
        self._items: list[Item] = []
        self.items: Sequence[Item] = self._items
        self._columns = {name: Column(dtype) for name, dtype in (_OWN | _PLACED).items()}
        self._neighbours: dict[str, Numbers] = {}
        self._likeness: Vector = np.zeros(0, np.float32)
        self._compared: Numbers = np.zeros(0, np.int32)  # the rows that `_likeness` is with
        self._row_bytes = 0

    def __getitem__(self, column: str) -> Any:
        if column in ("before", "after"):
            self._neighbours = self._neighbours or _neighbours(self["original"], self["session"])
            return self._neighbours[column]
        if column == "likeness":
            return self._compare()
        if column == "about":
            self.resolve_dates()
        return self._columns[column].values

    @property
    def nbytes(self) -> int:
        columns = [self.vectors, self.spans, self.lengths, *self._columns.values()]
        columns += [self.vector_passages, self.statement_vectors, self.statement_spans, self.statement_rows]
        return self._row_bytes + _TERM_BYTES * len(self.postings) + sum(column.nbytes for column in columns)

    @property
    def undated(self) -> int:
        """How many rows the next read of `about` has to find dates in."""
        return int(np.count_nonzero(self._columns["about"].values == NONE)) // 2

    def items_at(self, rows: Sequence[int]) -> Iterator[Item]:
        """The way to read many rows. They must ascend."""
        return map(self._items.__getitem__, rows)

    def first_row(self, row: int) -> int:
        """The row of this turn's earliest version, and NONE for any other row."""
        return int(self["original"][row])

    def passage_at(self, row: int, position: int) -> int:
        """The number of the row's last passage that starts at or before this place in its text."""
        first, end = [*self["passages"][row : row + 2].tolist(), len(self.spans.values)][:2]
        return int(first) + max(int(self.spans.values[first:end, 0].searchsorted(position, "right")) - 1, 0)

    def turns_with_text(self, texts: Iterable[str]) -> NDArray[np.bool_]:
        same = np.zeros(len(self.items), bool)
        for text in texts:
            same |= self["text_hash"] == hash(text.strip())
        found: NDArray[np.bool_] = same & (self["kind"] == KINDS.index("turn"))
        return found

    def lead(self, rows: ArrayLike) -> Any:
        """The vectors of these rows' first passages."""
        return self.vectors.values[self["vectors"][rows]]

    def best_by_row(self, by_vector: Vector) -> Vector:
        return by_vector if len(by_vector) == len(self.items) else np.maximum.reduceat(by_vector, self["vectors"])

    def _append(self, records: Sequence[SearchableRecord]) -> list[Item]:
        """Adds all that the rows have from these records. `_place` must follow."""
        if not records:
            return []
        items, values = zip(*map(_row, records), strict=True)
        first, postings = len(self["seq"]), self.postings
        number, lengths, embedded, starts = len(self.spans.values), [], list[int](), []
        vectors = len(self.vector_passages.values)
        for record in records:
            known, start = len(postings), (number, vectors + len(embedded))
            for passage in record.passages:
                words = (terms := _terms(record, passage)).split()
                if number == start[0]:
                    self.opening_terms.append(terms if record.kind == "turn" else "")
                for term in words:
                    postings[term].append(number)
                lengths.append(word_count(words) or 1)
                embedded += [number] if passage.packed else []
                number += 1
            starts.append((*start, len(postings) - known))
        self._extend(_OWN, values)
        self._extend(("passages", "vectors"), [each[:2] for each in starts])
        self._columns["novelty"].extend(_novelty([each[2] for each in starts]))
        self.spans.extend([(passage.start, passage.end) for record in records for passage in record.passages])
        self.lengths.extend(lengths)
        self.vector_passages.extend(embedded)
        stated = [(row, *each) for row, record in enumerate(records, first) for each in statements(record)]
        self.statement_rows.extend([row for row, _, _ in stated])
        self.statement_spans.extend([span for _, span, _ in stated])
        self._hold(records, items, [packed for _, _, packed in stated])
        return list(items)

    def _hold(self, records: Sequence[SearchableRecord], items: Sequence[Item], stated: list[str]) -> None:
        """Keeps the last rows' text and vectors, which are most of their bytes."""
        self._items += items
        self.vectors.extend(unpacked([each.packed for record in records for each in record.passages if each.packed]))
        self.statement_vectors.extend(unpacked(stated))
        self._row_bytes += int(self["bytes"][-len(items) :].sum())

    def _take(self, source: "Rows", rows: Numbers) -> None:
        """Starts again with these rows of `source`, in this order. `_place` must follow."""
        passages, first_passages = _ranges(source["passages"], len(source.spans.values), rows)
        vectors, first_vectors = _ranges(source["vectors"], len(source.vectors.values), rows)
        statement_starts = np.searchsorted(source.statement_rows.values, np.arange(len(source.items)))
        stated, _ = _ranges(statement_starts, len(source.statement_rows.values), rows)
        moved_rows, moved = _moved(rows, len(source.items)), _moved(passages, len(source.spans.values))
        self.items = self._items = list(map(source.items.__getitem__, rows.tolist()))
        self.opening_terms = list(map(source.opening_terms.__getitem__, rows.tolist()))
        self.spans, self.lengths = source.spans.taken(passages), source.lengths.taken(passages)
        self.vectors = source.vectors.taken(vectors)
        self.vector_passages = Column(np.int32, moved[source.vector_passages.values[vectors]])
        self.statement_vectors = source.statement_vectors.taken(stated)
        self.statement_spans = source.statement_spans.taken(stated)
        self.statement_rows = Column(np.int32, moved_rows[source.statement_rows.values[stated]])
        self.postings, first_uses = _moved_postings(source.postings, moved)
        new_words = np.bincount(np.searchsorted(first_passages, first_uses, "right") - 1, minlength=len(rows))
        self._columns |= {name: source._columns[name].taken(rows) for name in _OWN}
        placed = {"passages": first_passages, "vectors": first_vectors, "novelty": _novelty(new_words)}
        self._columns |= {name: Column(_PLACED[name], values) for name, values in placed.items()}
        self._row_bytes = int(self["bytes"].sum())

    def _place(self, items: Sequence[Item]) -> None:
        """Relates the last rows, whose items these are, to those before them."""
        first, values = len(self["anchor"]), list[tuple[int, ...]]()
        for row, item in enumerate(items, first):
            anchor = original = row
            if item.kind != "turn":
                self.version_rows[item.id][item.version] = row
                anchor, original = self.turn_rows.get(item.sources[-1], NONE) if item.sources else NONE, NONE
            else:
                if (old := self.turn_rows.get(item.sources[0])) is not None:
                    self.version_rows[item.id] |= {int(self["version"][old]): old, item.version: row}
                    self["novelty"][row] = max(self["novelty"][row], self["novelty"][old])
                    original = self["original"][old] if old < first else values[old - first][-1]
                self.turn_rows[item.sources[0]] = row
            session, agent, name = self.sessions[item.session_id], self.agents[item.agent_id], self.names[item.name]
            values.append((session, agent, name, anchor, original))
        if values:
            self.speakers.update((item.name, item.speaker_id) for item in items if item.speaker_id)
            self._extend(("session", "agent", "name", "anchor", "original"), values)
            self._columns["voided"].extend(np.full(len(values), math.inf))
            self._neighbours = {}

    def _extend(self, names: Iterable[str], rows: Sequence[tuple[Any, ...]]) -> None:
        for name, values in zip(names, zip(*rows, strict=True), strict=True):
            self._columns[name].extend(values)

    def _compare(self) -> Vector:
        """Brings `likeness` up to date. Only the pairs that are new are multiplied."""
        if (known := len(self._compared)) < len(self.items):
            earlier = self["before"]
            is_new, likeness = earlier != NONE, np.full(earlier.shape, math.nan, np.float32)
            is_new[:known] &= earlier[:known] != self._compared
            likeness[:known] = self._likeness
            likeness[is_new] = self._cosines(is_new.nonzero()[0], earlier[is_new])
            self._likeness, self._compared = likeness, earlier
        return self._likeness

    def _cosines(self, rows: Numbers, others: Numbers) -> Vector:
        found = np.zeros(len(rows), np.float32)
        for start in range(0, len(rows), _PAIRS_AT_ONCE):
            some = slice(start, start + _PAIRS_AT_ONCE)
            found[some] = np.einsum("ij,ij->i", self.lead(rows[some]), self.lead(others[some]))
        return found

    def resolve_dates(self) -> None:
        """Fills in `about` where it is still NONE. Few questions need it, and it is slow. A thread may do it."""
        about = self._columns["about"].values.reshape(-1, 2)
        rows = np.flatnonzero(about[:, 1] == NONE).tolist()
        for row, item in zip(rows, self.items_at(rows), strict=True):
            period = relative_period(item.text[:2000], item.timestamp.date())
            about[row] = (period.days.start, period.days.stop) if period else (0, 0)


def _terms(record: SearchableRecord, passage: Passage) -> str:
    """Stored terms serve only if they were made as a question's are. Others are made anew until it is reindexed."""
    is_current = record.index_version == INDEX_VERSION
    return (passage if is_current else record.passage(passage.start, passage.end, None)).terms


def _row(record: SearchableRecord) -> tuple[Item, tuple[Any, ...]]:
    """The record's item, and its values in the order of `_OWN`."""
    item, fact = Item.of(record), record if record.kind == "fact" else None
    size = _ROW_BYTES + sys.getsizeof(item.text) + (sys.getsizeof(item.tool_text) if item.tool_text else 0)
    size += sum(4 * passage.terms.count(" ") + 4 for passage in record.passages)
    size += sys.getsizeof(record.passages[0].terms) if record.kind == "turn" else 0
    if record.metadata:
        metadata, metadata_bytes = compact(record.metadata)
        item, size = item._replace(metadata=metadata), size + metadata_bytes
    has = traits(item.text or item.tool_text)
    return item, (
        record.seq,
        item.version,
        KINDS.index(item.kind),
        TYPES.index(fact.type) if fact else 0,
        item.role in (None, "user"),
        record.kind == "turn" and record.infer,
        item.role in ("user", "assistant") and item.kind == "turn" and bool(item.text),
        record.since.timestamp(),
        item.recorded_at.timestamp(),
        item.timestamp.toordinal(),
        (NONE, NONE) if has[_TIME] else (0, 0),
        0.0 if not fact else 1.0 if fact.confirmed else fact.importance or 0.0,
        has,
        hash(item.text.strip()),
        size,
    )


def statements(record: SearchableRecord) -> list[tuple[tuple[int, int], str]]:
    """The span and packed vector of each of a record's statements. A fact is one statement."""
    whole = record.passages[0].packed
    if record.kind == "fact":
        return [((0, len(record.text)), whole)]
    return (
        [((each.start, each.end), each.packed or whole) for each in record.statements] if record.kind == "turn" else []
    )


def _novelty(new_words: ArrayLike) -> Any:
    return np.log1p(np.minimum(new_words, MAX_NEW_WORDS))


def _neighbours(original: Numbers, session: Numbers) -> dict[str, Numbers]:
    turns = np.flatnonzero(original != NONE)
    latest = np.zeros(len(original), np.intp)
    np.maximum.at(latest, original[turns], turns)
    places = turns[original[turns] == turns]
    places = places[np.argsort(session[places], kind="stable")]
    are_adjacent = session[places[:-1]] == session[places[1:]]
    earlier, later = places[:-1][are_adjacent], places[1:][are_adjacent]
    before, after = np.full((2, len(original) + 1), NONE, np.int32)  # the last element is for NONE
    before[later], after[earlier] = latest[earlier], latest[later]
    return {"before": before[original], "after": after[original]}


def _ranges(starts: Numbers, total: int, rows: Numbers) -> tuple[Numbers, Numbers]:
    """Each row owns the numbers from its start to the next row's. Returns those of `rows`, and their new starts."""
    counts = np.diff(starts, append=total)[rows]
    new_starts = np.cumsum(counts) - counts
    return np.repeat(starts[rows] - new_starts, counts) + np.arange(counts.sum()), new_starts


def _moved(taken: Numbers, total: int) -> Numbers:
    """By old number, the new one or NONE."""
    moved = np.full(total, NONE, np.int32)
    moved[taken] = np.arange(len(taken))
    return moved


def _moved_postings(
    postings: Mapping[str, "array[int]"], moved: Numbers
) -> tuple[defaultdict[str, "array[int]"], Numbers]:
    """The postings of the terms that are left, and the passage in which each of those is first used."""
    passages = moved[np.frombuffer(b"".join(postings.values()), np.int32)]
    terms = np.arange(len(postings) + 1, dtype=np.int64) << 32
    keys = (np.repeat(terms[:-1], list(map(len, postings.values()))) | passages)[passages != NONE]
    keys.sort()
    passages, bounds = keys.astype(np.int32), np.searchsorted(keys, terms)
    data, at = passages.tobytes(), (4 * bounds).tolist()
    left = {term: array("i", data[a:b]) for term, a, b in zip(postings, at, at[1:], strict=False) if a < b}
    return defaultdict(partial(array, "i"), left), passages[bounds[:-1][np.diff(bounds) > 0]]
