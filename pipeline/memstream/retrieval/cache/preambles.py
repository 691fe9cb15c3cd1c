"""Keeping a client's preambles out of a working set.

What is a preamble follows from all of a user's stored turns, so a later turn can change how an earlier one is read.
"""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from memstream.concurrency.offloading import off_loop
from memstream.memory.preambles import is_users_turn, message_of, without_preambles
from memstream.memory.records import Record
from memstream.memory.values import Cite
from memstream.text.preambles.blocks import blocks_of
from memstream.text.preambles.census import Census, Message, Preambles
from memstream.text.quotes import Span

_TURN_BYTES, _PART_BYTES = 300, 900  # Python's own cost
_TURN_SIZE = 10  # the bytes of text that take about as long to work on as counting one turn again


class _Turn(NamedTuple):
    message: Message
    version: int
    id: str  # empty unless it has blocks


class PreambleLedger:
    def __init__(self, turns: Iterable[tuple[int, _Turn]] = ()) -> None:
        self.found = Preambles()
        self.nbytes = 0
        self._census, self._is_settled = Census(), False
        self._turns: dict[int, _Turn] = {}  # by seq, ascending
        self._cut: dict[int, tuple[Span, ...]] = {}  # by seq, what each turn with blocks lost when it was last taken
        self._may_be_misread = False
        for seq, turn in turns:
            self._add(seq, turn)

    def may_change_with(self, record: Record) -> bool:
        """If not, the record has only to be counted."""
        return is_users_turn(record) and (self._census.has_repeats or bool(blocks_of(record.text)))

    def count(self, records: Iterable[Record]) -> None:
        for seq, turn in sorted(_turns(record for record in records if record.seq not in self._turns).items()):
            self._add(seq, turn)

    async def take(self, records: Sequence[Record]) -> list[Record]:
        """Counts the records, and gives them without the preambles that are known by then."""

        def taken() -> list[Record]:
            self.count(records)
            if not self._is_settled and (found := self._census.preambles()) != self.found:
                self.found, self._may_be_misread = found, True
            for record in records:
                if (turn := self._turns.get(record.seq)) and turn.id:
                    self._cut[record.seq] = self.found.spans_in(turn.message)
            return self._as_taken(records)

        return await off_loop(_size(records), taken)

    async def as_taken(self, records: Sequence[Record]) -> list[Record]:
        return await off_loop(_size(records), lambda: self._as_taken(records))

    def misread(self) -> dict[int, Cite]:
        """By seq, the turns that have to be taken again."""
        turns = ((seq, self._turns[seq], cut) for seq, cut in self._cut.items())
        found = {
            seq: Cite(id=turn.id, version=turn.version)
            for seq, turn, cut in (turns if self._may_be_misread else ())
            if self.found.spans_in(turn.message) != cut
        }
        self._may_be_misread = bool(found)
        return found

    async def without(self, gone: Collection[int], new: Sequence[Record]) -> "PreambleLedger":
        """A ledger that can take `new`, and lacks these seqs. It is this one if those only follow what it has."""
        last = next(reversed(self._turns), -1)
        if not gone and all(record.seq > last for record in new):
            return self

        def counted_again() -> PreambleLedger:
            dropped = {*gone, *(record.seq for record in new)}
            turns = {seq: turn for seq, turn in self._turns.items() if seq not in dropped}
            other = PreambleLedger(sorted((turns | _turns(new)).items()))
            other._cut = {seq: cut for seq, cut in self._cut.items() if seq not in dropped}
            other.found = self.found
            return other

        return await off_loop(_TURN_SIZE * len(self._turns) + _size(new), counted_again)

    def settled(self) -> "PreambleLedger":
        """An empty ledger that takes every turn by what this one has found."""
        other = PreambleLedger()
        other.found, other._is_settled = self.found, True
        return other

    def _add(self, seq: int, turn: _Turn) -> None:
        self._turns[seq] = turn
        self.nbytes += _TURN_BYTES + _PART_BYTES * len(turn.message.parts)
        if turn.version == 1:  # an edit is not one more message
            self._census.add(turn.message)

    def _as_taken(self, records: Sequence[Record]) -> list[Record]:
        return [without_preambles(r, self._cut.get(r.seq, ())) if r.kind == "turn" else r for r in records]


def _turns(records: Iterable[Record]) -> dict[int, _Turn]:
    read = ((record, message_of(record)) for record in records if is_users_turn(record))
    return {turn.seq: _Turn(message, turn.version, turn.id if message.parts else "") for turn, message in read}


def _size(records: Sequence[Record]) -> int:
    return sum(len(record.text) for record in records if is_users_turn(record))
