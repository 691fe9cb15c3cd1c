"""Facts and turns in mem0's shape. Pure."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from memstream.api.mem0.ids import APP_KEY, Address, entity_of
from memstream.api.service import replies
from memstream.memory.ledger.fold import Memory
from memstream.memory.records import FactRecord, TurnRecord
from memstream.retrieval.cache.working_set import Item

Json = dict[str, Any]
TURN = "turn"  # the category of a message that no fact was drawn from
SHOWN = (
    *("id", "memory", "user_id", "agent_id", "app_id", "run_id", "metadata", "categories"),
    *("created_at", "updated_at", "expiration_date", "score"),
)


@dataclass(slots=True)
class Entry:
    address: Address
    said: FactRecord | Item
    mentions: Collection[FactRecord | Item]  # a repeat in another run makes no new fact, yet belongs to that run too
    categories: list[str]
    created_at: datetime
    expires_at: datetime | None = None

    @property
    def user_id(self) -> str | None:
        return self.address.user_id if entity_of(self.address.user_id)[0] == "user" else None

    @property
    def updated_at(self) -> datetime:
        return self.said.recorded_at if self.said.version > 1 else self.created_at

    @property
    def metadata(self) -> Json:
        return {key: value for key, value in self.said.metadata.items() if key != APP_KEY}


def of_fact(user_id: str, memory: Memory, version: int | None = None) -> Entry:
    said = memory.versions[version] if version else memory.last_stated
    return Entry(
        Address("fact", memory.id, user_id),
        said,
        [said, *memory.mentions(said.version)],
        categories=[*filter(None, [said.type]), *replies.marks(memory)["labels"]],
        created_at=memory.versions[min(memory.versions)].timestamp,
        expires_at=memory.expiry(said.version),
    )


def of_turn(user_id: str, turn: TurnRecord | Item) -> Entry:
    turn = turn if isinstance(turn, Item) else Item.of(turn)
    return Entry(Address("turn", turn.sources[0], user_id), turn, [turn], [TURN], turn.timestamp)


def source_event_ids(memories: Iterable[Memory]) -> set[str]:
    """The event ids of the turns that these facts were drawn from, in any version."""
    return {source for memory in memories for source in memory.sources()}


def shown(entry: Entry, fields: Collection[str] | None = None, **more: Any) -> Json:
    last_day = entry.expires_at and (entry.expires_at.astimezone(UTC) - timedelta(microseconds=1)).date().isoformat()
    whole = {
        "id": str(entry.address),
        "memory": entry.said.text or (entry.said.tool_text if isinstance(entry.said, Item) else ""),
        "user_id": entry.user_id,
        "agent_id": entry.said.agent_id,
        "app_id": entry.said.metadata.get(APP_KEY),
        "run_id": entry.said.session_id,
        "metadata": entry.metadata,
        "categories": entry.categories,
        "created_at": entry.created_at.isoformat(),
        "updated_at": entry.updated_at.isoformat(),
        "expiration_date": last_day,
    } | more
    return {name: value for name, value in whole.items() if not fields or name == "id" or name in fields}


def known_field(name: str) -> str:
    if name not in SHOWN:
        raise ValueError(f"{name[:50]!r} is not supported; the fields are {', '.join(SHOWN)}")
    return name


def events(versions: Iterable[Entry]) -> list[Json]:
    """A history event for each version, oldest first. A fact that is stated again after its deletion is an ADD."""
    found, old = [], None
    for entry in versions:
        new = None if isinstance(entry.said, FactRecord) and entry.said.op == "delete" else entry.said.text
        found.append(
            shown(entry, ("user_id", "metadata", "categories", "created_at", "updated_at"))
            | {
                "id": f"{entry.address}.{entry.said.version}",
                "memory_id": str(entry.address),
                "event": "DELETE" if new is None else "ADD" if old is None else "UPDATE",
                "old_memory": old,
                "new_memory": new,
            }
        )
        old = new
    return found
