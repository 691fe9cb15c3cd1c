"""Collecting what is left after a run: from the store beneath its readers, from the topics, and from the service."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import httpx

from chaos.traffic import insist, search
from memstream.log.base import Log
from memstream.log.topics import CHANGES, DEAD_LETTERS
from memstream.memory.ids import DEFAULT_TENANT, owner_of
from memstream.memory.messages import Change, DeadLetter
from memstream.memory.records import Record, with_index
from memstream.memory.tags import Tags
from memstream.memory.wire import decode
from memstream.runtime.backends import open_store
from memstream.settings import Settings
from memstream.store.base import Hit, Scope, Store
from memstream.store.weaviate_schema import collection_names

_USERS_AT_ONCE = 4
_PAGE = 1000
_MAX_HITS = 10_000


@dataclass
class UserEvidence:
    records: list[Record] = field(default_factory=list)  # in seq order, hidden or not
    changes: list[Change] = field(default_factory=list)  # as announced, repeats included
    passages: dict[str, str] = field(default_factory=dict)  # terms, by key
    by_vector: set[Hit] = field(default_factory=set)
    memories: list[dict[str, Any]] = field(default_factory=list)
    served: dict[str, str] = field(default_factory=dict)  # the service's replies, by call


@dataclass(frozen=True)
class Evidence:
    users: dict[str, UserEvidence]
    strays: list[str]  # whatever belongs to none of them
    dead_letters: list[DeadLetter]


async def collect(settings: Settings, log: Log, http: httpx.AsyncClient, user_ids: Iterable[str]) -> Evidence:
    owners = {owner_of(DEFAULT_TENANT, user_id): user_id for user_id in user_ids}
    found: defaultdict[str, UserEvidence] = defaultdict(UserEvidence)
    async for message in log.read(CHANGES, *await log.bounds(CHANGES)):
        change = decode(Change, message.value)
        found[change.owner].changes.append(change)
    letters = [decode(DeadLetter, each.value) async for each in log.read(DEAD_LETTERS, *await log.bounds(DEAD_LETTERS))]
    by_tag = {Tags(owner).everything(): owner for owner in owners}
    for passage in await _passages(settings):
        owner = next((by_tag[tag] for tag in passage["properties"]["tags"] if tag in by_tag), "nobody")
        found[owner].passages[passage["id"].replace("-", "")] = passage["properties"]["terms"]
    slots = asyncio.Semaphore(_USERS_AT_ONCE)

    async def ask_about(owner: str, store: Store) -> None:
        async with slots:
            found[owner].records.sort(key=lambda record: (record.seq, record.replaced_at))
            await _ask_the_index(store, owner, found[owner])
            await _ask_the_service(http, owners[owner], found[owner])

    async with open_store(settings) as store:
        async for page in store.scan():
            for record in page:
                found[record.owner].records.append(record)
        await asyncio.gather(*(ask_about(owner, store) for owner in owners))
    return Evidence({owners[owner]: found[owner] for owner in owners}, sorted(found.keys() - owners.keys()), letters)


async def _passages(settings: Settings) -> list[dict[str, Any]]:
    """Straight from Weaviate: the store seam reaches passages only by a search."""
    query: dict[str, str | int] = {"class": collection_names(settings.namespace).passages, "limit": _PAGE}
    headers, objects = {"Authorization": f"Bearer {settings.weaviate_api_key}"}, []
    async with httpx.AsyncClient(
        base_url=str(settings.weaviate), headers=headers, timeout=120, trust_env=False
    ) as http:
        while page := (await http.get("/v1/objects", params=query)).raise_for_status().json()["objects"]:
            objects += page
            query["after"] = page[-1]["id"]
    return objects


async def _ask_the_index(store: Store, owner: str, user: UserEvidence) -> None:
    """An object can be stored without its vector being indexed, which only a search by vector shows."""
    if passage := next((passage for record in with_index(user.records) for passage in record.passages), None):
        user.by_vector = set(await store.nearest(Scope(owner, [Tags(owner).everything()]), passage.vector, _MAX_HITS))


async def _ask_the_service(http: httpx.AsyncClient, user_id: str, user: UserEvidence) -> None:
    user.served["search"] = await search(http, user_id)
    user.served["export"] = (await insist(http, "GET", "/v1/export", params={"user_id": user_id})).text
    cursor: str | None = ""
    while cursor is not None:
        query = {"user_id": user_id, "limit": 200, "cursor": cursor}
        page = (await insist(http, "GET", "/v1/memories", params=query)).json()
        user.memories += page["memories"]
        cursor = page["next_cursor"]
    user.served["memories"] = str(user.memories)
