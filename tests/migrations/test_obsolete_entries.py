"""Formats 1 to 3 indexed the words of turns and summaries in the store. All the data here is as releases left it."""

import asyncio
import gzip
import json
import sqlite3
from contextlib import closing

import pytest

from chaos.cluster import Deployment
from chaos.replicas import objects
from memstream.database import heap
from memstream.errors import Unavailable
from memstream.memory.ids import owner_of
from memstream.migrations import reindexing
from memstream.runtime.topology import STAGES
from memstream.store.entries import entries
from memstream.store.weaviate.schema import collection_names
from support.client import eventually
from support.cluster_dump import load
from support.recovery import is_committed, settled
from support.reindexing import RECORDED, Wrapped, is_done, job, old_records, with_old_files
from support.remains import on_disk, stored

OWNER = owner_of("default", "u")
PREFIX = OWNER[:8]  # of this user's terms

pytestmark = pytest.mark.parametrize(
    ("where", "number"), [(where, number) for where in ("embedded", "cluster") for number in (1, 2, 3)]
)


@pytest.fixture
async def settings(request, where, number, endpoint):
    given = request.getfixturevalue(where)
    if where == "embedded":
        return with_old_files(given, number)
    await load(json.loads(gzip.decompress((RECORDED / f"cluster-{number}.json.gz").read_bytes())), given)
    return given | endpoint.as_embedder


async def held(settings):
    """The terms of every entry by its key, from underneath the store."""
    if "weaviate" in settings:
        found = objects(settings, collection_names(settings["namespace"]).passages)
        return {each["id"].replace("-", ""): each["properties"]["terms"] async for each in found}
    with closing(sqlite3.connect(settings["data"] / "memstream.store.sqlite3")) as db:
        rows = db.execute("SELECT key, bytes FROM passages JOIN heap ON slot = terms_slot").fetchall()
    return {key: heap.value_of(terms).decode() for key, terms in rows}


async def of_facts(api):
    return {entry.key: entry.terms for entry in entries(await stored(api.node.store))}


async def obsolete(api, settings):
    found, wanted = await held(settings), await of_facts(api)
    return [terms for key, terms in found.items() if key not in wanted]


@pytest.fixture
async def waiting(start, settings, tmp_path):
    """It has finished what was queued, and nothing migrates it."""
    api = await start(**settings, stages=STAGES, summary_delay=0)
    await (Deployment(settings, tmp_path, api.node.log).settle(STAGES) if "kafka" in settings else settled(api))
    return api


async def test_an_interrupted_migration_is_finished_by_two_at_once_and_leaves_only_facts(
    waiting, settings, monkeypatch
):
    monkeypatch.setattr(reindexing, "_USERS_AT_ONCE", 1)
    store, before = waiting.node.store, await obsolete(waiting, settings)

    async def unindex(tags):
        if await store.unindex(tags):
            raise Unavailable("scripted")
        return 0

    with pytest.raises(Unavailable):
        await job(waiting, store=Wrapped(store, unindex=unindex)).run()
    assert 0 < len(await obsolete(waiting, settings)) < len(before)
    assert not await is_done(store)
    assert "I live in Oslo." in await waiting.texts("Oslo", kinds=["turn"])

    await asyncio.gather(job(waiting).run(), job(waiting).run())
    assert await is_done(store) and await old_records(store) == []
    assert await held(settings) == await of_facts(waiting) != {}


@pytest.mark.parametrize("scope", ["message", "sentence", "session", "user"])
async def test_an_erasure_that_comes_before_the_migration_leaves_none_of_the_users(start, settings, scope):
    api = await start(**settings, stages=["indexer", "committer"])
    store = api.node.store
    turns = [each for each in await stored(store) if each.kind == "turn" and each.owner == OWNER]
    turn = next(each for each in turns if each.sources == ("oslo",))
    assert any(f"{PREFIX}oslo" in terms.split() for terms in await obsolete(api, settings))
    # Its record no longer tells how many entries it has, as after a redelivery of its command.
    await store.write([turn.model_copy(update={"passages": ()})])

    if scope == "message":
        await api.say({"event_id": "oslo", "op": "delete"}, wait="searchable")
        await eventually(lambda: is_committed(api))  # the wait may end at the tombstone, which precedes the removal
    elif scope == "sentence":
        home = next(each for each in await stored(store) if each.kind == "fact" and "oslo" in each.sources)
        await api.call("POST", f"memories/{home.id}/erase")
    else:
        await api.call("DELETE", f"{scope}s", session_id=turn.session_id if scope == "session" else None)
    left = await obsolete(api, settings)
    assert left and not any(PREFIX in terms for terms in left)  # those of other users wait for the migration
    if scope == "user":
        assert not any(PREFIX in terms for terms in (await held(settings)).values())
        assert "kafka" in settings or on_disk(settings["data"], f"{PREFIX}oslo") == []
