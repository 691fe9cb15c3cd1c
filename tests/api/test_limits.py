"""No request costs more than its limits allow, whichever face it comes by."""

import asyncio
import json
import threading
import tracemalloc
from contextlib import asynccontextmanager
from urllib.parse import urlsplit

import grpc
import pytest

from memstream.api import bodies
from memstream.api.calls import CALLS
from memstream.api.grpc.server import SERVICE
from memstream.api.v1 import memstream_pb2 as pb
from memstream.api.v1.memstream_pb2_grpc import MemstreamStub
from memstream.errors import TooLarge
from memstream.memory.input import fields
from memstream.memory.input.turns import MAX_VALUES, read_json
from support.client import eventually
from support.endpoint import error

ASK = {"user_id": "u", "query": "tea"}
JSON = {"Content-Type": "application/json"}
WRONG = [0] * 400_000


@asynccontextmanager
async def upload(api, path, length, sent=b"", key="none"):
    """A request of which only `sent` has been sent."""
    address = urlsplit(api.url)
    reader, writer = await asyncio.open_connection(address.hostname, address.port)
    head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: {length}\r\n"
    writer.write(f"{head}Authorization: Bearer {key}\r\n\r\n".encode() + sent)
    try:
        yield reader, writer
    finally:
        writer.close()


def unbounded_lists(schema, path=""):
    if isinstance(schema, list):
        return [found for each in schema for found in unbounded_lists(each, path)]
    if not isinstance(schema, dict):
        return []
    own = [path] if schema.get("type") == "array" and "maxItems" not in schema else []
    return own + [found for name, each in schema.items() for found in unbounded_lists(each, f"{path}/{name}")]


@pytest.mark.parametrize("name", CALLS)
def test_every_list_of_every_request_has_a_limit(name):
    assert unbounded_lists(CALLS[name].request.model_json_schema()) == []


@pytest.mark.parametrize(
    ("path", "body"),
    [
        *(("/v1/search", ASK | {name: WRONG}) for name in ("kinds", "types", "features", "wait_for", "messages")),
        ("/v1/search", ASK | {str(number): 0 for number in range(200_000)}),
        ("/v1/turns", {"turns": WRONG}),
        ("/v1/dead-letters/replay", {"ids": WRONG[:300_000]}),
        ("/mem0/v3/memories/search/", {"query": "tea", "categories": WRONG[:150_000], "fields": WRONG[:150_000]}),
    ],
    ids=lambda each: each if isinstance(each, str) else list(each)[-1],
)
async def test_a_long_list_of_wrong_values_is_refused_with_a_few_errors_and_little_memory(api, path, body):
    content = json.dumps(body).encode()
    tracemalloc.start()
    try:
        reply = await api.http.post(path, content=content, headers=JSON)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert (reply.status_code, len(reply.content) < 5000, peak < 20 * len(content)) == (422, True, True), reply.text


def test_values_are_counted_before_parsing_and_text_does_not_count():
    assert read_json(json.dumps({"content": '1,[{\\"' * MAX_VALUES}))
    for flood in ("[]", "{}", "0", '""', '"\\\\"'):
        with pytest.raises(TooLarge):
            read_json(f"[{','.join([flood] * (MAX_VALUES + 1))}]")


async def test_grpc_has_the_same_limits(api):
    async with grpc.aio.insecure_channel(api.grpc_address) as channel:
        publish = channel.unary_unary(f"/{SERVICE.full_name}/PublishTurns")
        empty_turn = pb.PublishTurnsRequest(turns=[pb.Turn()]).SerializeToString()
        for call, cause in (
            (publish(empty_turn * 3_000_000), "more than 500,000 values"),
            (publish(b"\xff" * 20), "not a protobuf message"),
            (MemstreamStub(channel).Search(pb.SearchRequest(**ASK, kinds=["x"] * 200_000)), "at most 100 items"),
            (MemstreamStub(channel).AddMemory(pb.AddMemoryRequest(text="x" * 2**21)), "limit of 1,048,576 bytes"),
        ):
            with pytest.raises(grpc.aio.AioRpcError) as refusal:
                await call
            assert (refusal.value.code(), cause in refusal.value.details()) == (grpc.StatusCode.INVALID_ARGUMENT, True)


@pytest.mark.parametrize(("path", "limit"), [("/v1/memories", 2**20), ("/mcp", 2**22), ("/v1/turns", 2**26)])
async def test_a_body_over_its_routes_limit_is_refused_before_it_is_sent(api, path, limit):
    async with upload(api, path, limit + 1) as (reply, _):
        assert b" 413 " in await reply.readline()


async def test_a_body_of_undeclared_length_is_refused_at_the_limit(api):
    async def endless():
        for _ in range(3):
            yield b" " * 2**19

    assert (await api.http.post("/v1/memories", content=endless(), headers=JSON)).status_code == 413


async def test_a_stalled_upload_times_out(api, monkeypatch):
    monkeypatch.setattr(bodies, "STALL_SECONDS", 0.2)
    async with upload(api, "/v1/turns", 1000, b"{") as (reply, _):
        assert b" 408 " in await reply.readline()

    async def nothing():
        await asyncio.Event().wait()
        yield b""

    async with grpc.aio.insecure_channel(api.grpc_address) as channel:
        call = channel.stream_unary(f"/{SERVICE.full_name}/AddMemory")(nothing())
        assert await call.code() == grpc.StatusCode.DEADLINE_EXCEEDED


async def test_one_tenants_uploads_leave_room_for_searches_and_for_other_tenants(start, monkeypatch):
    monkeypatch.setattr(bodies, "MAX_BYTES_IN_FLIGHT", 2**20)
    api, large = await start(api_keys="a:a:admin,b:b:admin"), json.dumps({"turns": []}).ljust(300_000)

    async def status(key, path="/v1/turns", content=large):
        return (await api.http.post(path, content=content, headers=JSON | {"X-API-Key": key})).status_code

    async def answers(wanted):
        return await status("a") == wanted

    async with upload(api, "/v1/turns", 2**20, b" " * 500_000, key="a"):
        await asyncio.sleep(0.3)
        await eventually(lambda: answers(429))
        assert (await status("b"), await status("a", "/v1/search", json.dumps(ASK))) == (202, 200)
    await eventually(lambda: answers(202))


async def test_a_client_that_leaves_frees_its_waiter_and_its_turn_is_kept(modelled, endpoint):
    endpoint.script["extraction"] = lambda _: error(503)
    body = json.dumps({"turns": [{"user_id": "u", "content": "I like tea."}]}).encode()
    async with upload(modelled, "/v1/turns?wait=resolved&timeout=600", len(body), body):
        await eventually(lambda: endpoint.calls["extraction"])
        assert modelled.node.feed._watchers
    await eventually(lambda: not modelled.node.feed._watchers, seconds=20)
    assert await modelled.texts("tea") == ["I like tea."]


async def test_a_long_text_is_never_redacted_on_the_event_loop(api, monkeypatch):
    redact, threads, long = fields.redact, [], "1234 " * 5000

    def noting(text):
        threads.extend([threading.current_thread()] if len(text) >= len(long) else [])
        return redact(text)

    monkeypatch.setattr(fields, "redact", noting)
    await api.say(long)
    await api.search(long)
    await api.post("/mem0/v3/memories/add/", {"user_id": "u", "messages": [{"role": "user", "content": long}]})
    async with grpc.aio.insecure_channel(api.grpc_address) as channel:
        turns = [pb.Turn(user_id="u", content=long)]
        await MemstreamStub(channel).PublishTurns(pb.PublishTurnsRequest(turns=turns, wait="searchable"))
    assert (len(threads) >= 7, threading.main_thread() in threads) == (True, False)


async def test_concurrent_edits_of_one_memory_each_cost_one_command(api):
    memory, before = await api.remember("Likes tea."), await api.metric("memstream_commands_total")
    await asyncio.gather(*(api.edit(memory, metadata={f"k{n}": n}) for n in range(40)))
    assert await api.metric("memstream_commands_total") - before == 40
    [stored] = await api.memories()
    assert (stored["version"], len(stored["metadata"])) == (41, 40)


async def test_metadata_with_ever_new_keys_costs_the_cache_about_its_bytes_and_still_filters(api):
    turns = [{"content": f"I like tea {n}.", "metadata": {f"{n}-{k}": "v" for k in range(900)}} for n in range(20)]
    await api.say(*turns)
    [found] = await api.search("tea", kinds=["turn"], metadata={"7-899": "v"})
    assert (found["text"], found["metadata"]) == (turns[7]["content"], turns[7]["metadata"])
    assert [each["metadata"] for each in await api.search("tea", kinds=["fact"], metadata={"7-1": "v"})] == [
        turns[7]["metadata"]
    ]
    assert api.service.cache.nbytes < 5 * len(json.dumps(turns))
    await api.context("tea")


@pytest.mark.parametrize("together", [False, True])
async def test_a_turn_dated_far_in_the_future_does_not_outrank_what_is_said_later(api, together):
    turns = [{"content": "I live in Oslo.", "timestamp": "2205-01-01T00:00:00Z"}, "We moved to Busan."]
    await (api.say(*turns) if together else api.say_each(*turns))
    assert await api.facts() == ["We moved to Busan."]
    assert "Busan" in (await api.search("Where do I live?"))[0]["text"]


async def test_nor_does_an_edit_dated_so(api):
    await api.say("One.", event_id="e")
    await api.say("Two.", event_id="e", op="edit", timestamp="2205-01-01")
    await api.say("Three.", event_id="e", op="edit", timeout=10)
    assert await api.texts(kinds=["turn"]) == ["Three."]
