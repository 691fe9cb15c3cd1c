"""How long each type of fact lasts, and which are evicted when a user has too many. Pure."""

import math
from collections.abc import Mapping, Sequence
from datetime import datetime, time, timedelta

from memstream.memory.fold import Memory, R
from memstream.text.dates import named_period

HALF_LIFE_DAYS = 90  # of a fact's worth, while nobody says or uses it


def with_lifetime(fact: R, project_days: float) -> R:
    """Gives a project fact its `expires_at`: the end of a future date that it names, or else after `project_days`."""
    if fact.type != "project" or fact.expires_at:
        return fact
    period = named_period(fact.date or "")
    if period and period.days.stop > fact.timestamp.toordinal():
        end = datetime.combine(datetime.fromordinal(period.days.stop), time(), fact.timestamp.tzinfo)
    elif project_days:
        end = fact.timestamp + timedelta(days=min(project_days, 36_500))
    else:
        return fact
    return fact.model_copy(update={"expires_at": end})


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
