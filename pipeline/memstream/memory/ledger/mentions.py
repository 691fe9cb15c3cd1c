"""Which of the things that turns said are no longer believed. Pure.

A summary cannot be searched for a statement, since a model words it freely. So a summary names the mentions that it
was written without, and is stale while a turn that it tells of has an outdated mention that it does not name.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cache, partial

from memstream.memory.ids import digest
from memstream.memory.ledger.fold import Memory, R
from memstream.memory.records import FactRecord, MarkerRecord, only
from memstream.text.terms import wording

SAID_BEFORE_A_CHANGE = "what it repeats is no longer believed"  # the `reason` of such evidence
_KEY_CHARS = 10  # a key need only differ from the others of its session


@dataclass(frozen=True)
class Mention:
    """One turn's stating or repeating of a fact, or its change to one if that was rejected."""

    record: FactRecord | MarkerRecord
    event_id: str
    key: str  # holds no text, and is the same after an export and import
    outdated: bool
    withdrawn: bool  # the turn was edited, so its text no longer has the statement


def mentions(memory: Memory, as_of: datetime | None = None) -> Iterator[Mention]:
    """The memory's mentions up to `as_of`. A retraction without text has none: its words belong to another memory.

    Of a turn's withdrawn mentions only the last is given: a summary that omits it was written after those edits too.
    """
    believed = cache(partial(is_believed, memory, as_of=as_of))
    withdrawn: dict[tuple[str, str | None], FactRecord] = {}
    seen: set[tuple[int, str]] = set()  # a key that comes up again would not tell a later edit from an earlier
    rejected, latest = memory.rejected, span.version.sources if (span := memory.span_at(as_of)) else ()
    for record, unedited in memory.cited:
        if record.amends or not record.text or (as_of and record.timestamp > as_of):
            continue
        for source in record.sources:
            if source in unedited:
                # "I left the post office, I'm at a chandlery now" ends a fact and then replaces it. Both hold.
                is_outdated = not believed(record.version) and not (record.op == "delete" and source in latest)
                yield Mention(record, source, _key(memory, record, source, False), is_outdated, False)
            elif source in rejected:
                yield Mention(record, source, _key(memory, record, source, False), True, False)
            elif (stated := (memory.statement(record.version), source)) not in seen:
                seen.add(stated)
                withdrawn[source, record.session_id] = record
    for (source, _), record in withdrawn.items():
        yield Mention(record, source, _key(memory, record, source, True), True, True)
    for challenge in (each for each in only(MarkerRecord, memory.records) if each.kind == "challenge"):
        for source in rejected.intersection(challenge.sources):
            yield Mention(challenge, source, digest(memory.id, "rejected", source)[:_KEY_CHARS], True, False)


def outdated_keys(some: Iterable[Mention]) -> set[str]:
    return {mention.key for mention in some if mention.outdated}


def _key(memory: Memory, record: FactRecord, source: str, withdrawn: bool) -> str:
    return digest(memory.id, memory.statement(record.version), source, int(withdrawn))[:_KEY_CHARS]


def is_believed(memory: Memory[R], version: int, as_of: datetime | None = None) -> bool:
    """True if the memory still says what this version said, perhaps under another number after a revert."""
    span, own = memory.span_at(as_of), memory.versions.get(version)
    if not span or not own or _has_manual_expiry(memory, span.version):
        return False
    if "delete" in (own.op, span.version.op):
        return own.op == span.version.op
    return wording(own.text) == wording(span.version.text)


def _has_manual_expiry(memory: Memory[R], version: R) -> bool:
    """True if a person set `expires_at`. Nothing announces that moment, so summaries drop the statement at once.

    Project state that merely runs out was not wrong, and stays in summaries as the dated history of that project.
    """
    if not (version.amends and version.has_fixed_expiry):
        return False
    return all(record.expires_at != version.expires_at for record in memory.statements if not record.amends)
