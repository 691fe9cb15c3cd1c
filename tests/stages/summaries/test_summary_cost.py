"""What summaries cost, in model calls and in records."""

import json

import pytest

from memstream.log.topics import CHANGES
from memstream.memory.ids import overview_id, owner_of
from memstream.memory.tags import Tags
from memstream.telemetry import metrics
from support.client import eventually
from support.endpoint import PROBE, error

TURN_LANE = ["indexer", "committer"]


async def caught_up(api, *stages):
    for stage in stages:

        async def is_done(stage=stage):
            finished, (_, ends) = await api.node.log.committed(stage, CHANGES), await api.node.log.bounds(CHANGES)
            return all(finished.get(partition, 0) == end for partition, end in ends.items())

        await eventually(is_done)


async def backlog_of(start, endpoint, *turns):
    """A summarizer that starts with these turns waiting for it."""
    api = await start(**endpoint.as_model, stages=TURN_LANE)
    await api.say_each(*turns, wait="searchable")
    await api.stop()
    return await start(**endpoint.as_model, stages=[*TURN_LANE, "summarizer"], summary_delay=0)


def summarized(endpoint):
    return [[line["text"] for line in call["messages"]] for call in endpoint.calls["summary"]]


@pytest.mark.parametrize("queue", [1, 3, 10_000])
async def test_a_full_queue_costs_no_more_model_calls(start, endpoint, monkeypatch, queue):
    monkeypatch.setattr("memstream.runtime.dispatch.dispatcher.MAX_QUEUED_MESSAGES", queue)
    turns = [{"user_id": user, "content": f"{user} {n}"} for n in range(6) for user in "abcd"]
    await caught_up(await backlog_of(start, endpoint, *turns), "summarizer")
    assert sorted(summarized(endpoint)) == [[f"{user} {n}" for n in range(6)] for user in "abcd"]


async def test_the_message_of_a_turn_that_was_taken_in_is_not_queued(start, endpoint, monkeypatch):
    monkeypatch.setattr("memstream.runtime.dispatch.dispatcher.MAX_QUEUED_MESSAGES", 1)
    handled = metrics.STAGE_MESSAGES.labels("summarizer")._value
    before = handled.get()
    await caught_up(await backlog_of(start, endpoint, "One.", "Two.", "Three."), "summarizer")
    assert (summarized(endpoint), handled.get() - before) == ([["One.", "Two.", "Three."]], 1)


async def test_a_refused_turn_further_on_fails_only_itself(start, endpoint, monkeypatch):
    monkeypatch.setattr("memstream.runtime.dispatch.dispatcher.MAX_QUEUED_MESSAGES", 1)
    endpoint.refuse = lambda body: error(400) if "Forbidden." in json.dumps(body) else None
    api = await backlog_of(start, endpoint, "One.", "Forbidden.", "Three.")
    await caught_up(api, "summarizer")
    assert [call for call in summarized(endpoint) if call != [PROBE]] == [["One."], ["Three."]]
    assert len(await api.dead_letters()) == 1


async def test_a_turn_that_is_edited_or_deleted_further_on_is_not_taken_in(start, endpoint, monkeypatch):
    monkeypatch.setattr("memstream.runtime.dispatch.dispatcher.MAX_QUEUED_MESSAGES", 1)
    said = [{"content": text, "event_id": text} for text in ("One.", "Wrong.", "Secret.")]
    changes = [{"content": "Right.", "event_id": "Wrong.", "op": "edit"}, {"event_id": "Secret.", "op": "delete"}]
    await caught_up(await backlog_of(start, endpoint, *said, *changes), "summarizer")
    assert summarized(endpoint) == [["One."], ["Right."]]


async def test_the_overview_is_written_again_only_when_it_changes(start):
    api, owner = await start(summary_delay=0), owner_of("default", "u")

    async def versions_after(text, session_id, day):
        await api.say(text, session_id=session_id, timestamp=f"2025-01-0{day}")
        await caught_up(api, "summarizer", "reflector")
        return len(await api.node.store.find([Tags(owner).id(overview_id(owner))]))

    assert await versions_after("I started the atlas project.", "a", 1) == 0
    assert await versions_after("I sold a rare map of the northern islands.", "b", 2) == 1
    assert await versions_after("Thanks a lot.", "b", 2) == 1
    assert await versions_after("I bought a large brass telescope for watching distant winter comets.", "b", 2) == 2


async def test_a_single_long_session_is_not_read_again_for_an_overview(start, monkeypatch):
    api = await start(summary_delay=0, stages=[*TURN_LANE, "summarizer", "reflector"])
    summaries, find, read = Tags(owner_of("default", "u")).kind("summary"), api.node.store.find, []

    async def counting(tags, **bounds):
        found = await find(tags, **bounds)
        read.extend([len(found)] if summaries in tags else [])
        return found

    monkeypatch.setattr(api.node.store, "find", counting)
    for number in range(3):
        await api.say(f"I love riddle{number}.", wait="searchable")
        await caught_up(api, "summarizer", "reflector")
    assert read == [1, 1, 1]
    await api.say("I love chess.", session_id="other", wait="searchable")
    await eventually(lambda: find([Tags(owner := owner_of("default", "u")).id(overview_id(owner))]))
