"""Which turns of a session are on a branch that it has left. Pure."""

from collections.abc import Iterable, Sequence

from memstream.memory.records import RewindDraft


def abandoned(rewinds: Iterable[RewindDraft]) -> set[str]:
    """Their event ids, after one session's rewinds in order."""
    left: set[str] = set()
    for rewind in rewinds:
        left.difference_update(rewind.restores)
        left.update(rewind.abandons)
    return left


def branch_to(event_id: str, in_order: Sequence[str], rewinds: Sequence[RewindDraft]) -> set[str]:
    """This turn, and those that led up to it when the session was last on its branch."""
    count = len(rewinds)
    if event_id in abandoned(rewinds):
        count = max(number for number, rewind in enumerate(rewinds) if event_id in rewind.abandons)
    return set(in_order[: in_order.index(event_id) + 1]) - abandoned(rewinds[:count])
