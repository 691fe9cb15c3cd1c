"""What each Weaviate node holds, read past Memstream's store. A node answers a listing from its own copy."""

import asyncio
import time
from collections.abc import AsyncIterator, Collection, Mapping, Sequence
from typing import Any

import httpx
import orjson

from chaos.findings import Finding
from chaos.workload import MARK
from servers import Server

_PAGE = 1000
_SECONDS_BETWEEN_READINGS = 5

Holdings = dict[str, tuple[int, frozenset[str]]]  # by object id: a hash of its properties, and the erased marks in them


async def objects(node: Mapping[str, Any], collection: str) -> AsyncIterator[dict[str, Any]]:
    """Every object. `node` has the settings `weaviate` and `weaviate_api_key`."""
    query: dict[str, str | int] = {"class": collection, "limit": _PAGE}
    headers = {"Authorization": f"Bearer {node['weaviate_api_key']}"}
    async with httpx.AsyncClient(base_url=node["weaviate"], headers=headers, timeout=120, trust_env=False) as http:
        while page := orjson.loads((await http.get("/v1/objects", params=query)).raise_for_status().content)["objects"]:
            for each in page:
                yield each
            query["after"] = page[-1]["id"]


async def wait_for_agreement(
    nodes: Sequence[Server], collections: Sequence[str], erased: Collection[str], seconds: float
) -> list[Finding]:
    """The objects on which the nodes still differ after that time. `erased` are the marks that must be gone."""
    deadline, findings = time.monotonic() + seconds, []
    for collection in collections:
        while True:
            is_last_reading = time.monotonic() >= deadline
            held = await asyncio.gather(*(_holdings(node, collection, erased) for node in nodes))
            found = _differences(collection, {node.folder.name: each for node, each in zip(nodes, held, strict=True)})
            if is_last_reading or not found:
                break
            await asyncio.sleep(_SECONDS_BETWEEN_READINGS)
        findings += found
    return findings


async def _holdings(node: Server, collection: str, erased: Collection[str]) -> Holdings:
    held, none = {}, frozenset[str]()
    async for each in objects(node.settings, collection):
        text = orjson.dumps(each["properties"], option=orjson.OPT_SORT_KEYS).decode()
        held[each["id"]] = hash(text), frozenset(mark for mark in MARK.findall(text) if mark in erased) or none
    return held


def _differences(collection: str, by_node: Mapping[str, Holdings]) -> list[Finding]:
    findings = []
    for id in sorted(set().union(*by_node.values())):
        copies = {name: held[id] for name, held in by_node.items() if id in held}
        if len(copies) == len(by_node) and len(set(copies.values())) == 1:
            continue
        if stale := {name: sorted(marks) for name, (_, marks) in copies.items() if marks}:
            findings += [Finding("erased", name, f"{collection} {id} holds {marks}") for name, marks in stale.items()]
        else:
            how = "differs between the nodes" if len(copies) == len(by_node) else f"is only on {', '.join(copies)}"
            findings.append(Finding("replicas", collection, f"{id} {how}"))
    return findings
