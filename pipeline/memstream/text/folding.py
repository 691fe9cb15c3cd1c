"""Text without case or accents. Stored indexes depend on it."""

import re
import unicodedata

_STROKES = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})  # these do not decompose
_ACCENT = re.compile("[\u0300-\u036f]")


def fold(text: str) -> str:
    """The text without case or accents."""
    if text.isascii():
        return text.lower()
    bare = _ACCENT.sub("", unicodedata.normalize("NFKD", text).casefold()).translate(_STROKES)
    return unicodedata.normalize("NFC", bare)
