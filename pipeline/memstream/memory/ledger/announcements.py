"""A change that is announced for a date, and the records by which it ends what it replaces. Pure.

The announcement is a memory of its own, whose `ends` names the others. Each of those gets a retraction that waits.
"""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

from memstream.memory.ledger.lifecycle import planned, starts_at
from memstream.memory.records import FactDraft, MarkerDraft
from memstream.text.key_words import comparable, key_words, share

_ALIKE = 0.45  # a share of the key words


def is_pending(fact: FactDraft, at: datetime) -> bool:
    """True if it announces a change to other memories, which has not come by then."""
    return bool(fact.ends and (start := starts_at(fact)) and start > at)


def ends_later(fact: FactDraft, target: FactDraft) -> bool:
    """True if the fact announces a change, until which the target holds. A plan that is replaced ends at once."""
    is_lasting = target.type != "event" and (target.type != "project" or target.settled)
    if not (start := starts_at(fact)) or target.type == "event" or (fact.type == "event" and not is_lasting):
        return False
    if not (dates := planned(target)):
        return True
    # "Berlin from February" is followed by "Paris from September", and moved by "Berlin from April".
    return is_lasting and (dates.start <= fact.timestamp or (dates.start < start and not is_alike(fact, target)))


def is_alike(fact: FactDraft, announcement: FactDraft) -> bool:
    """True if the fact has much of the announcement's words, whatever its date."""
    words = [word._replace(weight=1) for word in key_words(announcement.text) if not word.needle.strip().isdigit()]
    return share(words, comparable(fact.text)) >= _ALIKE


def replacing(announcement: FactDraft, replaced: Iterable[FactDraft]) -> FactDraft:
    """It takes the place of what it ends, so it neither expires nor passes like a plan."""
    types = {each.id: each.type for each in replaced}
    lasting = next((each for each in ("profile", "preference", "project") if each in types.values()), None)
    type_ = lasting if lasting and announcement.type in ("event", "project") else announcement.type
    update = {"ends": tuple(types), "type": type_, "settled": type_ == "project", "expires_at": None}
    return announcement.model_copy(update=update)


def cancellations(announcement_id: str, ends: Iterable[str], **fields: Any) -> list[MarkerDraft]:
    return [MarkerDraft(kind="cancellation", id=id, announced_by=announcement_id, **fields) for id in ends]
