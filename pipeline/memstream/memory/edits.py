"""Which version of a turn a new arrival makes, given those that are stored. Pure."""

from collections.abc import Sequence
from typing import Literal

from memstream.memory.records import Draft, Record
from memstream.memory.turns import Turn
from memstream.memory.wire import Position
from memstream.text.echoes import without_echoes
from memstream.text.redaction import redact

Refusal = Literal["skipped", "conflict", "erased"]


def next_version(draft: Draft, origin: Position, stored: Sequence[Record]) -> Draft | Refusal:
    """An edit changes the text and the metadata that it gives. Who spoke, where and when stay as first sent."""
    if not stored:
        return draft
    head = max(stored, key=lambda record: record.version)
    if head.kind == "erased":  # it may be sent anew, but an edit must not bring it back
        return "erased" if draft.edited_at else draft.model_copy(update={"version": head.version + 1})
    if draft.edited_at:
        return _edited(head.draft, draft, head.version + 1) if _is_later(draft, origin, head) else "skipped"
    original = next((record for record in stored if record.kind == "turn" and record.op == "add"), None)
    if original is None:  # its edit came first
        return _edited(draft, head, head.version + 1).model_copy(update={"op": "add"})
    return "skipped" if original.edited_at or same_turn(original, draft.text, draft) else "conflict"


def same_turn(stored: Record, text: str, sent: Draft | Turn) -> bool:
    """Whether a turn sent under a stored id is a retry. Times are not compared: a retry may be given a new one."""
    if (stored.role, stored.speaker, stored.session_id) != (sent.role, sent.speaker_id or sent.name, sent.session_id):
        return False
    return stored.text == text or without_echoes(redact(stored.text)) == text  # format 1 stored it unredacted


def _is_later(edit: Draft, origin: Position, head: Record) -> bool:
    """By the edits' own times. Where a platform stamps all alike, by their arrival."""
    if not head.edited_at or not edit.edited_at:
        return True
    if edit.edited_at != head.edited_at:
        return edit.edited_at > head.edited_at
    arrived_later = (origin.time, origin.offset) > (head.origin.time, head.origin.offset)
    return arrived_later and (edit.text, head.metadata | edit.metadata) != (head.text, head.metadata)


def _edited(turn: Draft, edit: Draft, version: int) -> Draft:
    return turn.model_copy(
        update={
            "version": version,
            "op": "update",
            "text": edit.text,
            "passages": edit.passages,
            "edited_at": edit.edited_at,
            "metadata": turn.metadata | edit.metadata,
            "infer": turn.infer and edit.infer,
        }
    )
