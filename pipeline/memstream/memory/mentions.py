"""Which of the things that turns said are no longer believed. Pure.

A summary cannot be searched for a statement, since a model words it freely. So a summary names the mentions that it
was written without, and is stale while its session has an outdated mention that it does not name.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from memstream.memory.fold import Memory, R
from memstream.memory.ids import digest
from memstream.memory.records import FactRecord
from memstream.text.terms import wording

SAID_BEFORE_A_CHANGE = "what it repeats is no longer believed"  # the `reason` of such evidence
_KEY_CHARS = 10  # a key need only differ from the others of its session


@dataclass(frozen=True)
class Mention:
    """One turn's stating or repeating of a fact."""

    record: FactRecord
    event_id: str
    key: str  # holds no text, and is the same after an export and import
    outdated: bool
    withdrawn: bool  # the turn was edited, so its text no longer has the statement


def mentions(memory: Memory, as_of: datetime | None = None) -> Iterator[Mention]:
    """The memory's mentions up to `as_of`. A retraction without text has none: its words belong to another memory."""
    unedited = {(record.seq, source) for record, sources in memory.cited for source in sources}
    for record, _ in memory.cited:
        if record.amends or not record.text or (as_of and record.timestamp > as_of):
            continue
        believed = is_believed(memory, record.version, as_of)
        for source in record.sources:
            withdrawn = (record.seq, source) not in unedited
            key = digest(memory.id, memory.statement(record.version), source, int(withdrawn))[:_KEY_CHARS]
            yield Mention(record, source, key, withdrawn or not believed, withdrawn)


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
    if not (version.amends and version.expires_at):
        return False
    return all(record.expires_at != version.expires_at for record in memory.statements if not record.amends)
