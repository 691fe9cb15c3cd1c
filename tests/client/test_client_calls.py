"""Each call, against the real service."""

import asyncio
import inspect
import json
import pickle
import ssl
from datetime import UTC, datetime, timedelta, timezone

import pytest
import trustme
from openai.types.chat import ChatCompletionMessage
from relay import relaying

from memstream.api.http.app import create_app
from memstream.api.http.server import listen, serving
from memstream.client import AsyncClient, Client, Turn, errors, replies
from support.endpoint import always

USER = "a/b &ü?=#"


@pytest.fixture
async def client(api):
    async with AsyncClient(api.url) as client:
        yield client


async def test_a_published_turn_is_found_cited_and_traced(client):
    said_at = datetime(2025, 3, 14, 10, tzinfo=timezone(timedelta(hours=9)))
    turn = Turn(user_id=USER, content="I live in Busan.", timestamp=said_at, metadata={"channel": "web"})
    published = await client.publish(iter([turn]), wait="resolved")
    [event_id] = published.event_ids
    assert published.reached and "event_id" not in turn
    assert (await client.turn_status(USER, event_id)).state == "resolved"

    found = (await client.search(USER, "Where do I live?", explain=True, metadata={"channel": "web"})).results
    assert {type(each) for each in found} == {replies.FactResult, replies.TextResult}
    assert all(each.sources == [event_id] and each.explain for each in found)
    assert {each.timestamp.isoformat() for each in found} == {said_at.isoformat()}
    assert (await client.search(USER, "Where do I live?", as_of=said_at - timedelta(days=1))).results == []

    context = await client.context(USER, "Where do I live?", max_tokens=200)
    assert "Busan" in context.text
    assert [item.id for item in (await client.trace(USER, context.trace_id)).items] == [i.id for i in context.items]
    assert (await client.blame(USER, (await client.list_memories(USER)).memories[0].id)).versions[0].turns[0].role


async def test_both_clients_take_messages_with_the_openai_sdks_objects_among_them(api, client):
    await api.say("I live in Busan.", session_id="old")
    await api.say("I like tea.", session_id="this")
    call = {"id": "c", "type": "function", "function": {"name": "look", "arguments": "{}"}}
    messages = (
        ChatCompletionMessage(role="assistant", content="Hello."),
        {"role": "user", "content": "Where do I live?"},
        ChatCompletionMessage(role="assistant", content=None, tool_calls=[call]),
    )
    found = (await client.search("u", messages=messages, exclude_session_id="this", explain=True)).results
    assert {each.text for each in found} == {"I live in Busan."}
    assert all(0 <= each.relevance <= 1 and each.reasons for each in found)
    with Client(api.url) as blocking:
        context = await asyncio.to_thread(blocking.context, "u", messages=messages, profile=False, min_relevance=0)
    assert ("Busan" in context.text, "tea" in context.text, "Profile:" in context.text) == (True, True, False)
    with pytest.raises(errors.Invalid, match="either query or messages"):
        await client.search("u")


async def test_the_profile_is_filtered_by_lists_times_and_metadata(client):
    metadata = {"team": "a&b ü", "n": [7]}
    kept = await client.add_memory(USER, "I am allergic to peanuts.", metadata=metadata)
    await client.add_memory(USER, "I live in Busan.")
    later = datetime(2999, 1, 1, tzinfo=timezone(timedelta(hours=9)))
    profile = await client.profile(USER, kinds=("fact", "turn"), metadata=metadata, as_of=later)
    assert [(each.id, each.section) for each in profile.items] == [(kept.id, "profile")]
    assert len((await client.profile(USER, metadata={})).items) == 2
    with pytest.raises(errors.Invalid, match="kinds"):
        await client.profile(USER, kinds=[])


async def test_an_option_that_is_not_given_is_not_sent_and_each_result_has_its_own_type(api):
    await api.say("I live in Busan.")
    async with relaying(api.url) as relay, AsyncClient(relay.url) as client:
        found = await client.search("u", "Busan")
        await client.context("u", "Busan")
    assert {type(each) for each in found.results} == {replies.FactResult, replies.TextResult}
    assert [json.loads(body) for _, _, body in relay.seen] == [{"user_id": "u", "query": "Busan"}] * 2


async def test_a_memory_is_edited_retracted_and_reverted_with_its_history(client):
    began = datetime.now(UTC) - timedelta(seconds=1)
    id = (await client.add_memory(USER, "Likes tea.", expires_at="2999-01-01", labels=["drinks"])).id
    edited = await client.edit_memory(USER, id, text="Likes coffee.", version=1)
    assert (edited.version, edited.expires_at.year, edited.labels) == (2, 2999, ["drinks"])
    assert (await client.diff_versions(USER, id)).fields == ["text"]
    assert (await client.edit_memory(USER, id, expires_at=None)).expires_at is None
    with pytest.raises(errors.Conflict):
        await client.retract_memory(USER, id, version=1)
    await client.retract_memory(USER, id, reason="asked to")
    with pytest.raises(errors.NotFound):
        await client.get_memory(USER, id)
    await client.revert_memory(USER, id, 1)
    assert (await client.get_memory(USER, id)).text == "Likes tea."
    versions = (await client.history(USER, id)).versions
    assert [each.op for each in versions] == ["add", "update", "update", "delete", "update"]
    assert [each.id for each in (await client.diff_times(USER, began)).added] == [id]


async def test_both_clients_walk_through_every_page(api, client):
    texts = [f"Owns {number} hats." for number in range(5)]
    for text in texts:
        await client.add_memory("u", text, type="preference")
    await client.add_memory("v", "Owns no hat.")
    await client.add_memory("u", "Is left-handed.")
    assert len((await client.list_memories("u", limit=2)).memories) == 2
    assert [each.text async for each in client.iter_memories("u", limit=2, type="preference")] == texts
    assert [each.text async for each in client.iter_log("u", limit=4)] == ["Is left-handed.", *reversed(texts)]
    with Client(api.url) as blocking:
        assert sorted(await asyncio.to_thread(list, blocking.iter_users(limit=1))) == ["u", "v"]


async def test_proposals_are_approved_and_rejected(modelled, endpoint):
    endpoint.script["resolution"] = always("UPDATE")
    async with AsyncClient(modelled.url) as client:

        async def proposed(text):
            await client.publish([Turn(user_id="u", content=text)], wait="resolved")
            [proposal] = (await client.list_proposals("u")).proposals
            return proposal.id

        await client.add_memory("u", "I live in Oslo.")
        assert (await client.approve("u", await proposed("I live in Rome."))).state == "approved"
        assert (await client.reject("u", await proposed("I live in Lima."), keep=True)).state == "rejected"
        assert [each.text async for each in client.iter_memories("u")] == ["I live in Rome.", "I live in Lima."]


async def test_an_export_is_imported_as_another_user_and_each_erasure_takes_its_own(client, tmp_path):
    async def turns():
        return {each.text for each in (await client.search("copy", "note", kinds=["turn"])).results}

    said = [("One\u2028note.", "s1", "p1"), ("Second note.", "s2", "p1"), ("Third note.", "s1", "p2")]
    sent = [Turn(user_id="u", content=text, session_id=session, speaker_id=by) for text, session, by in said]
    await client.publish(sent, wait="resolved")
    await client.add_memory("u", "Likes tea.")
    (file := tmp_path / "u.jsonl").write_text("\n".join((await client.export("u")).lines), encoding="utf-8")
    with file.open(encoding="utf-8") as lines:
        assert (await client.import_lines(lines, user_id="copy")).imported >= 4
    assert len(await turns()) == 3

    await client.erase_session("copy", "s2")
    await client.erase_speaker("p2")
    assert await turns() == {"One\u2028note."}
    await client.erase_memory("copy", (await client.list_memories("copy")).memories[0].id)
    assert (await client.list_memories("copy")).memories == []
    await client.erase_user("copy")
    assert (await client.list_users()).users == ["u"]


async def test_the_graph_is_paged_and_a_session_is_compacted(client):
    said = ["I live in Busan.", "I work at Acme."]
    await client.publish([Turn(user_id="u", session_id="s", content=text) for text in said], wait="resolved")
    edges = [edge async for edge in client.iter_graph("u", limit=1)]
    assert [edge.text for edge in edges] == said
    assert (await client.graph("u", entity="Busan")).edges == edges[:1]
    near = await client.add_memory("u", "I love living in Busan.")
    assert near.id in [each.memory.id for each in (await client.links("u", edges[0].memory_id)).links]
    assert "language model" in (await client.reflections("u")).note
    assert [turn.text for turn in (await client.compact("u", session_id="s", max_tokens=500)).turns] == said


async def test_a_block_is_put_edited_by_a_tool_deleted_and_erased(client):
    await client.put_block(USER, "plan", "Pack.", limit=50, version=0)
    assert "append_to_block" in [tool["function"]["name"] for tool in (await client.list_tools()).tools]
    assert not (await client.call_tool(USER, "append_to_block", {"name": "plan", "text": "Leave."})).is_error
    assert (await client.call_tool(USER, "append_to_block", "{not JSON")).is_error
    assert (await client.get_block(USER, "plan")).text == "Pack.\nLeave."
    assert (await client.delete_block(USER, "plan")).deleted and (await client.list_blocks(USER)).blocks == []
    assert len((await client.block_history(USER, "plan")).versions) == 3
    await client.erase_block(USER, "plan")
    with pytest.raises(errors.NotFound):
        await client.block_history(USER, "plan")


async def test_a_note_takes_the_memory_tools_input_as_it_is(client):
    path = "/memories/trip.md"
    await client.note_command("u", **{"command": "create", "path": path, "file_text": "two\n"})
    await client.note_command("u", "insert", path=path, insert_line=0, insert_text="one")
    assert (await client.note_command("u", "view", path=path, view_range=(1, 1))).content.endswith("one")
    assert len((await client.note_history("u", path)).versions) == 2
    await client.erase_note("u", path)
    assert (await client.list_notes("u")).notes == []


async def test_a_dead_letter_is_listed_and_discarded(client):
    for text in ("One thing.", "Another thing."):
        published = await client.publish([Turn(user_id="u", event_id="e", content=text)], wait="searchable")
    assert [each.event_id for each in published.failed] == ["e"]
    [letter] = (await client.list_dead_letters()).dead_letters
    await client.settle_dead_letters("discard", ids=[letter.id])
    assert (await client.list_dead_letters()).dead_letters == []


async def test_backfilled_turns_that_were_kept_from_the_fact_lane_can_be_extracted(client):
    await client.publish([Turn(user_id="u", content="I like tea.", infer=False)], wait="searchable", backfill=True)
    assert (await client.extract("u")).queued == 0
    assert (await client.extract("u", uninferred=True)).queued == 1


async def test_half_an_emoji_reaches_the_service_and_an_edit_is_given_no_made_up_id(client):
    await client.publish([Turn(user_id="u", content="Cut off \ud83d")], wait="searchable")
    assert (await client.search("u", "cut off")).results[0].text == "Cut off \ufffd"
    with pytest.raises(errors.Invalid, match="needs the event_id"):
        await client.publish([Turn(user_id="u", content="Mended.", op="edit")])


async def test_a_refusal_is_a_typed_error_with_its_problem_document(start, monkeypatch):
    api = await start(api_keys="reader:default:read")
    async with AsyncClient(api.url) as keyless:
        with pytest.raises(errors.Unauthorized):
            await keyless.search("u", "tea")
    monkeypatch.setenv("MEMSTREAM_URL", api.url)
    monkeypatch.setenv("MEMSTREAM_API_KEY", "reader\n")
    async with AsyncClient() as client:
        with pytest.raises(errors.Forbidden, match="write rights"):
            await client.add_memory("u", "Likes tea.")
        with pytest.raises(errors.Invalid) as refused:
            await client.search("u", "tea", limit=0)
    problem = pickle.loads(pickle.dumps(refused.value)).problem
    assert (problem.status, problem.field, problem.errors[0].field) == (422, "limit", "limit")


async def test_a_private_certificate_is_trusted_only_with_its_ca_file(api, tmp_path):
    authority, ca_file, pem = trustme.CA(), tmp_path / "ca.pem", tmp_path / "server.pem"
    authority.cert_pem.write_to_path(ca_file)
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
    with listen("127.0.0.1", 0) as listener:
        async with serving(create_app(api.node, api.service), listener, (pem, pem)) as url:
            async with AsyncClient(url, ca_file=ca_file) as trusting:
                assert (await trusting.list_users()).users == []
            async with AsyncClient(url, retries=10**6) as wary, asyncio.timeout(20):  # waiting would not mend it
                with pytest.raises(errors.Unavailable, match="CERTIFICATE_VERIFY_FAILED"):
                    await wary.list_users()
    with pytest.raises(ssl.SSLError):
        Client(url, ca_file=__file__)


async def test_arguments_that_would_make_it_another_call_are_never_sent(client):
    for id in ("", "..", "x/history"):
        with pytest.raises(ValueError, match="id must be"):
            await client.get_memory("u", id)
    with pytest.raises(ValueError, match="session_id must not be None"):
        await client.erase_session("u", None)
    with pytest.raises(TypeError, match="list of turns"):
        await client.publish(Turn(user_id="u", content="Hello."))
    with pytest.raises(TypeError, match="list of lines"):
        await client.import_lines("{}")


def test_a_bad_url_or_key_is_refused_without_quoting_the_key():
    with pytest.raises(ValueError, match="must start with http"):
        Client("127.0.0.1:8480")
    with pytest.raises(ValueError, match="api_key") as refused:
        Client(api_key="top\nsecret")
    assert "secret" not in str(refused.value)


def test_a_method_shows_its_own_signature_and_description():
    with Client() as client:
        assert list(inspect.signature(client.search).parameters)[:2] == ["user_id", "query"]
        assert "best first" in client.search.__doc__
