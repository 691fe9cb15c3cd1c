"""What has become of a user's proposals, derived from their records and from the facts that they would change. Pure."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from memstream.memory.fold import Memory, abandoned_sources
from memstream.memory.records import FactDraft, ProposalRecord, Record, grouped_by_id, only

ProposalState = Literal["pending", "stale", "withdrawn", "approved", "rejected"]
OPEN = ("pending", "stale")

_Approvals = set[tuple[str, str, tuple[str, ...]]]  # a memory's id, and the text and sources that it was given


@dataclass
class Proposal:
    record: ProposalRecord
    decision: ProposalRecord | None
    state: ProposalState
    group: list["Proposal"] = field(default_factory=list, repr=False)  # those open that say the same, oldest first


def fold_proposals(records: Sequence[Record], memories: Mapping[str, Memory]) -> dict[str, Proposal]:
    """The records come in the order that they were recorded."""
    found: dict[str, Proposal] = {}
    groups: defaultdict[Hashable, list[Proposal]] = defaultdict(list)
    approvals: _Approvals = set()
    for first, *later in grouped_by_id(records).values():
        if first.kind != "proposal" or not first.proposed:
            continue
        decision = next((each for each in only(ProposalRecord, [first, *later]) if each.decision), None)
        state: ProposalState = "pending"
        if decision and decision.decision:
            state = decision.decision
        elif abandoned_sources(later) or any(each.kind == "withdrawal" and not each.reason for each in later):
            state = "withdrawn"
        elif any(_has_moved_on(draft, memories.get(draft.id), approvals) for draft in first.proposed):
            state = "stale"
        if state == "approved":
            approvals |= {(draft.id, draft.text, draft.sources) for draft in first.proposed}
        group = groups[state, frozenset(map(_change, first.proposed))] if state in OPEN else []
        found[first.id] = Proposal(first, decision, state, group)
        group.append(found[first.id])
    return found


def wording(text: str) -> str:
    return " ".join(text.casefold().split()).rstrip(".")


def _change(draft: FactDraft) -> Hashable:
    target = (draft.speaker_id, draft.name, draft.sensitive) if draft.op == "add" else draft.id
    return draft.op, target, wording(draft.text)


def _has_moved_on(draft: FactDraft, memory: Memory | None, earlier: _Approvals) -> bool:
    """Approving an earlier proposal does not count, since this one is still the later word."""
    if draft.op == "add":
        return False
    if not memory or not memory.spans:
        return True
    last = memory.spans[-1].version
    if (last.id, last.text, last.sources) in earlier and (last.op, draft.op) != ("delete", "delete"):
        return False
    return memory.retracted or memory.statement(last.version) >= draft.version
