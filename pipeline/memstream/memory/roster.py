"""The records by which users, and the rooms that a speaker is in, can be listed. Pure."""

from collections.abc import Iterable

from memstream.memory.ids import speaker_mark
from memstream.memory.records import RECORDS_PER_COMMAND, Draft, MarkerRecord, Record


def member_ids(tenant: str, owner: str, drafts: Iterable[Draft]) -> list[str]:
    """The roster ids that these drafts need: the user's own hash, and one for each speaker."""
    remembered = [draft for draft in drafts if draft.kind in ("turn", "fact", "block", "note", "deletion")]
    speakers = dict.fromkeys(speaker_mark(tenant, draft.speaker) for draft in remembered if draft.speaker)
    return [owner, *speakers] if remembered else []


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
