"""Reading a fact's quote from its turn. Pure.

A fact stores where its quote is and not the words, so a quote cannot outlive its sentence or be shown without it.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from memstream.memory.erasure.cuts import CutText, chars_as_said, overlaps, span_now
from memstream.memory.ledger.fold import Memory
from memstream.memory.records import FactDraft, TurnRecord
from memstream.memory.values import QuoteRef
from memstream.text.key_words import comparable, key_words, share
from memstream.text.quotes import Span, sentence_around

_STILL_SAID = 0.6  # the share of its key words


@dataclass(frozen=True)
class Quote:
    turn_text: str
    span: Span

    @property
    def words(self) -> str:
        return self.turn_text[slice(*self.span)]

    @property
    def sentence(self) -> str:
        return sentence_around(self.turn_text, self.span)


def quote_refs(memory: Memory, version: int) -> list[QuoteRef]:
    """The version's first quote and, in case that turn is gone, the quotes of its last two repeats."""
    refs = [record.quoted for record in memory.mentions(version) if record.quoted]
    return refs[:1] + refs[1:][-2:]


def first_quote(refs: Iterable[QuoteRef], turn_of: Callable[[str], CutText | None]) -> Quote | None:
    """The first quote that can be read. `turn_of` maps an event id to its latest version, as the reader may see it."""
    for ref in refs:
        turn, span = turn_of(ref.event_id), (ref.start, ref.end)
        is_unchanged = turn and (turn.version, chars_as_said(turn)) == (ref.version, ref.turn_chars)
        if turn and is_unchanged and not overlaps(span, turn.cuts):
            return Quote(turn.text, span_now(turn.cuts, span))
    return None


def is_cut_out(fact: FactDraft, turn: TurnRecord) -> bool:
    """True if a candidate rests on a sentence that this source of it has lost since it was read."""
    if not turn.cuts:
        return False
    if fact.quoted:
        return fact.quoted.event_id == turn.sources[0] and overlaps((fact.quoted.start, fact.quoted.end), turn.cuts)
    return share(key_words(fact.text), comparable(turn.searched_text)) < _STILL_SAID
