"""One user's memory as arrays. A row is a version of a turn, a fact, a summary or an insight."""

import math
import sys
from array import array
from binascii import a2b_base64
from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import datetime
from operator import itemgetter
from typing import Any, NamedTuple, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from memstream.memory.erasure.concealments import Concealments
from memstream.memory.ledger.graph import Graph
from memstream.memory.records import (
    DocumentRecord,
    FactRecord,
    Record,
    SearchableRecord,
    SearchKind,
    with_index,
)
from memstream.memory.values import Cite, FactType, Vector, unpack
from memstream.retrieval.cache.beliefs import Beliefs
from memstream.retrieval.cache.columns import Codes, Column
from memstream.retrieval.cache.packed_metadata import compact
from memstream.retrieval.cache.staleness import Summaries
from memstream.text.dates import relative_period
from memstream.text.terms import word_count
from memstream.text.traits import TRAITS, traits

KINDS: tuple[str, ...] = get_args(SearchKind)
TYPES: tuple[str | None, ...] = (None, *get_args(FactType))
NONE = -1
MAX_NEW_WORDS = 10  # the most new words that count towards a row's novelty
_FEW = 32  # up to this many records of facts are taken in one by one; for more, folding anew is cheaper
_TIME = TRAITS.index("time")
# Python's own cost of a row, a fact's record, a relation and a term. A test holds the estimate to tracemalloc's.
_ROW_BYTES, _RECORD_BYTES, _RELATION_BYTES, _TERM_BYTES = 900, 4700, 5000, 220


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
_ROW = {
    "kind": np.int8,
    "type": np.int8,
    "by_user": np.bool_,
    "session": np.int32,
    "agent": np.int32,
    "name": np.int32,
    "since": np.float64,  # epoch seconds, like the next two
    "recorded": np.float64,
    "voided": np.float64,  # when an edit or a rebuilt summary was recorded in its place
    "day": np.int32,  # the speaker's calendar day, as an ordinal
    "about": np.int32,  # the range of days that its text refers to
    "importance": np.float32,
    "traits": np.float32,
    "novelty": np.float32,
    "passages": np.int32,  # its first passage's number
    "vectors": np.int32,  # its first vector's number
    "anchor": np.int32,  # a turn itself, or the turn that a fact was drawn from
    "before": np.int32,  # a turn's neighbours in its session
    "after": np.int32,
    "likeness": np.float32,  # a turn's cosine with each of the two before it, or NaN
    "text_hash": np.int64,
}


class WorkingSet:
    """Records may be added in any order and any number of times. They come as `concealments` shows them."""

    def __init__(self, records: Iterable[Record] = (), *, concealments: Concealments | None = None) -> None:
        self.concealments = concealments or Concealments()
        self.items: list[Item] = []
        self.sessions, self.agents, self.names = Codes(), Codes(), Codes()
        self.speakers: set[tuple[str | None, str | None]] = set()  # (name, speaker id) pairs
        self.spans, self.lengths = Column(np.int32), Column(np.float32)  # by passage
        self.vectors, self.vector_passages = Column(np.float32), Column(np.int32)  # of the passages that have one
        self.statement_vectors, self.statement_spans = Column(np.float32), Column(np.int32)
        self.statement_rows = Column(np.int32)  # each statement's row, ascending
        self.postings: defaultdict[str, array[int]] = defaultdict(lambda: array("i"))  # a passage for each occurrence
        self.turn_rows: dict[str, int] = {}  # by event id
        self.version_rows: defaultdict[str, dict[int, int]] = defaultdict(dict)  # by id; of turns only once edited
        self.fact_records: defaultdict[str, list[Record]] = defaultdict(list)
        self.beliefs = Beliefs()
        self.summaries = Summaries()
        self.evidence: dict[int, tuple[Cite, ...]] = {}  # row of an insight → the versions that it cites
        self.overview_rows: list[int] = []
        self.blocks: defaultdict[str, list[DocumentRecord]] = defaultdict(list)
        self.triples, self.triple_edges = Column(np.float32), list[int]()  # the graph's edges that have a vector
        self._graph, self._not_yet_in_graph = Graph(), list[FactRecord]()
        self.topics: dict[int, str] = {}  # row → topic, cached by the profile
        self.indirect_text: dict[int, bool] = {}  # row → `quoting._has_indirect_text`, cached
        self.last_seq = -1
        self.ceiling = -1  # the seq of the latest erasure before it was loaded
        self.derived: dict[str, Any] = {}  # the ranker's cache, cleared when a row is added
        self._columns = {name: Column(dtype) for name, dtype in _ROW.items()}
        self._seen: set[int] = set()
        self._last_turn: dict[int, int] = {}  # by session
        self._rewritten: dict[str, tuple[int, float]] = {}  # by id: the version that voids those before it, and when
        self._edits: list[tuple[int, int]] = []  # (new row, replaced row) pairs that have yet to be relinked
        self._dated = 0  # the number of rows whose `about` is filled in
        self._object_bytes = 20_000 + _RECORD_BYTES * len(self.concealments.records)
        self.add(records)

    def __getitem__(self, column: str) -> Any:
        if column == "about":
            self._resolve_dates()
        return self._columns[column].values

    @property
    def nbytes(self) -> int:
        columns = [self.triples, self.vectors, self.spans, self.lengths, *self._columns.values()]
        columns += [self.vector_passages, self.statement_vectors, self.statement_spans, self.statement_rows]
        return self._object_bytes + _TERM_BYTES * len(self.postings) + sum(column.nbytes for column in columns)

    @property
    def is_paused(self) -> bool:
        return bool(self.concealments.settings and self.concealments.settings.paused)

    @property
    def records(self) -> int:
        return len(self._seen)

    @property
    def graph(self) -> Graph:
        """The graph. New facts are added on access, so a search that does not use it pays nothing."""
        known = len(self._graph.edges)
        for fact in self._not_yet_in_graph:
            self._graph.add(fact)
        self._not_yet_in_graph.clear()
        new = {n: edge.packed for n, edge in enumerate(self._graph.edges[known:], start=known) if edge.packed}
        self.triples.extend([unpack(packed) for packed in new.values()])
        self.triple_edges += new
        return self._graph

    def first_row(self, row: int) -> int:
        """The row of this item's earliest version."""
        return min(self.version_rows.get(self.items[row].id, {}).values(), default=row)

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

    def add(self, records: Iterable[Record]) -> None:
        new = {record.seq: record for record in records if record.in_memory and record.seq not in self._seen}
        if not new:
            return
        self._seen.update(new)
        self.last_seq = max(self.last_seq, *new)
        self._add_rows([record for record in with_index(new.values()) if record.op != "delete"])
        self._void([record for record in new.values() if record.kind in ("turn", "summary")])
        self.summaries.add(new.values())
        facts = [record for record in new.values() if record.is_of_a_fact]
        unsettled = set()
        for record in facts:
            if isinstance(record, FactRecord):
                is_indexed, (metadata, metadata_bytes) = bool(record.passages), compact(record.metadata)
                record = record.model_copy(update={"passages": (), "metadata": metadata})
                self._object_bytes += metadata_bytes + _RELATION_BYTES * len(record.relations)
                self._not_yet_in_graph += [record] if is_indexed else []
            self.fact_records[record.id].append(record)
            if len(facts) > _FEW or record.id in unsettled or not self.beliefs.repeat(record):
                unsettled.add(record.id)
            self._object_bytes += _RECORD_BYTES
        for block in (record for record in new.values() if record.kind == "block"):
            self.blocks[block.id].append(block)
            self._object_bytes += _RECORD_BYTES + sys.getsizeof(block.text)
        self.beliefs.settle(record for id in unsettled for record in self.fact_records[id])

    def _resolve_dates(self) -> None:
        """Fills in `about` for the rows added since it was last read. Few questions need it, and it is slow."""
        first, self._dated = self._dated, len(self.items)
        for row in (first + np.flatnonzero(self["traits"][first:, _TIME])).tolist() if first < self._dated else ():
            item = self.items[row]
            if period := relative_period(item.text[:2000], item.timestamp.date()):
                self._columns["about"].values[row] = period.days.start, period.days.stop

    def _void(self, records: list[Record]) -> None:
        for record in sorted(records, key=lambda record: record.seq):
            before = self._rewritten.get(record.id)
            if record.version > 1 and (record.kind == "turn" or record.op == "add"):
                rewrite = (record.version, record.recorded_at.timestamp())
                self._rewritten[record.id] = max(rewrite, before or rewrite)
            if record.id not in self._rewritten:
                continue
            (version, at), rows = self._rewritten[record.id], self.version_rows[record.id]
            if record.kind == "turn" and (row := self.turn_rows.get(record.sources[0])) is not None:
                rows[self.items[row].version] = row
            if before and before[0] == version - 1 == record.version - 1:  # the rows before that one are void already
                voided = [rows[version - 1]] if version - 1 in rows else []
            else:
                voided = [row for earlier, row in rows.items() if earlier < version]
            for row in voided:
                own = record.recorded_at.timestamp() if self.items[row].version < record.version else at
                self["voided"][row] = min(self["voided"][row], own)

    def _add_rows(self, records: list[SearchableRecord]) -> None:
        if not records:
            return
        first, passages = len(self.items), [passage for record in records for passage in record.passages]
        rows, number, vector = [], len(self.spans.values), len(self.vectors.values)
        self.vector_passages.extend([each for each, passage in enumerate(passages, number) if passage.packed])
        for record in records:
            rows.append(self._row(record, number, vector))
            number, vector = number + len(record.passages), vector + len(record.embedded)
        for column, values in zip(self._columns.values(), zip(*rows, strict=True), strict=True):
            column.extend(values)
        self.vectors.extend(_unpacked([passage.packed for passage in passages if passage.packed]))
        if statements := [(row, *each) for row, record in enumerate(records, first) for each in _statements(record)]:
            self.statement_rows.extend([row for row, _, _ in statements])
            self.statement_spans.extend([span for _, span, _ in statements])
            self.statement_vectors.extend(_unpacked([packed for _, _, packed in statements]))
        self.spans.extend([(passage.start, passage.end) for passage in passages])
        self.lengths.extend([max(word_count(passage.terms.split()), 1) for passage in passages])
        rows_now = earlier = np.arange(first, len(self.items))
        for distance in range(2):
            earlier = self["before"][earlier]
            rows_now, earlier = rows_now[earlier != NONE], earlier[earlier != NONE]
            self["likeness"][rows_now, distance] = np.einsum("ij,ij->i", self.lead(rows_now), self.lead(earlier))
            if distance == 0:
                self["after"][earlier] = rows_now
        for row, replaced in self._edits:
            self._relink(replaced, row)
        self._edits.clear()
        self.derived.clear()

    def _relink(self, old: int, new: int) -> None:
        """Gives the row of an edited turn the neighbours of the row that it replaces."""
        for side, opposite in (("before", "after"), ("after", "before")):
            self[side][new] = neighbour = self[side][old]
            if neighbour != NONE:
                self[opposite][neighbour] = new
        self["novelty"][new] = max(self["novelty"][new], self["novelty"][old])
        self._last_turn.update({session: new for session, row in self._last_turn.items() if row == old})

    def _row(self, record: SearchableRecord, first_passage: int, first_vector: int) -> tuple[Any, ...]:
        """Registers the record, and returns its values in the order of _ROW."""
        row, session = len(self.items), self.sessions[record.session_id]
        metadata, metadata_bytes = compact(record.metadata)
        item = Item.of(record)
        self.items.append(item if metadata is record.metadata else item._replace(metadata=metadata))
        self.speakers.update([(record.name, record.speaker_id)] if record.speaker_id else [])
        self._object_bytes += _ROW_BYTES + sys.getsizeof(record.text) + metadata_bytes
        self._object_bytes += sys.getsizeof(item.tool_text) if item.tool_text else 0
        anchor = before = NONE
        if record.kind == "turn" and (other := self.turn_rows.get(record.sources[0])) is not None:
            anchor = row
            self.version_rows[record.id] |= {self.items[other].version: other, record.version: row}
            if record.version > self.items[other].version:
                self.turn_rows[record.sources[0]] = row
                self._edits.append((row, other))
        elif record.kind == "turn":
            anchor = self.turn_rows[record.sources[0]] = row
            before, self._last_turn[session] = self._last_turn.get(session, NONE), row
        else:
            self.version_rows[record.id][record.version] = row
            if record.kind == "reflection":
                self.evidence[row] = record.cites
            elif record.cites:
                self.overview_rows.append(row)
            anchor = self.turn_rows.get(record.sources[-1], NONE) if record.sources else NONE

        known, postings = len(self.postings), self.postings
        for number, passage in enumerate(record.passages, start=first_passage):
            words = passage.terms.split()
            self._object_bytes += 4 * len(words)
            for term in words:
                postings[term].append(number)

        fact = record if record.kind == "fact" else None
        return (
            KINDS.index(record.kind),
            TYPES.index(fact.type if fact else None),
            item.role in (None, "user"),
            session,
            self.agents[record.agent_id],
            self.names[record.name],
            record.since.timestamp(),
            record.recorded_at.timestamp(),
            math.inf,
            record.timestamp.toordinal(),
            (0, 0),
            0.0 if not fact else 1.0 if fact.confirmed else fact.importance or 0.0,
            traits(item.text or item.tool_text),
            math.log1p(min(len(postings) - known, MAX_NEW_WORDS)),
            first_passage,
            first_vector,
            anchor,
            before,
            NONE,
            (math.nan, math.nan),
            hash(record.text.strip()),
        )


def _statements(record: SearchableRecord) -> list[tuple[tuple[int, int], str]]:
    """The span and packed vector of each of a record's statements. A fact is one statement."""
    whole = record.passages[0].packed
    if record.kind == "fact":
        return [((0, len(record.text)), whole)]
    return (
        [((each.start, each.end), each.packed or whole) for each in record.statements] if record.kind == "turn" else []
    )


def _unpacked(vectors: list[str]) -> Any:
    return np.frombuffer(b"".join(map(a2b_base64, vectors)), "<f2").reshape(len(vectors), -1)
