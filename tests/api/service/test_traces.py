import asyncio
import json

import orjson
import pytest
from hypothesis import given
from hypothesis import strategies as st

from memstream.errors import Unavailable
from memstream.log.topics import COMMANDS
from memstream.memory.ids import digest
from memstream.memory.records import RECORD
from memstream.memory.values import Cite
from memstream.memory.wire import decode, encode
from support.processes import memstream
from support.records import record

ANY_ID = st.one_of(st.binary(min_size=16, max_size=16).map(bytes.hex), st.sampled_from(["mine", "A" * 32]))


async def stored_traces(api, user_id="u"):
    """Once everything that was sent before is stored."""
    await asyncio.gather(*api.service.background)
    await api.remember("I am up to date.", user_id)
    lines = map(json.loads, (await api.export(user_id)).splitlines())
    return [line for line in lines if line["kind"] == "trace"]


@given(st.lists(st.builds(Cite, id=ANY_ID, version=st.integers(-1, 10**9)), max_size=5))
def test_a_trace_reads_back_with_the_same_cites(cites):
    trace = record(1, kind="trace", cites=tuple(cites))
    assert decode(RECORD, encode(trace)) == trace


def test_an_item_takes_23_bytes():
    cites = [Cite(id=digest(number), version=1 + number) for number in range(60)]
    assert len(encode(record(1, kind="trace", cites=cites))) - len(encode(record(1, kind="trace"))) <= 23 * 60


@pytest.mark.parametrize("version", [1, 2])
def test_a_trace_of_an_earlier_format_is_read(version):
    cites = [{"id": digest(1)}, {"id": digest(2), "version": 3}]
    fields = orjson.loads(encode(record(1, kind="trace"))) | {"format_version": version, "cites": cites}
    del fields["packed_cites"]
    assert decode(RECORD, orjson.dumps(fields)).cites == (Cite(id=digest(1)), Cite(id=digest(2), version=3))


async def test_a_call_can_keep_no_trace(api):
    memory = await api.remember("I live in Oslo.")
    untraced = await api.context("Where?", trace=False)
    assert ("Oslo" in untraced["text"], untraced["trace_id"]) == (True, "")
    _, output, notes = await memstream("context", "--user", "u", "--no-trace", "Where?", url=api.url)
    assert ("Oslo" in output, "trace" in notes) == (True, False)
    id = (await api.context("Where?"))["trace_id"]
    assert [(each["id"], each["cites"]) for each in await stored_traces(api)] == [(id, [{"id": memory["id"]}])]


async def test_a_deployment_can_keep_no_traces_and_still_reads_those_that_it_has(start):
    api = await start()
    await api.remember("I live in Oslo.")
    id = (await api.context("Where?"))["trace_id"]
    await api.stop()
    api = await start(no_traces=True)
    assert (await api.context("Where?", trace=True))["trace_id"] == ""
    assert [each["id"] for each in await stored_traces(api)] == [id]
    assert [item["text"] for item in (await api.call("GET", f"traces/{id}"))["items"]] == ["I live in Oslo."]


async def test_waiting_traces_share_a_publish_and_survive_an_outage(start, monkeypatch):
    monkeypatch.setattr("memstream.api.service.reading.trace_writer.RETRY_SECONDS", 0)
    api = await start(stages=["committer"])
    for user in "uv":
        await api.remember("I live in Oslo.", user)
    publish, is_back, batches = api.node.log.publish, asyncio.Event(), []

    async def failing_once(messages):
        if messages and messages[0].topic == COMMANDS and b'"kind":"trace"' in messages[0].value:
            if not is_back.is_set():
                await is_back.wait()
                await publish(messages)  # only the answer is lost
                raise Unavailable("scripted")
            batches.append([len(orjson.loads(message.value)["drafts"]) for message in messages])
        await publish(messages)

    monkeypatch.setattr(api.node.log, "publish", failing_once)
    ids = [(await api.context("Where?", user))["trace_id"] for user in "uuvuv"]
    is_back.set()
    stored = [each["id"] for user in "uv" for each in await stored_traces(api, user)]
    assert (sorted(stored), batches) == (sorted(ids), [[1], [2, 2]])
