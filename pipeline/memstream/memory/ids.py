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


def overview_id(owner: str) -> str:
    """Of the summary that the sessions' summaries roll up into."""
    return digest("overview", owner)


def session_mark(owner: str, session_id: str) -> str:
    return digest("session", owner, session_id)


def speaker_mark(tenant: str, speaker: str) -> str:
    """The same in every room of a tenant."""
    return digest("speaker", tenant, speaker)


def epoch_id(owner: str) -> str:
    """An owner's tombstones are the versions of this one id, so reading it is how a command notices a later one."""
    return digest("epoch", owner)


def partition_owner(tenant: str, partition: int) -> str:
    """Holds the tombstones that apply to all of a tenant's users on one partition of `commands`."""
    return digest("partition", tenant, partition)
