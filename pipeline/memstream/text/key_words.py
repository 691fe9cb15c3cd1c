"""The words by which a statement is recognized when it is said again, in another form and in any script."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from memstream.text.folding import fold, normalize
from memstream.text.languages import TAG_MARK
from memstream.text.terms import index_terms, spell_signs, stems

MAX_CHARS = 1000  # of a statement

_HANGUL = re.compile("[\uac00-\ud7af]")
_UNSPACED = re.compile("[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]")
_NAME = re.compile(r"(?<=[^\s.!?:] )[^\W\d_]\w*")
_LONG_WORD, _USUAL_WORD = 9, 5
_NAME_WEIGHT = 1.6


class KeyWord(NamedTuple):
    needle: str  # what to look for in a `comparable` text; a space at either end stands for the edge of a word
    weight: float


def comparable(text: str) -> str:
    """Its stems, and then its words as they are, since a telltale can be longer than a stem."""
    return f" {' '.join(stems(text))} {spelled_out(text)} "


def spelled_out(text: str) -> str:
    """Folded, and with Hangul in single letters, so that a stem is found although an ending joins its last syllable."""
    return normalize("NFKD", fold(spell_signs(text)))


def key_words(statement: str) -> list[KeyWord]:
    """Each with a weight that knows nothing of the user: long words, names and numbers tell most."""
    statement = statement[:MAX_CHARS]
    content = {term for term in index_terms(statement) if TAG_MARK not in term}
    names = set(stems(" ".join(word for word in _NAME.findall(spell_signs(statement)) if word[0].isupper())))
    found: dict[str, float] = {}
    for stem in stems(statement):
        if _HANGUL.match(stem):
            words = _of_hangul(stem)
        elif _UNSPACED.match(stem):
            words = _of_unspaced(stem)
        else:
            words = [_of_word(stem, stem in names)] if stem in content else []
        found |= {needle: max(weight, found.get(needle, 0)) for needle, weight in words}
    return [KeyWord(*each) for each in found.items()]


def phrase_words(phrase: str) -> list[KeyWord]:
    """The words of a phrase that has to occur whole. One letter or syllable would occur anywhere."""
    return [_of_a_phrase(stem) for stem in stems(phrase) if len(stem) > 1]


def share(words: Sequence[KeyWord], text: str) -> float:
    """How much of the words' weight a `comparable` text has."""
    return sum(weight for needle, weight in words if needle in text) / (sum(weight for _, weight in words) or 1)


def _of_word(stem: str, is_name: bool, kept: float = 0.7) -> KeyWord:
    """The start of a word survives most inflection, and a long one is also found inside a compound."""
    if not stem.isalpha():
        return KeyWord(f" {stem} ", min(len(stem), 4) / 4)
    length = _USUAL_WORD if is_name and len(stem) == 1 else len(stem)  # the letter is the point of "vitamin D"
    weight = min(length, _LONG_WORD) / _LONG_WORD * (_NAME_WEIGHT if is_name else 1)
    start = stem[: max(5, int(kept * len(stem)))]
    return KeyWord(f" {stem} " if len(stem) < 4 else f" {start}" if len(start) < 6 else start, weight)


def _of_a_phrase(stem: str) -> KeyWord:
    if _HANGUL.match(stem):
        return KeyWord(spelled_out(stem) if len(stem) > 2 else stem, 1)  # two syllables begin too many other words
    return KeyWord(stem, 1) if _UNSPACED.match(stem) else _of_word(stem, False, kept=0.9)


def _of_hangul(word: str) -> list[KeyWord]:
    """A word begins with its stem, and particles and endings follow."""
    if len(word) == 1:
        return [KeyWord(f" {word}", 0.15)]
    inner = [KeyWord(word[at : at + 2], 0.3) for at in range(1, len(word) - 2)]
    return [KeyWord(word[:2] if len(word) > 2 else f" {word}", 0.6), KeyWord(f" {word[0]}", 0.15), *inner]


def _of_unspaced(run: str) -> list[KeyWord]:
    pairs = [KeyWord(run[at : at + 2], 0.5) for at in range(len(run) - 1)]
    return [*pairs, *(KeyWord(char, 0.2) for char in run)]
