"""What both stores must do."""

import asyncio
import random
import re

import pytest

from memstream.memory.ids import owner_of
from memstream.memory.tags import Tags
from memstream.recovery.backends import open_store
from memstream.settings import Settings
from memstream.store.base import END, PAGE_BYTES, Hit, Scope
from memstream.store.reader import stored_pages
from memstream.text.terms import terms
from support.records import at, direction, fact, record

OWNER = owner_of("default", "u")
TAGS = Tags(OWNER)
EVERYTHING = Scope(OWNER, [TAGS.everything()])
EAST, NORTH = direction(1, 0, 0), direction(0, 1, 0)


@pytest.fixture(params=[0, 1, 3], ids=["sqlite", "weaviate", "sharded weaviate"])
def settings(request, embedded):
    if not request.param:
        return Settings(**embedded)
    return Settings(**embedded, **request.getfixturevalue("weaviate").settings, shards=request.param)


@pytest.fixture
async def store(settings):
    async with open_store(settings) as store:
        yield store


def ids(hits):
    return [hit.id for hit in hits]


async def nearest(store, scope, vector, limit):
    return (await store.nearest_exact(scope, [vector], limit))[0]


async def test_a_record_comes_back_whole_and_once_however_often_it_is_written(settings):
    written = fact(2**52, " Grüße 😀 \n", EAST, metadata={"a": [1, {"b": None}]}, timestamp=at(8999), name="Ines")
    async with open_store(settings) as store:
        await store.write([written])
        await store.write([written])
    async with open_store(settings) as store:
        assert await store.find([TAGS.everything(), TAGS.id(written.id)], after=2**52 - 1) == [written]
        assert await nearest(store, EVERYTHING, EAST, 10) == [Hit(written.id, 1, 0)]
        assert await store.match(EVERYTHING, terms("grusse"), 10) == [Hit(written.id, 1, 0)]


async def test_find_is_ordered_and_bounded_by_seq(store):
    await store.write([record(seq) for seq in (5, 0, 30, 10, 20)])

    async def seqs(**options):
        return [found.seq for found in await store.find([TAGS.everything()], **options)]

    assert await seqs() == [0, 5, 10, 20, 30]
    assert await seqs(after=0, before=30) == [5, 10, 20]
    assert await seqs(before=0) == []
    assert await seqs(limit=2) == [0, 5]
    assert await seqs(before=30, limit=2, newest_first=True) == [20, 10]
    assert await store.find([]) == []


async def test_find_goes_past_ten_thousand_records(store):
    await store.write([record(seq) for seq in range(10_050)])
    assert [found.seq for found in await store.find([TAGS.everything()])] == list(range(10_050))
    assert (await store.find([TAGS.everything()], limit=1500, newest_first=True))[-1].seq == 10_050 - 1500


async def test_searches_are_best_first_within_their_scope(store):
    await store.write(
        [
            fact(1, "painted a lake", direction(1, 1, 0), type="event"),
            fact(2, "painting a sunrise", EAST, type="event"),
            fact(3, "a sunrise", NORTH),
        ]
    )
    events = Scope(OWNER, [TAGS.having("type", "event")])
    assert ids(await nearest(store, EVERYTHING, EAST, 2)) == ["id-2", "id-1"]
    assert ids(await nearest(store, events, NORTH, 5)) == ["id-1", "id-2"]
    assert sorted(ids(await store.match(events, terms("paints sunrises"), 5))) == ["id-1", "id-2"]
    assert await store.match(EVERYTHING, [], 5) == []


async def test_only_facts_are_in_the_index(store):
    kinds = ["turn", "summary", "reflection", "fact"]
    await store.write(written := [record(seq, "lake", EAST, kind=kind) for seq, kind in enumerate(kinds)])
    assert await store.find([TAGS.memory()]) == written
    await store.delete(written[:1])
    assert ids(await nearest(store, EVERYTHING, EAST, 9)) == ids(await store.match(EVERYTHING, ["lake"], 9)) == ["id-3"]


async def test_entries_are_removed_by_tag_a_batch_at_a_time_and_their_records_stay(store):
    await store.write([fact(seq, "lake", EAST, type="event" if seq else None) for seq in range(1202)])
    counts = []
    while count := await store.unindex([TAGS.having("type", "event")]):
        counts.append(count)
    assert len(counts) > 1 and sum(counts) == 1201
    assert await store.unindex([]) == 0
    assert ids(await nearest(store, EVERYTHING, EAST, 9)) == ["id-0"]
    assert len(await store.find([TAGS.everything()])) == 1202


def in_passages(seq, text, **fields):
    """Each word is a passage."""
    whole = fact(seq, text, **fields)
    spans = [word.span() for word in re.finditer(r"\w+", text)]
    return whole.model_copy(update={"passages": tuple(whole.passage(*span, EAST) for span in spans)})


async def test_a_second_write_takes_the_place_of_the_first(store):
    first, second = fact(1, "lake hill", NORTH, hidden=True), in_passages(1, "lake hill", index_version=1)
    await store.write([first])
    await store.write([second])
    assert await store.find([TAGS.everything()]) == [second]
    assert await store.find([TAGS.concealing()]) == []
    assert await store.match(EVERYTHING, ["hill"], 5) == [Hit("id-1", 1, 1)]


async def test_an_original_that_is_written_late_leaves_its_replacement_alone(store):
    original, replacement = record(1, "lake", EAST), record(1, "hill", EAST, replaced_at=9)
    await store.write([replacement])
    await store.write([original])
    await store.delete([original])
    assert await store.find([TAGS.everything()]) == [replacement]


async def test_a_deletion_takes_the_passages_that_a_record_gained_after_it_was_read(store):
    await store.write([read := fact(1, "lake hill moor", EAST), in_passages(2, "fen bog")])
    await store.write([in_passages(1, "lake hill moor")])
    await store.delete([read])
    assert ids(await nearest(store, EVERYTHING, EAST, 9)) == ["id-2", "id-2"]
    assert await store.match(EVERYTHING, ["lake", "hill", "moor"], 9) == []


async def test_owners_that_look_alike_share_nothing(store):
    users = ["mira", "Mira", "mira-kade", "mira ", "the", "*", "mira_kade"]
    owners = [*(("default", user) for user in users), ("other", "mira")]
    await store.write([fact(1, "secret", EAST, id=f"{t}/{u}", tenant=t, user_id=u) for t, u in owners])
    for tenant, user in owners:
        owner = owner_of(tenant, user)
        scope = Scope(owner, [Tags(owner).everything()])
        assert ids(await store.find(scope.tags)) == [f"{tenant}/{user}"]
        assert ids(await nearest(store, scope, EAST, 20)) == [f"{tenant}/{user}"]
        assert ids(await store.match(scope, ["secret"], 20)) == [f"{tenant}/{user}"]


async def test_an_empty_store_has_no_manifest_and_no_hits(store):
    assert await store.read_manifest() is None
    assert await nearest(store, EVERYTHING, EAST, 5) == []
    await store.write_manifest(b"first")
    await store.write_manifest(b"second")
    assert await store.read_manifest() == b"second"


async def test_the_best_hits_are_the_best_of_every_shard(store):
    """Each shard has BM25 statistics of its own, so keyword order means something only with enough in each."""
    await store.write([fact(n, "kite " + "string " * n, direction(1, n / 10, 0)) for n in range(30)])
    assert ids(await nearest(store, EVERYTHING, EAST, 5)) == [f"id-{n}" for n in range(5)]
    await store.write([fact(100, "heron kite", NORTH)])
    assert ids(await store.match(EVERYTHING, ["heron", "kite"], 3))[0] == "id-100"


async def pages(store, **options):
    found, after, page = [], -1, None
    while True:
        found.append(page := await store.page([TAGS.everything()], after=after, following=page, **options))
        if page.is_last:
            return [each.records for each in found]
        after = page.records[-1].seq


async def test_a_page_never_ends_between_records_that_share_a_seq(store):
    written = [record(seq, replaced_at=erasure) for seq in range(100) for erasure in (0, 200, 300)]
    await store.write(written)
    for limit in (1, 50, 250):
        read = await pages(store, limit=limit, before=99)
        assert sorted((r.seq, r.replaced_at) for page in read for r in page) == [
            (r.seq, r.replaced_at) for r in written[:-3]
        ]
        assert max(map(len, read)) <= limit + 2


@pytest.mark.parametrize("count", [3032, 4000, 10_050])
async def test_the_pages_of_a_long_read_hold_each_record_once_and_in_order(store, count):
    await store.write([record(seq) for seq in random.Random(1).sample(range(count), count)])
    assert [each.seq for page in await pages(store, limit=1000) for each in page] == list(range(count))
    middle = stored_pages(store, [TAGS.everything()], 5, count - 5)
    assert [each.seq async for page in middle for each in page] == list(range(6, count - 5))


async def test_a_record_that_is_replaced_between_two_pages_leaves_no_gap(store):
    await store.write(written := [record(seq, "x" * 20_000 if seq == 1900 else "") for seq in range(2000)])
    read = []
    async for page in stored_pages(store, [TAGS.everything()]):
        if not read:
            await store.write([record(1900, replaced_at=9999)])
            await store.delete([written[1900]])
        read += page
    assert [each.seq for each in read] == list(range(2000))


async def test_a_page_is_bounded_in_bytes_and_large_records_come_back_whole(store):
    written = [record(seq, "é" * 500_000 if seq % 2 else "tea") for seq in range(50)]
    await store.write(written)
    read = await pages(store, limit=1000)
    assert [each for page in read for each in page] == written
    assert max(sum(len(each.text) for each in page) for page in read) <= PAGE_BYTES + 500_000
    assert await store.find([TAGS.everything()], limit=1, newest_first=True) == written[-1:]
    assert sorted([each.seq async for page in store.scan() for each in page]) == list(range(50))


async def test_any_bounds_select_what_they_would_of_a_list(store):
    seqs, draw = range(0, 2400, 3), random.Random(1)
    await store.write([record(seq) for seq in draw.sample(seqs, len(seqs))])
    for _ in range(40):
        after, before = draw.choice([-1, 2380, draw.randrange(2400)]), draw.choice([END, 2390, draw.randrange(2400)])
        limit, newest_first = draw.choice([None, 1, 10, 300, 1000]), draw.random() < 0.5
        found = await store.find(
            [TAGS.everything()], after=after, before=before, limit=limit, newest_first=newest_first
        )
        expected = sorted((seq for seq in seqs if after < seq < before), reverse=newest_first)[:limit]
        assert [each.seq for each in found] == expected


async def test_users_who_read_and_write_at_once_each_get_their_own_records(store):
    async def write_and_read(user, count):
        written = [record(seq, "tea", EAST, user_id=user) for seq in range(count)]
        await store.write(written)
        return await store.find([Tags(owner_of("default", user)).everything()]) == written

    counts = [0, 1, 300, 2, 1, 30, *[1, 3, 5] * 20]
    assert all(await asyncio.gather(*(write_and_read(f"u{n}", count) for n, count in enumerate(counts))))


async def test_an_exact_search_ranks_its_scope_for_each_vector(store):
    await store.write([fact(1, "a", EAST), fact(2, "b", NORTH), fact(3, "c", direction(1, 2, 0))])
    found = await store.nearest_exact(EVERYTHING, [EAST, NORTH], 2)
    assert list(map(ids, found)) == [["id-1", "id-3"], ["id-2", "id-3"]]
    assert await store.nearest_exact(Scope(OWNER, [TAGS.having("type", "rule")]), [NORTH], 2) == [[]]
