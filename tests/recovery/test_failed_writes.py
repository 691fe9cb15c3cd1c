"""A write that times out, is retried, and lands after all."""

import asyncio

import pytest

from memstream.errors import Unavailable
from memstream.memory.ids import owner_of
from memstream.memory.tags import Tags
from memstream.stages.commit.rewriting import CHECKPOINTS
from memstream.store.base import Scope
from memstream.text.terms import terms
from support.client import eventually
from support.recovery import settled
from support.remains import in_store, stored

TAGS = Tags(owner_of("default", "u"))


class Holding:
    """Has the store hold its next write of a record of this kind."""

    def __init__(self, api, kind):
        self._store, self._kind, self._landed, self.held = api.node.store_check._store, kind, asyncio.Event(), []
        self._write, self._store.write, self._store.settle = self._store.write, self._hold, self._landed.wait

    async def _hold(self, records):
        if not self.held and any(record.kind == self._kind for record in records):
            self.held = records
            raise Unavailable("no answer")
        await self._write(records)

    async def land(self):
        await self._write(self.held)

    def answer(self):
        self._landed.set()


async def hits(store, word):
    return await store.match(Scope(TAGS.owner, [TAGS.everything()]), terms(word), 9)


@pytest.mark.parametrize("erased", ["users", "sessions", "message"])
@pytest.mark.parametrize("answers", [True, False])
async def test_what_it_brings_back_from_before_an_erasure_is_removed(start, monkeypatch, erased, answers):
    async def is_gone():
        return not await in_store(store, "zanzibarite")

    if not answers:
        monkeypatch.setattr("memstream.recovery.failed_writes._RECHECK_SECONDS", 0.2)
    api = await start(stages=["indexer", "committer"])
    store, holding = api.node.store, Holding(api, "turn")
    await api.say("I love zanzibarite.", session_id="s", event_id="e", wait="searchable")
    if erased == "message":
        await api.send({"op": "delete"}, session_id="s", event_id="e")
    else:
        await api.call("DELETE", erased, session_id="s" if erased == "sessions" else None)
    await api.say("I love tea.", wait="searchable")
    await eventually(is_gone)
    await holding.land()
    if answers:
        assert not await is_gone()
        holding.answer()
    await eventually(is_gone)
    assert await in_store(store, "tea")


async def test_the_original_of_a_fact_does_not_keep_its_replacement_out_of_the_index(start):
    async def is_mended():
        facts = [record for record in await stored(store) if record.kind == "fact"]
        return len(facts) == 1 and not await store.find([Tags(CHECKPOINTS).everything()]) and await hits(store, "Oslo")

    api = await start()
    store, holding = api.node.store, Holding(api, "fact")
    for event_id in ("first", "again"):
        await api.say("I live in Oslo.", event_id=event_id)
    await api.say({"event_id": "first", "op": "delete"})
    await settled(api)
    await holding.land()
    assert not await is_mended()
    holding.answer()
    await eventually(is_mended)
