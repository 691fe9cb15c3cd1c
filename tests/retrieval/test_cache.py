"""Working sets stay whole, current and bounded."""

import asyncio
import functools
import gc
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from memstream.errors import Unavailable
from memstream.log.base import Outgoing
from memstream.memory.erasure.tombstones import tombstone
from memstream.memory.ids import owner_of
from memstream.memory.records import RECORD
from memstream.memory.tags import Tags
from memstream.memory.values import Erasure
from memstream.memory.wire import decode, encode
from memstream.models.embedding.reference import reference_of
from memstream.models.open import local_embedder
from memstream.recovery.replay import replay
from memstream.retrieval.cache import loading
from memstream.retrieval.cache import users as cache
from memstream.retrieval.cache.working_set import WorkingSet
from memstream.retrieval.question import read_question
from memstream.retrieval.ranking.ranker import rank
from memstream.retrieval.ranking.signals import measure
from memstream.retrieval.view import Filters, View
from memstream.settings import Settings
from memstream.store import manifest
from support.chat import SMALL_TALK
from support.client import eventually
from support.records import at, direction, position, record
from support.timing import timing

OWNER = owner_of("default", "u")
RECORDS = [
    record(n, turn["content"], direction(*np.random.default_rng(n).normal(size=384)), session_id=turn["session_id"])
    for n, turn in enumerate(SMALL_TALK)
]
RECORDS += [
    record(
        20 + n,
        "The printer works.",
        direction(*np.ones(384)),
        kind="fact",
        id="m",
        version=n + 1,
        op=op,
        sources=(f"e{n}",),
    )
    for n, op in enumerate(["add", "update"])
]


@functools.cache
def reference():
    return asyncio.run(reference_of(local_embedder(Settings().embedder, Settings().embedder_file)))


def ranked(memory):
    question = read_question("printer jam", memory.names, at(2025))
    signals = measure(memory, question, RECORDS[3].passages[0].vector, reference())
    return [
        (result.row, round(result.score, 3))
        for result in rank(View(memory, Filters(at(2025))), question, signals, reference(), 20).results
    ]


async def lookups(api, result):
    return await api.metric("memstream_cache_lookups_total", result=result)


@given(st.lists(st.integers(0, len(RECORDS)), max_size=6))
def test_a_working_set_grown_piecemeal_with_repeats_ranks_as_one_loaded_whole(cuts):
    grown = WorkingSet()
    for cut in [*cuts, len(RECORDS)]:
        grown.add(RECORDS[:cut])
        ranked(grown)
    assert ranked(grown) == ranked(WorkingSet(RECORDS))


@pytest.mark.parametrize(("kind", "count"), [("turn", 5), ("turn", 2000), ("fact", 2000)])
def test_the_size_that_is_charged_is_near_the_real_one(kind, count):
    stored = [
        encode(
            RECORDS[n % 16].model_copy(update={"kind": kind, "seq": n, "id": f"{n:032}", "sources": (f"event-{n}",)})
        )
        for n in range(count)
    ]
    ranked(WorkingSet(RECORDS))
    tracemalloc.start()
    memory = WorkingSet([decode(RECORD, data) for data in stored])
    ranked(memory)
    gc.collect()
    real = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert real <= memory.nbytes <= 1.5 * real


async def test_a_cached_user_is_kept_current_by_the_feed(api):
    await api.say("I live in Oslo.")
    await api.search("home")
    misses = await lookups(api, "miss")
    await api.say("I moved to Busan.")
    assert (await api.search("Where do I live?"))[0]["text"] == "I moved to Busan."
    assert await lookups(api, "miss") == misses


async def test_what_arrives_during_a_load_is_merged(api, monkeypatch):
    await api.say("Hello.")
    api.service.cache.forget()
    find, read, released = api.node.store.page, asyncio.Event(), asyncio.Event()

    async def slow(*arguments, **options):
        found = await find(*arguments, **options)
        if options.get("limit") == loading.FIRST_PAGE:
            read.set()
            await released.wait()
        return found

    monkeypatch.setattr(api.node.store, "page", slow)
    searching = asyncio.create_task(api.cited("roof"))
    await read.wait()
    [late] = await api.say("The roof leaks.")
    released.set()
    assert (await searching)[0] == late


async def test_the_cache_stays_within_its_budget_by_forgetting_the_least_recent(start):
    api = await start(cache_mb=1)
    users = [str(number) for number in range(80)]
    await api.say(*({"user_id": user, "content": "Hello."} for user in users))
    for user in users:
        await api.search("hello", user)
        await api.search("hello", users[0])
        assert api.service.searcher.cache.nbytes <= 1_000_000
    misses = await lookups(api, "miss")
    assert [len(await api.search("hello", user)) for user in users[:2]] == [1, 1]
    assert await lookups(api, "miss") == misses + 1


async def test_a_large_user_is_loaded_in_pages_while_the_search_waits(api, monkeypatch):
    monkeypatch.setattr(loading, "FIRST_PAGE", 5)
    monkeypatch.setattr(loading, "PAGE", 3)
    event_ids = await api.say(*SMALL_TALK)
    api.service.cache.forget()
    assert sorted(await api.cited("kettle", limit=50, kinds=["turn"])) == sorted(event_ids)


@pytest.mark.parametrize("cause", ["an unreadable change", "a replay"])
async def test_the_cache_forgets_what_the_feed_cannot_vouch_for(start, cause):
    api = await start(timing=timing(store_check=0))
    await api.say("Hello.")
    await api.search("hello")
    await api.node.store.write([RECORDS[0].model_copy(update={"seq": 10**6})])
    assert len(await api.search("printer")) == 1
    if cause == "a replay":
        await replay(api.node.log, api.node.store, await manifest.read_manifest(api.node.store))
    else:
        await api.node.log.publish([Outgoing("changes", OWNER.encode(), b'{"format_version": 99}')])
        await api.say("Behind it on the feed.", user_id="other")
    assert len(await api.search("printer")) == 2


async def test_a_replica_follows_the_feed_and_stops_trusting_its_cache_without_it(start, cluster, monkeypatch):
    cluster |= {"timing": timing(lease=1.5, heartbeat=0.1)}
    writer, replica = await start(**cluster), await start(**cluster, stages=[])
    [first] = await writer.say("The roof leaks.")
    assert await replica.cited("roof", wait_for=[first]) == [first]
    [second] = await writer.say("The gutter is blocked.")

    async def followed():
        return second in await replica.cited("gutter")

    await eventually(followed)

    def cut_off(message):
        raise Unavailable("cut off")

    with monkeypatch.context() as patch:
        patch.setattr(replica.node.feed, "_deliver", cut_off)
        [unseen] = await writer.say("The chimney smokes.")
        await eventually(lambda: not replica.node.feed.is_current())
        bypasses = await lookups(replica, "bypass")
        assert (await replica.cited("chimney"))[0] == unseen
        assert await lookups(replica, "bypass") == bypasses + 1
    await eventually(replica.node.feed.is_current)
    assert (await replica.cited("chimney"))[0] == unseen
    assert await lookups(replica, "bypass") == bypasses + 1


async def test_few_cold_users_are_read_at_once(api, monkeypatch):
    page, reading, most = api.node.store.page, set(), []

    async def counted(tags, **options):
        reading.update(tags)
        most.append(len(reading))
        found = await page(tags, **options)
        reading.difference_update(tags)
        return found

    monkeypatch.setattr(api.node.store, "page", counted)
    assert all(await asyncio.gather(*(api.service.cache.get(str(number)) for number in range(30))))
    assert max(most) == loading.LOADS


@pytest.mark.parametrize("announced", ["during the load", "after it"])
async def test_a_load_misses_nothing_if_an_erasure_falls_between_its_two_reads(api, monkeypatch, announced):
    store, own = api.node.store, cache.Cache(api.node.store, 10**8, lambda *_: asyncio.sleep(0))
    erased = tombstone("default", OWNER, Erasure(scope="session"), None, 1000, position(1))
    await store.write(RECORDS[:1])
    early = [await store.page([Tags(OWNER).memory()], limit=10)]
    await store.write([RECORDS[1], erased])

    async def outdated_at_first(*arguments, page=store.page, **options):
        if early and announced == "during the load":
            own.apply(OWNER, [RECORDS[1]])
        return early.pop() if early else await page(*arguments, **options)

    monkeypatch.setattr(store, "page", outdated_at_first)
    assert len((await own.get(OWNER)).seqs) == (2 if announced == "during the load" else 1)
    own.apply(OWNER, [RECORDS[1]])
    assert len((await own.get(OWNER)).seqs) == 2
