"""How large a record is, and copies of long ones that are small enough to hold many of. Pure."""

from memstream.memory.records import NO_INDEX, DocumentRecord, Record, SearchableRecord, TurnRecord

_HEAD_BYTES = 500


def size_of(record: Record) -> int:
    """About how many bytes the record takes as stored."""
    if isinstance(record, DocumentRecord):
        return _HEAD_BYTES + len(record.text)
    if not isinstance(record, SearchableRecord):
        return _HEAD_BYTES
    index = sum(len(passage.packed) + len(passage.terms) for passage in record.passages)
    return _HEAD_BYTES + len(record.searched_text) + index


def with_one_passage(turn: TurnRecord) -> TurnRecord:
    """The turn without most of its index, which is twice the size of its text. It must not be written back."""
    return turn.model_copy(update=NO_INDEX | {"passages": turn.passages[:1]}) if turn.passages[1:] else turn


def without_content(record: Record) -> Record:
    """A turn or a document without its text and index, or any other record as it is. It must not be written back."""
    if isinstance(record, TurnRecord):
        return record.model_copy(update={"text": "", "tool_text": "", **NO_INDEX})
    return record.model_copy(update={"text": ""}) if isinstance(record, DocumentRecord) else record
