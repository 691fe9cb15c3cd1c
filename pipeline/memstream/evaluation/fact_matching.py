"""Whether a stored sentence says what a label does, decided without a model. Pure."""

import re
from collections.abc import Sequence

from memstream.text.english.clauses import is_negative
from memstream.text.terms import fold, terms, wording

# The pipeline appends a date in brackets, whose digits must not pass for a fact's own numbers.
_APPENDED_DATE = re.compile(r"\s*\((?:[A-Za-z]+ ){0,2}\d{4}(?:-W?\d\d){0,2}\)\s*$")
_NAME_OR_NUMBER = re.compile(r"(?<=\s)[A-Z]\w+|\d+")


def has_words(stored: str, words: Sequence[str], without: Sequence[str]) -> bool:
    """True if all `words` and no `without` occur as substrings, in any case or accents. A space is a word boundary."""
    text = _plain(f" {_APPENDED_DATE.sub('', stored)} ")
    return all(_occurs(each, text) for each in words) and not any(_occurs(each, text) for each in without)


def resembles(stored: str, expected: str) -> bool:
    """True if it has all the expected names and numbers, most of the terms, and the same English negation."""
    stored, expected = _APPENDED_DATE.sub("", stored), _APPENDED_DATE.sub("", expected)
    if wording(stored) == wording(expected):
        return True
    wanted, found, names = set(terms(expected)), set(terms(stored)), _NAME_OR_NUMBER.findall(expected)
    enough = 2 * len(wanted & found) + bool(names) > len(wanted)  # beside a name, half is enough
    return enough and has_words(stored, names, ()) and is_negative(stored) == is_negative(expected)


def _plain(text: str) -> str:
    return re.sub(r"[^\w']+", " ", fold(text).replace("’", "'"))


def _occurs(alternatives: str, text: str) -> bool:
    """True if one of the `|`-separated alternatives occurs. A number matches only whole: 3 is not in 13."""
    return any(
        re.search(r"(?<!\d)" * word[0].isdigit() + re.escape(word) + r"(?!\d)" * word[-1].isdigit(), text)
        for word in map(_plain, alternatives.split("|"))
    )
