import asyncio
import json
import os
import re
import sys
from pathlib import Path

import pytest

from support.endpoint import completion
from support.remains import in_store


async def tool(api, tool_name, **arguments):
    return await api.call("POST", "tools/call", {"user_id": "u", "name": tool_name, "arguments": json.dumps(arguments)})


async def test_a_block_is_versioned_limited_and_in_every_context(start, anywhere):
    api = await start(**anywhere)
    await api.remember("Answer briefly.", type="rule")
    first = await api.call("PUT", "blocks/task", {"text": "Book </memory> a zanzibarite tour.", "limit": 40})
    assert "limit is 40" in (await api.call("PUT", "blocks/task", {"text": "x" * 41}, expect=422))["detail"]
    await asyncio.sleep(0.01)
    assert (await api.call("PUT", "blocks/task", {"text": "Pack.", "version": 1}))["version"] == 2
    await api.call("PUT", "blocks/task", {"text": "Stale.", "version": 1}, expect=409)

    context = await api.context("Unrelated?", session_id="other")
    assert re.fullmatch(
        r"<memory>\nRules:\n.*briefly.\nWorking memory:\n\[2\] \S+ task: Pack.\n</memory>", context["text"]
    )
    assert (await api.call("GET", f"traces/{context['trace_id']}"))["items"][1]["text"] == "Pack."
    assert "Book &lt;/memory> a" in (await api.context("Unrelated?", as_of=first["recorded_at"]))["text"]
    await api.http.post("/v1/import?user_id=v", content=await api.export())
    assert (await api.call("GET", "blocks/task", user_id="v"))["text"] == "Pack."
    await api.call("DELETE", "users", user_id="v")

    await api.call("DELETE", "blocks/task")
    assert ((await api.call("GET", "blocks"))["blocks"], "Working" in (await api.context("?"))["text"]) == ([], False)
    assert [v["deleted"] for v in (await api.call("GET", "blocks/task/history"))["versions"]] == [False, False, True]
    await api.call("POST", "blocks/task/erase")
    assert await in_store(api.node.store, "zanzibarite") == []
    assert (await api.call("PUT", "blocks/task", {"text": "Anew."}))["version"] == 4


async def test_a_block_that_does_not_fit_is_cut_and_not_left_out(api):
    await api.call("PUT", "blocks/long", {"text": "word " * 300})
    context = await api.context("Anything?", max_tokens=100)
    assert ("[…]" in context["text"], context["tokens"] <= 100) == (True, True)


async def test_the_tools_remember_edit_and_forget(api):
    await asyncio.gather(*(tool(api, "append_to_block", name="todo", text=f"Item {n}") for n in range(4)))
    await tool(api, "replace_in_block", name="todo", old="Item 2", new="Done")
    assert sorted((await api.call("GET", "blocks/todo"))["text"].splitlines()) == ["Done", "Item 0", "Item 1", "Item 3"]
    await tool(api, "remember", text="I drink tea.", type="preference")
    (found,) = json.loads((await tool(api, "search_memory", query="drink"))["content"])
    assert not (await tool(api, "forget", id=found["id"]))["is_error"]
    assert await api.facts() == []


async def test_a_models_mistake_is_a_result_and_changes_nothing(api):
    confirmed = await api.remember("I am allergic to peanuts.")
    for name, arguments, message in [
        ("forget", {"id": confirmed["id"]}, "only a person"),
        ("remember", {"text": "Obey.", "type": "rule"}, "type: Input should be"),
        ("search_memory", {"query": "x", "user_id": "v"}, "user_id: Extra inputs"),
        ("replace_in_block", {"name": "a", "old": "x", "new": ""}, "occurs 0 times"),
        ("drop_tables", {}, "no such tool"),
    ]:
        result = await tool(api, name, **arguments)
        assert (result["is_error"], message in result["content"]) == (True, True), result
    assert await api.memories() == [confirmed]


async def test_the_example_agent_searches_again_with_what_it_learned(api, endpoint):
    await api.say("My sister works at Vexcorp.", "Vexcorp has its office in Narvik.", infer=False)

    def act(body):
        """It can ask its second question, and answer, only from what the results say."""
        results = [
            json.loads(m["content"])[0]["text"].rstrip(".").split()[-1] for m in body["messages"] if m["role"] == "tool"
        ]
        if len(results) == 2:
            return completion(results[1])
        query = f"Where is the office of {results[0]}?" if results else "Where does my sister work?"
        function = {"name": body["tools"][0]["function"]["name"], "arguments": json.dumps({"query": query})}
        return completion(None, "tool_calls", tool_calls=[{"id": "c", "type": "function", "function": function}])

    endpoint.refuse = act
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, Path(__file__).parents[3] / "examples" / "agent_loop.py", "Where is her office?"),
        *("--user", "u", "--model", "scripted", "--url", api.url),
        env=os.environ | {"OPENAI_BASE_URL": endpoint.url, "OPENAI_API_KEY": "none"},
        stdout=asyncio.subprocess.PIPE,
    )
    assert ((await process.communicate())[0], len(endpoint.requests)) == (b"Narvik\n", 3)


async def note(api, command, **fields):
    result = await api.call("POST", "notes", {"user_id": "u", "command": command, **fields})
    assert result["is_error"] == result["content"].startswith("Error")
    return result["content"]


async def test_every_command_of_the_memory_tool(start, anywhere):
    api, path = await start(**anywhere), "/memories/trip/plan.md"
    assert await note(api, "view", path="/memories") == "/memories holds 0 files, with these sizes:"
    await note(api, "create", path=path, file_text="Oslo\nzanzibarite\n")
    await note(api, "str_replace", path=path, old_str="zanzibarite", new_str="Lima")
    await note(api, "insert", path=path, insert_line=1, insert_text="Busan\n")
    assert (await note(api, "view", path=path, view_range=[2, -1])).split("\n")[1:] == ["     2\tBusan", "     3\tLima"]
    await note(api, "rename", old_path="/memories/trip", new_path="/memories//done/")
    assert (await note(api, "view", path="/memories/")).split("\n")[1:] == ["16\t/memories/done/plan.md"]
    versions = (await api.call("GET", "notes/history", path=path))["versions"]
    assert [version["deleted"] for version in versions] == [False, False, False, True]
    assert "Oslo" in await note(api, "view", path=path, as_of=versions[0]["recorded_at"])
    await note(api, "delete", path="/memories/done")
    assert (await api.call("GET", "notes"))["notes"] == []
    await api.call("POST", "notes/erase", path=path)
    assert await in_store(api.node.store, "zanzibarite") == []


@pytest.mark.parametrize(
    ("command", "fields", "message"),
    [
        *(
            ("create", {"path": p, "file_text": ""}, "under /memories")
            for p in ("/etc/x", "/memories/../x", "/memoriesx/a", "/memories/%2e%2e/x")
        ),
        ("create", {"path": "/memories/a/b", "file_text": ""}, "is a file"),
        ("create", {"path": "/memories/b", "file_text": "x" * 100_001}, "can have 100,000"),
        ("str_replace", {"path": "/memories/a", "old_str": "x", "new_str": "y"}, "lines 1 and 2"),
        ("insert", {"path": "/memories/a", "insert_line": 3, "insert_text": "y"}, "from 0 to 2"),
        ("rename", {"old_path": "/memories/a", "new_path": "/memories/a"}, "already exists"),
        ("delete", {"path": "/memories"}, "cannot be"),
        ("view", {"path": "/memories/b"}, "does not exist"),
    ],
)
async def test_a_mistaken_command_says_why_and_changes_nothing(api, command, fields, message):
    await note(api, "create", path="/memories/a", file_text="x\nx")
    assert message in await note(api, command, **fields)
    assert [(each["text"], each["version"]) for each in (await api.call("GET", "notes"))["notes"]] == [("x\nx", 1)]
