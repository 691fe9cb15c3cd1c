"""Periods of the calendar."""

from dataclasses import dataclass
from datetime import date, timedelta

from dateutil.relativedelta import relativedelta


@dataclass(frozen=True)
class Period:
    """A day, week, month or year."""

    unit: str
    within: date

    @property
    def start(self) -> date:
        day = self.within
        starts = {"week": day - timedelta(day.weekday()), "month": day.replace(day=1), "year": date(day.year, 1, 1)}
        return starts.get(self.unit, day)

    @property
    def days(self) -> range:
        """The days of the period, as ordinals."""
        return range(self.start.toordinal(), (self.start + relativedelta(**{f"{self.unit}s": 1})).toordinal())

    @property
    def iso(self) -> str:
        """ISO 8601, no more precise than the speaker was: 2025-02-01, 2025-W05, 2025-02 or 2025."""
        return self.within.strftime({"day": "%Y-%m-%d", "week": "%G-W%V", "month": "%Y-%m", "year": "%Y"}[self.unit])

    @property
    def label(self) -> str:
        return f"week of {self.start}" if self.unit == "week" else self.iso


def shifted(today: date, unit: str, count: int) -> Period:
    return Period(unit, today + relativedelta(**{f"{unit}s": count}))


def weekday_near(today: date, weekday: int, way: int) -> Period:
    """The last such weekday before today (-1), the one in this week (0), or the first after today (1)."""
    ahead = weekday - today.weekday()
    return shifted(today, "day", {-1: ahead % 7 - 7, 0: ahead, 1: ahead % 7 or 7}[way])


def latest(today: date, month: int, day: int, is_over: bool = False) -> date:
    """The latest such day up to today. With `is_over`, the month that is still running does not count."""
    begun = (month, day) <= (today.month, today.day) and not (is_over and month == today.month)
    return date(today.year - (not begun), month, day)


def up_to_today(today: date, unit: str, count: int) -> range:
    """The days of "the past 3 weeks", as ordinals."""
    return range(shifted(today, unit, -count).within.toordinal(), today.toordinal() + 1)


def weekend(today: date, way: int) -> range:
    """Saturday and Sunday of last week (-1), this week (0) or next week (1), as ordinals."""
    return shifted(today, "week", way).days[-2:]
