"""A replica decodes only the changes that it needs, and still counts every turn's lag."""

from datetime import UTC, datetime

import pytest

from memstream.log import feed
from memstream.memory.arrivals import peek_arrivals
from memstream.memory.ids import owner_of
from memstream.memory.messages import Change
from memstream.memory.wire import Position, encode
from support.client import eventually

LAG = "memstream_ingest_to_available_seconds_count"


@pytest.fixture
def decoded(monkeypatch):
    """The owners whose changes the feed has decoded."""
    owners, decode = [], feed.decode

    def noting(model, value):
        owners.append((change := decode(model, value)).owner)
        return change

    monkeypatch.setattr(feed, "decode", noting)
    return owners


async def test_changes_of_users_who_are_not_cached_are_counted_but_not_decoded(start, anywhere, decoded):
    api = await start(**anywhere, stages=["indexer", "committer"])
    await api.search("anything", "cached")
    before = await api.metric(LAG, lane="turn")
    for user_id in ("absent", "cached"):
        await api.send("I live in Oslo.", user_id=user_id, metadata={"a": 1, "arrivals": "soon"})

    async def both_are_counted():
        return await api.metric(LAG, lane="turn") == before + 2

    await eventually(both_are_counted)
    assert decoded == [owner_of("default", "cached")]
    assert await api.texts(user_id="cached") == await api.texts(user_id="absent") == ["I live in Oslo."]


def test_only_the_changes_own_last_field_is_read_as_its_arrivals():
    at = Position(topic="commands", partition=0, offset=0, time=datetime.now(UTC))
    change = Change(tenant="t", user_id="u", command_id="c", position=at, outcome="applied")
    assert peek_arrivals(encode(change.model_copy(update={"arrivals": (("fact", 1.5),)}))) == [("fact", 1.5)]
    assert peek_arrivals(encode(change)) == []
    assert peek_arrivals(encode(change)[:-1] + b',"records":[{"metadata":{"a":1,"arrivals":[["turn",1]]}}]}') == []
    assert peek_arrivals(b'{"format_version":2,"tenant":"t"}') is None
