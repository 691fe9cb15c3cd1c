"""Text to search terms. Both stores index these, so keyword search means the same on either.

Stored keys depend on `terms`: changing its output is a change of store format. Stored indexes depend on
`index_terms`, which adds stems for other languages and the wholes of names such as "GPT-4". A passage stored without
those is still found by its exact words.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import chain

import Stemmer

from memstream.text.folding import fold as fold
from memstream.text.folding import normalize
from memstream.text.function_words import ENGLISH, NAMES
from memstream.text.language_detection import Guess, of_passage, of_query
from memstream.text.languages import TAG_MARK, lower, script_of

MAX_TERM_CHARS = 40
_CACHED_CHUNKS, _CACHED_CHARS, _CACHED_TERMS = 80_000, 32, 6  # a full cache of prose takes about 15 MB

_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"  # Thai, kana, Han, Hangul
_INDIC = "\u0900-\u0963\u0966-\u0dff"  # their vowel signs are not \w
_TOKEN = re.compile(rf"([{_UNSPACED}]+)|((?:[^\W_{_UNSPACED}]|[{_INDIC}])+)")
_WORD_BY_ITSELF = re.compile("[\u3400-\u9fff\uac00-\ud7af]")  # a Han character or Hangul syllable can be one
_HANGUL_WORD = re.compile("[\uac00-\ud7af]+")
_WORDS_OF_A_SENTENCE = 3  # fewer are keywords, which have no particles
_CONTRACTION = re.compile(r"\b(?:ca|wo)n['’]t\b|n['’]t\b|['’](?:s|m|d|re|ve|ll)\b")
_WORD = re.compile(rf"(?:[^\W_]|[{_INDIC}\u0300-\u036f\u064b-\u065f])+|[.!?:¿¡\n]")  # or the end of a sentence
_SPACED = rf"[^\W_{_UNSPACED}]"
_AROUND_WORDS = '*_`"()[]{},;:!?'
_SIGNS = {"++": "pp", "+": "plus", "#": "sharp", "♯": "sharp"}
_SIGNED = re.compile(rf"(?<!{_SPACED})([A-Za-z])(\+\+|[#♯]|\+(?!\d))(?![A-Za-z+#])")  # not "a+b" or "n+1"
_VERSION = re.compile(r"(?<![\d.])(?<!\d,)\d{1,4}(?:\.\d{1,4}){1,3}(?!\.?\d)")
_JOINED = re.compile(  # Node.js, GPT-4, .NET, and not "e.g." or "os.path.join"
    rf"(?<!{_SPACED})(?<!\.)(?:[a-z]{{2,20}}\.[a-z]{{2,3}}|[a-z]{{2,20}}-\d{{1,4}}[a-z]?|(?<![^\s(/])\.[a-z]{{2,20}})"
    rf"(?!{_SPACED}|\.\w|\()"
)
_stemmer = Stemmer.Stemmer("english")


class _ByChunk(dict[str, tuple[str, ...]]):
    """Applies a function to each run of text between spaces, and remembers the results, since most runs recur."""

    def __init__(self, function: Callable[[str], list[str]]) -> None:
        self._function = function

    def __missing__(self, chunk: str) -> tuple[str, ...]:
        found = tuple(self._function(chunk))
        if len(chunk) <= _CACHED_CHARS and len(found) <= _CACHED_TERMS:
            if len(self) >= _CACHED_CHUNKS:
                self.clear()
            self[chunk] = found
        return found

    def __call__(self, text: str) -> list[str]:
        return list(chain.from_iterable(map(self.__getitem__, text.split())))


def spell_signs(text: str) -> str:
    """The text with "Cpp" for "C++" and "Csharp" for "C#", so that neither is the word "C"."""
    has_sign = "+" in text or "#" in text or "♯" in text
    return _SIGNED.sub(_spelled, text) if has_sign else text


def _spelled(match: re.Match[str]) -> str:
    has_version = match.string[match.end() : match.end() + 1].isdigit()  # C++17
    return match[1] + _SIGNS[match[2]] + " " * has_version


def terms(text: str) -> list[str]:
    """Stemmed words without stopwords. Scripts written without spaces give overlapping pairs of characters."""
    found: list[str] = []
    for run, word in _TOKEN.findall(_CONTRACTION.sub("", fold(spell_signs(text)))):
        if run:
            found += [run[i : i + 2] for i in range(len(run) - 1)] + _WORD_BY_ITSELF.findall(run) or [run]
        elif word not in ENGLISH:
            found.append(_stemmer.stemWord(word[:MAX_TERM_CHARS]))
    return found


def stems(text: str) -> list[str]:
    """Like `terms`, but with the stopwords, and a run in a script that is written without spaces stays whole."""
    found = _TOKEN.findall(_CONTRACTION.sub("", fold(spell_signs(text))))
    return [run or _stemmer.stemWord(word[:MAX_TERM_CHARS]) for run, word in found]


def index_terms(text: str) -> list[str]:
    """Returns the terms to index for a passage. For English they are `terms`, and the wholes of joined words.

    In another language it is `terms` without the function words, then the tagged stems. The first part lets names
    and exact words match whatever language a query is taken for.
    """
    languages = of_passage(text)
    if not languages:
        return plain_terms(text)
    words = list(_keywords(text, languages))
    return [*(term for plain, _ in words for term in plain), *_wholes(text), *(s for _, stems in words for s in stems)]


def _wholes(text: str) -> list[str]:
    """A term for each version or name that `terms` cuts into parts. A version also stands for its shorter forms."""
    if "." not in text and "-" not in text:
        return []
    versions = [version.split(".") for version in _VERSION.findall(text)]
    return ["dot".join(parts[:end]) for parts in versions for end in range(2, len(parts) + 1)] + _joined(text)


def _joined(text: str) -> list[str]:
    """Each is the term of the spelling without the mark: nodejs, gpt4, dotnet."""
    names = (f"dot{name}" if name[0] == "." else name for name in _JOINED.findall(text.lower()))
    return [_stemmer.stemWord(name.replace(".", "").replace("-", "")) for name in names]


@_ByChunk
def plain_terms(chunk: str) -> list[str]:
    """The terms of a text in any language, without the stems and the function words of any but English."""
    word = chunk.lstrip(_AROUND_WORDS).rstrip(f"{_AROUND_WORDS}.").lower()
    if word.isalpha() and chunk.isascii():  # most chunks are one plain word, and need no pattern
        return [] if word in ENGLISH else [_stemmer.stemWord(word[:MAX_TERM_CHARS])]
    return terms(chunk) + _wholes(chunk)


def query_terms(text: str) -> list[tuple[str, ...]]:
    """For each distinct word of a query, the index terms that can stand for it. Its `terms` form comes first.

    A name such as "GPT-4" is asked for by its parts and as a whole. A version is asked for as a whole only, since "3.1"
    and "1.3" have the same parts.
    """
    wholes = [version.replace(".", "dot") for version in _VERSION.findall(text)] + _joined(text)
    words = _query_words(_VERSION.sub(_head_of_version, text), of_query(text))
    endings = _korean_endings(text)
    return list(dict.fromkeys([*(word for word in words if word[0] not in endings), *((whole,) for whole in wholes)]))


def _korean_endings(text: str) -> set[str]:
    """The terms of a Korean sentence that are mostly particles and endings, which nearly every passage has.

    A word begins with its stem, so these are its last pair of syllables, and its single syllables after the first.
    """
    words = _HANGUL_WORD.findall(text)
    if len(words) < _WORDS_OF_A_SENTENCE:
        return set()
    kept = {word[at : at + 2] for word in words for at in range(max(len(word) - 2, 1))} | {word[0] for word in words}
    return {term for word in words for term in (word[-2:], *word)} - kept


def _head_of_version(match: re.Match[str]) -> str:
    """Keeps the "v2" of "v2.1", which also finds a passage that was indexed without wholes."""
    is_attached = re.match("[A-Za-z]", match.string[match.start() - 1 : match.start()])
    return f"{match[0].partition('.')[0]} " if is_attached else " "


def _query_words(text: str, languages: Sequence[Guess]) -> list[tuple[str, ...]]:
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
    for typed in _WORD.findall(_CONTRACTION.sub("", normalize("NFC", spell_signs(text)))):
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
