"""The two files are a data folder as the release with format version 3 left it. See `record_embedded.py`."""

import pytest

from memstream.memory.ids import owner_of
from memstream.memory.records import with_index
from memstream.memory.tags import Tags
from memstream.runtime.topology import STAGES
from memstream.store.base import Scope
from memstream.text.terms import index_terms
from support.reindexing import Wrapped, finished, job, old_records
from support.remains import in_store, stored

FORMAT = 3
CODER = owner_of("default", "coder")


@pytest.fixture
async def waiting(start, old):
    """It serves, and nothing reindexes it."""
    return await start(**old, stages=STAGES)


async def test_it_opens_whole_and_is_reindexed(start, old):
    await finished(api := await start(**old))
    assert await old_records(api.node.store) == []
    kept = {"We moved to Busan.", "I love kayaking.", "Answer briefly.", "I work at Globex.", "I play the cello."}
    assert set(await api.facts()) == kept
    assert await api.cited("cracked gasket", kinds=["turn"], limit=1) == ["long"]
    assert (await api.cited("녹차를"))[0] == "korean"
    assert (await api.call("GET", "blocks/persona"))["text"] == "Be kind."
    for word in ("marzipan", "tamarind", "samovars", "persimmons", "rhubarb"):
        assert await in_store(api.node.store, word) == [], word


async def test_a_search_has_the_new_terms_before_the_store_does(waiting, start, old):
    async def postings(api):
        return {term: list(rows) for term, rows in (await api.service.cache.get(CODER)).postings.items()}

    before = await postings(waiting)
    assert set(index_terms("C++ C#")) <= before.keys()
    await job(waiting).run()
    await waiting.stop()
    assert await postings(await start(**old)) == before


async def test_the_resolver_finds_a_fact_by_its_new_terms(waiting):
    await job(waiting).run()
    store, facts = waiting.node.store, {each["id"]: each["text"] for each in await waiting.memories("coder")}
    hits = await store.match(Scope(CODER, [Tags(CODER).facts_by(None)]), index_terms("C++"), 9)
    assert [facts[hit.id] for hit in hits] == ["I love C++."]


async def test_no_passage_is_embedded_again(waiting):
    embedded = []

    async def embed(texts):
        embedded.extend(texts)
        return await waiting.node.embedder.embed(texts)

    before = with_index(await stored(waiting.node.store))
    await job(waiting, embedder=Wrapped(waiting.node.embedder, embed=embed)).run()
    assert not {each.searched_text[p.start : p.end] for each in before for p in each.passages}.intersection(embedded)
    after = with_index(await stored(waiting.node.store))
    assert [each.passages[0].packed for each in after] == [each.passages[0].packed for each in before]
