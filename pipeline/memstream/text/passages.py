"""Cutting text to size: passages for the embedder, excerpts for prompts."""

import re
from collections import deque
from collections.abc import Callable, Sequence

PASSAGE_CHARS = 800  # about 130 English words, well inside the default embedder's 256 tokens
OVERLAP_CHARS = 100
MAX_PASSAGES = 256  # bounds one turn's embedding time and the size of its command
_MIN_HALVED_CHARS = 32

_SENTENCE_END = re.compile(r"[.!?…؟।][\"'”’)]?\s|[。！？][”」』]?|\n")
_PAUSE = re.compile(r"[\s，、；]")


def passage_spans(text: str) -> list[tuple[int, int]]:
    """Overlapping `(start, end)` spans that cover the text, cut at spaces where it has any."""
    if not text.strip():
        return []
    # Each step advances by at least the width less two overlaps, which keeps the count within MAX_PASSAGES.
    width = max(PASSAGE_CHARS, len(text) // MAX_PASSAGES + 2 * OVERLAP_CHARS + 1)
    spans = []
    start = 0
    while start + width < len(text):
        end = _after_space(text, start + width - OVERLAP_CHARS, start + width)
        spans.append((start, end))
        start = _after_space(text, end - OVERLAP_CHARS, end - OVERLAP_CHARS // 2)
    return [(first, last) for first, last in [*spans, (start, len(text))] if text[first:last].strip()]


def _after_space(text: str, low: int, high: int) -> int:
    return max(text.rfind(" ", low, high), text.rfind("\n", low, high)) + 1 or high


def subdivided(text: str, spans: Sequence[tuple[int, int]], fits: Callable[[str], bool]) -> list[tuple[int, int]]:
    """The spans in order, with each that does not fit halved until it does, or until there are MAX_PASSAGES.

    The widest are halved first, so that a text too long for the bound is still read evenly from end to end.
    """
    done: list[tuple[int, int]] = []
    waiting = deque(spans)
    while waiting and len(done) + len(waiting) < MAX_PASSAGES:
        start, end = waiting.popleft()
        if end - start < _MIN_HALVED_CHARS or fits(text[start:end]):
            done.append((start, end))
        else:
            waiting += [(first, last) for first, last in _halves(text, start, end) if text[first:last].strip()]
    return sorted([*done, *waiting])


def _halves(text: str, start: int, end: int) -> list[tuple[int, int]]:
    width = end - start
    cut = _boundary(text, start + width // 2, width // 8)
    overlap = min(width // 16, OVERLAP_CHARS // 2)
    return [(start, cut), (_boundary(text, cut - overlap, overlap // 2), end)]


def _boundary(text: str, near: int, within: int) -> int:
    """Returns the sentence end nearest to `near`, or else the nearest word end, or else `near` itself."""
    for pattern in (_SENTENCE_END, _PAUSE):
        if ends := [found.end() for found in pattern.finditer(text, near - within, near + within)]:
            return min(ends, key=lambda end: abs(end - near))
    return near


def opening(text: str, limit: int) -> str:
    """At most `limit` characters from the start, cut at a space if one is near."""
    text = text.strip()
    return text if len(text) <= limit else text[: _after_space(text, limit * 7 // 8, limit)].rstrip()


def excerpt(text: str, limit: int) -> str:
    """At most `limit` characters. Both ends are kept: people put their own words before or after what they paste."""
    if len(text) <= limit:
        return text
    half = (limit - len(" […] ")) // 2
    return f"{text[:half]} […] {text[-half:]}"
