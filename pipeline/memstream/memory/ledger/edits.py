"""Which version of a turn a new arrival makes, given those that are stored. Pure."""

from collections.abc import Sequence
from typing import Literal

from memstream.memory.clock import credible
from memstream.memory.input.retries import same_turn
from memstream.memory.records import Record, TurnDraft, TurnRecord
from memstream.memory.wire import Position

Refusal = Literal["skipped", "conflict", "erased"]


def next_version(
    draft: TurnDraft, origin: Position, stored: Sequence[Record], *, trusts_edit_time: bool
) -> TurnDraft | Refusal:
    """The version to store for an arriving turn, or the reason to store none.

    An edit changes only the text and the metadata that it gives. Speaker, session and time stay as first sent.
    """
    if not stored:
        return draft
    head = max(stored, key=lambda record: record.version)
    if head.kind != "turn":  # erased: it may be sent anew, but an edit must not bring it back
        return "erased" if draft.edited_at else draft.model_copy(update={"version": head.version + 1})
    if draft.edited_at:
        is_later = _is_later(draft, origin, head, trusts_edit_time)
        return _edited(TurnDraft(**vars(head)), draft, head.version + 1) if is_later else "skipped"
    original = next((record for record in stored if record.kind == "turn" and record.op == "add"), None)
    if original is None:  # an edit arrived before the original
        return _edited(draft, head, head.version + 1).model_copy(update={"op": "add"})
    if original.cuts:  # this copy still has the sentences that were erased
        return "erased"
    return "skipped" if original.edited_at or same_turn(original, draft.text, draft) else "conflict"


def _is_later(edit: TurnDraft, origin: Position, head: TurnRecord, trusts_edit_time: bool) -> bool:
    """True if the edit is later than the stored version: by `edited_at` or, where those are equal, by arrival."""
    if not head.edited_at or not edit.edited_at:
        return True
    new, old = edit.edited_at, head.edited_at
    if new != old and not trusts_edit_time:
        new, old = credible(new, origin.time), credible(old, head.arrived_at)
    if new != old:
        return new > old
    arrived_later = (origin.time, origin.offset) > (head.origin.time, head.origin.offset)
    edited = (edit.text, edit.tool_text, head.metadata | edit.metadata)
    return arrived_later and not head.cuts and edited != (head.text, head.tool_text, head.metadata)


def _edited(turn: TurnDraft, edit: TurnDraft, version: int) -> TurnDraft:
    return turn.model_copy(
        update={
            "version": version,
            "op": "update",
            "text": edit.text,
            "tool_text": edit.tool_text,
            "cuts": edit.cuts,
            "uncut_chars": edit.uncut_chars,
            "passages": edit.passages,
            "statements": edit.statements if turn.role == "user" else (),
            "segments": edit.segments if turn.role == "user" else (),
            "index_version": edit.index_version,
            "edited_at": edit.edited_at,
            "metadata": turn.metadata | edit.metadata,
            "infer": turn.infer and edit.infer,
        }
    )
