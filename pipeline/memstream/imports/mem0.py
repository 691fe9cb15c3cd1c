"""mem0's memories, as `get_all` and `search` return them."""

from typing import Any

from memstream.errors import Unprocessable
from memstream.imports.base import ImportedMemory, Options
from memstream.imports.completion import checked
from memstream.memory.ids import digest
from memstream.memory.input.fields import OptionalId
from memstream.memory.wire import Frozen, validate


class _Memory(Frozen):
    id: OptionalId = None
    memory: Any
    metadata: dict[str, Any] | None = None
    categories: list[Any] | None = None


def read_memory(fields: Any, options: Options) -> ImportedMemory:
    source = validate(_Memory, fields)
    if not isinstance(source.memory, str) or not source.memory.strip():
        raise Unprocessable("memory: must be a string that is not blank")
    mapped = {
        "user_id": fields.get("user_id"),
        "text": source.memory,
        "timestamp": fields.get("updated_at") or fields.get("created_at"),  # when it got the words that it has now
        "expires_at": fields.get("expiration_date"),
        "session_id": fields.get("run_id") or fields.get("session_id"),
        "agent_id": fields.get("agent_id"),
        "metadata": ({"categories": source.categories} if source.categories else {}) | (source.metadata or {}),
    }
    memory = checked(ImportedMemory, mapped, options)
    key = digest("mem0", source.id) if source.id else digest("mem0", memory.text, memory.session_id, memory.agent_id)
    return memory.model_copy(update={"idempotency_key": key})
