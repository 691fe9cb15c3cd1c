"""Matching words however they are typed: in any case, without accents, or in full-width characters."""

import re
import unicodedata
from itertools import chain, groupby

# Thai, Hangul, kana and Han, for a character class. A word of these scripts can touch a number or a Latin word.
UNSPACED = "\u0e00-\u0e7f\u1100-\u11ff\u3040-\u30ff\u3130-\u318f\u3400-\u9fff\uac00-\ud7af"
# Latin, Cyrillic, Arabic and Devanagari letters after folding. `\w` would miss Devanagari's vowel signs.
LETTERS = "a-z\u0430-\u045f\u0621-\u064a\u0900-\u0963"
EDGE = f"(?:(?<![{LETTERS}])|(?![{LETTERS}]))"  # anywhere but between two such letters


def _folds() -> dict[int, str]:
    folds = {}
    for code in chain(range(0x250), range(0x400, 0x500), range(0x622, 0x627), range(0x1E00, 0x1F00)):
        folds[code] = unicodedata.normalize("NFD", chr(code))[0].lower()
    for code in range(0xFF10, 0xFF5B):
        if chr(code).isalnum():
            folds[code] = unicodedata.normalize("NFKC", chr(code)).lower()
    for zero in (0x660, 0x6F0, 0x966, 0xE50):
        folds |= {zero + digit: str(digit) for digit in range(10)}
    return folds | dict(zip(map(ord, "łŁđĐıة：＝＃－’\u00a0\u3000"), "llddiه:=#-'  ", strict=True))


_FOLDS = _folds()


def fold(text: str) -> str:
    """Lower case without accents. It maps characters one to one, so spans in the result are valid in `text`."""
    return text.lower() if text.isascii() else text.translate(_FOLDS)


def words_of(name: str) -> str:
    """A field's name folded, with camel case split into words."""
    return fold(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))


def any_of(words: str) -> str:
    """A pattern for folded text that matches the longest of the words, which white space separates.

    In a word, `_` is an optional space, hyphen or underscore, and a final `*` is any ending. The caller adds `EDGE`
    where it needs a word boundary.
    """
    branches = []
    ordered = sorted(set(fold(words).split()), key=lambda word: (word[0], -len(word), word))
    # Every branch starts with a literal, which lets the engine skip most of a text.
    for first, group in groupby(ordered, key=lambda word: word[0]):
        rests = (re.escape(word[1:]).replace("_", "[ _-]?").replace(r"\*", r"[^\W\d_]{0,8}") for word in group)
        branches.append(f"{re.escape(first)}(?:{'|'.join(rests)})")
    return f"(?:{'|'.join(branches)})"
