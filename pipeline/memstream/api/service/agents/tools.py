"""Tools for an agent, in OpenAI's format, and their dispatcher.

The caller names the user, never the model. Nor can a model make a rule, or undo what a person confirmed.
"""

from collections.abc import Awaitable, Callable
from typing import Any, Literal

import orjson
from pydantic import Field

from memstream.api import schema
from memstream.api.errors import NotFound
from memstream.api.schema import BlockName, NonBlank, Request
from memstream.api.service import replies
from memstream.api.service.agents import blocks
from memstream.api.service.base import Service
from memstream.api.service.facts import editing, memories
from memstream.api.service.privacy.settings import PAUSED, is_paused
from memstream.api.service.reading import retrieval
from memstream.errors import Unprocessable
from memstream.memory.input.fields import Text, clean
from memstream.memory.input.turns import read_json
from memstream.memory.wire import validate
from memstream.models.chat.json_schema import strict_schema
from memstream.text.passages import excerpt
from memstream.text.redaction import redact

RESULTS = 8
MAX_RESULT_CHARS = 800


class _Search(Request):
    """Search the user's long-term memory. Look for one thing at a time, and search again with what you learn.

    A result's relevance, from 0 to 1, is the chance that it bears on the query: the best can still be unrelated.
    """

    query: NonBlank


class _Remember(Request):
    """Save one lasting fact that the user stated."""

    text: NonBlank = Field(description="One sentence that stands alone.")
    type: Literal["profile", "preference", "project", "reference", "event"]


class _Forget(Request):
    """Retract a fact that the user says is wrong or wants forgotten."""

    id: Text = Field(description="The id of a search result whose kind is fact.")


class _Append(Request):
    """Add a line to a block of working memory, which you are shown on every turn. A new name makes a new block."""

    name: BlockName
    text: NonBlank


class _Replace(Request):
    """Replace some text in a block of working memory."""

    name: BlockName
    old: NonBlank = Field(description="Must occur in the block exactly once.")
    new: Text = Field(description="Empty, to remove it.")


async def _search(service: Service, user_id: str, given: _Search) -> Any:
    if await is_paused(service, user_id):
        return []
    found = await retrieval.search(service, schema.Search(user_id=user_id, query=given.query, limit=RESULTS))
    return [
        {"id": each.id, "kind": each.kind, "said_on": f"{each.timestamp:%Y-%m-%d}"}
        | {"speaker": each.name or getattr(each, "role", None), "outdated": each.outdated}
        | each.model_dump(include={"outdated_words", "plan", "said_later"})
        | {
            "relevance": round(each.relevance, 2),
            "text": excerpt(replies.needed_passage(each, MAX_RESULT_CHARS) or each.text, MAX_RESULT_CHARS),
        }
        for each in found.results
    ]


async def _remember(service: Service, user_id: str, given: _Remember) -> Any:
    if await is_paused(service, user_id):
        raise Unprocessable(PAUSED)
    memory = await editing.add_memory(service, schema.NewMemory(user_id=user_id, **dict(given), confirmed=False))
    return {"remembered": memory.id}


async def _forget(service: Service, user_id: str, given: _Forget) -> Any:
    memory = await memories.get_memory(service, schema.MemoryAt(user_id=user_id, id=given.id))
    if memory.confirmed or memory.type == "rule":
        raise Unprocessable("this is a rule, or a person confirmed it, so only a person can retract it")
    retraction = schema.RetractMemory(user_id=user_id, id=memory.id, version=memory.version, reason="the forget tool")
    return {"forgotten": (await editing.retract_memory(service, retraction)).text}


async def _append(service: Service, user_id: str, given: _Append) -> Any:
    return await _rewrite(service, user_id, given.name, lambda text: f"{text}\n{given.text}".strip())


async def _replace(service: Service, user_id: str, given: _Replace) -> Any:
    def replaced(text: str) -> str:
        if (count := text.count(given.old)) != 1:
            raise Unprocessable(f"old: it occurs {count} times in this block, which reads: {text}")
        return text.replace(given.old, given.new)

    return await _rewrite(service, user_id, given.name, replaced)


async def _rewrite(service: Service, user_id: str, name: str, edit: Callable[[str], str]) -> Any:
    block = await blocks.rewrite_block(service, schema.OneBlock(user_id=user_id, name=name), lambda t: redact(edit(t)))
    return {"name": name, "text": block.text, "characters_left": (block.limit or 0) - len(block.text)}


_TOOLS: dict[str, tuple[type[Request], Callable[[Service, str, Any], Awaitable[Any]]]] = {
    "search_memory": (_Search, _search),
    "remember": (_Remember, _remember),
    "forget": (_Forget, _forget),
    "append_to_block": (_Append, _append),
    "replace_in_block": (_Replace, _replace),
}


async def list_tools(_: Service, __: Request) -> schema.Tools:
    """Definitions of the memory tools, for `tools=` of an OpenAI chat completion."""

    def function(name: str, arguments: type[Request]) -> dict[str, Any]:
        description, parameters = " ".join(str(arguments.__doc__).split()), strict_schema(arguments, described=True)
        return {"name": name, "description": description, "parameters": parameters, "strict": True}

    functions = (function(name, arguments) for name, (arguments, _) in _TOOLS.items())
    return schema.Tools(tools=[{"type": "function", "function": each} for each in functions])


async def call_tool(service: Service, request: schema.ToolCall) -> schema.ToolResult:
    """Run one of the memory tools, with the arguments as the model gave them. All but a search need `write`.

    A model's mistake is returned as a result for it to read. A missing right or an outage is raised to the caller.
    """
    service.caller.require("read" if request.name == "search_memory" else "write")
    service.caller.require_user(request.user_id)
    try:
        if request.name not in _TOOLS:
            raise Unprocessable(f"there is no such tool; there are {', '.join(_TOOLS)}")
        arguments, run = _TOOLS[request.name]
        given = read_json(request.arguments) if isinstance(request.arguments, str) else request.arguments
        result = await run(service, request.user_id, validate(arguments, given))
    except (Unprocessable, NotFound) as error:
        return schema.ToolResult(content=f"Error: {clean(str(error))}", is_error=True)
    return schema.ToolResult(content=orjson.dumps(result).decode())
