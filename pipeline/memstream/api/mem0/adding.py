"""add: messages go through the pipeline as turns or, without `infer`, become memories as they are."""

from collections.abc import Sequence

from memstream.api import schema
from memstream.api.mem0 import options
from memstream.api.mem0.entries import Json, events, of_fact
from memstream.api.mem0.ids import APP_KEY, ENTITIES, SYNTHETIC_PREFIX, Address, user_for
from memstream.api.mem0.options import checked
from memstream.api.service.base import Service
from memstream.api.service.dialogue.resending import publish_new, wait_until_resolved
from memstream.api.service.facts import editing
from memstream.api.service.facts.memories import visible
from memstream.api.service.privacy.settings import is_paused
from memstream.concurrency.offloading import off_loop
from memstream.errors import Unprocessable
from memstream.memory.input.tool_traffic import is_reasoning, is_tool_type
from memstream.memory.input.turns import Turn
from memstream.store.queries import load_memories

WAIT_SECONDS = 60.0
# Other keys are dropped, so no message can set a user or an op.
_OF_A_MESSAGE = ("role", "content", "name", "tool_calls", "function_call")


async def add(service: Service, request: options.Add) -> Json:
    shared = _shared(service, request)
    service.caller.require_user(shared["user_id"])
    size, numbered = sum(len(str(message)) for message in request.messages), enumerate(request.messages)
    turns = await off_loop(size, lambda: [_turn(message, shared, f"messages.{number}") for number, message in numbered])
    if not request.infer:
        return {"status": "SUCCEEDED", "results": await _store(service, turns, shared, request)}
    if request.expiration_date:
        raise Unprocessable("expiration_date: is supported only with infer=False")
    user_id = shared["user_id"]
    new, last = await publish_new(service, turns)
    failed, reached = ([], False) if request.async_mode else await wait_until_resolved(service, new, WAIT_SECONDS)
    if failed:
        raise Unprocessable(f"messages: {failed[0].reason}")
    results = await _drawn_from(service, user_id, [str(turn.event_id) for turn in new]) if reached else []
    return {"status": "SUCCEEDED" if reached else "PENDING", "event_id": last, "results": results}


def _shared(service: Service, request: options.Add) -> Json:
    named = request.filters.named | request.named
    if differing := [field for field, name in request.filters.named.items() if named[field] != name]:
        raise Unprocessable(f"{differing[0]}: is given twice, and differs in filters")
    if named.get("user_id", "").startswith(SYNTHETIC_PREFIX) or "*" in named.values():
        raise Unprocessable(f"user_id: no id can be *, and a user's cannot start with {SYNTHETIC_PREFIX}")
    if not (user_id := named.get("user_id") or service.caller.user_id or user_for(named)):
        raise Unprocessable(f"user_id: give at least one of {', '.join(ENTITIES)}")
    return {
        "user_id": user_id,
        "agent_id": named.get("agent_id"),
        "session_id": named.get("run_id"),
        "timestamp": request.timestamp,
        "metadata": request.metadata | ({APP_KEY: named["app_id"]} if "app_id" in named else {}),
    }


def _turn(message: Json, shared: Json, place: str) -> Turn:
    content = message.get("content")
    for part in content if isinstance(content, list) else [content]:
        if isinstance(part, dict) and not ("text" in part or is_tool_type(part.get("type")) or is_reasoning(part)):
            raise Unprocessable(f"{place}.content: {str(part.get('type'))[:50]} is not supported; send text")
    return checked(Turn, {key: message[key] for key in _OF_A_MESSAGE if key in message} | shared, place)


async def _store(service: Service, turns: Sequence[Turn], shared: Json, request: options.Add) -> list[Json]:
    """Stores messages as memories, after validating all of them. As in mem0, system prompts are skipped."""
    memories = [
        checked(
            schema.NewMemory, shared | {"text": turn.content, "expires_at": request.expiration_date}, f"messages.{n}"
        )
        for n, turn in enumerate(turns)
        if turn.role != "system" and turn.content.strip()
    ]
    if not memories:
        raise Unprocessable("messages: none has text to store")
    is_open = not await is_paused(service, shared["user_id"])
    facts = [await editing.add_memory(service, memory) for memory in memories if is_open]
    return [_result(str(Address("fact", fact.id, shared["user_id"])), "ADD", fact.text) for fact in facts]


async def _drawn_from(service: Service, user_id: str, event_ids: Sequence[str]) -> list[Json]:
    """A result for each version of a fact that these turns made. A repeat makes none."""
    reader = await service.reader(user_id)
    made = [r for r in await reader.find({reader.tags.drawn_from(id) for id in event_ids}) if r.kind == "fact"]
    histories = {}
    for memory in visible(service, (await load_memories(reader, {r.id for r in made})).values()):
        numbers = sorted(memory.versions)
        histories[memory.id] = dict(zip(numbers, events(of_fact(user_id, memory, n) for n in numbers), strict=True))
    changes = (histories[record.id][record.version] for record in made if record.id in histories)
    return [_result(each["memory_id"], each["event"], each["new_memory"] or each["old_memory"]) for each in changes]


def _result(memory_id: str, event: str, text: str) -> Json:
    """One result, with the text twice: mem0's hosted service puts it under `data`, and its library under `memory`."""
    return {"id": memory_id, "event": event, "memory": text, "data": {"memory": text}}
