"""Reading a fact's quote from its turn. Pure.

A fact stores where its quote is and not the words, so a quote cannot outlive its turn or be shown without it.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Protocol

from memstream.memory.fold import Memory
from memstream.memory.values import QuoteRef
from memstream.text.quotes import sentence_around


class TurnText(Protocol):
    @property
    def text(self) -> str: ...
    @property
    def version(self) -> int: ...


@dataclass(frozen=True)
class Quote:
    turn_text: str
    ref: QuoteRef

    @property
    def words(self) -> str:
        return self.turn_text[self.ref.start : self.ref.end]

    @property
    def sentence(self) -> str:
        return sentence_around(self.turn_text, (self.ref.start, self.ref.end))


def quote_refs(memory: Memory, version: int) -> list[QuoteRef]:
    """The version's first quote and, in case that turn is gone, the quotes of its last two repeats."""
    refs = [record.quoted for record in memory.mentions(version) if record.quoted]
    return refs[:1] + refs[1:][-2:]


class Quotes:
    """Looks up quotes. `turn` maps an event id to its latest version; `concealed` is what the reader may not see."""

    def __init__(self, turn: Callable[[str], TurnText | None], concealed: Iterable[Memory]) -> None:
        self._turn = turn
        self._concealed_by: defaultdict[str, set[str]] = defaultdict(set)
        for record in (record for memory in concealed for record in memory.records):
            for event_id in record.sources:
                self._concealed_by[event_id].add(record.id)

    def first(self, memory_id: str, refs: Iterable[QuoteRef]) -> Quote | None:
        """The first readable quote. A turn that also states a concealed memory is skipped: it may reveal that."""
        for ref in refs:
            turn = self._turn(ref.event_id)
            is_unchanged = turn and (turn.version, len(turn.text)) == (ref.version, ref.turn_chars)
            if turn and is_unchanged and self._concealed_by.get(ref.event_id, set()) <= {memory_id}:
                return Quote(turn.text, ref)
        return None
