"""Finding where an assistant has repeated what was later superseded, or claimed what its user denies. Pure.

Nothing is stored for it. Only the turns that a search returns are read, and each once until a fact changes.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from memstream.memory.ledger.fold import Memory, said_at
from memstream.memory.ledger.mentions import is_believed
from memstream.memory.ledger.quotes import first_quote
from memstream.memory.records import FactRecord
from memstream.retrieval.cache.beliefs import Beliefs
from memstream.retrieval.cache.working_set import NONE, WorkingSet
from memstream.text.key_words import KeyWord, comparable, key_words, share, spelled_out
from memstream.text.quotes import Span
from memstream.text.sentences import sentence_spans

SOME, MOST = 0.5, 0.55  # shares of the key words' weight: of those that changed, and of all
_READ_CHARS = 20_000  # of a turn


class Echo(NamedTuple):
    memory_id: str
    span: Span
    since: datetime | None = None  # when an announced change makes it outdated


@dataclass(frozen=True)
class _Superseded:
    memory_id: str
    words: Sequence[KeyWord]
    changed: Sequence[KeyWord]  # the words that neither its successor nor another fact of its turn has
    new: Sequence[KeyWord]  # the words that only its successor has
    needles: Sequence[str]  # a `spelled_out` text with none of these has no changed word
    said_at: datetime
    sources: frozenset[str]
    changed_by: frozenset[str]
    since: datetime | None


class Echoes:
    def __init__(self, memory: WorkingSet, beliefs: Beliefs) -> None:
        self._by_row: dict[int, list[Echo]] = {}
        self._superseded = [
            each for id in beliefs.revised for each in _superseded(memory, beliefs, beliefs.memories[id])
        ]
        cited = (each for id in beliefs.denying for each in beliefs.memories[id].cited)
        self._denials = [record for record, sources in cited if record.denies and sources and beliefs.has_begun(record)]

    def of(self, memory: WorkingSet, row: int) -> list[Echo]:
        if not (self._superseded or self._denials):
            return []
        if row not in self._by_row:
            self._by_row[row] = [*self._denied(memory, row), *self._repeated(memory, row)]
        return self._by_row[row]

    def _denied(self, memory: WorkingSet, row: int) -> Iterator[Echo]:
        """The denied words, and the turn's other sentences that build on them."""
        item = memory.items[row]
        for denial in self._denials:
            is_here = denial.denies and denial.denies.event_id == item.sources[0]
            if is_here and (quote := first_quote(filter(None, [denial.denies]), lambda _: item)):
                claim = comparable(quote.words)
                words = [word for word in key_words(denial.text) if word.needle in claim]
                further = (span for span, text in _sentences(item.text) if share(words, text) >= MOST)
                yield from (Echo(denial.id, span) for span in [quote.span, *further])

    def _repeated(self, memory: WorkingSet, row: int) -> Iterator[Echo]:
        item, before = memory.items[row], int(memory["before"][row])
        spelled = spelled_out(item.text[:_READ_CHARS])
        likely = [each for each in self._superseded if any(needle in spelled for needle in each.needles)]
        if not (likely := [each for each in likely if each.said_at <= item.timestamp]):
            return
        asked = memory.items[before] if before != NONE and memory.items[before].role == "user" else None
        prompt, sentences = comparable(asked.text[:_READ_CHARS] if asked else ""), list(_sentences(item.text))
        for each in likely:
            is_reply = bool(asked and asked.sources[0] in each.sources)
            # A reply to the change, or to a question about Oslo itself, does not claim that the user lives there.
            if not is_reply and asked and (asked.sources[0] in each.changed_by or share(each.changed, prompt) >= SOME):
                continue
            for span, text in sentences:
                has_words = share(each.changed, text) >= SOME and (is_reply or share(each.words, text) >= MOST)
                if has_words and (is_reply or share(each.new, text) < SOME):
                    yield Echo(each.memory_id, span, each.since)


def _sentences(text: str) -> Iterator[tuple[Span, str]]:
    return ((span, comparable(text[slice(*span)])) for span in sentence_spans(text[:_READ_CHARS]))


def _superseded(working_set: WorkingSet, beliefs: Beliefs, memory: Memory) -> Iterator[_Superseded]:
    if not (held := memory.span_at(beliefs.as_of)):
        return
    for span in memory.spans[: memory.spans.index(held)]:
        if span.version.op != "delete" and not is_believed(memory, span.version.version, beliefs.as_of):
            yield _statement(working_set, beliefs, span.version, held.version, None)
    if held.version.op != "delete" and (ending := memory.ending(held.version.version)):
        yield _statement(working_set, beliefs, held.version, ending, ending.ends_at)


def _statement(
    working_set: WorkingSet, beliefs: Beliefs, old: FactRecord, new: FactRecord, since: datetime | None
) -> _Superseded:
    sources = frozenset(beliefs.memories[old.id].sources(old.version))
    kept = (
        fact.text for source in old.sources for fact in facts_held_in(working_set, beliefs, source) if fact.id != old.id
    )
    words, still_said, said = key_words(old.text), comparable(" ".join([new.text, *kept])), comparable(old.text)
    changed = [word for word in words if word.needle not in still_said]
    # A stem's last letter may not be the word's own.
    needles = [spelled_out(stem[:-1] if len(stem := word.needle.strip()) > 3 else stem) for word in changed]
    only_new = [word for word in key_words(new.text) if word.needle not in said]
    return _Superseded(old.id, words, changed, only_new, needles, said_at(old), sources, frozenset(new.sources), since)


def facts_held_in(memory: WorkingSet, beliefs: Beliefs, event_id: str) -> Iterator[FactRecord]:
    """The facts that were drawn from this turn and still hold."""
    if (turn := memory.turn_rows.get(event_id)) is None:
        return
    for row in (memory["anchor"] == turn).nonzero()[0].tolist():
        item = memory.items[row]
        if (span := beliefs.held.get(item.id)) and span.version.version == item.version:
            yield span.version
