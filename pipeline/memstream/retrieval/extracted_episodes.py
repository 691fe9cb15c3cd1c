"""Episodes without a model: the words of some turns that say most about them, chosen by shape in any language. Pure."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from memstream.memory.erasure.cuts import overlaps
from memstream.memory.ledger.episodes import Episode
from memstream.memory.values import EpisodeType
from memstream.retrieval.cache.working_set import Item
from memstream.retrieval.view import View
from memstream.text.passages import opening
from memstream.text.quotes import Span
from memstream.text.sentences import is_question, sentence_spans

MAX_REQUEST_CHARS, MAX_ANSWER_CHARS = 300, 700
MIN_REQUEST_BYTES = 30  # a greeting has fewer
ITEMS_OF_A_PLAN = 3
_ITEM = re.compile(r"^[ \t]*(?:[-*•・|]|#+|\**\d{1,2}[.)、．])", re.MULTILINE)


def extracts(view: View, rows: Sequence[int], is_first: bool = False) -> list[Episode]:
    """What was asked, the fullest answer, and a closing question. The rows are one session's turns, and ascend.

    The request that opens a project, as `is_first` says, is its goal. Words that are outdated are never chosen.
    """
    turns = [(row, item) for row, item in zip(rows, view.memory.items_at(rows), strict=True) if item.text.strip()]
    found = []
    for type_, row, item, span in _chosen(turns, is_first):
        if not ((outdated := view.outdated(row)) and overlaps(span, outdated.spans)):
            text, passage = item.text[slice(*span)], view.memory.passage_at(row, span[0])
            said = Episode(text, type_, item.timestamp, item.session_id, item.sources, span, thread=str(rows[0]))
            found.append(said._replace(row=row, passage=passage))
    return sorted(found, key=lambda each: each.row)


def _chosen(turns: Sequence[tuple[int, Item]], is_first: bool) -> Iterator[tuple[EpisodeType, int, Item, Span]]:
    requests = [(row, item) for row, item in turns if item.role == "user"]
    answers = [(row, item) for row, item in turns if item.role == "assistant"]
    if requests:
        row, item = next((each for each in requests if len(each[1].text.encode()) >= MIN_REQUEST_BYTES), requests[0])
        yield "goal" if is_first else "asked", row, item, _from(item.text, 0, MAX_REQUEST_CHARS)
    if not answers:
        return
    starts = [[found.start() for found in _ITEM.finditer(item.text)] for _, item in answers]
    plans = [place for place, own in enumerate(starts) if len(own) >= ITEMS_OF_A_PLAN]
    place = plans[-1] if plans else int(np.argmax([len(item.text) for _, item in answers]))
    row, item = answers[place]
    yield (
        "plan" if plans else "delivered",
        row,
        item,
        _from(item.text, starts[place][0] if plans else 0, MAX_ANSWER_CHARS),
    )
    row, item = answers[-1]
    shift = max(len(item.text) - MAX_REQUEST_CHARS, 0)
    for start, end in list(sentence_spans(item.text[shift:]))[-1:]:
        if row == turns[-1][0] and (start or not shift) and is_question(item.text[shift + start : shift + end]):
            yield "next", row, item, (shift + start, shift + end)


def _from(text: str, start: int, limit: int) -> Span:
    words = opening(text[start:], limit)
    start = text.index(words, start)
    return start, start + len(words)
