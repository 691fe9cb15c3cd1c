"""Three Weaviate nodes, of which one is down or has come back behind."""

import asyncio
import signal
from contextlib import suppress

import pytest

import servers
from memstream.errors import Misconfigured, Unavailable
from memstream.memory.ids import owner_of
from memstream.memory.tags import Tags
from memstream.runtime.backends import open_store
from memstream.settings import Settings
from memstream.store.base import Hit, Scope
from support.client import eventually
from support.records import direction, record

pytestmark = pytest.mark.server

TAGS = Tags(owner_of("default", "u"))
EVERYTHING = Scope(TAGS.owner, [TAGS.everything()])
EAST = direction(1, 0, 0)


@pytest.fixture(scope="module")
def cluster(launch_for_module):
    def without_background_repair(folder):
        """A node that is behind then stays so, unless a read repairs it."""
        made = servers.weaviate_cluster(folder)
        for node in made.nodes:
            node.environment = {**node.environment, "ASYNC_REPLICATION_DISABLED": "true"}
        return made

    return launch_for_module(without_background_repair)


@pytest.fixture
async def settings(embedded, cluster):
    yield Settings(**embedded, **cluster.settings)
    await asyncio.gather(*(asyncio.to_thread(n.start) for n in cluster.nodes if n.process.poll() is not None))


async def retried(call, *arguments):
    """As a stage does. The nodes that are left take a moment to elect a leader."""

    async def attempt():
        with suppress(Unavailable):
            return [await call(*arguments)]

    return (await eventually(attempt))[0]


async def test_a_node_that_comes_back_behind_hides_no_write_and_revives_no_deletion(settings, cluster):
    kept, deleted, missed = (record(seq, "tea", EAST) for seq in (1, 2, 3))
    witness, behind = cluster.nodes[1:]
    async with open_store(settings) as store:
        await store.write([kept, deleted])
        await store.write_stamp(b"old")

        behind.stop(grace=0)
        await retried(store.write, [missed])
        await retried(store.delete, [deleted])
        await retried(store.write_stamp, b"new")
        assert await store.find(EVERYTHING.tags) == [kept, missed]

        await asyncio.to_thread(behind.start)
        witness.stop(grace=0)  # every majority now includes the node that is behind
        assert await retried(store.read_stamp) == b"new"
        assert await store.find(EVERYTHING.tags, limit=1, newest_first=True) == [missed]
        assert await store.find(EVERYTHING.tags) == [kept, missed]
        assert set((await store.nearest_exact(EVERYTHING, [EAST], 9))[0]) == {Hit("id-1", 1, 0), Hit("id-3", 1, 0)}
        await retried(store.write, [later := record(4, "tea", EAST)])

        await asyncio.to_thread(witness.start)
        cluster.nodes[0].stop(grace=0)  # the only one that saw everything
        assert await retried(store.find, EVERYTHING.tags) == [kept, missed, later]


async def test_one_node_alone_answers_nothing(settings, cluster):
    async with open_store(settings) as store:
        await store.write([record(1)])
        for node in cluster.nodes[1:]:
            node.stop(grace=0)
        with pytest.raises(Unavailable):
            await store.find(EVERYTHING.tags)


async def test_reads_go_on_whichever_node_hangs(settings, cluster):
    async with open_store(settings) as store:
        await store.write([written := record(1)])
        for node in cluster.nodes:
            node.process.send_signal(signal.SIGSTOP)
            try:
                assert await store.find(EVERYTHING.tags) == [written]
            finally:
                node.process.send_signal(signal.SIGCONT)


async def test_a_list_that_leaves_a_node_out_is_refused(embedded, cluster):
    two = cluster.settings["weaviate_nodes"].rpartition(",")[0]
    with pytest.raises(Misconfigured, match="names 2 of the cluster's 3 nodes"):
        async with open_store(Settings(**embedded, **cluster.settings | {"weaviate_nodes": two})):
            pass
