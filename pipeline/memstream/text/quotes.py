"""Finding quoted words in a text, in any script."""

import re
import unicodedata
from functools import lru_cache

from memstream.text.english.cues import CODE_BLOCK
from memstream.text.terms import fold

MAX_SENTENCE_CHARS = 1000  # on each side of a quote

_TYPOGRAPHY = str.maketrans("‘’‚ʼ`“”„«»‐‑–—−。、", "'''''\"\"\"\"\"-----.,")
# Thai, Lao, Tibetan, Myanmar, Khmer, kana and Han have no spaces between words. Hangul joins particles to them.
_NO_WORD_EDGES = re.compile(
    "[\u0e00-\u109f\u1100-\u11ff\u1780-\u17ff\u3005\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uff66-\uff9f"
    "\U00020000-\U0003ffff]"
)
# Hebrew and Arabic write "and", "in" and "the" as the first letters of the next word.
_PROCLITICS = re.compile(r"(?<!\w)(?:[ובלהמשכ]{1,3}|[وف]?[بلك]?(?:ال)?)\Z")
_EDGE_PUNCTUATION = re.compile(r"\A[\W_]+|(?<![\W_])[\W_]+\Z")
_SENTENCE_END = re.compile(r"[.!?…؟।۔]+[\"'”’)\]]*(?=\s|\Z)|[。！？]+[”」』]*|\n")

Span = tuple[int, int]


def find_quote(quote: str, text: str, *, whole_words: bool = True) -> Span | None:
    """Returns the span of the quote in the text, ignoring case, accents, spacing and Unicode form."""
    pieces = [_comparable(char) for char in text]
    searched, places = "".join(pieces), [place for place, piece in enumerate(pieces) for _ in piece]
    written = "".join(map(_comparable, quote))
    if not any(map(str.isalnum, written)):
        return None
    for wanted in dict.fromkeys([written, _EDGE_PUNCTUATION.sub("", written)]):  # a model may add a full stop
        at = searched.find(wanted)
        while at >= 0:
            start, end = places[at], places[at + len(wanted) - 1] + 1
            while end < len(text) and unicodedata.combining(text[end]):
                end += 1
            if not whole_words or (_starts_a_word(text, start) and not _is_inside_a_word(text, end)):
                return start, end
            at = searched.find(wanted, at + 1)
    return None


def sentence_around(text: str, span: Span) -> str:
    """The whole sentence, or sentences, that the span is part of."""
    start, end = span
    first, last = max(0, start - MAX_SENTENCE_CHARS), end + MAX_SENTENCE_CHARS
    breaks = [found.end() for found in _SENTENCE_END.finditer(text, first, last)]
    opening = max((place for place in breaks if place <= start), default=first)
    return text[opening : next((place for place in breaks if place >= end), last)].strip()


def is_set_off(text: str, span: Span) -> bool:
    """True if the span begins in a code block or on a quoted line, which hold someone else's words in any language."""
    line = text[text.rfind("\n", 0, span[0]) + 1 :]
    return line.lstrip().startswith(">") or any(b.start() <= span[0] < b.end() for b in CODE_BLOCK.finditer(text))


@lru_cache(maxsize=8192)
def _comparable(char: str) -> str:
    parts = unicodedata.normalize("NFKD", fold(char)).translate(_TYPOGRAPHY)
    return "".join(c for c in parts if not (c.isspace() or unicodedata.combining(c) or unicodedata.category(c) == "Cf"))


def _starts_a_word(text: str, place: int) -> bool:
    if not _is_inside_a_word(text, place):
        return True
    proclitic = _PROCLITICS.search(text, max(0, place - 4), place)
    return bool(proclitic and proclitic[0])


def _is_inside_a_word(text: str, place: int) -> bool:
    if not 0 < place < len(text):
        return False
    pair = text[place - 1 : place + 1]
    return all(unicodedata.category(char)[0] in "LMN" for char in pair) and not _NO_WORD_EDGES.search(pair)
