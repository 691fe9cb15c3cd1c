"""Which parts of a result's text to show. Pure."""

import re

import numpy as np

from memstream.memory.records import searched_text
from memstream.retrieval.cache.working_set import WorkingSet
from memstream.retrieval.ranking.signals import Signals
from memstream.text.english.clauses import clauses
from memstream.text.quotes import Span, sentence_around
from memstream.text.sentences import is_question, sentence_spans

MAX_PASSAGES = 3
_MIN_PASSAGE_SHARE = 0.5  # of the best passage's lead over one that does not match
_MIN_STATEMENT_SHARE = 0.6  # the least closeness of a statement, as a share of its turn's
_MARGIN = 0.15  # a statement this near to the turn's best is quoted too
_CLEARLY = 0.3  # on the scales of closeness and of lasting
_AFTERTHOUGHT_BYTES = 48
_MAX_TYPED_CHARS = 12_000  # a longer turn is taken to hold pasted text, which spares parsing it during a search
_NEIGHBOUR_CHARS = 200
_LEAD_IN_CHARS = 400
_CHECKED_CHARS = 4000  # a longer turn is taken to hold pasted text
_REFERS_BACK = re.compile(
    r"\b(?:it|its|that|those|them|they|these|there|one|ones|he|she|him|her|either|neither)\b", re.IGNORECASE
)


def best_passage(memory: WorkingSet, signals: Signals, row: int) -> str | None:
    """The best-matching part of a row's `searched_text`, or None if the text matches as a whole."""
    item = memory.items[row]
    if statements := _statements(memory, signals, row) if is_request(signals) else []:
        sentence = sentence_around(item.text, statements[0])
        return sentence if sentence != item.text else None
    passages = _passages(memory, signals, row)
    return searched_text(item.text, item.tool_text)[slice(*passages[0])] if passages else None


def quoted_spans(memory: WorkingSet, signals: Signals, row: int) -> list[list[Span]]:
    """The matching parts of a row, best first, each with the context that it needs. Empty means the whole text."""
    passages = [[span] for span in _passages(memory, signals, row)]
    for_help = is_request(signals)
    if not (statements := _statements(memory, signals, row) if for_help or passages else []):
        return passages
    text = memory.items[row].text
    is_indirect, sentences = len(text) > _CHECKED_CHARS or _has_indirect_text(memory, row), list(sentence_spans(text))
    quoted = [
        _with_lead_in(sentences, statement) if is_indirect else [_with_neighbours(text, sentences, statement)]
        for statement in statements
    ]
    return quoted if for_help else [*passages, quoted[0]]


def joined(text: str, spans: list[Span]) -> str:
    """The spans' text in its original order, with an ellipsis for each gap."""
    merged: list[list[int]] = []
    for start, end in sorted(spans):
        if merged and not text[merged[-1][1] : start].strip():
            merged[-1][1] = max(merged[-1][1], end)
        else:
            merged.append([start, end])
    before, after = ("… " if text[: merged[0][0]].strip() else ""), (" …" if text[merged[-1][1] :].strip() else "")
    return before + " … ".join(text[start:end].strip() for start, end in merged) + after


def _passages(memory: WorkingSet, signals: Signals, row: int) -> list[Span]:
    first = memory["passages"][row]
    end = memory["passages"][row + 1] if row + 1 < len(memory.items) else len(memory.spans.values)
    if end - first == 1:
        return []
    scores = signals.passages[first:end]
    best = np.argsort(-scores, kind="stable")[:MAX_PASSAGES]
    usual = min(float(np.median(scores)) if len(scores) > 2 * MAX_PASSAGES else float(scores.min()), 0.0)
    kept = [n for n in best if n == best[0] or scores[n] - usual >= _MIN_PASSAGE_SHARE * (scores.max() - usual) > 0]
    return [(start, stop) for start, stop in memory.spans.values[first + np.array(kept)].tolist()]


def _statements(memory: WorkingSet, signals: Signals, row: int) -> list[Span]:
    """The spans of the statements that account for the turn's match, best first."""
    item, match = memory.items[row], signals.match
    first, end = np.searchsorted(memory.statement_rows.values, (row, row + 1)).tolist()
    if not match or item.kind != "turn" or first == end:
        return []
    closeness, lasting = match.statements[first:end].tolist(), match.lasting[first:end].tolist()
    if max(closeness) < _MIN_STATEMENT_SHARE * match.closeness[row] and max(lasting) < _CLEARLY:
        return []
    merit = [near + lasts / 2 for near, lasts in zip(closeness, lasting, strict=True)]
    rated = zip(merit, closeness, lasting, memory.statement_spans.values[first:end].tolist(), strict=True)
    kept = [
        (own, span) for own, near, lasts, span in rated if own >= max(merit) - _MARGIN or min(near, lasts) > _CLEARLY
    ]
    return [(start, stop) for _, (start, stop) in sorted(kept, reverse=True)]


def _with_lead_in(sentences: list[Span], statement: Span) -> list[Span]:
    """A statement's sentence, the text around it and the turn's opening, which may show whose words they are."""
    _, (start, end), after = _sentences_around(sentences, statement)
    earliest = next(first for first, _ in sentences if first >= start - _LEAD_IN_CHARS)
    return [
        (earliest, min(after[1], end + _NEIGHBOUR_CHARS) if after else end),
        (sentences[0][0], min(sentences[0][1], sentences[0][0] + _NEIGHBOUR_CHARS)),
    ]


def _with_neighbours(text: str, sentences: list[Span], statement: Span) -> Span:
    """A statement's sentence, extended to an adjacent one that may explain or retract it."""
    before, (start, end), after = _sentences_around(sentences, statement)
    if before and before[1] - before[0] <= _NEIGHBOUR_CHARS:
        introduces = text[before[1] - 1] in ":："
        start = before[0] if introduces or _REFERS_BACK.search(text, *statement) else start
    if (
        after
        and len(text[end : after[1]].encode()) <= _AFTERTHOUGHT_BYTES
        and not is_question(text[after[0] : after[1]])
    ):
        end = after[1] if not text[end : after[0]].strip() else end
    return start, end


def _sentences_around(sentences: list[Span], statement: Span) -> tuple[Span | None, Span, Span | None]:
    """The sentence before a statement's, its own, and the one after."""
    at = next((n for n, (_, end) in enumerate(sentences) if end > statement[0]), len(sentences) - 1)
    return sentences[at - 1] if at else None, sentences[at], sentences[at + 1] if at + 1 < len(sentences) else None


def _has_indirect_text(memory: WorkingSet, row: int) -> bool:
    """True if part of the turn may be pasted, reported or hypothetical, so that its "I" need not be its speaker."""
    if len(memory.items[row].text) > _MAX_TYPED_CHARS:
        return True
    if row not in memory.indirect_text:
        text = memory.items[row].text
        doubted = (each for each in clauses(text) if each.doubtful or not (each.asserted or is_question(each.text)))
        memory.indirect_text[row] = any(doubted)
    return memory.indirect_text[row]


def is_request(signals: Signals) -> bool:
    """True for a request for help, which needs the speaker's statements. Other questions may need any text."""
    return signals.match is not None and signals.match.is_request >= 0.5
