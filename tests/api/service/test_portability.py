import json

import grpc
import pytest

from memstream.api.v1 import memstream_pb2 as pb
from memstream.api.v1.memstream_pb2_grpc import MemstreamStub
from memstream.errors import Misconfigured
from memstream.recovery.backends import open_store
from memstream.settings import Settings
from support.client import eventually
from support.processes import memstream
from support.recovery import is_committed
from support.remains import in_store, on_disk, stored


async def live_a_little(api):
    await api.say("I live in Oslo.", event_id="oslo", timestamp="2020-01-01T09:00:00+05:30", metadata={"n": 2**60})
    await api.say_each(
        {"content": "I live in Busan.", "event_id": "e"}, {"content": "I live in Lima.", "event_id": "e", "op": "edit"}
    )
    await api.say_each({"content": "I love sleet.", "event_id": "gone"}, {"event_id": "gone", "op": "delete"})
    await api.edit((await api.memories())[0], confirmed=True, labels=["home"])
    await api.say("I live in Quito. Line\u2028break 😀")
    await api.call("DELETE", f"memories/{(await api.remember('I own a Volvo.'))['id']}")
    await api.summarized("Quito")


async def picture(api, user_id="u"):
    found = [await api.call("GET", path, user_id=user_id) for path in ("memories", "log", "proposals")]
    assert {proposal.pop("user_id") for proposal in found[-1]["proposals"]} == {user_id}
    results = await api.search("Where do I live?", user_id, now="2030-01-01")
    return found, sorted((r["kind"], r["text"], r["outdated"], r["recorded_at"]) for r in results)


async def load(api, lines, expect=200, **params):
    reply = await api.http.post("/v1/import", content=lines, params=params)
    assert reply.status_code == expect, reply.text
    return reply.json()


async def test_a_user_moves_to_weaviate_and_back_without_loss(start, cluster, tmp_path, endpoint):
    home = await start(summary_delay=0, data=tmp_path / "home")
    await live_a_little(home)
    trace = f"traces/{(await home.context('Where?'))['trace_id']}"
    traced = await home.call("GET", trace)
    away, back = await start(**cluster, **endpoint.as_model), await start(data=tmp_path / "back")
    lines = await home.export()
    assert await load(away, lines) == {"imported": lines.count("\n"), "skipped": 0}
    assert (await load(away, lines))["imported"] == 0
    await load(back, await away.export())
    assert await back.export() == lines
    assert await picture(home) == await picture(away) == await picture(back)
    assert await away.call("GET", trace) == traced
    assert await away.status("e") == await home.status("e")
    assert (await away.status("e"))["state"] == "resolved"
    assert not endpoint.calls

    await away.say("I love sleet.", event_id="gone")
    (proposal,) = (await away.call("GET", "proposals"))["proposals"]
    await away.call("POST", f"proposals/{proposal['id']}/approve")
    assert await away.facts() == ["I live in Quito."]


async def test_an_import_over_grpc_under_another_name_can_be_edited_like_the_original(start):
    api = await start(summary_delay=0)
    await live_a_little(api)
    async with grpc.aio.insecure_channel(api.grpc_address) as channel:
        stub = MemstreamStub(channel)
        await stub.Import(pb.ImportRequest(lines=(await stub.Export(pb.ExportRequest(user_id="u"))).lines, user_id="v"))
    assert await picture(api, "v") == await picture(api)
    await api.say({"event_id": "oslo", "op": "delete"}, user_id="v")
    assert ("Oslo" in await api.export("v"), "Oslo" in await api.export()) == (False, True)


async def test_a_long_history_is_paged_and_a_saved_file_reads_the_same(api):
    await api.say(*(f"Note {n}." for n in range(230)), role="assistant")
    lines = await api.export()
    await load(api, "\ufeff" + lines.replace("\n", "\r\n\r\n"), user_id="v")
    assert (await api.export("v")).count('"kind":"turn"') == 230


@pytest.mark.parametrize(
    ("change", "status", "message"),
    [
        ({"sources": []}, 422, "line 2: a record of the kind turn needs its event id"),
        ({"kind": "tombstone"}, 422, "line 2: a record of the kind tombstone is not"),
        ({"format_version": 99}, 422, "line 2: format version 99"),
        ({"text": "Something else."}, 409, "already has another version 1 of turn"),
    ],
)
async def test_a_bad_line_is_named_and_nothing_is_written(api, change, status, message):
    await api.say("Hello.")
    line = json.loads((before := await api.export()).splitlines()[0])
    lines = "\n".join(map(json.dumps, [line | {"sources": ["new"]}, line | change]))
    assert message in (await load(api, lines, status))["detail"]
    assert await api.export() == before


async def test_a_second_store_is_embedded_while_the_first_serves_and_then_takes_over(start, anywhere, endpoint):
    api = await start(**anywhere, summary_delay=0)
    await live_a_little(api)
    await api.say("I love zanzibarite.", user_id="erased")
    await api.call("PUT", "policy", {"instructions": "Keep hobbies."}, user_id=None)
    await eventually(lambda: is_committed(api))
    code, output, errors = await memstream("store", "reembed", "--into", "second", **anywhere, **endpoint.as_embedder)
    assert (code, "--collection second" in output) == (0, True), errors

    assert "not retired" in (await memstream("store", "empty", **anywhere))[2]
    await api.say("I love kayaking.")
    await api.summarized("kayaking")
    await api.call("DELETE", "users", user_id="erased")
    expected = await picture(api)
    await api.stop()
    api = await start(**anywhere, stages=["indexer"])  # so that a command with the old vectors is still queued
    await api.send("I love chess.", user_id="late", event_id="late")
    await eventually(lambda: api.metric("memstream_consumer_lag_messages", stage="committer"))
    await api.stop()

    api = await start(**anywhere, **endpoint.as_embedder, collection="second")
    await api.reaches("resolved", "late", "late")
    assert (await picture(api), await api.texts("chess", "late")) == (expected, ["I love chess."] * 2)
    assert await in_store(api.node.store, "zanzibarite") == []
    assert (await api.call("GET", "policy", user_id=None))["instructions"] == "Keep hobbies."
    async with open_store(Settings(**anywhere)) as retired:
        assert await stored(retired) == []
    await api.call("DELETE", "users")
    assert "kafka" in anywhere or on_disk(anywhere["data"], "kayaking") == []
    await api.stop()
    with pytest.raises(Misconfigured, match="has taken over"):
        await start(**anywhere)
