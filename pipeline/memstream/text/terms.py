"""Text to search terms. Both stores index these, so keyword search means the same on either.

Stored indexes depend on this function: changing its output is a change of store format.
"""

import re
import unicodedata

import Stemmer

MAX_TERM_CHARS = 40

_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"  # Thai, kana, Han, Hangul
_INDIC = "\u0900-\u0963\u0966-\u0dff"  # their vowel signs are not \w
_TOKEN = re.compile(rf"([{_UNSPACED}]+)|((?:[^\W_{_UNSPACED}]|[{_INDIC}])+)")
_WORD_BY_ITSELF = re.compile("[\u3400-\u9fff\uac00-\ud7af]")  # a Han character or Hangul syllable can be one
_STROKES = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})  # these do not decompose
_ACCENT = re.compile("[\u0300-\u036f]")
_CONTRACTION = re.compile(r"\b(?:ca|wo)n['’]t\b|n['’]t\b|['’](?:s|m|d|re|ve|ll)\b")
_STOPWORDS = frozenset(
    re.findall(
        r"\w+",
        """a about after again all also am an and any are as at be because been before being both but by can could
        did do does doing during each for from had has have having he her here hers herself him himself his how i if
        in into is it its itself just me more most my myself no nor not of off on once only or other our ours out
        over she should so some such than that the their theirs them then there these they this those through to too
        until up very was we were what when where which while who whom why will with would you your yours""",
    )
)
_stemmer = Stemmer.Stemmer("english")


def fold(text: str) -> str:
    """The text without case or accents."""
    if text.isascii():
        return text.lower()
    bare = _ACCENT.sub("", unicodedata.normalize("NFKD", text).casefold()).translate(_STROKES)
    return unicodedata.normalize("NFC", bare)


def terms(text: str) -> list[str]:
    """Stemmed words without stopwords. Scripts written without spaces give overlapping pairs of characters."""
    found: list[str] = []
    for run, word in _TOKEN.findall(_CONTRACTION.sub("", fold(text))):
        if run:
            found += [run[i : i + 2] for i in range(len(run) - 1)] + _WORD_BY_ITSELF.findall(run) or [run]
        elif word not in _STOPWORDS:
            found.append(_stemmer.stemWord(word[:MAX_TERM_CHARS]))
    return found


def index_terms(text: str) -> list[str]:
    """What a passage is found by."""
    return terms(text)


def query_terms(text: str) -> list[tuple[str, ...]]:
    """For each word of a query, the index terms that can stand for it."""
    return [(term,) for term in dict.fromkeys(terms(text))]


def wording(text: str) -> str:
    """Equal for two texts that differ only in case, spacing or closing punctuation."""
    return " ".join(text.casefold().replace("’", "'").split()).rstrip(".!。 ")
