"""Date expressions in any locale: one grammar, filled with the locale's `Vocabulary`."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from datetime import date, timedelta
from functools import cache, cached_property, lru_cache
from itertools import chain, islice
from typing import TypeVar

from memstream.text.dates.periods import Period, latest, shifted, up_to_today, weekday_near, weekend
from memstream.text.dates.vocabulary import LETTER, WORD, plain, vocabulary
from memstream.text.language_detection import function_word_counts
from memstream.text.languages import lower

Match = re.Match[str]
_Meaning = TypeVar("_Meaning")

_NEARBY_CHARS = 24  # how far from an expression the words that qualify it are looked for
_PREPOSITION_CHARS = 2  # longer function words include "every" and plural articles
_MAX_WORD_CHARS = 30
_YEAR = r"(?P<year>(?:19|20)\d\d)(?!\d)"
_WEEKEND = "week-?end"  # CLDR has no word for it, and many languages borrow this one
_ALSO_MORNING = ("morgen", "mañana")
_GAPS = re.compile("[ -]")
_SENTENCE_START = re.compile(r"(?:^|[.!?¿¡:\n])\W*$")
_LAST_WORD = re.compile(rf"({LETTER}+)[ '-]$")
_NEXT_WORD = re.compile(rf"[ ']({LETTER}+)")
_CHINESE_SHORT_WORDS = (
    "我你您他她们們在是的了从從到和跟于於说說"  # pronouns and particles, which are words by themselves
)


def relative_period(text: str, today: date, code: str) -> Period | None:
    return _Reading(_grammar(code), text, today).relative(is_request=False)


def asked_days(text: str, today: date, code: str) -> range | None:
    reading = _Reading(_grammar(code), text, today)
    if days := reading.span():
        return days
    period = reading.in_a_month() or reading.relative(is_request=True) or reading.weekday() or reading.year()
    return period.days if period else None


class _Grammar:
    def __init__(self, code: str) -> None:
        self.words = words = vocabulary(code)
        self._gap = " ?" if words.is_unspaced else "[ '-]"
        self._compile_relative()
        self._compile_calendar()
        inflected = [*words.modifiers]
        if not words.is_romance:  # or "mesa" would be a form of "mes"
            inflected += [*words.units, *words.weekdays, *words.months]
        markers = (marker for before, after, _ in words.counted for marker in (before, after))
        phrases = chain(inflected, markers, words.phrases, words.units, words.weekdays, words.months, words.numbers)
        self._known = {word for phrase in phrases for word in WORD.findall(phrase)} | words.short_months.keys()
        self._by_spelling = words.unaccented(sorted(self._known))
        self._by_stem = {words.stem(word): word for word in sorted(inflected, reverse=True) if WORD.fullmatch(word)}
        self._starts = {word[:2] for word in inflected}
        self._weeks = tuple(word for word, unit in words.units.items() if unit == "week")
        self.listed_form = lru_cache(4096)(self._listed_form)

    def _compile_relative(self) -> None:
        words, gap, any_of = self.words, self._gap, self._any_of
        count = rf"(?<![\d.,/-])(?P<count>\d{{1,3}}|{any_of(words.numbers)})"
        unit, weekday = f"(?P<unit>{any_of(words.units)})", f"(?P<weekday>{any_of(words.weekdays)})"
        leading, trailing = f"(?P<way>{any_of(words.leading)})", f"(?P<way>{any_of(words.trailing)})"
        # Chinese counts months with a measure word, which may also stand before "week".
        measures = [word[0] for word in words.units if words.is_unspaced and word[1:] in words.units]
        measure = f"{any_of(measures)}?" if measures else ""
        named = f"(?:{weekday}|(?P<weekend>{_WEEKEND})|{unit})"

        def sequence(*parts: str) -> re.Pattern[str]:
            return self._compiled(gap.join(filter(None, parts)))

        self.phrase, self.weekday = sequence(any_of(words.phrases)), sequence(weekday)
        self.modified = [sequence(leading, measure + named), sequence(named, trailing)]
        self.spans = [sequence(leading, count, unit), sequence(count, leading, unit), sequence(count, unit, trailing)]
        self.counted = [
            (sequence(re.escape(before), count, measure + unit, re.escape(after)), before or after, way)
            for before, after, way in sorted(words.counted)
        ]

    def _compile_calendar(self) -> None:
        words, any_of = self.words, self._any_of
        days, years = (any_of(word for word, unit in words.units.items() if unit == each) for each in ("day", "year"))
        spelled = (word for word, number in words.numbers.items() if number > 1 or words.is_unspaced)  # not "a"
        day = rf"(?<![\d.,:])(?P<day>\d\d?|{any_of(spelled)})"
        month = rf"(?<!\d)(?P<month>{any_of([*words.months, *words.short_months])})"
        if words.is_unspaced:
            self.month = self._compiled(rf"(?:{_YEAR} ?{years} ?)?{month}(?: ?{day} ?(?:{days}|[号號]))?")
            self.years = [self._compiled(rf"(?<!\d){_YEAR} ?{years}(?! ?\d)")]
            return
        filler, ordinal = rf"(?:{any_of(words.fillers)} ){{0,2}}", r"(?:(?<=\d)(?:[.°]|-?[^\W\d]{1,2}))?"
        self.month = self._compiled(rf"(?:{day}{ordinal} {filler})?{month}(?:\.?,? {filler}(?:{years} )?{_YEAR})?")
        in_year = rf"(?:{any_of(words.prepositions & {*words.fillers, words.plain_in})}|{years}) {_YEAR}"
        self.years = [self._compiled(in_year), self._compiled(rf"{_YEAR} {years}")]

    def _any_of(self, phrases: Iterable[str]) -> str:
        """The longest comes first. The space in Korean "지난 주" is optional, but "내 일" is not "내일"."""

        def pattern(phrase: str) -> str:
            if self.words.is_unspaced:
                return (" ?" if len(phrase) > 2 else "").join(map(re.escape, phrase.replace(" ", "")))
            return "[ -]".join(map(re.escape, re.split("[ -]", phrase)))

        ordered = sorted(filter(None, set(phrases)), key=lambda phrase: (-len(phrase), phrase))
        return f"(?:{'|'.join(map(pattern, ordered)) or '(?!)'})"

    def _compiled(self, pattern: str) -> re.Pattern[str]:
        if self.words.is_unspaced:
            return re.compile(f"(?<![가-힣])(?:{pattern})" if self.words.code == "ko" else pattern)
        return re.compile(rf"(?<![\w\u0900-\u0963])(?:{pattern})(?![\w\u0900-\u0963])")

    def _listed_form(self, word: str) -> str:
        """The vocabulary's own form of a word that is inflected otherwise, or typed without accents."""
        if word in self._known or len(word) > _MAX_WORD_CHARS:
            return word
        if word.isascii() and word in self._by_spelling:
            return self._by_spelling[word]
        if word in self.words.function_words:
            return word
        if self.words.code == "ar" and word[0] in "وب" and word[1:] in self._known:  # "and" and "in" join the next word
            return word[1:]
        if word.startswith(self._weeks) and "end" in word:  # "Wochenende"
            return "weekend"
        return self._by_stem.get(self.words.stem(word), word) if word[:2] in self._starts else word


@cache
def _grammar(code: str) -> _Grammar:
    return _Grammar(code)


class _Reading:
    """One text in one locale. Patterns run on its words' listed forms, in lower case."""

    def __init__(self, grammar: _Grammar, text: str, today: date) -> None:
        self._grammar, self._words, self._today = grammar, grammar.words, today
        self._capitals: set[int] = set()  # where a word that had a capital starts
        self._text = self._typed = text = plain(text)
        if not self._words.is_unspaced:
            parts, end, length = [], 0, 0
            for match in WORD.finditer(text):
                typed = match[0]
                length += match.start() - end
                if typed[0].isupper() and not typed.isupper():
                    self._capitals.add(length)
                parts += [text[end : match.start()], grammar.listed_form(lower(typed))]
                end, length = match.end(), length + len(parts[-1])
            self._text = "".join(parts) + text[end:]

    def span(self) -> range | None:
        """Reads "the past 7 days" and "last weekend", which are no `Period`."""
        for match in self._matches(self._grammar.spans):
            is_ago = any(way < 0 and match[0].endswith(after) for _, after, way in self._words.counted if after)
            if self._way(match) < 0 and not is_ago:
                return up_to_today(self._today, _lookup(self._words.units, match["unit"]), self._number(match["count"]))
        for match in self._matches(self._grammar.modified) if "week" in self._text else ():
            if match["weekend"]:
                return weekend(self._today, self._way(match))
        return None

    def relative(self, is_request: bool) -> Period | None:
        """The most precise of the first expressions of each kind."""
        found = [
            each
            for kind in (self._counted(is_request), self._phrases(is_request), self._modified())
            for each in islice(kind, 1)
        ]
        if not found:
            return None
        # A match inside another one is a part of it: "semana pasada" in "hace una semana", or "上周" in "上周二".
        whole = [each for each in found if not any(_is_inside(each[0], other) for other, _ in found)]
        match, period = min(whole, key=lambda each: len(each[1].days))
        if (
            period.unit == "week"
            and (weekday := self._beside(self._grammar.weekday, match))
            and not self._runs_on(weekday)
        ):
            return Period("day", period.start + timedelta(_lookup(self._words.weekdays, weekday["weekday"])))
        return period

    def in_a_month(self) -> Period | None:
        """Reads "15 de junio", "2024年3月" and "im Juni"."""
        for match in self._grammar.month.finditer(self._text):
            if self._is_a_month(match):
                month = _lookup(self._words.short_months | self._words.months, match["month"])
                day = self._number(match["day"]) if match["day"] else 1
                year = int(match["year"] or self._year_beside(match))
                within = date(year, month, day) if year else latest(self._today, month, day)
                return Period("day" if match["day"] else "month", within)
        return None

    def _year_beside(self, match: Match) -> int:
        """The year of "last year" beside a month, or 0."""
        found = chain(self._phrases(is_request=True), self._modified())
        return next(
            (period.start.year for other, period in found if period.unit == "year" and _are_close(match, other)), 0
        )

    def weekday(self) -> Period | None:
        """Reads "el martes" as the latest Tuesday. "Every Tuesday" is no date."""
        for match in self._grammar.weekday.finditer(self._text):
            if self._words.is_unspaced:
                is_weekly = self._before(match).rstrip().endswith(tuple(self._words.units))
                is_date = self._opens_a_word(match) and not is_weekly and not self._runs_on(match)
            else:
                is_date = self._follows_a_preposition(match) and not self._is_a_name(match)
            if is_date and match[0] in self._words.bare_weekdays:
                return weekday_near(self._today + timedelta(1), self._words.weekdays[match[0]], -1)
        return None

    def year(self) -> Period | None:
        match = next(self._matches(self._grammar.years), None)
        return Period("year", date(int(match["year"]), 1, 1)) if match else None

    def _phrases(self, is_request: bool) -> Iterator[tuple[Match, Period]]:
        for match in self._grammar.phrase.finditer(self._text):
            meanings = _lookup(self._words.phrases, match[0])
            # Where one word is both yesterday and tomorrow, a request is taken to look back.
            if (len(meanings) == 1 or is_request) and self._stands_for_a_date(match):
                yield match, shifted(self._today, *min(meanings))

    def _counted(self, is_request: bool) -> Iterator[tuple[Match, Period]]:
        for pattern, marker, way in self._grammar.counted:
            if way > 0 and marker == self._words.plain_in and not is_request:
                continue  # "in two weeks" may be how long something took, and only the tense would tell
            for match in pattern.finditer(self._text):
                if not self._continues_a_number(match, "count") and not self._ends_a_weekday(match):
                    yield (
                        match,
                        shifted(
                            self._today, _lookup(self._words.units, match["unit"]), way * self._number(match["count"])
                        ),
                    )

    def _modified(self) -> Iterator[tuple[Match, Period]]:
        for match in self._matches(self._grammar.modified):
            if self._words.is_unspaced and not (match["weekday"] or len(match[0]) > 2):
                continue  # two characters are a date only where the locale lists them
            if self._runs_on(match):
                continue
            way, noun = self._way(match), match["unit"] or match["weekday"]
            if match["unit"] or noun in self._words.units:  # Indonesian "minggu" is a week before it is Sunday
                if (unit := _lookup(self._words.units, noun)) != "day" and not self._is_a_part(match):
                    yield match, shifted(self._today, unit, way)
            elif match["weekend"]:
                yield match, shifted(self._today, "week", way)
            elif any(word in noun for word, unit in self._words.units.items() if unit == "week"):  # "上周二"
                monday = shifted(self._today, "week", way).start
                yield match, Period("day", monday + timedelta(_lookup(self._words.weekdays, noun)))
            else:
                yield match, weekday_near(self._today, _lookup(self._words.weekdays, noun), way)

    def _stands_for_a_date(self, match: Match) -> bool:
        """False if the phrase is a name, another word, or the end of one word and the start of the next."""
        phrase = match[0]
        if self._words.is_unspaced:
            ends_words = any(after == phrase[0] for _, after, _ in self._words.counted)  # as "前" and "后" do
            is_after_one = self._words.numbers.get(self._before(match)[-1:]) == 1  # "看一下周围"
            return not is_after_one and (self._opens_a_word(match) or not ends_words)
        if not WORD.fullmatch(phrase):
            return not self._continues_a_number(match, 0) and not self._is_counted(match)
        if phrase in _ALSO_MORNING:
            before = self._word_before(match)
            if before in self._words.function_words and before[-1] == phrase[-1] == "a":  # its article agrees with it
                return False
            if self._words.capitalises_months and not self._capitals:  # only a capital tells the German noun
                return False
            if match.start() in self._capitals and self._text[match.end() : match.end() + 1] in ("", ",", "!"):
                return False
        is_name = match.start() in self._capitals and not _SENTENCE_START.search(self._before(match))
        return not is_name and self._is_own(phrase, is_doubtful=phrase in _ALSO_MORNING)

    def _is_a_month(self, match: Match) -> bool:
        name = match["month"]
        if self._words.is_unspaced or " " in name:  # it is named by its number
            return not self._continues_a_number(match, "month") or bool(match["day"] and not self._words.is_unspaced)
        if match["day"] or match["year"]:
            is_short = name in self._words.short_months
            return self._is_own(name, is_doubtful=is_short) and (not is_short or (match["day"] or "0").isdigit())
        if name not in self._words.months or self._is_a_name(match) or not self._is_own(name):
            return False
        before, following = self._word_before(match), _NEXT_WORD.match(self._text, match.end())
        after = following[1] if following else ""
        is_called_a_month = "month" in (self._words.units.get(before), self._words.units.get(after))
        has_postposition = not name.isascii() and after in self._words.prepositions and not self._capitals
        if before in self._words.prepositions or is_called_a_month or has_postposition:
            return True
        if self._words.capitalises_months:  # Turkish writes "in" as a suffix
            is_suffix = self._text.startswith("'", match.end()) and after in self._words.function_words
            return is_suffix and after[-1] in "ae"
        # "A julio" may be a person, unless this writer gives names their capitals.
        return self._follows_a_preposition(match) and (bool(self._capitals) or not self._words.is_romance)

    def _is_own(self, word: str, is_doubtful: bool = False) -> bool:
        """False for an abbreviation or another language's function word, unless this language fits the text best."""
        if not is_doubtful and not function_word_counts([word]):
            return True
        if not word.isascii() or not self._words.language:
            return True
        return self._function_words[self._words.language.name] >= max(self._function_words.values(), default=1)

    @cached_property
    def _function_words(self) -> Counter[str]:
        return function_word_counts(WORD.findall(lower(self._typed)))

    def _is_a_name(self, match: Match, group: int | str = 0) -> bool:
        """True for a capital that the locale's months and weekdays do not have."""
        start = match.start(group)
        is_first = _SENTENCE_START.search(self._text[max(0, start - _NEARBY_CHARS) : start])
        return start in self._capitals and not self._words.capitalises_months and not is_first

    def _is_a_part(self, match: Match) -> bool:
        """True for "la dernière semaine de mai", which does not count from today."""
        month = self._beside(self._grammar.month, match)
        return month is not None and month.start() > match.end() and self._words.units.get(match["unit"]) == "week"

    def _continues_a_number(self, match: Match, group: int | str) -> bool:
        """True for the "five" of "forty five"."""
        start = match.start(group)
        before = self._text[max(0, start - _NEARBY_CHARS) : start]
        if self._words.is_unspaced:
            return before[-1:] in self._words.numbers and not match[group][0].isdigit()
        last = [word for word in WORD.findall(before)[-2:] if word not in self._words.fillers][-1:]
        return bool(last and _LAST_WORD.search(before)) and self._words.numbers.get(last[0], 0) >= (10 if group else 2)

    def _is_counted(self, match: Match) -> bool:
        """True if a number makes the phrase a part of another, as in "40 minggu lalu" or "2,5 года назад"."""
        return match[0].partition(" ")[0] in self._words.units and self._before(match).rstrip()[-1:].isdigit()

    def _ends_a_weekday(self, match: Match) -> bool:
        """Vietnamese numbers its weekdays: "thứ ba tuần trước" is not "ba tuần trước", three weeks ago."""
        return f"{self._word_before(match)} {match['count']}" in self._words.weekdays

    def _runs_on(self, match: Match) -> bool:
        """True if a Chinese weekday ends in "one" or "day", which may begin the next word: "上周一直", "上周天气"."""
        last, following = match[0][-1], self._text[match.end() : match.end() + 1]
        is_common = self._words.numbers.get(last) == 1 or self._words.units.get(last) == "day"
        is_chinese_weekday = self._words.code.startswith("zh") and bool(match["weekday"])
        return is_chinese_weekday and is_common and following.isalpha() and following not in _CHINESE_SHORT_WORDS

    def _opens_a_word(self, match: Match) -> bool:
        """Chinese has no spaces to tell that "目前天气" does not hold "前天"."""
        before = self._before(match)[-1:]
        return not self._words.code.startswith("zh") or not before.isalpha() or before in _CHINESE_SHORT_WORDS

    def _follows_a_preposition(self, match: Match) -> bool:
        word = self._word_before(match)
        return len(word) <= _PREPOSITION_CHARS and (word in self._words.function_words or word in self._words.fillers)

    def _beside(self, pattern: re.Pattern[str], match: Match) -> Match | None:
        nearby = pattern.finditer(self._text, max(0, match.start() - _NEARBY_CHARS), match.end() + _NEARBY_CHARS)
        return next((other for other in nearby if _are_close(match, other) and not _is_inside(other, match)), None)

    def _before(self, match: Match) -> str:
        return self._text[max(0, match.start() - _NEARBY_CHARS) : match.start()]

    def _word_before(self, match: Match) -> str:
        word = _LAST_WORD.search(self._before(match))
        return word[1] if word else ""

    def _matches(self, patterns: Iterable[re.Pattern[str]]) -> Iterator[Match]:
        return (match for pattern in patterns for match in pattern.finditer(self._text))

    def _way(self, match: Match) -> int:
        return _lookup(self._words.modifiers, match["way"])

    def _number(self, text: str) -> int:
        return int(text) if text.isdigit() else _lookup(self._words.numbers, text)


def _lookup(meanings: Mapping[str, _Meaning], matched: str) -> _Meaning:
    """What a pattern matched may differ from its key in spaces and hyphens."""
    if matched in meanings:
        return meanings[matched]
    return next(meaning for key, meaning in meanings.items() if _GAPS.sub("", key) == _GAPS.sub("", matched))


def _is_inside(match: Match, other: Match) -> bool:
    return other.start() <= match.start() and match.end() <= other.end() and match.span() != other.span()


def _are_close(match: Match, other: Match) -> bool:
    """True if at most a preposition and an article stand between them."""
    return max(match.start(), other.start()) - min(match.end(), other.end()) <= len(" de la ")
