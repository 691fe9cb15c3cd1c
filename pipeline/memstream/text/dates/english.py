"""English date expressions, resolved against the speaker's own calendar day.

Unlike the rules for other languages, these read the tense, and know when an expression is part of a longer one.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import date, timedelta

from babel.dates import get_day_names, get_month_names
from dateutil.relativedelta import relativedelta

from memstream.text.dates.periods import Period, latest, shifted, up_to_today, weekend

_SEASONS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}  # first months, in the north
_WEEKDAYS = tuple(name.lower() for _, name in sorted(get_day_names(locale="en").items()))
_MONTHS = tuple(str(name).lower() for _, name in sorted(get_month_names(locale="en").items()))
_WAYS = {"last": -1, "past": -1, "previous": -1, "this": 0, "next": 1}
_ROUGH_COUNTS = {"couple": 2, "couple of": 2, "few": 4, "several": 6}
_NUMBERS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve")
_DAYS_AWAY = {
    "day after tomorrow": 2,
    "day before yesterday": -2,
    "tomorrow": 1,
    "yesterday": -1,
    "last night": -1,
    **dict.fromkeys(("today", "tonight", "this morning", "this afternoon", "this evening"), 0),
}

WEEKDAY = "|".join(_WEEKDAYS)
MONTH = "|".join(_MONTHS)
_COUNT = rf"(?P<count>\d{{1,2}}|an?|{'|'.join(_NUMBERS)})"
_UNIT = "(?P<unit>day|week|month|year)s?"
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_DAY = r"(?P<day>\d{1,2})(?:st|nd|rd|th)?"
_PART = r"(?:start|beginning|middle|end|half|rest|month|week|weekend|days?|as)"
_WITHOUT_YEAR = [
    re.compile(pattern, re.IGNORECASE | re.ASCII)
    for pattern in (
        rf"(?<![.,:])\b{_DAY} (?:of )?(?P<month>{MONTH})\b",
        rf"\b(?P<month>{MONTH}) (?:the )?{_DAY}\b(?![.,:]\d)",
        # Not "May I ask", "a friend of June" or "in April's garden".
        rf"\b(?:in|last|this|since|during|{_PART} of|early|late|mid)[ -](?P<month>{MONTH})\b(?!['’]s)",
    )
]
_AFTER_THE_VERB_MAY = re.compile(r" (?!\d|(?:and|or|at|in|on|for|with|about|when|to|the|i|we)\b)\w")
_DIGIT = re.compile(r"\d")
_SHORT = "|".join(month[:3] for month in _MONTHS if month != "may") + "|sept"
_SHORT_MONTH = re.compile(  # only beside a number: Jan is a name too
    rf"\b(?:(?<=\d )|(?<=\d(?:st|nd|rd|th) )|(?<=\d(?:st|nd|rd|th) of )|(?=\w+\.? \d))"
    rf"(?P<month>{_SHORT})\b(?:\.(?= \d))?(?!['’]s)",
    re.IGNORECASE | re.ASCII,
)
_SEASON = re.compile(
    rf"\b(?:in|in the|during|during the|last|this) (?P<season>{'|'.join(_SEASONS)})\b,?(?: of)?(?: {_YEAR})?"
)
_NOT_FROM_TODAY = r"(?! (?:of|before|after|ago)\b)"  # "the last two weeks of term"
_PAST_SPAN = re.compile(
    rf"\b(?P<which>past|(?:(?<=in )|(?<=over )|(?<=within )|(?<=during ))the last|last) "
    rf"(?:(?P<count>\d{{1,3}}|{'|'.join([*_NUMBERS, *_ROUGH_COUNTS])}) )?{_UNIT}\b{_NOT_FROM_TODAY}"
)
_WEEKEND = re.compile(rf"(?:\b(?<!the (?=last))(?P<which>{'|'.join(_WAYS)})|\bover the) weekend\b{_NOT_FROM_TODAY}")
_PAST_TENSE = re.compile(r"\b(?:was|were|had|did|went|got|met|saw|ran|took|left|bought|began|(?:i|we) \w+[^e]ed)\b")
_NEARBY_CHARS = 80  # how far from a date the words that change its meaning are looked for

# A past tense does not put a weekday in the past if something was arranged for that day, or it has its own verb.
_ARRANGED = r"\b(?:(?:re)?booked|(?:re)?scheduled|reserved|planned|arranged|signed up|registered|invited|tickets?)\b"
_AIMED_AT = re.compile(
    r"\bfor $"
    r"|\b(?:moved|pushed|postponed|delayed|changed|switched|extended|rescheduled|put off)\b.* (?:to|until|till) $"
)
_STILL_TO_COME = re.compile(
    r"(?:(?:\b(?:is|are)|'s)(?: due| \w+ing)?|\b(?:starts|begins|opens|leaves|arrives)) $"
    r"|(?:\bwill|'ll|(?:\b(?:am|is|are)|'m|'re|'s) going to) (?:\w+ ){1,4}$"
)

# Words around a date that make it the starting point or a part of another one.
_SPAN = rf"(?:day|night|week|weekend|fortnight|month|year|{WEEKDAY})s?"
_OFFSET_BEFORE = re.compile(
    rf"\b{_SPAN}(?: and a half| or \w+)? (?:from|after|before|following|prior to|ahead of|ago) (?:the )?$"
)
_WEEKS_BEFORE = re.compile(rf"\b(?:{_COUNT} (?:week|fortnight)s?|(?:next|last) week,?) $")  # "a week on Friday"
_COUNT_BEFORE = re.compile(
    rf"(?:\d[.,/–-]|\b(?:(?:twen|thir|for|fif|six|seven|eigh|nine)ty|hundred(?: and)?|half|quarter of)[ -]"
    rf"|\b(?:{_SPAN},?(?: and)?|times|twice|once|hours|(?:\d+|{'|'.join(_NUMBERS)}) (?:or|to)) )$"
)
_OFFSET_AFTER = re.compile(
    r" (?:(?:week|fortnight)\b|(?:after|before) (?:next|last|that)\b"
    rf"|(?:of|in) (?:the |each |every )?(?:month|{MONTH})\b"
    rf"|(?:of )?(?:next|last) (?:week|month|year)\b|(?:in )?\w+ (?:week|month|year)s?(?: ago| from|' time)"
    r"|in \w+ weeks?\b)"
)
_COUNT_AFTER = re.compile(rf" (?:and (?:a half|\w+ {_SPAN})|or (?:two|so)|from (?!now)|after|before)\b")
_DATE_AFTER = re.compile(rf",? (?:the \d|(?:{MONTH}) \d|{_DAY} (?:of )?(?:{MONTH}))")  # "on Friday, March 20"


def _count(word: str) -> int:
    return int(word) if word.isdigit() else _NUMBERS.index(word) + 1 if word in _NUMBERS else 1


def _weekday(match: re.Match[str], today: date) -> Period:
    ahead = (_WEEKDAYS.index(match["weekday"]) - today.weekday()) % 7
    if match["which"] == "next":
        return shifted(today, "day", ahead or 7)
    return shifted(today, "day", ahead - 7 if match["which"] == "last" or _is_past(match, today) else ahead)


def _is_past(match: re.Match[str], today: date) -> bool:
    """True if "this Friday" or "on Friday" refers to a past day."""
    before = _before(match)
    if not _PAST_TENSE.search(match.string) or _STILL_TO_COME.search(before):
        return False
    if match["which"] == "on":
        return True
    gone_by = _WEEKDAYS.index(match["weekday"]) < today.weekday()
    if _AIMED_AT.search(before):
        return gone_by and bool(re.search(r"\b(?:was|were|had)\b", before))  # "It was planned for this Monday"
    return gone_by or not re.search(_ARRANGED, before)


def _before(match: re.Match[str]) -> str:
    return match.string[max(0, match.start() - _NEARBY_CHARS) : match.start()]


def _offset_day(match: re.Match[str], today: date) -> Period:
    count = _count(match["count"]) * (-1 if match["way"] in ("before", "ago") else 1)
    start = today + timedelta(_DAYS_AWAY[match["start"]])
    return Period("day", shifted(start, match["unit"], count).within)


def _is_fragment(match: re.Match[str], period: Period) -> bool:
    """True if the match is only a part of a longer expression that means a different time."""
    before, after = _before(match), match.string[match.end() : match.end() + _NEARBY_CHARS]
    if "count" in match.re.groupindex:
        leading = match.start("count") == match.start()
        if _COUNT_BEFORE.search(before) if leading else _COUNT_AFTER.match(after):
            return True
    if "weekday" in match.re.groupindex and match["which"] == "on" and _DATE_AFTER.match(after):
        return True
    if period.unit == "day" and (_WEEKS_BEFORE.search(before) or _OFFSET_AFTER.match(after)):
        return True
    return bool(_OFFSET_BEFORE.search(before))


def _calendar(match: re.Match[str], _: date) -> Period:
    month, day = match.groupdict().get("month"), match.groupdict().get("day")
    number = 1 if not month else int(month) if month.isdigit() else _MONTHS.index(month) + 1
    return Period("day" if day else "month" if month else "year", date(int(match["year"]), number, int(day or 1)))


# A prefilter: every rule needs one of these words, and most text has none.
_CUE = re.compile(rf"\d\d|day|week|month|year|tomorrow|night|this |{MONTH}|{'|'.join(_SEASONS)}")
_Rule = Callable[[re.Match[str], date], Period]
_RELATIVE: list[tuple[str, _Rule]] = [
    (rf"\b{_COUNT} {_UNIT} (?P<way>from|after|before|ago) (?P<start>today|tomorrow|yesterday)\b", _offset_day),
    (rf"\b(?:{'|'.join(_DAYS_AWAY)})\b", lambda m, today: shifted(today, "day", _DAYS_AWAY[m[0]])),
    (rf"\b{_COUNT} {_UNIT} ago\b", lambda m, today: shifted(today, m["unit"], -_count(m["count"]))),
    (
        rf"(?:\b(?:is|are|am|will)|'m|'ll|'re)\b.{{0,80}}\bin {_COUNT} {_UNIT}\b",
        lambda m, today: shifted(today, m["unit"], _count(m["count"])),
    ),
    (rf"\b(?P<which>last|next|this|on) (?P<weekday>{WEEKDAY})\b", _weekday),
    (
        r"(?<!the )(?<!my )\b(?P<which>last|next|this) (?P<unit>week|month|year)\b",
        lambda m, today: shifted(today, m["unit"], _WAYS[m["which"]]),
    ),
]
_ABSOLUTE: list[tuple[str, _Rule]] = [
    (rf"\b{_YEAR}-(?P<month>\d\d)(?:-(?P<day>\d\d))?\b", _calendar),
    (rf"\b{_DAY} (?:of )?(?P<month>{MONTH}),? {_YEAR}\b", _calendar),
    (rf"\b(?P<month>{MONTH})(?: {_DAY})?(?:, ?| ){_YEAR}\b", _calendar),
    (rf"(?:\b(?:in|since) |^){_YEAR}\b", _calendar),
]


def _first(rules: list[tuple[str, _Rule]], text: str, today: date) -> Period | None:
    lowered = text.lower().replace("’", "'")
    for pattern, rule in rules if _CUE.search(lowered) else ():
        if match := re.search(pattern, lowered):
            try:
                period = rule(match, today)
            except ValueError:  # 31 February
                return None
            return None if rules is _RELATIVE and _is_fragment(match, period) else period
    return None


def relative_period(text: str, today: date) -> Period | None:
    return _first(_RELATIVE, text, today)


def absolute_period(text: str) -> Period | None:
    """A date in the text that names its year."""
    return _first(_ABSOLUTE, text, date.min)


def asked_days(query: str, today: date) -> range | None:
    query = _SHORT_MONTH.sub(_in_full, query) if _DIGIT.search(query) else query
    lowered = query.lower()
    if not _CUE.search(lowered):
        return None
    if match := _SEASON.search(lowered):
        start = _latest(match, _SEASONS[match["season"]], 1, today)
        return range(start.toordinal(), (start + relativedelta(months=3)).toordinal())
    if period := absolute_period(query):
        return period.days
    if (match := _PAST_SPAN.search(lowered)) and (match["count"] or match["which"] != "last"):
        return up_to_today(today, match["unit"], _ROUGH_COUNTS.get(match["count"]) or _count(match["count"] or "a"))
    if match := _WEEKEND.search(lowered):
        days = weekend(today, _WAYS.get(match["which"], 0))
        is_past = match["which"] != "next" and days.start > today.toordinal() and _PAST_TENSE.search(lowered)
        return weekend(today, -1) if is_past else days
    if period := relative_period(f"{query} was", today):
        return period.days
    for match in (match for pattern in _WITHOUT_YEAR for match in pattern.finditer(query)):
        if match["month"] != "may" or not _AFTER_THE_VERB_MAY.match(query, match.end("month")):
            day, month = match.groupdict().get("day"), _MONTHS.index(match["month"].lower()) + 1
            with suppress(ValueError):  # 31 February
                return Period("day" if day else "month", _latest(match, month, int(day or 1), today)).days
    return None


def _in_full(match: re.Match[str]) -> str:
    return next(month for month in _MONTHS if month.startswith(match["month"].lower()))


def _latest(match: re.Match[str], month: int, day: int, today: date) -> date:
    if year := match.groupdict().get("year"):
        return date(int(year), month, day)
    return latest(today, month, day, is_over=match[0].lower().startswith("last "))
