"""Text to search terms. Both stores index these, so keyword search means the same on either.

Stored keys and indexes depend on `terms`: changing its output is a change of store format. `index_terms` adds
stems for other languages, and a passage stored without them is still found by its exact words.
"""

import re
from collections.abc import Iterator, Sequence

import Stemmer

from memstream.text.folding import fold as fold
from memstream.text.folding import normalize
from memstream.text.function_words import ENGLISH, NAMES
from memstream.text.language_detection import Guess, of_passage, of_query
from memstream.text.languages import TAG_MARK, lower, script_of

MAX_TERM_CHARS = 40

_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"  # Thai, kana, Han, Hangul
_INDIC = "\u0900-\u0963\u0966-\u0dff"  # their vowel signs are not \w
_TOKEN = re.compile(rf"([{_UNSPACED}]+)|((?:[^\W_{_UNSPACED}]|[{_INDIC}])+)")
_WORD_BY_ITSELF = re.compile("[\u3400-\u9fff\uac00-\ud7af]")  # a Han character or Hangul syllable can be one
_CONTRACTION = re.compile(r"\b(?:ca|wo)n['’]t\b|n['’]t\b|['’](?:s|m|d|re|ve|ll)\b")
_WORD = re.compile(rf"(?:[^\W_]|[{_INDIC}\u0300-\u036f\u064b-\u065f])+|[.!?:¿¡\n]")  # or the end of a sentence
_stemmer = Stemmer.Stemmer("english")


def terms(text: str) -> list[str]:
    """Stemmed words without stopwords. Scripts written without spaces give overlapping pairs of characters."""
    found: list[str] = []
    for run, word in _TOKEN.findall(_CONTRACTION.sub("", fold(text))):
        if run:
            found += [run[i : i + 2] for i in range(len(run) - 1)] + _WORD_BY_ITSELF.findall(run) or [run]
        elif word not in ENGLISH:
            found.append(_stemmer.stemWord(word[:MAX_TERM_CHARS]))
    return found


def stems(text: str) -> list[str]:
    """Like `terms`, but with the stopwords, and a run in a script that is written without spaces stays whole."""
    found = _TOKEN.findall(_CONTRACTION.sub("", fold(text)))
    return [run or _stemmer.stemWord(word[:MAX_TERM_CHARS]) for run, word in found]


def index_terms(text: str) -> list[str]:
    """Returns the terms to index for a passage. For English they are `terms`.

    In another language it is `terms` without the function words, then the tagged stems. The first part lets names
    and exact words match whatever language a query is taken for.
    """
    languages = of_passage(text)
    if not languages:
        return terms(text)
    words = list(_keywords(text, languages))
    return [term for plain, _ in words for term in plain] + [stem for _, stems in words for stem in stems]


def query_terms(text: str) -> list[tuple[str, ...]]:
    """For each distinct word of a query, the index terms that can stand for it. Its `terms` form comes first."""
    languages = of_query(text)
    found: dict[str, list[str]] = {}
    for plain, stems in _keywords(text, languages) if languages else ():
        for term in plain or stems[:1]:
            found.setdefault(term, [term])
        if stems:
            found[max(plain or stems[:1], key=len)] += stems  # `terms` cuts an Arabic word at its vowel marks
    if not found:
        return [(term,) for term in dict.fromkeys(terms(text))]
    return [tuple(dict.fromkeys(alternatives)) for alternatives in found.values()]


def word_count(indexed: list[str]) -> int:
    """Returns a passage's length from its index terms. Tagged stems are not counted, since each repeats a word."""
    return len(indexed) - "".join(indexed).count(TAG_MARK)


def _keywords(text: str, languages: Sequence[Guess]) -> Iterator[tuple[list[str], list[str]]]:
    """The `terms` and the tagged stems of each word that is not a function word."""
    by_script: dict[str | None, list[Guess]] = {}
    for guess in languages:
        by_script.setdefault(guess.language.script, []).append(guess)
    starts_sentence, has_case = True, not text.isupper()
    for typed in _WORD.findall(_CONTRACTION.sub("", normalize("NFC", text))):
        if typed in ".!?:¿¡\n":
            starts_sentence = True
            continue
        word = lower(typed)
        has_capital = has_case and typed[0].isupper() and len(typed) > 1
        is_name = has_capital and (not starts_sentence or typed.isupper() or word in NAMES)
        starts_sentence = False
        guesses = by_script.get(script_of(word), [])
        likely = [guess.language for guess in guesses if guess.is_likely]
        if likely and not is_name and all(word in language.function_words for language in likely):
            continue
        if is_name and not all(language.inflects_capitalised for language in likely):
            guesses = []
        stems = [
            guess.language.stem(word[:MAX_TERM_CHARS])
            for guess in guesses
            if guess.is_likely or (word not in ENGLISH and guess.language.can_spell(word))
        ]
        yield terms(typed), list(dict.fromkeys(stems))


def wording(text: str) -> str:
    """Returns a key that is equal for texts that differ only in case, spacing or closing punctuation."""
    return " ".join(text.casefold().replace("’", "'").split()).rstrip(".!。 ")
