"""Identifiers. Users' ids are opaque and case-sensitive, so stores and logs only ever match on hashes of them."""

import hashlib

import orjson

DEFAULT_TENANT = "default"


def digest(*parts: str | int | None) -> str:
    """128 bits that differ whenever any part does. Stored data depends on its exact output."""
    return hashlib.sha256(orjson.dumps(parts)).hexdigest()[:32]


def owner_of(tenant: str, user_id: str) -> str:
    return digest("owner", tenant, user_id)


def turn_id(owner: str, event_id: str) -> str:
    return digest("turn", owner, event_id)


def summary_id(owner: str, session_id: str | None) -> str:
    return digest("summary", owner, session_id)
