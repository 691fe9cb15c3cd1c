"""What a sweep reads, and that it misses nothing. Each call of `sweep` starts from the store, as after a restart."""

import asyncio
from collections import Counter
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from memstream.errors import Unavailable
from memstream.memory.tags import Tags
from memstream.stages.retention.schedule import SCHEDULE, Schedule
from memstream.stages.retention.sweeper import sweep
from memstream.store.manifest import amend_manifest

STAGES = ["indexer", "committer"]


class Counting:
    """A store that counts its calls, and the records of users that they return."""

    def __init__(self, store, fail_after=None):
        self._store, self._fail_after = store, fail_after
        self.calls, self.read = 0, Counter()

    def __getattr__(self, name):
        async def call(*arguments, **options):
            self.calls += 1
            if self._fail_after is not None and self.calls > self._fail_after:
                raise Unavailable("scripted")
            result = await getattr(self._store, name)(*arguments, **options)
            for found in getattr(result, "records", result) if name in ("find", "page") else ():
                self.read.update([(found.user_id, found.kind)] if found.owner != SCHEDULE else [])
            return result

        return call


def ago(days):
    return (datetime.now(UTC) - timedelta(days=days)).isoformat()


def turn(text, days, user_id="u"):
    return {"content": text, "event_id": text, "timestamp": ago(days), "user_id": user_id, "infer": False}


async def swept(api, days=0, store=None, **settings):
    """Sweeps that many days from now."""
    resources = api.node.resources
    resources = replace(resources, store=store or resources.store, settings=replace(resources.settings, **settings))
    return await sweep(resources, datetime.now(UTC) + timedelta(days=days))


async def say(api, *turns):
    """Returns once the turns are announced on `changes`, as a later write of the same user then is."""
    await api.say(*turns, wait="searchable")
    await asyncio.gather(
        *(api.remember("Be brief.", user, type="rule") for user in {each["user_id"] for each in turns})
    )


async def test_a_sweep_costs_what_is_due_however_many_users_there_are(start, anywhere):
    api = await start(**anywhere, stages=STAGES, retain="turn=30,fact=400")
    costs = []
    for users in (range(2), range(2, 40)):
        await swept(api)
        await say(api, *(turn("New.", 0, f"user-{n}") for n in users), turn(f"Kept {users}.", 0))
        changed, idle, due = (Counting(api.node.store) for _ in range(3))
        assert await swept(api, store=changed) == await swept(api, store=idle) == 0
        assert changed.read == idle.read == {}
        await say(api, turn(f"Old {users}.", 31))
        assert await swept(api, store=due) == 1
        assert {key: count for key, count in due.read.items() if key[1] != "tombstone"} == {("u", "turn"): 1}
        costs.append((changed.calls, idle.calls))
    assert costs[0] == costs[1]
    assert await swept(api, days=29) == 0
    assert await swept(api, days=31) == 42


async def test_capacity_reads_only_the_users_whose_facts_changed(start, anywhere):
    api = await start(**anywhere, stages=STAGES, capacity=1)
    for user in "abc":
        await api.remember("I love chess.", user, timestamp=ago(100), confirmed=False)
    assert await swept(api) == 0
    await api.remember("I love opera.", "b", confirmed=False)
    store = Counting(api.node.store)
    assert await swept(api, store=store) == 1
    assert {user for user, _ in store.read} == {"b"}
    assert await api.facts("b") == ["I love opera."]


async def test_limits_that_are_newly_set_shortened_or_lengthened_apply_to_what_is_stored(start, anywhere):
    api = await start(**anywhere, stages=STAGES)
    await say(api, *(turn(f"Day {days}.", days) for days in (5, 15, 25, 35)))
    for thing in ("chess", "opera"):
        await api.remember(f"I love {thing}.", confirmed=False)
    assert await swept(api, retain="turn=30") == 1
    assert await swept(api, retain="turn=20") == 1
    assert await swept(api, days=10, retain="turn=40") == 0
    assert await swept(api, days=30, retain="turn=40") == 1
    assert await swept(api, retain="turn=40", capacity=2) == 1
    assert await api.texts(kinds=["turn"]) == ["Day 5."]


async def test_a_fact_lasts_from_when_it_was_last_said_by_a_turn_that_remains(start):
    api = await start(retain="fact=30")
    await swept(api)
    await api.say("I love chess.", timestamp=ago(40))
    await api.say("I love chess.", timestamp=ago(1), session_id="later")
    assert (await swept(api), await api.facts()) == (0, ["I love chess."])
    await api.call("DELETE", "sessions", session_id="later")
    assert await api.facts() == ["I love chess."]
    assert (await swept(api), await api.facts()) == (1, [])


async def test_imported_records_are_swept(start):
    api = await start(stages=STAGES, retain="turn=30")
    await say(api, turn("Old.", 31))
    lines = await api.export()
    assert await swept(api) == 1
    assert (await api.http.post("/v1/import", params={"user_id": "v"}, content=lines)).status_code == 200
    assert await swept(api) == 1
    assert await api.texts(user_id="v", kinds=["turn"]) == []


@pytest.mark.parametrize("event", ["replay", "restore", "changes expired", "changes recreated"])
async def test_every_user_is_read_again_when_changes_may_have_been_missed(start, monkeypatch, event):
    api = await start(stages=STAGES, retain="turn=30")
    store, log, schedule = api.node.store, api.node.log, Schedule(api.node.store, 0)
    await swept(api)
    await say(api, turn("Old.", 31))
    _, end = await log.bounds("changes")
    if event == "changes expired":
        bounds = log.bounds

        async def expired(topic):
            _, last = await bounds(topic)
            return last, last

        monkeypatch.setattr(log, "bounds", expired)
    else:
        offsets = {partition: offset + 100 * (event == "changes recreated") for partition, offset in end.items()}
        await schedule.save((await schedule.progress()).model_copy(update={"offsets": offsets}))
    if event == "replay":
        await amend_manifest(store, replayed_at=1.0)
    elif event == "restore":  # a backup holds only users' records
        await store.delete(await store.find([Tags(SCHEDULE).everything()]))
    assert await swept(api) == 1


async def test_a_sweep_that_fails_at_any_call_loses_nothing(start, monkeypatch):
    monkeypatch.setattr("memstream.stages.retention.sweeper.USERS_PER_SAVE", 1)
    monkeypatch.setattr("memstream.stages.retention.schedule.MAX_UNSAVED", 1)
    api = await start(stages=STAGES, retain="turn=30")
    for phase in ("pass", "changes"):
        await say(api, *(turn(f"{phase} {days}", days, user) for user in "uv" for days in (20, 31)))
        for calls in range(1000):
            try:
                await swept(api, store=Counting(api.node.store, fail_after=calls))
                break
            except Unavailable:
                continue
    assert calls > 5
    assert [sorted(await api.texts(user_id=user, kinds=["turn"])) for user in "uv"] == [["changes 20", "pass 20"]] * 2
    assert await swept(api, days=11) == 4


async def test_an_interrupted_full_pass_goes_on_where_it_was(start, monkeypatch):
    monkeypatch.setattr("memstream.stages.retention.sweeper.USERS_PER_SAVE", 2)
    api = await start(stages=STAGES, retain="turn=30")
    await say(api, *(turn("New.", 0, f"user-{n}") for n in range(12)))
    with pytest.raises(Unavailable):
        await swept(api, store=Counting(api.node.store, fail_after=30))
    await swept(api, store=(store := Counting(api.node.store)))
    assert 0 < sum(kind == "turn" for _, kind in store.read) < 12
    assert await swept(api, days=31) == 12


async def test_two_sweepers_remove_everything_and_leave_no_schedule_behind(start, anywhere):
    api = await start(**anywhere, stages=STAGES, retain="turn=30")
    for number in range(2):
        await say(api, *(turn(f"{number} {days}", days, user) for user in "uvw" for days in (20, 31)))
        await asyncio.gather(swept(api), swept(api))
    assert [sorted(await api.texts(user_id=user, kinds=["turn"])) for user in "uvw"] == [["0 20", "1 20"]] * 3
    await asyncio.gather(swept(api, days=11), swept(api, days=11))
    assert [await api.texts(user_id=user, kinds=["turn"]) for user in "uvw"] == [[]] * 3
    assert [each.id for each in await api.node.store.find([Tags(SCHEDULE).everything()])] == [SCHEDULE]


async def test_a_sweeper_with_other_limits_stops_before_it_drops_a_check(start, monkeypatch):
    api = await start(stages=STAGES, retain="note=1")
    await say(api, turn("Soon.", 29))
    due_pages = Schedule.due_pages

    async def overtaken(schedule, since):
        monkeypatch.setattr(Schedule, "due_pages", due_pages)
        await swept(api, retain="turn=30")
        async for pages in due_pages(schedule, since):
            yield pages

    monkeypatch.setattr(Schedule, "due_pages", overtaken)
    with pytest.raises(Unavailable, match="another sweeper"):
        await swept(api, days=2)
    assert await swept(api, days=2, retain="turn=30") == 1
