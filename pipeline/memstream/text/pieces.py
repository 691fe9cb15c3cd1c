"""Splitting a text into pieces that a model can read one at a time."""

import re
from bisect import bisect_right
from collections.abc import Callable

_OVERLAP_CHARS = 200
_SENTENCE_END = re.compile(r"[.!?…؟।۔][\"'”’)]*\s+|[。！？][”」』]*|\n\s*\n")
_LINE_END = re.compile(r"\n")
_WORD_END = re.compile(r"[\s，、；]")


def piece_end(text: str, start: int, size: Callable[[str], int], room: int) -> tuple[int, int]:
    """Where the longest piece from `start` that fits the room ends, and where the next one begins.

    It ends with a sentence. If one sentence is too long, the pieces overlap, so that any phrase is whole in one.
    """
    most = start + bisect_right(range(start + 1, len(text) + 1), room, key=lambda end: size(text[start:end]))
    if most == len(text):
        return most, most
    if end := _last(_SENTENCE_END, text, start, most):
        return end, end
    width = most - start
    end = _last(_LINE_END, text, most - width // 4, most) or _last(_WORD_END, text, most - width // 4, most) or most
    back = end - min(_OVERLAP_CHARS, width // 3)
    return end, _last(_WORD_END, text, back - width // 8, back) or back


def _last(pattern: re.Pattern[str], text: str, start: int, end: int) -> int:
    return max((found.end() for found in pattern.finditer(text, start, end)), default=0)
