"""Repeats and edits cost the same however many came before, and the shortcuts that allow it change no outcome."""

import asyncio
from collections import Counter
from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memstream.memory.ids import owner_of, summary_id
from memstream.memory.ledger.fold import fold
from memstream.memory.records import FactDraft, committed
from memstream.memory.tags import Tags
from memstream.retrieval.cache.beliefs import Beliefs
from memstream.retrieval.cache.working_set import WorkingSet
from memstream.stages.facts.resolution import checkpoints as resolver_checkpoints
from memstream.stages.facts.resolution.plan import plan
from memstream.store.base import END, Page
from memstream.store.queries import revisions
from memstream.store.reader import Reader, open_reader
from support.records import at, position, record
from support.served import count_served

OWNER = owner_of("default", "u")
WITHOUT_SUMMARIES = ["indexer", "committer", "extractor", "resolver"]


async def cost(served, step, numbers):
    served.clear()
    for number in numbers:
        await step(number)
    return Counter(served)


@pytest.mark.parametrize("with_model", [False, True])
async def test_late_repeats_read_no_more_than_early_ones(start, endpoint, monkeypatch, with_model):
    api = await start(stages=WITHOUT_SUMMARIES, **endpoint.as_model if with_model else {})
    served, period = count_served(api.node.store, monkeypatch), resolver_checkpoints.REPEATS_PER_CHECKPOINT

    async def repeat(_):
        [event_id] = await api.say("I live in Oslo.")
        assert (await api.status(event_id))["facts"][0]["text"] == "I live in Oslo."

    await cost(served, repeat, range(period + 2))
    early = await cost(served, repeat, range(period))
    for _ in range(10):
        await api.say(*["I live in Oslo."] * 20)
    await repeat(0)
    late = await cost(served, repeat, range(period))
    assert late["records"] <= 1.2 * early["records"]
    assert late["calls"] <= 1.2 * early["calls"]
    [memory] = await api.memories()
    assert (memory["version"], len(memory["sources"])) == (1, 3 * period + 203)


async def test_late_edits_read_no_more_than_early_ones(start, monkeypatch):
    api = await start(stages=WITHOUT_SUMMARIES)
    served = count_served(api.node.store, monkeypatch)

    async def edit(number):
        await api.say(f"I like flavour{number}.", event_id="e", op="edit")
        assert [fact["text"] for fact in (await api.status("e"))["facts"]] == [f"I like flavour{number}."]

    await api.say("I like vanilla.", event_id="e")
    await cost(served, edit, range(10))
    early = await cost(served, edit, range(10, 15))
    await cost(served, edit, range(15, 50))
    late = await cost(served, edit, range(50, 55))
    assert late["records"] <= 1.2 * early["records"]
    assert late["calls"] <= 1.2 * early["calls"]
    assert await api.facts() == ["I like flavour54."]
    assert len(await api.node.store.find([Tags(OWNER).memory()])) == 56 + 56 + 55  # one withdrawal for each edit


async def test_the_summarizer_reads_few_of_the_rebuilds_that_edits_left(api):
    rebuilds = [
        record(100 + n, "x", kind="summary", id="s", version=n + 2, session_id="s", sources=()) for n in range(100)
    ]
    early = record(50, "x", kind="summary", id=summary_id(OWNER, "t"), version=2, session_id="t", omits=("key",))
    changed = [record(n, "x", kind="fact", id="m", version=n, session_id="t") for n in (1, 2)]
    await api.node.store.write([*changed, early, *rebuilds])
    _, rebuilt = await revisions(await open_reader(api.node.store, OWNER))
    assert (rebuilt[0], rebuilt[-1], len(rebuilt)) == (early, rebuilds[-1], 11)


async def test_a_late_statement_and_an_erasure_see_through_a_checkpoint(api):
    def said(text, year, session_id):
        return {"content": text, "timestamp": f"{year}-01-01", "session_id": session_id}

    await api.say(said("I live in Oslo.", 2000, "a"), *(said("I live in Oslo.", 2010 + n, "b") for n in range(14)))
    await api.say_each(said("I live in Oslo.", 2024, "b"), said("I live in Rome.", 2005, "c"))
    assert await api.node.store.find([Tags(OWNER).checkpointed()])
    assert await api.facts() == ["I live in Oslo."]
    await api.call("DELETE", "sessions", session_id="b")
    assert await api.facts() == ["I live in Rome."]
    await api.say(said("I live in Rome.", 2025, "c"))
    assert [(each["text"], each["version"], len(each["sources"])) for each in await api.memories()] == [
        ("I live in Rome.", 2, 2)
    ]


class ListStore(list):
    async def find(self, tags, *, after=-1, before=END, limit=None, newest_first=False):
        found = [each for each, own in self if after < each.seq < before and not own.isdisjoint(tags)]
        return (found[::-1] if newest_first else found)[:limit]

    async def page(self, tags, *, after, before, limit):
        return Page(await self.find(tags, after=after, before=before), is_last=True)

    def add(self, draft):
        stamp = {"tenant": "default", "user_id": "u", "recorded_at": at(2025), "origin": position(0)}
        stored = committed(draft, **stamp, seq=len(self))
        self.append((stored, set(Tags(OWNER).of(stored))))


STEPS = st.lists(
    st.tuples(
        st.sampled_from(["say"] * 12 + ["withdraw", "withdraw", "retract", "confirm"]),
        st.sampled_from(["Oslo"] * 5 + ["Rome"]),
        st.sampled_from([0] * 6 + [3, 9, 30]),  # how many steps ago it was said, or which turn is edited
    ),
    min_size=20,
    max_size=50,
)


def other_change(op, memory, step, ago):
    if op == "withdraw":
        return record(0, kind="withdrawal", id=memory.id, sources=(f"e{step - 1 - ago}",))
    own = {"version": memory.head + 1, "actor": "api", "op": "update"}
    if op == "confirm":
        amendment = {"confirmed": not ago, "amends": memory.statement(memory.last_stated.version)}
        return memory.last_stated.model_copy(update=own | amendment)
    return FactDraft(**own | {"op": "delete"}, kind="fact", id=memory.id, timestamp=at(2024) + timedelta(days=step))


def state(beliefs):
    outdated = ({key: each for key, each in d.items() if each} for d in (beliefs.outdated, beliefs.outdated_mentions))
    spans = {id: (memory.spans, memory.sources()) for id, memory in beliefs.memories.items()}
    return beliefs.held, beliefs.repeated, spans, *outdated


@settings(max_examples=60)
@given(STEPS)
def test_checkpoints_and_the_caches_shortcut_agree_with_folding_everything(steps):
    async def run():
        store, cached = ListStore(), WorkingSet()
        for step, (op, town, ago) in enumerate(steps):
            whole, known = list(fold(each for each, _ in store).values()), len(store)
            if op != "say" and whole:
                store.add(other_change(op, whole[0], step, ago))
            else:
                fields = {"text": f"I live in {town}.", "attribute": "home", "value": town, "sources": (f"e{step}",)}
                time = at(2024) + timedelta(days=step - ago)
                facts = [FactDraft(kind="fact", id="", actor="extractor", timestamp=time, **fields)]
                ids, checkpointed = {memory.id for memory in whole}, {each.id for each, _ in store}
                loaded = await resolver_checkpoints.load(Reader(store, OWNER), ids, set(), checkpointed, facts)
                drafts = plan(loaded.memories, facts, {}, str(step), False)
                assert drafts == plan(whole, facts, {}, str(step), False)
                for draft in [*drafts, *loaded.checkpoints]:
                    store.add(draft)
            cached.add(each for each, _ in store[known:])
            (beliefs := Beliefs()).settle(each for each, _ in store)
            assert state(cached.beliefs) == state(beliefs)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(resolver_checkpoints, "REPEATS_PER_CHECKPOINT", 2)
        asyncio.run(run())
