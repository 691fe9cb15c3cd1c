import asyncio
import json
import subprocess
import sys
from pathlib import Path

import grpc
import pytest
from google.protobuf.json_format import MessageToDict

from memstream.api import schema
from memstream.api.grpc.methods import METHODS
from memstream.api.grpc.server import SERVICE
from memstream.api.v1 import memstream_pb2 as pb
from memstream.api.v1.memstream_pb2_grpc import MemstreamStub
from memstream.memory.wire import encode
from memstream.store import manifest


@pytest.fixture
async def stub(api):
    async with grpc.aio.insecure_channel(api.grpc_address) as channel:
        yield MemstreamStub(channel)


async def test_grpc_and_http_see_the_same_memory(api, stub):
    turns = [
        pb.Turn(user_id="u", content="I live in Oslo.", timestamp="2022-01-01T09:00:00+01:00", metadata={"n": 7}),
        pb.Turn(user_id="u", content="I moved to Busan.", event_id="e"),
        pb.Turn(user_id="u", content="I like tea.", infer=False),
        pb.Turn(user_id="u", role="assistant"),
    ]
    published = await stub.PublishTurns(pb.PublishTurnsRequest(turns=turns, wait="resolved"))
    assert (published.reached, published.event_ids[1]) == (True, "e")
    assert (await stub.GetTurnStatus(pb.GetTurnStatusRequest(user_id="u", event_id="e"))).state == "resolved"

    options = {"user_id": "u", "query": "Where do I live?", "now": "2030-01-01", "explain": True}
    results = (await stub.Search(pb.SearchRequest(**options))).results

    def set_fields(result):
        return {key: value for key, value in result.items() if value or key in ("metadata", "relevance")}

    over_grpc = (MessageToDict(each, preserving_proto_field_name=True) for each in results)
    assert list(map(set_fields, over_grpc)) == list(map(set_fields, await api.search(**options)))
    assert [each.text for each in (await stub.Search(pb.SearchRequest(**options, metadata={"n": 7}))).results] == [
        "I live in Oslo."
    ]
    context = await stub.GetContext(pb.GetContextRequest(**options, max_tokens=60))
    assert context.text == (await api.context(**options, max_tokens=60))["text"] != ""

    added = await stub.AddMemory(pb.AddMemoryRequest(user_id="u", text="Answer briefly.", type="rule"))
    assert await stub.GetMemory(pb.MemoryRequest(user_id="u", id=added.id)) == added
    first = await stub.ListMemories(pb.ListMemoriesRequest(user_id="u", limit=1))
    second = await stub.ListMemories(pb.ListMemoriesRequest(user_id="u", cursor=first.next_cursor))
    assert (list(second.memories), second.next_cursor) == ([added], "")
    history = await stub.GetMemoryHistory(pb.MemoryRequest(user_id="u", id=first.memories[0].id))
    assert [(each.text, each.current) for each in history.versions] == [
        ("I live in Oslo.", False),
        ("I moved to Busan.", True),
    ]


async def test_messages_stand_in_for_a_query_and_a_session_can_be_left_out(api, stub):
    await api.say("I live in Oslo.", session_id="old")
    await api.say("I like tea.", session_id="this")
    messages = [{"role": "assistant", "content": "Hello."}, {"role": "tool"}, {"content": "Where do I live?"}]
    options = {"user_id": "u", "messages": messages, "exclude_session_id": "this", "now": "2999-01-01", "explain": True}
    results = (await stub.Search(pb.SearchRequest(**options))).results
    assert {each.text for each in results} == {"I live in Oslo."}
    assert [(each.relevance, list(each.reasons)) for each in results] == [
        (each["relevance"], each["reasons"]) for each in await api.search(None, **options)
    ]


async def test_a_zero_cut_off_and_a_false_profile_are_told_from_absent_ones(api, stub):
    await api.say("I am allergic to peanuts.", "The ferry was late again.")

    async def sections(**options):
        context = await stub.GetContext(pb.GetContextRequest(user_id="u", query="Thanks!", explain=True, **options))
        return {(each.section, each.HasField("relevance"), bool(each.reasons)) for each in context.items}

    assert await sections() == {("profile", False, True)}
    assert await sections(profile=False) == set()
    assert await sections(min_relevance=0) >= {("profile", False, True), ("turn", True, True)}


async def test_the_profile_is_the_same_as_over_http(api, stub):
    await api.remember("I am allergic to peanuts.", metadata={"n": 7})
    await api.remember("I live in Oslo.")
    profile = await stub.GetProfile(pb.GetProfileRequest(user_id="u", kinds=["fact"], metadata={"n": 7}))
    assert profile.text == (await api.get("/v1/profile", user_id="u", metadata='{"n": 7}'))["text"]
    assert [each.section for each in profile.items] == ["profile"]


@pytest.mark.parametrize(
    ("method", "message", "code", "detail"),
    [
        ("Search", pb.SearchRequest(query="x"), "INVALID_ARGUMENT", "user_id"),
        ("Search", pb.SearchRequest(user_id="u", query="x", limit=0), "INVALID_ARGUMENT", "limit"),
        ("Search", pb.SearchRequest(user_id="u", query="x", metadata={"n": float("nan")}), "INVALID_ARGUMENT", "NaN"),
        ("Search", pb.SearchRequest.FromString(b"\n\x01u\x12\x01x\xf8\x07\x01"), "INVALID_ARGUMENT", "does not know"),
        (
            "PublishTurns",
            pb.PublishTurnsRequest(turns=[pb.Turn(user_id="u", content="x" * 5_000_000)]),
            "INVALID_ARGUMENT",
            "over the limit",
        ),
        ("GetMemory", pb.MemoryRequest(user_id="u", id="none"), "NOT_FOUND", "no such memory"),
        ("Search", pb.SearchRequest(user_id="u"), "INVALID_ARGUMENT", "either query or messages"),
        ("Search", pb.SearchRequest(user_id="u", query="x", messages=[{"content": "x"}]), "INVALID_ARGUMENT", "either"),
    ],
    ids=["no user", "zero limit", "NaN", "unknown field", "too large", "unknown memory", "neither", "both"],
)
async def test_an_error_has_its_code_and_names_the_cause(stub, method, message, code, detail):
    with pytest.raises(grpc.aio.AioRpcError) as raised:
        await getattr(stub, method)(message)
    assert (raised.value.code().name, detail in raised.value.details()) == (code, True)


async def test_grpcurl_needs_only_reflection(api, grpcurl, monkeypatch):
    async def call(*arguments, body=None):
        command = [grpcurl, "-plaintext", *(["-d", json.dumps(body)] if body else []), api.grpc_address, *arguments]
        return (await asyncio.to_thread(subprocess.run, command, capture_output=True, text=True, check=True)).stdout

    assert "memstream.v1.Memstream" in (await call("list")).split()
    turns = {"turns": [{"user_id": "u", "content": "I like tea.", "metadata": {"a": "b"}}], "wait": "resolved"}
    assert json.loads(await call("memstream.v1.Memstream/PublishTurns", body=turns))["reached"]
    found = json.loads(await call("memstream.v1.Memstream/Search", body={"user_id": "u", "query": "tea"}))
    assert (found["results"][0]["text"], found["results"][0]["metadata"]) == ("I like tea.", {"a": "b"})

    health = ["grpc.health.v1.Health/Check"]
    assert json.loads(await call(*health, body={"service": "memstream.v1.Memstream"})) == {"status": "SERVING"}
    replaying = (await manifest.read_manifest(api.node.store)).model_copy(update={"replaying": True})
    await api.node.store.write_manifest(encode(replaying))
    await asyncio.sleep(api.node.settings.timing.store_check)
    assert json.loads(await call(*health)) == {"status": "NOT_SERVING"}


@pytest.mark.parametrize("method", list(SERVICE.methods), ids=lambda method: method.name)
def test_the_proto_takes_every_option_that_http_does(method):
    shared = {"as_of", "known_at"} if method.input_type.name == "MemoryRequest" else set()
    own = METHODS[method.name]
    given = set(method.input_type.fields_by_name) - set(own.ignored) | set(own.implied)
    assert given - shared == set(own.call.request.model_fields) - shared


def test_the_proto_has_every_field_of_a_result():
    models = [schema.Blamed, schema.FactResult, schema.TextResult]
    assert set(pb.Item.DESCRIPTOR.fields_by_name) == {name for model in models for name in model.model_fields}
    assert set(pb.Context.Citation.DESCRIPTOR.fields_by_name) == set(schema.Citation.model_fields)


async def test_every_http_call_has_a_method(api):
    calls = [len(methods) for path, methods in (await api.get("/openapi.json"))["paths"].items() if "/v1/" in path]
    assert len(SERVICE.methods) == sum(calls) + 1  # one route both replays and discards


def test_the_generated_code_is_that_of_the_proto(tmp_path):
    root, name = Path(pb.__file__).parents[3], "memstream/api/v1/memstream"
    subprocess.run(
        [sys.executable, "-m", "grpc_tools.protoc", f"-I{root}", f"--python_out={tmp_path}", f"{name}.proto"],
        check=True,
    )
    assert (tmp_path / f"{name}_pb2.py").read_text() == Path(pb.__file__).read_text(), "run `make format`"


async def test_policy_usage_conversations_events_and_shared_memory_are_there_too(api, stub):
    policy = {"categories": [{"name": "food"}], "redaction": {"cards": False}, "retain": {"turn": 30}}
    stored = await stub.PutPolicy(pb.PutPolicyRequest(**policy, tokens_per_day=2**40, version=0))
    assert (stored.version, stored.tokens_per_day, stored.redaction.HasField("keys")) == (1, 2**40, False)
    assert (await api.get("/v1/policy"))["retain"] == {"turn": 30}
    tried = await stub.DryRunPolicy(pb.DryRunPolicyRequest(turns=[{"content": "I like tea."}]))
    assert [fact.text for fact in tried.facts] == ["I like tea."]

    await api.say("I live in Oslo.", user_id="team")
    found = await stub.Search(pb.SearchRequest(user_id="u", query="Oslo", shared=["team"]))
    assert {result.user_id for result in found.results} == {"team"}
    [turn] = (await stub.ListTurns(pb.ListTurnsRequest(user_id="team", include_status=True))).turns
    assert (turn.text, turn.status.state) == ("I live in Oslo.", "resolved")
    assert [event.data.op for event in (await stub.ListEvents(pb.ListEventsRequest())).events] == ["add"]
    assert (await stub.GetUsage(pb.GetUsageRequest())).total.searches == 1
    assert (await stub.PreviewErasure(pb.PreviewErasureRequest(user_id="team"))).removed.memories == 1
