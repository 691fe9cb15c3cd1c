"""A store of format 2 gains statements, stems and shorter passages while it serves."""

import asyncio
import gzip
import json
from dataclasses import replace

import pytest

from memstream.errors import Unavailable, Unprocessable
from memstream.memory.ids import owner_of
from memstream.memory.records import INDEX_VERSION, with_index
from memstream.memory.tags import Tags
from memstream.migrations import reindexing
from memstream.migrations.reindexing import Reindexing, keep_reindexing
from memstream.recovery.backends import open_backends
from memstream.recovery.copying import back_up, restore
from memstream.recovery.replay import replay
from memstream.runtime.topology import STAGES
from memstream.settings import Settings
from memstream.stages.commit.rewriting import CHECKPOINTS
from memstream.store.base import Scope
from memstream.store.entries import entries
from memstream.store.manifest import amend_manifest, read_manifest
from memstream.store.reader import open_reader
from support.client import eventually
from support.processes import memstream
from support.reindexing import Wrapped, finished, is_done, job, old_records
from support.remains import in_store, on_disk, stored

FORMAT = 2
OWNER = owner_of("default", "u")
LONG = "我住在海边。" + "今天的天气很好，天上有白云，山下有小河。" * 30 + "I keep a quokka."


class Crash(BaseException):
    pass


@pytest.fixture
async def waiting(start, old):
    """It serves, and nothing reindexes it."""
    return await start(**old, stages=STAGES)


@pytest.fixture(params=["sqlite", "weaviate"])
async def with_a_long_turn(request, start, embedded):
    """A turn as format 2 stored it, in one passage, in a store that is yet to be reindexed."""
    api = await start(
        stages=STAGES, **request.getfixturevalue("weaviate").settings if request.param != "sqlite" else {}
    )
    await api.say(LONG, event_id="long", session_id="s", infer=False)
    await api.say("The tide is out.", event_id="other", session_id="t", infer=False)
    store = api.node.store
    [turn] = [each for each in with_index(await stored(store)) if each.text == LONG]
    passage = turn.passage(0, len(LONG), turn.passages[0].vector)
    await store.delete([turn])
    await store.write([turn.model_copy(update={"passages": (passage,), "statements": (), "index_version": 0})])
    await amend_manifest(store, index_version=0)
    return api


async def assert_the_index_matches_the_records(api):
    store, tags = api.node.store, Tags(OWNER)
    standing = await (await open_reader(store, OWNER)).find([tags.everything()])
    [hits] = await store.nearest_exact(Scope(OWNER, [tags.everything()]), await api.node.embedder.embed(["x"]), 1000)
    assert set(hits) == {entry.hit for entry in entries(standing)}


async def test_it_starts_by_itself_and_leaves_every_record_current(upgraded):
    await finished(upgraded)
    records = await stored(upgraded.node.store)
    assert await old_records(upgraded.node.store) == []
    assert all(each.statements for each in records if each.kind == "turn" and each.text.startswith("I live"))
    await assert_the_index_matches_the_records(upgraded)


async def test_a_new_store_is_born_done(start):
    api = await start(stages=STAGES)
    assert await is_done(api.node.store)
    assert "reindexing" not in await api.get("/readyz")


async def test_only_the_index_changes_and_no_stored_span_is_embedded_again(waiting):
    store, embedded = waiting.node.store, []

    async def embed(texts):
        embedded.extend(texts)
        return await waiting.node.embedder.embed(texts)

    before = await stored(store)
    await job(waiting, embedder=Wrapped(waiting.node.embedder, embed=embed)).run()
    index = {"passages", "statements", "index_version"}
    after = {(each.owner, each.seq): each for each in await stored(store)}
    for was in before:
        now = after[was.owner, was.seq]
        assert now.model_dump(exclude=index) == was.model_dump(exclude=index)
    for was in with_index(before):
        assert [each.packed for each in after[was.owner, was.seq].passages] == [each.packed for each in was.passages]
    assert not set(embedded) & {getattr(each, "text", "") for each in before}
    assert await store.find([Tags(CHECKPOINTS).everything()]) == []


async def test_the_service_answers_meanwhile_and_its_cache_picks_the_result_up(waiting):
    entered, release = asyncio.Event(), asyncio.Event()

    async def embed(texts):
        entered.set()
        await release.wait()
        return await waiting.node.embedder.embed(texts)

    async def cached_statements():
        await waiting.search("Oslo")
        return len((await waiting.service.cache.get(OWNER)).statement_rows.values)

    running = asyncio.create_task(job(waiting, embedder=Wrapped(waiting.node.embedder, embed=embed)).run())
    await entered.wait()
    await waiting.say("I play the oboe.", user_id="new")
    assert "I play the oboe." in await waiting.texts("oboe", "new")
    assert "I live in Oslo." in await waiting.texts("Oslo")
    assert "being reindexed" in (await memstream("status", "--url", waiting.url))[1]
    before = await cached_statements()
    release.set()
    await running

    async def picked_up():
        return await cached_statements() == before + 2

    await eventually(picked_up)
    assert "reindexing" not in await waiting.get("/readyz")


async def test_it_outlasts_outages_of_the_store_and_the_embedder(waiting, monkeypatch):
    monkeypatch.setattr(reindexing, "MAX_DELAY", 0.01)
    node = waiting.node

    def failing(call, *turns):
        count = iter(range(10**6))

        async def flaky(argument):
            if next(count) in turns:
                raise Unavailable("scripted")
            return await call(argument)

        return flaky

    store = Wrapped(node.store, write=failing(node.store.write, 1, 4, 9))
    embedder = Wrapped(node.embedder, embed=failing(node.embedder.embed, 0, 3))
    running = asyncio.create_task(
        keep_reindexing(replace(node.resources, store=store, embedder=embedder), node.store_check.check)
    )
    await finished(waiting)
    running.cancel()
    assert await old_records(node.store) == []


async def test_two_at_once_leave_what_one_would(waiting):
    await asyncio.gather(job(waiting).run(), job(waiting).run())
    assert await is_done(waiting.node.store)
    assert await old_records(waiting.node.store) == []
    await assert_the_index_matches_the_records(waiting)


async def test_a_refused_text_keeps_its_vector_but_an_embedder_that_refuses_all_is_waited_for(with_a_long_turn):
    api = with_a_long_turn

    def refusing(word):
        async def embed(texts):
            if any(word in text for text in texts):
                raise Unprocessable("scripted") if word else Unavailable("scripted, even to a harmless text")
            return await api.node.embedder.embed(texts)

        return Wrapped(api.node.embedder, embed=embed)

    [before] = await old_records(api.node.store)
    with pytest.raises(Unavailable):
        await job(api, embedder=refusing("")).run()
    assert await old_records(api.node.store) == [before]
    await job(api, embedder=refusing("quokka")).run()
    [after] = await api.node.store.find([Tags(OWNER).id(before.id)])
    assert (after.index_version, after.passages, bool(after.statements)) == (INDEX_VERSION, before.passages, True)
    assert await is_done(api.node.store)


@pytest.mark.parametrize("scope", ["message", "user"])
@pytest.mark.parametrize("order", ["erase, write", "write, erase", "erase, write, crash"])
async def test_nothing_erased_is_left_whichever_comes_first(with_a_long_turn, embedded, scope, order):
    api, store = with_a_long_turn, with_a_long_turn.node.store

    async def erase(_):
        if scope == "message":
            await api.say({"event_id": "long", "op": "delete"})
        else:  # and the user returns, with the same event id
            await api.call("DELETE", "users")
            await api.say("A fresh start.", event_id="long", infer=False)

    async def crash(_):
        raise Crash

    async def write(records):
        steps = {"erase": erase, "write": store.write, "crash": crash}
        for step in order.split(", ") if records[0].kind == "turn" and records[0].text == LONG else ["write"]:
            await steps[step](records)

    if "crash" in order:
        with pytest.raises(Crash):
            await job(api, store=Wrapped(store, write=write)).run()
        assert await in_store(store, "quokka")
        await amend_manifest(store, index_version=INDEX_VERSION)  # as another process may have meanwhile
        await job(api).run()
    else:
        await job(api, store=Wrapped(store, write=write)).run()
    assert await in_store(store, "quokka") == []
    await assert_the_index_matches_the_records(api)
    await api.node.compact()
    assert on_disk(embedded["data"], "quokka") == []


async def test_the_entries_of_an_erased_fact_go_although_a_crash_kept_its_record_from_being_written(waiting):
    store, everything = waiting.node.store, Scope(OWNER, [Tags(OWNER).everything()])

    async def write(records):
        if not any(each.kind == "fact" and each.owner == OWNER for each in records):
            return await store.write(records)
        await waiting.call("DELETE", "users")
        await store.write(records)
        await store.delete([each.model_copy(update={"passages": ()}) for each in records])  # entries come first
        raise Crash

    with pytest.raises(Crash):
        await job(waiting, store=Wrapped(store, write=write)).run()
    assert await store.match(everything, ["oslo"], 9)
    await job(waiting).run()
    assert await store.match(everything, ["oslo"], 9) == []


async def test_a_fact_that_an_erasure_replaces_meanwhile_stays_replaced(waiting):
    store = waiting.node.store

    async def write(records):
        if any(each.kind == "fact" and "oslo" in each.sources for each in records):
            await waiting.say({"event_id": "oslo", "op": "delete"})
        await store.write(records)

    await job(waiting, store=Wrapped(store, write=write)).run()
    [fact] = [each for each in await stored(store) if each.kind == "fact" and each.owner == OWNER]
    assert (fact.sources, fact.index_version, bool(fact.replaced_at)) == (("again",), INDEX_VERSION, True)
    await assert_the_index_matches_the_records(waiting)


async def test_a_replay_of_old_commands_gives_the_same_records_and_keeps_the_manifests_flags(waiting):
    node = waiting.node
    at_start_up = await read_manifest(node.store)
    await job(waiting).run()
    before = await stored(node.store)
    await amend_manifest(node.store, retired=True)
    await replay(node.log, node.store, at_start_up, node.embedder)
    assert [each for each in before if each not in await stored(node.store)] == []
    assert await is_done(node.store) and (await read_manifest(node.store)).retired


async def test_finishing_does_not_end_a_replay_that_has_just_begun(waiting):
    async def ready():
        await amend_manifest(waiting.node.store, replaying=True)

    await Reindexing(waiting.node.resources, ready).run()
    assert await is_done(waiting.node.store) and (await read_manifest(waiting.node.store)).replaying
    await amend_manifest(waiting.node.store, replaying=False)


async def test_a_restored_backup_of_format_2_is_reindexed(waiting, start, old, tmp_path):
    await back_up(waiting.node.log, waiting.node.store, None, file := tmp_path / "backup.gz")
    await waiting.stop()
    assert "index_version" not in json.loads(gzip.decompress(file.read_bytes()).splitlines()[0])
    for each in old["data"].glob("*.store.sqlite3*"):
        each.unlink()
    async with open_backends(Settings(**old)) as backends:
        await restore(backends, file)
        assert not await is_done(backends.store)
    await finished(api := await start(**old))
    assert await old_records(api.node.store) == []
