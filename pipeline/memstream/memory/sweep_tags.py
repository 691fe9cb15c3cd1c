"""The tags by which the sweeper finds whose records may be due. Several owners share them."""

from memstream.memory.records import Record


def sweep_tags(record: Record) -> list[str]:
    return []
