"""Which parts of a result's text to show. Pure."""

import re

import numpy as np

from memstream.memory.records import searched_text
from memstream.retrieval.signals import Signals
from memstream.retrieval.working_set import WorkingSet
from memstream.text.quotes import Span
from memstream.text.sentences import is_question, sentence_spans

MAX_PASSAGES = 3
_NEARLY_AS_GOOD = 0.7  # of the best passage's lead over the turn's worst
_CARRIES_THE_MATCH = 0.6  # a statement's closeness as a share of its turn's
_NEARLY_AS_CLOSE = 0.3
_BESIDE_CHARS = 200
_REFERS_BACK = re.compile(
    r"\b(?:it|its|that|those|them|they|these|there|one|ones|he|she|him|her|either|neither)\b", re.IGNORECASE
)


def quoted_spans(memory: WorkingSet, signals: Signals, row: int) -> list[Span]:
    """Spans of its `searched_text`, best first. There are none where the whole text is to be shown."""
    return _statements(memory, signals, row) or _passages(memory, signals, row)


def joined(text: str, spans: list[Span]) -> str:
    """In the text's order, with an ellipsis for whatever is left out."""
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
    kept = [n for n in best if n == best[0] or scores[n] - usual >= _NEARLY_AS_GOOD * (scores.max() - usual) > 0]
    return [(start, stop) for start, stop in memory.spans.values[first + np.array(kept)].tolist()]


def _statements(memory: WorkingSet, signals: Signals, row: int) -> list[Span]:
    """For a request, what the speaker told and not what they asked. A question about the past may be about either."""
    item, match = memory.items[row], signals.match
    first, end = np.searchsorted(memory.statement_rows.values, [row, row + 1])
    if not match or item.kind != "turn" or first == end:
        return []
    closeness, lasting = match.statements[first:end], match.lasting[first:end]
    if closeness.max() < _CARRIES_THE_MATCH * match.closeness[row]:
        return []
    kept = (closeness >= closeness.max() - _NEARLY_AS_CLOSE) | ((lasting > 0) & (closeness > 0))
    order = [number for number in np.argsort(-closeness - lasting / 2, kind="stable") if kept[number]]
    sentences = list(sentence_spans(item.text))
    spans = [_in_context(item.text, sentences, *memory.statement_spans.values[first + n].tolist()) for n in order]
    if match.is_request >= 0.5:
        return spans
    passages = _passages(memory, signals, row)
    return [*passages, spans[0]] if passages else []


def _in_context(text: str, sentences: list[Span], start: int, end: int) -> Span:
    """With the sentence before it, and the one after unless that asks: either may hold what it means, or take it back."""
    before = [span for span in sentences if span[1] <= start][-1:]
    after = [span for span in sentences if span[0] >= end][:1]
    if before and before[0][1] - before[0][0] <= _BESIDE_CHARS:
        introduces = text[before[0][1] - 1] in ":："
        start = before[0][0] if introduces or _REFERS_BACK.search(text, start, end) else start
    if after and after[0][1] - end <= _BESIDE_CHARS and not is_question(text[after[0][0] : after[0][1]]):
        end = after[0][1] if not text[end : after[0][0]].strip() else end
    return start, end


def passage_of(memory: WorkingSet, spans: list[Span], row: int) -> str | None:
    """The best of them, unless it is the whole text."""
    whole = searched_text(memory.items[row].text, memory.items[row].tool_text)
    passage = whole[spans[0][0] : spans[0][1]] if spans else whole
    return passage if passage != whole else None
