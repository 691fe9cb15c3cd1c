"""Text without case or accents. Stored indexes depend on it."""

import re
import unicodedata
from itertools import pairwise
from typing import Literal

_STROKES = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})  # these do not decompose
_ACCENT = re.compile("[\u0300-\u036f]")
_MARKS = re.compile(r"(?:[^\w\s\x00-\x7f]|[\uff9e\uff9f]){64}")  # more marks and symbols than any letter carries


def normalize(form: Literal["NFC", "NFKD"], text: str) -> str:
    """Like `unicodedata.normalize`, which takes quadratic time to sort a run of marks. A long run is done in parts."""
    cuts = [0, *(run.end() for run in _MARKS.finditer(text)), len(text)]
    return "".join(unicodedata.normalize(form, text[start:end]) for start, end in pairwise(cuts))


def fold(text: str) -> str:
    """The text without case or accents."""
    if text.isascii():
        return text.lower()
    bare = _ACCENT.sub("", normalize("NFKD", text).casefold()).translate(_STROKES)
    return normalize("NFC", bare)
