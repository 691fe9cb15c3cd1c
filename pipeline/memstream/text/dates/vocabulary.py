"""A locale's words for dates, from libraries' data. A locale is loaded when a text first needs it.

Babel has CLDR's phrases with their grammar, dateparser adds the synonyms that people use, and unicode-rbnf spells
numbers by CLDR's rules. The words for "last", "next" and "ago" are what is left of those phrases without their nouns.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from importlib import import_module
from typing import Any

from babel import Locale

from memstream.text.folding import fold, normalize
from memstream.text.languages import LANGUAGES, lower

LOCALES = {  # by `Language.name`; Indonesian, Vietnamese, Chinese, Japanese and Korean have no `Language`
    **{"english": "en", "spanish": "es", "portuguese": "pt", "french": "fr", "german": "de", "italian": "it"},
    **{"dutch": "nl", "turkish": "tr", "swedish": "sv", "danish": "da", "norwegian": "nb", "finnish": "fi"},
    **{"polish": "pl", "czech": "cs", "romanian": "ro", "hungarian": "hu", "catalan": "ca", "greek": "el"},
    **{"russian": "ru", "ukrainian": "uk", "bulgarian": "bg", "arabic": "ar", "hindi": "hi"},
}
UNSPACED = ("zh", "zh_Hant", "ja", "ko")  # Korean has spaces, but not before a particle
LETTER = r"(?:[^\W\d_]|[\u0900-\u0963])"  # Devanagari's vowel signs are not \w
WORD = re.compile(rf"{LETTER}+")
UNITS = ("day", "week", "month", "year")

_NUMBER = "{0}"
_ONE_IS_UNSAID = ("ru", "uk", "pl")  # "неделю назад" is a week ago
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_MONTHS = [name.lower() for _, name in sorted(Locale("en").months["format"]["wide"].items())]
_SPOKEN_KEY = re.compile(rf"(in )?(\d|\\1) ({'|'.join(UNITS)})( ago)?")  # dateparser's "in 2 day" or "\1 week ago"
_SPOKEN_NUMBER = re.compile(r"\(\\d[^)]*\)")
_UNWRITTEN = re.compile("[\u064b-\u065f\u093c\u200e\u200f]")  # Arabic vowels, the nukta, and marks of direction
_ALIKE = str.maketrans("’أإآё\u00a0\u202f", "'اااе  ")
_SHORT = 3  # letters; a longer word is no abbreviation that an ordinary word could be taken for


def plain(text: str) -> str:
    """Without the differences in spelling that writers disagree on."""
    return text if text.isascii() else _UNWRITTEN.sub("", normalize("NFC", text)).translate(_ALIKE)


def _key(phrase: str) -> str:
    return lower(plain(phrase)).rstrip(".")


def _spoken(code: str) -> dict[str, Any]:
    info: dict[str, Any] = import_module(f"dateparser.data.date_translation_data.{code.replace('_', '-')}").info
    return info


def spoken_nouns(code: str) -> set[str]:
    """Every date expression has one of these words. They cost far less to load than a `Vocabulary`."""
    spoken = _spoken(code)
    phrases = [phrase for name in (*UNITS, *_WEEKDAYS, *_MONTHS) for phrase in spoken[name]]
    phrases += [phrase for key, each in spoken["relative-type"].items() if "day" in key for phrase in each]
    return {word for phrase in phrases for word in WORD.findall(_key(phrase)) if len(word) > 1}


class Vocabulary:
    """All keys are `plain` and in lower case."""

    def __init__(self, code: str) -> None:
        locale, spoken = Locale.parse(code), _spoken(code)
        fields = locale._data["date_fields"]  # Babel formats with these, and has no accessor for them
        self.code, self.is_unspaced = code, code in UNSPACED
        self.language = next((each for each in LANGUAGES if LOCALES.get(each.name) == code), None)
        self.is_romance = self.language is not None and not self.language.inflects_capitalised
        self.function_words = frozenset(map(_key, self.language.function_words if self.language else ()))
        self.prepositions = {_key(word) for word in spoken.get("in", ())}
        self.plain_in = _key(spoken["in"][0]) if spoken.get("in") else ""
        self.fillers = {_key(word) for word in spoken.get("skip", ()) if word.isalpha()}
        self.numbers = _numbers(code)
        self._read_names(locale, spoken)

        self.phrases: dict[str, set[tuple[str, int]]] = defaultdict(set)  # units and offsets; "कल" has two
        self.counted: set[tuple[str, str, int]] = set()  # what stands before the number, after the noun, and the way
        self.plurals: set[str] = set()
        self._read_phrases(fields, spoken["relative-type"])
        self.modifiers: dict[str, int] = {}  # "last", "this" and "next"
        self.leading: set[str] = set()
        self.trailing: set[str] = set()
        self._read_modifiers(fields)
        self._read_templates(fields, spoken["relative-type-regex"])

    def _read_names(self, locale: Locale, spoken: dict[str, Any]) -> None:
        def months(width: str) -> dict[str, int]:
            names = (locale.months[use][width] for use in ("format", "stand-alone"))
            return {_key(name): number for each in names for number, name in each.items()}

        def synonyms(names: Iterable[str]) -> dict[str, int]:
            found = {_key(word): number for number, name in enumerate(names) for word in spoken[name]}
            return {word: number for word, number in found.items() if word[0].isalnum() and len(word) > 1}

        def is_whole(word: str) -> bool:
            return self.is_unspaced or len(word) > _SHORT

        self.capitalises_months = locale.months["format"]["wide"][1][0].isupper()
        short, other = months("abbreviated"), {word: number + 1 for word, number in synonyms(_MONTHS).items()}
        self.months = {word: n for word, n in other.items() if is_whole(word) and word not in short} | months("wide")
        self.short_months = {word: number for word, number in (other | short).items() if word not in self.months}
        wide = {_key(name): number for number, name in locale.days["format"]["wide"].items()}
        self.weekdays = {word: number for word, number in synonyms(_WEEKDAYS).items() if is_whole(word)} | wide
        self.bare_weekdays = set(self.weekdays if self.is_unspaced else wide)  # "segunda" is an ordinary word too
        nouns = {_key(word): unit for unit in UNITS for word in spoken[unit]}
        self.units = {word: unit for word, unit in nouns.items() if self.is_unspaced or len(word) > 1}

    def _read_phrases(self, fields: Any, spoken: dict[str, list[str]]) -> None:
        for unit in UNITS:
            for count, phrase in fields[unit]["relative"].items():
                self.phrases[_key(phrase)].add((unit, count))
        whole = list(self.phrases)
        for key, each in spoken.items():
            if (match := _SPOKEN_KEY.fullmatch(key)) and (match[1] or match[4]):
                for phrase in map(_key, each):
                    if self.is_unspaced or not any(other.startswith(phrase) for other in whole):  # not abbreviated
                        self.phrases[phrase].add((match[3], int(match[2]) * (1 if match[1] else -1)))

    def _read_templates(self, fields: Any, spoken: dict[str, list[str]]) -> None:
        """Takes "hace {0} días" apart, so that its frame serves for every noun."""
        templates = [
            (_key(template), unit, way, form)
            for unit in UNITS
            for way, name in ((-1, "past"), (1, "future"))
            for form, template in fields[unit][name].items()
        ]
        for key, each in spoken.items():
            if (match := _SPOKEN_KEY.fullmatch(key)) and (match[1] or match[4]):
                way = 1 if match[1] else -1
                templates += [(_key(_SPOKEN_NUMBER.sub(_NUMBER, text)), match[3], way, "") for text in each]
        for template, unit, way, form in templates:
            before, has_number, rest = (part.strip() for part in template.partition(_NUMBER))
            if not has_number:  # Arabic has a noun for "two days"
                self.phrases[template].add((unit, way * (2 if form == "two" else 1)))
                continue
            noun, _, after = (rest[:-1].strip(), "", rest[-1]) if self.is_unspaced else rest.partition(" ")
            if not WORD.search(before + after) or not WORD.fullmatch(noun) or after in self.units:
                continue
            self.counted.add((before, after, way))
            if form:
                self.units.setdefault(noun, unit)
                self.plurals |= {noun} if form != "one" else set()
            if form == "one" and way < 0 and self.code in _ONE_IS_UNSAID:
                self.phrases[f"{before} {rest}".strip()].add((unit, way))

    def _read_modifiers(self, fields: Any) -> None:
        # The "去" of "去年" means "last" nowhere else, so without spaces only the week's phrases lend their words.
        lending = ("week",) if self.is_unspaced else ("week", "month", "year")
        phrases = [(text, way) for text, means in self.phrases.items() for unit, way in means if unit in lending]
        phrases += [(_key(text), way) for name in _WEEKDAYS for way, text in fields[name[:3]]["relative"].items()]
        stems = {self.stem(noun) for noun in (*self.units, *self.weekdays)}
        around = [(self._around_the_noun(text, stems), way) for text, way in phrases if abs(way) <= 1]
        ways: dict[str, set[int]] = defaultdict(set)
        for words, way in around:
            for word in words:
                ways[word].add(way)
        articles = {word for word, found in ways.items() if len(found) > 1}  # "la semana pasada", "la próxima semana"
        self.fillers |= articles
        for words, way in around:
            rest = words.keys() - articles
            word = rest.pop() if len(rest) == 1 else ""
            if len(word) >= (1 if self.is_unspaced else 3 if way else 2):  # a shorter one is an abbreviation
                self.modifiers[word] = way
                is_free = self.is_romance and way != 0  # such an adjective stands on either side
                self.leading |= {word} if words[word] or is_free else set()
                self.trailing |= {word} if not words[word] or is_free else set()

    def _around_the_noun(self, phrase: str, stems: set[str]) -> dict[str, bool]:
        """The other words of a phrase, and whether each stands before the noun."""
        if self.is_unspaced:
            start = min((at for noun in (*self.units, *self.weekdays) if (at := phrase.find(noun)) > 0), default=0)
            return {phrase[:start].strip(): True} if start else {}
        for weekday in (name for name in self.weekdays if not name.isalpha()):  # "terça-feira"
            phrase = phrase.replace(weekday, next(iter(self.units)))
        words = WORD.findall(phrase)
        nouns = [at for at, word in enumerate(words) if self.stem(word) in stems]
        return {word: at < nouns[0] for at, word in enumerate(words) if nouns and at not in nouns}

    def stem(self, word: str) -> str:
        return self.language.stem(word) if self.language else word

    def unaccented(self, words: Iterable[str]) -> dict[str, str]:
        """The words by their spelling without accents. Vietnamese has too many words that differ in nothing else."""
        return {} if self.code == "vi" else {fold(word): word for word in words}


@cache
def vocabulary(code: str) -> Vocabulary:
    return Vocabulary(code)


def _numbers(code: str) -> dict[str, int]:
    """The words for 1 to 31 and the tens, in all their genders and cases."""
    engine = import_module("unicode_rbnf").RbnfEngine.for_language("no" if code == "nb" else code)
    found: dict[str, int] = {}
    for number in (*range(1, 32), *range(40, 101, 10)):
        spellings = engine.format_number(number).text_by_ruleset
        found |= {_key(word).replace("\xad", ""): number for rules, word in spellings.items() if "days" not in rules}
    return found
