"""How long each type of fact lasts, and which are evicted when a user has too many. Pure."""

import math
from collections.abc import Mapping, Sequence
from datetime import datetime, time, timedelta
from typing import Literal, NamedTuple

from memstream.memory.ledger.fold import Memory, R
from memstream.memory.records import FactDraft
from memstream.text.dates import named_period

HALF_LIFE_DAYS = 90  # of a fact's worth, while nobody says or uses it
_SAME_DAY = timedelta(days=1)


class Planned(NamedTuple):
    start: datetime
    end: datetime


def planned(fact: FactDraft) -> Planned | None:
    """The day, week, month or year that a fact names, in its speaker's time, unless it was over when that was said."""
    period = named_period(fact.date) if fact.date else None
    if not period or period.days.stop <= fact.timestamp.toordinal():
        return None
    days = (datetime.fromordinal(day) for day in (period.days.start, period.days.stop))
    return Planned(*(datetime.combine(day, time(), fact.timestamp.tzinfo) for day in days))


def starts_at(fact: FactDraft) -> datetime | None:
    """The start of the date that a fact names, if that was still to come when it was said."""
    return dates.start if (dates := planned(fact)) and dates.start > fact.timestamp else None


def plan_state(fact: FactDraft, now: datetime) -> Literal["past", "in_effect"] | None:
    """What has become of something that was to come. A plan is past after its date, and a change holds from its own."""
    if not (dates := planned(fact)) or dates.start <= fact.timestamp - _SAME_DAY:
        return None
    if fact.type == "event" or (fact.type == "project" and not fact.settled):
        return "past" if dates.end <= now else None
    return "in_effect" if fact.timestamp < dates.start <= now else None


def project_end(talked_at: datetime, project_days: float) -> datetime:
    return talked_at + timedelta(days=min(project_days, 36_500))


def with_lifetime(fact: R, project_days: float) -> R:
    """Gives a project fact its `expires_at`: the end of a future date that it names, or else after `project_days`."""
    if fact.type != "project" or fact.settled or fact.expires_at:
        return fact
    if dates := planned(fact):
        end = dates.end
    elif project_days:
        end = project_end(fact.timestamp, project_days)
    else:
        return fact
    return fact.model_copy(update={"expires_at": end, "auto_expiry": True})


def last_said(memory: Memory) -> datetime:
    return max(record.timestamp for record in memory.statements)


def is_protected(memory: Memory) -> bool:
    return not memory.retracted and (memory.last_stated.type == "rule" or memory.last_stated.confirmed)


def over_capacity(
    memories: Sequence[Memory], uses: Mapping[str, Sequence[datetime]], capacity: int, now: datetime
) -> list[str]:
    """The ids of the least valuable facts, to evict. Rules and confirmed facts stay; profile facts go last."""

    def worth(memory: Memory) -> tuple[bool, float]:
        fact, used = memory.last_stated, uses.get(memory.id, ())
        idle_days = max((now - max([last_said(memory), *used])) / timedelta(days=1), 0)
        use = 1 + math.log1p(len(used) + len(memory.sources()))
        return fact.type == "profile", math.log((0.1 + (fact.importance or 0)) * use, 2) - idle_days / HALF_LIFE_DAYS

    current = [memory for memory in memories if memory.current(now)]
    evictable = sorted((memory for memory in current if not is_protected(memory)), key=worth)
    return [memory.id for memory in evictable[: max(len(current) - capacity, 0)]]
