"""Thinning a record's search index, so that its command fits the log. Its text is always kept whole."""

from typing import TypeVar

from memstream.memory.records import Head, Searchable, TurnDraft
from memstream.memory.wire import encode

D = TypeVar("D", bound=Head)

ENVELOPE_BYTES = 8 * 1024  # a command's own fields, with the longest tenant and user id
_FEW_PASSAGES = 4  # these fit whatever they hold, so most turns are not measured


def with_index_within(draft: D, command_bytes: int) -> D:
    """Keeps as many passages as fit, evenly spread. Only very long vectors or very dense text need this."""
    if not isinstance(draft, Searchable) or len(passages := draft.passages) <= _FEW_PASSAGES:
        return draft
    thinned, count = draft, len(passages)
    while len(encode(thinned)) > command_bytes - ENVELOPE_BYTES:
        if count == 1:
            return thinned.model_copy(update={"statements": ()}) if isinstance(draft, TurnDraft) else thinned
        count = count * 9 // 10
        last = len(passages) - 1
        kept = tuple(passages[number * last // max(count - 1, 1)] for number in range(count))
        thinned = draft.model_copy(update={"passages": kept})
    return thinned
