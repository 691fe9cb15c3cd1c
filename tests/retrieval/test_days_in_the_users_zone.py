"""Which day a request's "yesterday" is, through HTTP."""

from datetime import UTC, datetime, timedelta, timezone

import pytest


async def said_yesterday(api, **options):
    results = await api.search("어제 뭐 먹었지?", kinds=["turn"], explain=True, **options)
    return [result["text"] for result in results if result["explain"].get("said_in_period", 0) > 0]


@pytest.mark.parametrize(
    ("zone", "now", "day"),
    [
        (None, "2025-03-10T23:00:00Z", 9),
        (None, "2025-03-11T08:00:00+09:00", 10),
        ("America/New_York", "2025-03-11T08:00:00+09:00", 10),
        ("Asia/Seoul", "2025-03-10T23:00:00", 9),
        ("Asia/Seoul", datetime(2025, 3, 10, 23, tzinfo=UTC).timestamp(), 10),
    ],
)
async def test_a_given_time_keeps_its_offset_or_takes_the_users(start, zone, now, day):
    api = await start()
    await api.call("PUT", "users/settings", {"time_zone": zone})
    await api.say(*({"content": f"Meal {n}.", "timestamp": f"2025-03-{n:02}T07:00:00"} for n in (8, 9, 10)))
    assert await said_yesterday(api, now=now) == [f"Meal {day}."]


async def test_without_a_time_it_is_now_in_the_users_zone(start):
    api = await start()
    hours = 14 if datetime.now(UTC).hour >= 11 else -12  # a zone where it is another day than in UTC, and will stay so
    local = datetime.now(timezone(timedelta(hours=hours))).replace(tzinfo=None)
    await api.call("PUT", "users/settings", {"time_zone": f"{hours:+03}:00"})
    await api.say(*({"content": f"Meal {n}.", "timestamp": (local - timedelta(n)).isoformat()} for n in (2, 1, 0)))
    assert await said_yesterday(api) == ["Meal 1."]
