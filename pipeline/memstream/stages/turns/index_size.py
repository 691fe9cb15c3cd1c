"""Thinning a record's search index, so that its command fits the log. Its text is always kept whole."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

from memstream.memory.records import Head, Searchable, TurnDraft
from memstream.memory.wire import encode

D = TypeVar("D", bound=Head)
S = TypeVar("S", bound=Searchable)
T = TypeVar("T")

ENVELOPE_BYTES = 8 * 1024  # a command's own fields, with the longest tenant and user id
_FEW_PASSAGES = 4  # these fit whatever they hold, so most turns are not measured


def with_index_within(draft: D, command_bytes: int) -> D:
    """Keeps as much of the index as fits. Only very long vectors or very dense text need this."""
    if not isinstance(draft, Searchable) or len(draft.passages) <= _FEW_PASSAGES:
        return draft
    for thinned in _ever_thinner(draft):
        if len(encode(thinned)) <= command_bytes - ENVELOPE_BYTES:
            break
    return thinned


def _ever_thinner(draft: S) -> Iterator[S]:
    """A turn gives up vectors before any terms, so that all of its text is still found by keywords."""
    yield draft
    if isinstance(draft, TurnDraft):
        yield (draft := draft.model_copy(update={"segments": ()}))
        passages, statements = draft.passages, draft.statements
        for share in _shares(max(len(draft.embedded), len(statements))):
            kept = {each.start for each in _spread([each for each in passages if each.packed], share)}
            lighter = tuple(p if p.start in kept else p.model_copy(update={"packed": ""}) for p in passages)
            yield (draft := draft.model_copy(update={"passages": lighter, "statements": _spread(statements, share)}))
    for share in _shares(len(draft.passages)):
        yield draft.model_copy(update={"passages": _spread(draft.passages, share)})


def _shares(count: int) -> Iterator[float]:
    """Ever smaller parts, until one of `count` things is left."""
    share = 1.0
    while count * share >= 2:
        yield (share := share * 0.9)


def _spread(items: Sequence[T], share: float) -> tuple[T, ...]:
    """That share of the items, evenly spread from the first to the last."""
    count, last = max(int(len(items) * share), 1), len(items) - 1
    return tuple(items[number * last // max(count - 1, 1)] for number in range(count)) if items else ()
