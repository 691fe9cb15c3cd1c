"""Date expressions in the major languages, resolved against the speaker's own calendar day."""

import re
from contextlib import suppress
from datetime import date

from memstream.text.dates import english, expressions
from memstream.text.dates.choice import ENGLISH, locales_of
from memstream.text.dates.english import MONTH, WEEKDAY, absolute_period
from memstream.text.dates.periods import Period

__all__ = ["MONTH", "WEEKDAY", "Period", "absolute_period", "asked_days", "named_period", "relative_period"]


def relative_period(text: str, today: date) -> Period | None:
    """What "tomorrow", "hace dos semanas" or "지난 금요일" in the text means on that day, if that is clear."""
    for code in locales_of(text):
        with suppress(ValueError, OverflowError):  # beyond the calendar's first or last year
            period = (
                english.relative_period(text, today)
                if code == ENGLISH
                else expressions.relative_period(text, today, code)
            )
            if period:
                return period
    return None


def asked_days(query: str, today: date) -> range | None:
    """The days that a question is about, as ordinals. Without a year, it means the latest such time up to today."""
    found = None
    for code in locales_of(query):
        with suppress(ValueError, OverflowError):
            days = english.asked_days(query, today) if code == ENGLISH else expressions.asked_days(query, today, code)
            # A likelier locale may have read only a part, as English reads the month of "3. November 2024".
            if days and (not found or (days[0] in found and days[-1] in found)):
                found = days
    return found


def named_period(iso: str) -> Period | None:
    """The reverse of `Period.iso`."""
    if week := re.fullmatch(r"(\d{4})-W(\d\d)", iso):
        with suppress(ValueError):
            return Period("week", date.fromisocalendar(int(week[1]), int(week[2]), 1))
    return absolute_period(iso)
