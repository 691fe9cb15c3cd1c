"""Which stored records a reader may see. A committer that was paused can write an original back after its erasure."""

import math
from collections.abc import Iterable, Sequence

from memstream.memory.records import Record


def latest_replacements(replacements: Iterable[Record], ceiling: float = math.inf) -> dict[int, Record]:
    """The latest replacement by seq. One counts only after its tombstone: a rerun erasure needs the original."""
    made = (record for record in replacements if record.replaced_at <= ceiling)
    return {record.seq: record for record in sorted(made, key=lambda record: record.replaced_at)}


def hidden(records: Sequence[Record], replacements: Iterable[Record], floor: int, ceiling: int) -> list[Record]:
    """The records that predate an erasure of their whole user, or that have a later replacement."""
    latest = latest_replacements(replacements, ceiling)
    return [
        record
        for record in records
        if record.kind != "tombstone"
        and (record.seq < floor or record.replaced_at < latest.get(record.seq, record).replaced_at)
    ]
