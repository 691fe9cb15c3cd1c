"""What a user's own settings do to turns and times. Pure."""

import re
from collections.abc import Iterable
from datetime import datetime, timedelta, timezone, tzinfo
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from memstream.memory.input.fields import NoOffset
from memstream.memory.records import SettingsRecord

_OFFSET = re.compile(r"(?:UTC|GMT)?([+-])(0?\d|1[0-4])(?::?([0-5]\d))?", re.IGNORECASE)


def settings_at(versions: Iterable[SettingsRecord], time: datetime) -> SettingsRecord | None:
    held = (each for each in versions if (each.since or each.recorded_at) <= time)
    return max(held, key=lambda each: each.version, default=None)


def zone_name(given: str) -> str:
    """The name of an IANA time zone as the database spells it, or an offset as +HH:MM."""
    if found := _OFFSET.fullmatch(given.strip()):
        return f"{found[1]}{int(found[2]):02}:{found[3] or '00'}"
    if name := _zone_names().get(given.strip().replace(" ", "_").lower()):
        return name
    raise ValueError("must be a time zone such as Asia/Seoul, or an offset such as +09:00")


def in_zone(moment: datetime, form: NoOffset | None, name: str | None) -> datetime:
    """A time that came without an offset, with the one that the zone has then."""
    if not form or not name:
        return moment
    local = moment.replace(tzinfo=_zone(name)) if form == "wall" else moment.astimezone(_zone(name))
    offset = timedelta(minutes=(local.utcoffset() or timedelta()) // timedelta(minutes=1))
    return local.astimezone(timezone(offset))


def _zone(name: str) -> tzinfo:
    if found := _OFFSET.fullmatch(name):
        return timezone(int(f"{found[1]}1") * timedelta(hours=int(found[2]), minutes=int(found[3])))
    return ZoneInfo(name)


@cache
def _zone_names() -> dict[str, str]:
    return {name.lower(): name for name in available_timezones() - {"localtime", "Factory"}}
