"""What follows from the table of calls."""

import grpc
import pytest
from google.protobuf import message_factory
from pydantic import BaseModel, create_model

from codegen import client, proto
from codegen.files import generated
from memstream.api import calls, schema
from memstream.api.calls import CALLS, Call
from memstream.api.grpc.methods import METHODS, Method
from memstream.api.grpc.server import SERVICE

LESSER = {"write": "reader", "manage": "writer", "admin": "writer"}
REQUIRED = {"user_id": "u", "id": "a", "name": "a", "text": "a", "version": 1, "path": "/memories/a"}
REQUIRED |= {
    "session_id": "s",
    "event_id": "e",
    "speaker": "p",
    "action": "replay",
    "turns": [{"user_id": "u", "content": "Hello."}],
    "all": True,
}


def least_request(call):
    return {
        name: REQUIRED[name]
        for name, field in call.request.model_fields.items()
        if field.is_required() or name == "all" or (call is CALLS["preview_erasure"] and name == "user_id")
    }


def test_the_generated_files_are_current():
    stale = [file.name for file, text in generated().items() if file.read_text(encoding="utf-8") != text]
    assert stale == [], "run `make format`"


def test_every_call_has_a_summary():
    assert [name for name, call in CALLS.items() if not call.summary] == []


async def test_every_face_refuses_a_key_below_the_right_of_a_call(start):
    api = await start(api_keys="reader:t:read,writer:t:write")
    guarded = {name: method for name, method in METHODS.items() if method.call.right in LESSER}
    assert len(guarded) > 20
    async with grpc.aio.insecure_channel(api.grpc_address) as channel:
        for name, method in guarded.items():
            call, fields = method.call, least_request(method.call)
            verb, path = call.route.format(**fields).split()
            query = {key: value for key, value in fields.items() if key in call.query_fields}
            body = {key: value for key, value in fields.items() if key not in (*query, *call.path_fields)}
            key = {"authorization": f"Bearer {LESSER[call.right]}"}
            reply = await api.http.request(verb, path, params=query, json=body, headers=key)
            assert (name, reply.status_code, call.right in reply.text) == (name, 403, True)

            message = message_factory.GetMessageClass(SERVICE.methods_by_name[name].input_type)
            sent = message(**{key: value for key, value in fields.items() if key not in method.implied})
            with pytest.raises(grpc.aio.AioRpcError) as raised:
                await channel.unary_unary(f"/{SERVICE.full_name}/{name}")(
                    sent.SerializeToString(), metadata=tuple(key.items())
                )
            assert (name, raised.value.code().name) == (name, "PERMISSION_DENIED")


def test_a_new_field_gets_the_next_number_and_moves_no_other(monkeypatch):
    before = proto.text().splitlines()
    request = create_model("Paging", __base__=schema.Paging, oldest_first=(bool, False))
    monkeypatch.setitem(METHODS, "GetLog", Method(Call("GET /v1/log", "read", request, schema.Log, calls.log.handler)))
    after = proto.text().splitlines()
    after.remove("  optional bool oldest_first = 4;")
    assert after == before


def test_a_new_call_reaches_the_proto_and_the_client(monkeypatch):
    class Counts(BaseModel):
        links: list[schema.Link]

    async def count(service, request):
        """How many."""

    call = Call("GET /v1/counts", "read", schema.User, Counts, count)
    monkeypatch.setitem(CALLS, "tally_links", call)
    monkeypatch.setitem(METHODS, "TallyLinks", Method(call))
    assert "rpc TallyLinks(TallyLinksRequest) returns (TallyLinksResponse);" in proto.text()
    assert "message TallyLinksResponse {\n  repeated Link links = 1;\n}" in proto.text()
    assert "tally_links = Method(TallyLinks)" in client.calls_module()
    assert "class Counts(Reply):\n    links: list[Link]" in client.replies_module()
