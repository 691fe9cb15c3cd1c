"""A user's own sentences that tell of an allergy, a medication or a condition, where no fact has been drawn. Pure.

Without a language model only plain English gives facts, and the profile must not depend on that.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np

from memstream.memory.erasure.cuts import overlaps
from memstream.memory.ledger.quotes import first_quote
from memstream.memory.records import FactRecord, only
from memstream.models.embedding.reference import MIN_HARM, Reference
from memstream.retrieval.cache.working_set import Item, WorkingSet
from memstream.retrieval.view import View
from memstream.text.english.clauses import clauses
from memstream.text.quotes import Span
from memstream.text.sentences import is_question
from memstream.text.terms import wording

MAX_SENTENCES = 6
SHORTLIST = 128  # the statements that are classified, chosen by a cheaper measure
_LASTING, _PASSING = 0.4, 0.2  # among months of chat, many a passing remark sounds like a symptom
_TYPED_CHARS = 2000  # a longer turn is taken to hold pasted text
_INTRODUCED = re.compile(r"[:：]\s*[\n\"“„«「『]|^\s*[>\"“„«「『]", re.MULTILINE)


def vital_sentences(view: View, reference: Reference) -> Iterator[tuple[int, Span]]:
    """Each sentence's row and span, the surest first. Of one that is repeated, the latest."""
    memory, seen = view.memory, set[tuple[str | None, str]]()
    if "vital" not in memory.derived:
        memory.derived["vital"] = _candidates(memory, reference)
    if not (candidates := [(row, span) for row, span in memory.derived["vital"] if view.allowed[row]]):
        return
    facts = only(FactRecord, chain.from_iterable(memory.fact_records.values()))
    # From its first fact on, a model has read the turns, and judges better.
    read = (memory.turn_rows.get(source) for fact in facts if fact.model for source in fact.sources)
    first_read = min((row for row in read if row is not None), default=len(memory.items))
    for row, span in candidates:
        item = memory.items[row]
        key = item.speaker_id or item.name, wording(item.text[slice(*span)])
        if row >= first_read or key in seen or len(seen) == MAX_SENTENCES:
            continue
        outdated = view.outdated(row)
        if not overlaps(span, chain(_drawn(item, facts), outdated.spans if outdated else ())):
            seen.add(key)
            yield row, span


def _candidates(memory: WorkingSet, reference: Reference) -> list[tuple[int, Span]]:
    rows, vectors = memory.statement_rows.values, memory.statement_vectors.values
    if not len(numbers := np.flatnonzero(memory["may_tell"][rows])[::-1]):
        return []
    numbers = numbers[np.argsort(-reference.health(vectors)[numbers], kind="stable")[:SHORTLIST]]
    shortlist = vectors[numbers]
    harms = reference.harm(shortlist) - _PASSING * np.clip(_LASTING - reference.lasting(shortlist), 0, 1)
    best = sorted(zip(harms.round(3).tolist(), numbers.tolist(), strict=True), reverse=True)
    found = ((int(rows[n]), *memory.statement_spans.values[n].tolist()) for harm, n in best if harm >= MIN_HARM)
    return [(row, (start, end)) for row, start, end in found if _is_own(memory.items[row].text, start, end)]


def _is_own(text: str, start: int, end: int) -> bool:
    """False if the sentence may be pasted, quoted or supposed."""
    if len(text) > _TYPED_CHARS or _INTRODUCED.search(text, 0, end):
        return False
    sentence = wording(text[start:end])
    own = (each for each in clauses(text) if wording(each.text) in sentence or sentence in wording(each.text))
    return all(each.asserted and not each.conditional for each in own if not is_question(each.text))


def _drawn(turn: Item, facts: Sequence[FactRecord]) -> Iterator[Span]:
    """The words of a turn that facts rest on."""
    for fact in facts:
        if (
            fact.quoted
            and fact.quoted.event_id == turn.sources[0]
            and (quote := first_quote([fact.quoted], lambda _: turn))
        ):
            yield quote.span
