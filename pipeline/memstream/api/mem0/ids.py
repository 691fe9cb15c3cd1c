"""Memory ids and user ids for mem0, which needs no user to find a memory. Memstream does, so the ids encode one."""

import base64
from collections.abc import Mapping
from typing import NamedTuple

from memstream.api.errors import NotFound

ENTITIES = ("user_id", "agent_id", "app_id", "run_id")  # the first that is given owns the memory
APP_KEY = "mem0_app_id"  # the metadata key for an app id, which has no field of its own
SYNTHETIC_PREFIX = "mem0:"


class Address(NamedTuple):
    """What a mem0 memory id encodes. It grants nothing: the tenant and the rights come from the caller's key."""

    kind: str
    id: str  # for a turn, its event id
    user_id: str

    def __str__(self) -> str:
        return base64.urlsafe_b64encode("\0".join(self).encode()).decode().rstrip("=")  # no id can hold a NUL


def address_of(memory_id: str) -> Address:
    try:
        parts = base64.urlsafe_b64decode(memory_id + "==").decode().split("\0")
    except ValueError:
        parts = []
    if len(parts) != len(Address._fields) or parts[0] not in ("fact", "turn") or str(Address(*parts)) != memory_id:
        raise no_such_memory()
    return Address(*parts)


def no_such_memory() -> NotFound:
    return NotFound("memory_id", "memory_id: there is no such memory")


def user_for(entities: Mapping[str, str | None]) -> str | None:
    """The user id that owns a memory: the given one, or a synthetic one for an agent, an app or a run."""
    for field in ENTITIES:
        if name := entities.get(field):
            return name if field == "user_id" else f"{SYNTHETIC_PREFIX}{field.removesuffix('_id')}:{name}"
    return None


def entity_of(user_id: str) -> tuple[str, str]:
    """The inverse of `user_for`: mem0's type of entity, and its name."""
    kind, _, name = user_id.removeprefix(SYNTHETIC_PREFIX).partition(":")
    is_synthetic = user_id.startswith(SYNTHETIC_PREFIX) and f"{kind}_id" in ENTITIES[1:] and name
    return (kind, name) if is_synthetic else ("user", user_id)
