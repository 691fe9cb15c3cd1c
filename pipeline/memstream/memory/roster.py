"""The records by which users, and the rooms that a speaker is in, can be listed. Pure."""

from collections.abc import Iterable

from memstream.memory.ids import speaker_mark
from memstream.memory.records import RECORDS_PER_COMMAND, Draft, MarkerRecord, Record


def member_ids(tenant: str, owner: str, drafts: Iterable[Draft]) -> list[str]:
    """The roster ids that these drafts need: the user's own hash, and one for each speaker."""
    remembered = list(filter(_is_remembered, drafts))
    speakers = dict.fromkeys(speaker_mark(tenant, draft.speaker) for draft in remembered if draft.speaker)
    return [owner, *speakers] if remembered else []


def _is_remembered(draft: Draft) -> bool:
    """What a pause leaves may follow the user's erasure, and so has no user id to list."""
    if draft.kind == "settings":
        return not draft.since
    return draft.reason != "paused" if draft.kind == "deletion" else draft.kind in ("turn", "fact", "block", "note")


def member(id: str, number: int, sibling: Record) -> MarkerRecord:
    """A roster entry. It takes one of the last seqs of its command, which no other record reaches."""
    return MarkerRecord(
        **sibling.ownership,
        kind="member",
        id=id,
        actor="committer",
        timestamp=sibling.recorded_at,
        recorded_at=sibling.recorded_at,
        seq=sibling.seq - sibling.seq % RECORDS_PER_COMMAND + RECORDS_PER_COMMAND - 1 - number,
        origin=sibling.origin,
    )
