"""What is sent again, and what is not, when replies are lost or refused."""

import asyncio
import socket
import time

import pytest
from aiohttp import web
from relay import late, listening, lost_reply, refusal, relaying

from memstream.client import AsyncClient, Client, Turn, calls, errors, retries


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(retries, "FIRST_PAUSE", 0.005)


@pytest.fixture
async def relay(api):
    async with relaying(api.url) as relay:
        yield relay


@pytest.fixture
async def client(relay):
    async with AsyncClient(relay.url, retries=2) as client:
        yield client


@pytest.fixture(params=["blocking", "async"])
async def send(request, relay, client):
    with Client(relay.url, retries=2) as blocking:
        yield client.send if request.param == "async" else lambda call: asyncio.to_thread(blocking.send, call)


async def test_turns_and_memories_whose_replies_are_lost_are_stored_once(api, relay, send):
    relay.script += [lost_reply(), late(503)]
    published = await send(calls.Publish([Turn(user_id="u", content="Hello there.")], wait="searchable"))
    assert await api.cited("hello") == published.event_ids
    relay.script += [lost_reply(), late(504)]
    memory = await send(calls.AddMemory("u", "Likes tea."))
    assert [each["id"] for each in await api.memories()] == [memory.id]
    assert (len(relay.seen), len(set(relay.seen))) == (6, 2)


async def test_a_write_that_runs_out_of_attempts_can_be_sent_again_from_its_error(api, relay, client):
    relay.script += [lost_reply(), refusal(429), refusal(429)]
    with pytest.raises(errors.OutcomeUnknown) as failed:
        await client.add_memory("u", "Likes tea.")
    await client.send(failed.value.call)
    assert await api.facts() == ["Likes tea."]


async def test_a_change_without_a_version_is_not_repeated_over_a_later_one(api, relay, client):
    id = (await api.remember("Likes tea."))["id"]

    async def someone_else():
        await api.post(f"/v1/memories/{id}/revert", {"version": 1, "reason": "someone else"}, user_id="u")

    changes = [calls.EditMemory("u", id, text="Likes coffee."), calls.RetractMemory("u", id)]
    for change in [*changes, calls.RevertMemory("u", id, 2)]:
        for fault in (lost_reply(someone_else), late(503)):
            relay.script.append(fault)
            with pytest.raises(errors.OutcomeUnknown):
                await client.send(change)
        await someone_else()
    assert len(relay.seen) == 6
    assert await api.facts() == ["Likes tea."]


async def test_a_change_with_a_version_is_repeated_but_made_once_and_not_called_a_conflict(api, relay, client):
    memory = await api.remember("Likes tea.")
    relay.script.append(refusal(503))
    assert (await client.edit_memory("u", memory["id"], text="Likes coffee.", version=1)).version == 2
    changes = [
        calls.EditMemory("u", memory["id"], hidden=True, version=2),
        calls.RevertMemory("u", memory["id"], 1, expected_version=3),
        calls.RetractMemory("u", memory["id"], version=4),
    ]
    for versions, change in enumerate(changes, start=3):
        relay.script.append(lost_reply())
        with pytest.raises(errors.OutcomeUnknown) as failed:
            await client.send(change)
        assert (failed.value.problem.status, len(await api.history(memory))) == (409, versions)


async def test_a_models_tool_is_repeated_only_if_it_reads(relay, client):
    await client.note_command("u", "create", path="/memories/a", file_text="")
    writes = [
        calls.CallTool("u", "append_to_block", {"name": "plan", "text": "Pack."}),
        calls.NoteCommand("u", "insert", path="/memories/a", insert_line=0, insert_text="Pack."),
        calls.PutBlock("u", "other", "Leave."),
    ]
    for write in writes:
        relay.script.append(lost_reply())
        with pytest.raises(errors.OutcomeUnknown):
            await client.send(write)
    for read in (
        calls.CallTool("u", "search_memory", {"query": "x"}),
        calls.NoteCommand("u", "view", path="/memories"),
    ):
        relay.script.append(lost_reply())
        assert not (await client.send(read)).is_error
    assert len(relay.seen) == 1 + len(writes) + 4
    assert (await client.get_block("u", "plan")).text == "Pack."


async def test_an_erasure_is_not_repeated_over_what_the_user_has_said_since(api, relay, send):
    await api.remember("Likes tea.")
    relay.script += [refusal(429), lost_reply(lambda: api.remember("Is back."))]
    with pytest.raises(errors.OutcomeUnknown):
        await send(calls.EraseUser("u"))
    assert await api.facts() == ["Is back."]


async def test_retry_after_is_waited_out_unless_it_is_long(relay, client):
    relay.script += [refusal(429, **{"Retry-After": "1"}), refusal(503, **{"Retry-After": "soon"})]
    began = time.monotonic()
    assert (await client.search("u", "tea")).results == []
    assert time.monotonic() - began >= 1
    relay.script.append(refusal(429, **{"Retry-After": "3600"}))
    with pytest.raises(errors.RateLimited):
        await client.add_memory("u", "Likes tea.")
    assert len(relay.seen) == 4


async def test_a_read_gives_up_after_its_retries_and_at_once_on_a_fault(relay, client):
    for script in ([lost_reply(), refusal(502), refusal(503)], [refusal(500)]):
        relay.script += script
        with pytest.raises(errors.Unavailable, match="scripted"):
            await client.search("u", "tea")
    assert len(relay.seen) == 4


async def test_even_an_erasure_is_tried_again_while_nothing_accepts_the_connection(relay):
    with socket.socket() as reserved:  # bound but not listening, so it refuses and is nobody else's
        reserved.bind(("127.0.0.1", 0))
        port = reserved.getsockname()[1]
        async with AsyncClient(f"http://127.0.0.1:{port}", retries=1) as impatient:
            with pytest.raises(errors.Unavailable, match=f"no reply from 127.0.0.1:{port}"):
                await impatient.erase_user("u")
        patient = AsyncClient(f"http://127.0.0.1:{port}", retries=12)
        erasing = asyncio.create_task(patient.erase_user("u"))
        await asyncio.sleep(0.1)
        assert not erasing.done()
    async with listening(relay.handle, port), patient:
        assert (await erasing).erased


async def test_the_timeout_allows_for_the_time_that_a_call_asks_the_service_to_wait():
    async def slow(request):
        await asyncio.sleep(0.5)
        return web.json_response({"event_ids": ["e"]})

    async with listening(slow) as url, AsyncClient(url, timeout=0.2, retries=0) as client:
        turns = [Turn(user_id="u", content="Hello.")]
        assert (await client.publish(turns, wait="resolved")).event_ids == ["e"]
        with pytest.raises(errors.OutcomeUnknown, match="ReadTimeout"):
            await client.publish(turns)


@pytest.mark.parametrize(
    ("status", "kind", "message"),
    [(200, errors.Unavailable, "not a Memstream"), (302, errors.MemstreamError, "302"), (403, errors.Forbidden, "403")],
)
async def test_a_page_from_a_proxy_is_an_error_and_no_redirect_is_followed(status, kind, message):
    async def page(request):
        return web.Response(text="<h1>Sign in</h1>", status=status, headers={"Location": "/sign-in"})

    async with listening(page) as url, AsyncClient(url) as client:
        with pytest.raises(kind, match=message):
            await client.search("u", "tea")


async def test_a_later_release_may_add_fields_and_values_and_stand_under_a_path():
    async def later(request):
        return web.json_response({"state": "archived", "path": request.path})

    async with listening(later) as url, AsyncClient(f"{url}/memory/") as client:
        status = await client.turn_status("u", "e")
    assert (status.state, status.model_extra) == ("archived", {"path": "/memory/v1/turns/status"})
