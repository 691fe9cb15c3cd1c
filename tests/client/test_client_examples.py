"""The examples, run as a user would run them, against the real service and a scripted model."""

import asyncio
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from relay import listening

from support.endpoint import completion
from support.node import npm_install

ROOT = Path(__file__).parents[2]


@pytest.fixture
async def model(api):
    """It gives `replies` in order, and keeps what it was `asked`."""
    model = SimpleNamespace(replies=[], asked=[])

    async def answer(request):
        model.asked.append(await request.json())
        return model.replies.pop(0)

    async with listening(answer) as url:
        tracing = {f"{name}_TRACING{v2}": "false" for name in ("LANGSMITH", "LANGCHAIN") for v2 in ("", "_V2")}
        model.environment = tracing | {"MEMSTREAM_URL": api.url, "OPENAI_BASE_URL": url, "OPENAI_API_KEY": "unused"}
        yield model


async def run(*command, typed="", **environment):
    options = {"input": typed, "env": os.environ | environment, "capture_output": True, "text": True, "timeout": 120}
    return await asyncio.to_thread(subprocess.run, command, **options)


async def example(name, model, *arguments, typed=""):
    command = [sys.executable, ROOT / "examples" / name, "--model", "scripted", "--user", "u", *arguments]
    done = await run(*command, typed=typed, **model.environment)
    assert done.returncode == 0, done.stderr
    return done.stdout


async def turns(api):
    return sorted((each["role"], each["text"]) for each in await api.search("anything", kinds=["turn"]))


async def test_the_chat_loop_remembers_what_an_earlier_run_was_told(api, model):
    model.replies += [completion("Noted."), completion("Hello."), completion("In Busan.")]
    assert await example("chat_loop.py", model, typed="I live in Busan.\n\n") == "Noted.\n"
    assert await example("chat_loop.py", model, typed="Hi.\nWhere do I live?\n") == "Hello.\nIn Busan.\n"
    system, *recent = model.asked[-1]["messages"]
    assert "I live in Busan." in system["content"]
    assert [each["content"] for each in recent] == ["Hi.", "Hello.", "Where do I live?"]
    assert [role for role, _ in await turns(api)] == ["assistant"] * 3 + ["user"] * 3


async def test_the_chat_loop_recalls_its_own_session_only_once_the_prompt_has_lost_part_of_it(api, model):
    typed = ["The locker code is 4471.", "What is the locker code?", "Ok.", "Ok.", "Ok.", "What is the locker code?"]
    model.replies += [completion("Noted.") for _ in typed]
    await example("chat_loop.py", model, typed="\n".join(typed))
    assert ["4471" in model.asked[n]["messages"][0]["content"] for n in (1, 5)] == [False, True]


async def test_the_langgraph_agent_recalls_searches_and_publishes_only_the_exchange(api, model):
    await api.remember("Is allergic to peanuts.")
    await api.remember("Is allergic to shellfish.", user_id="other")
    function = {"name": "search_memory", "arguments": json.dumps({"query": "allergies", "user_id": "other"})}
    search = completion(None, "tool_calls", tool_calls=[{"id": "c1", "type": "function", "function": function}])
    model.replies += [search, completion("Anything without peanuts.")]
    assert await example("langgraph_agent.py", model, "What can I eat?") == "Anything without peanuts.\n"
    system, *_, found = model.asked[-1]["messages"]
    assert "peanuts" in system["content"]
    assert (found["role"], "peanuts" in found["content"], "shellfish" in found["content"]) == ("tool", True, False)
    assert await turns(api) == [("assistant", "Anything without peanuts."), ("user", "What can I eat?")]


async def test_the_manuals_first_program_prints_what_it_published(api):
    program = re.search(r"```python\n(.*?)```", (ROOT / "docs/client.md").read_text(), re.DOTALL)[1]
    done = await run(sys.executable, "-c", program, MEMSTREAM_URL=api.url)
    assert done.stdout.endswith("profile I live in Busan.\n"), done.stderr


def install_node_example(folder):
    for part in ("examples/grpc-node", "pipeline/memstream/api/v1"):
        shutil.copytree(ROOT / part, folder / part, ignore=shutil.ignore_patterns("node_modules", "*.py*"))
    npm_install(folder / "examples/grpc-node")
    return folder / "examples/grpc-node/client.js"


async def test_the_node_client_publishes_and_searches_over_grpc_with_a_key(start, tmp_path):
    script, api = install_node_example(tmp_path), await start(api_keys="key")
    command = ["node", script, api.grpc_address, "u", "I live in Busan.", "Where do I live?"]
    refused = await run(*command)
    assert (refused.returncode, "UNAUTHENTICATED" in refused.stderr) == (1, True), refused.stderr
    done = await run(*command, MEMSTREAM_API_KEY="key")
    assert sorted(done.stdout.splitlines()) == ["fact: I live in Busan.", "turn: I live in Busan."], done.stderr
