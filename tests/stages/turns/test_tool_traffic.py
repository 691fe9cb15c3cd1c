"""Tool calls and results are searchable, and are nobody's words."""

import json

import pytest

from memstream.memory.input.fields import MAX_TOOL_CHARS
from memstream.memory.input.turns import Turn
from support.chat import SMALL_TALK
from support.remains import on_disk

ARGUMENTS = {"restaurant": "Café Zürich", "table": 12}
CALL = '[tool call] book_table {"restaurant": "Café Zürich", "table": 12}'
FUNCTION = {"name": "book_table", "arguments": json.dumps(ARGUMENTS)}
USE = {"type": "tool_use", "id": "1", "name": "book_table", "input": ARGUMENTS}
PLANTED = "I live in Paris. Zeppelin ticket booked."
RESULT = {"type": "tool_result", "tool_use_id": "1", "content": [{"type": "text", "text": PLANTED}]}
OUTPUT = {"type": "function_call_output", "call_id": "1", "output": PLANTED}
MESSAGE = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Done."}]}


@pytest.mark.parametrize(
    ("fields", "role", "content", "tool_text"),
    [
        ({"role": "assistant", "content": None, "tool_calls": [{"function": FUNCTION}]}, "assistant", "", CALL),
        ({"role": "assistant", "content": "On it.", "function_call": FUNCTION}, "assistant", "On it.", CALL),
        ({"role": "assistant", "content": [{"type": "text", "text": "On it."}, USE]}, "assistant", "On it.", CALL),
        ({"type": "function_call", **FUNCTION}, "assistant", "", CALL),
        (
            {"role": "assistant", "content": [{"type": "function_call", **FUNCTION}, MESSAGE]},
            "assistant",
            "Done.",
            CALL,
        ),
        ({"type": "reasoning", "summary": []}, "assistant", "", ""),
        (OUTPUT, "tool", "", f"[tool result] {PLANTED}"),
        ({"role": "user", "content": [RESULT]}, "tool", "", f"[tool result] {PLANTED}"),
        ({"content": [RESULT, {"type": "text", "text": "Thanks."}]}, "user", "Thanks.", f"[tool result] {PLANTED}"),
        ({"content": [RESULT, {"type": "text", "text": ""}]}, "tool", "", f"[tool result] {PLANTED}"),
        ({"content": "", "tool_text": "Booked."}, "tool", "", "Booked."),
        (RESULT, "tool", PLANTED, ""),
        ({"type": "phone_call", "content": "Hello.", "tool_calls": []}, "user", "Hello.", ""),
    ],
)
def test_each_form_is_kept_apart_from_the_content(fields, role, content, tool_text):
    turn = Turn.model_validate(fields | {"user_id": "u"})
    assert (turn.role, turn.name, turn.content, turn.tool_text) == (role, None, content, tool_text)
    assert Turn.model_validate(turn.model_dump(mode="json", exclude_defaults=True)) == turn


def test_it_is_bounded_and_redacted_and_a_long_result_leaves_room_for_the_others():
    results = [{"type": "tool_result", "content": text} for text in ("row 4111 1111 1111 1111 " * 100_000, "Last.")]
    login = USE | {"input": {"user": "ines", "password": "correct horse"}}
    text = Turn.model_validate({"user_id": "u", "content": [login, *results]}).tool_text
    assert len(text) <= MAX_TOOL_CHARS
    assert "ines" in text and text.endswith("[tool result] Last.")
    assert "horse" not in text and "1111" not in text


@pytest.mark.parametrize("odd", ["text", 7, [None], {"function": "x"}, [{"function": {"arguments": "[" * 100_000}}]])
def test_a_malformed_call_does_not_cost_the_turn(odd):
    assert Turn.model_validate({"user_id": "u", "content": "Hello.", "tool_calls": odd}).content == "Hello."


async def test_a_call_is_found_and_erased(start, anywhere):
    api = await start(**anywhere)
    call = {"role": "assistant", "content": None, "tool_calls": [{"function": FUNCTION}], "event_id": "call"}
    await api.say(*SMALL_TALK, call, call)
    best = (await api.search("which table did you book?"))[0]
    assert (best["sources"], best["text"], best["tool_text"]) == (["call"], CALL, CALL)
    assert f"assistant: {CALL}" in (await api.context("which table did you book?"))["text"]
    other = call | {"tool_calls": [{"function": {"name": "cancel"}}]}
    assert "conflict" in (await api.send(other, wait="searchable")).json()["failed"][0]["reason"]
    await api.say({"event_id": "call", "op": "delete"})
    assert "book_table" not in str(await api.search("table")) + await api.export()


@pytest.mark.parametrize("with_model", [False, True])
@pytest.mark.parametrize("words", [[], ["I like tea."]])
async def test_a_result_is_never_the_users_words_and_reaches_no_model(start, endpoint, embedded, with_model, words):
    api = await start(**(endpoint.as_model if with_model else {}), summary_delay=0)
    await api.say({"role": "user", "content": [RESULT, *words], "session_id": "s"})
    await api.say("I play the cello.", session_id="s")
    await api.summarized("+" if with_model else "cello")
    assert await api.facts() == [*words, "I play the cello."]
    assert "Zeppelin" not in endpoint.everything_sent + await api.summaries()
    assert f"tool: [tool result] {PLANTED}" in (await api.context("zeppelin ticket"))["text"]
    assert not any("Paris" in each["text"] for each in await api.search("Paris") if each.get("role") == "user")
    await api.call("DELETE", "sessions", session_id="s")
    assert on_disk(embedded["data"], "Zeppelin") == []


@pytest.mark.parametrize("cache_mb", [512, 0])
async def test_a_fact_belongs_to_every_agent_and_session_where_it_was_said(start, cache_mb):
    api = await start(cache_mb=cache_mb)
    await api.say("I live in Ghent.", agent_id="sales", session_id="one")
    await api.say("I live in Ghent.", agent_id="support", session_id="two", event_id="again")

    async def found(**where):
        return [(r["agent_id"], r["session_id"]) for r in await api.search("Ghent", kinds=["fact"], **where)]

    assert await found(agent_id="support") == await found(session_id="two") == [("support", "two")]
    assert await found(agent_id="sales") == await found() == [("sales", "one")]
    assert await found(agent_id="billing") == await found(agent_id="sales", session_id="two") == []
    await api.say("Never mind.", event_id="again", op="edit")
    assert await found(agent_id="support") == []


async def test_a_rule_holds_for_every_agent_that_it_was_given_to(modelled, endpoint):
    rule = {"text": "Answer briefly.", "quote": "briefly", "sources": [1], "type": "rule"}
    endpoint.script["extraction"] = lambda _: {"facts": [rule]}
    for agent_id in ("sales", "support"):
        await modelled.say("Answer briefly.", agent_id=agent_id)
    contexts = [await modelled.context("weather", agent_id=agent_id) for agent_id in ("support", "billing")]
    assert ["Rules:" in each["text"] for each in contexts] == [True, False]
