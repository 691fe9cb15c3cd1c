"""Collecting what is left after a run: from the store beneath its readers, from the topics, and from the service."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import httpx

from chaos.replicas import objects
from chaos.traffic import insist, search
from memstream.log.base import Log
from memstream.log.topics import CHANGES, DEAD_LETTERS
from memstream.memory.ids import DEFAULT_TENANT, owner_of
from memstream.memory.messages import Change, DeadLetter
from memstream.memory.records import RECORD, Record
from memstream.memory.tags import Tags
from memstream.memory.wire import decode, encode
from memstream.settings import Settings
from memstream.store.base import Hit, Scope, Store
from memstream.store.entries import with_entries
from memstream.store.weaviate.schema import collection_names

_MAX_HITS = 10_000


@dataclass
class Remains:
    """One owner's data, still encoded: decoded, that of a long run would not fit in memory."""

    records: list[bytes] = field(default_factory=list)
    changes: list[bytes] = field(default_factory=list)
    passages: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class UserEvidence:
    records: list[Record]  # in seq order, hidden or not
    changes: list[Change]  # as announced, repeats included
    passages: dict[str, str]  # terms, by key
    by_vector: set[Hit]
    memories: list[dict[str, Any]]
    served: dict[str, str]  # the service's replies, by call


async def read_remains(settings: Settings, log: Log, store: Store) -> defaultdict[str, Remains]:
    """All that the feed and the store hold, by owner."""
    found: defaultdict[str, Remains] = defaultdict(Remains)
    async for message in log.read(CHANGES, *await log.bounds(CHANGES)):
        found[(message.key or b"nobody").decode()].changes.append(message.value)
    async for page in store.scan():
        for record in page:
            found[record.owner].records.append(encode(record))
    by_tag = {Tags(owner).everything(): owner for owner in found}
    # Straight from Weaviate: the store seam reaches passages only by a search.
    async for passage in objects(vars(settings), collection_names(settings.namespace).passages):
        owner = next((by_tag[tag] for tag in passage["properties"]["tags"] if tag in by_tag), "nobody")
        found[owner].passages[passage["id"].replace("-", "")] = passage["properties"]["terms"]
    return found


async def read_dead_letters(log: Log) -> list[DeadLetter]:
    return [decode(DeadLetter, each.value) async for each in log.read(DEAD_LETTERS, *await log.bounds(DEAD_LETTERS))]


async def user_evidence(user_id: str, remains: Remains, store: Store, http: httpx.AsyncClient) -> UserEvidence:
    records = sorted((decode(RECORD, each) for each in remains.records), key=lambda each: (each.seq, each.replaced_at))
    memories = await _list_memories(http, user_id)
    return UserEvidence(
        records=records,
        changes=[decode(Change, each) for each in remains.changes],
        passages=remains.passages,
        by_vector=await _found_by_vector(store, owner_of(DEFAULT_TENANT, user_id), records),
        memories=memories,
        served=await served(http, user_id) | {"memories": str(memories)},
    )


async def served(http: httpx.AsyncClient, user_id: str) -> dict[str, str]:
    export = await insist(http, "GET", "/v1/export", params={"user_id": user_id})
    return {"export": export.text, "search": await search(http, user_id)}


async def _found_by_vector(store: Store, owner: str, records: list[Record]) -> set[Hit]:
    if fact := next(iter(with_entries(records)), None):
        scope = Scope(owner, [Tags(owner).everything()])
        return set((await store.nearest_exact(scope, [fact.passages[0].vector], _MAX_HITS))[0])
    return set()


async def _list_memories(http: httpx.AsyncClient, user_id: str) -> list[dict[str, Any]]:
    memories: list[dict[str, Any]] = []
    cursor: str | None = ""
    while cursor is not None:
        query = {"user_id": user_id, "limit": 1000, "cursor": cursor}
        page = (await insist(http, "GET", "/v1/memories", params=query)).json()
        memories += page["memories"]
        cursor = page["next_cursor"]
    return memories
