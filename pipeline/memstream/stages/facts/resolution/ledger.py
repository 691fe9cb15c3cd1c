"""The memories as a plan leaves them so far, and the next version that a candidate would give one. Pure."""

from collections.abc import Callable, Sequence

from memstream.memory.ledger.fold import Memory, ordering_time
from memstream.memory.ledger.lifecycle import planned
from memstream.memory.ledger.mentions import SAID_BEFORE_A_CHANGE, is_believed
from memstream.memory.policy import Policy
from memstream.memory.records import FactDraft
from memstream.stages.facts.resolution.guards import (
    may_end,
    may_repeat,
    may_retire,
    needs_approval,
    repeats,
    replaces_value,
    same_person,
)
from memstream.stages.facts.resolution.prompt import Decision
from memstream.telemetry.metrics import Guard, count_refusal


class Ledger:
    def __init__(self, memories: Sequence[Memory[FactDraft]], policy: Policy) -> None:
        self._policy = policy
        self.memories = {memory.id: memory for memory in memories}
        self._restated: dict[str, int] = {}  # memory id → the last current statement added by this plan

    def append(self, draft: FactDraft) -> FactDraft:
        self.memories[draft.id] = self._with(draft)
        if draft.kind == "fact" and self.last_stated(draft.id) is draft:
            self._restated[draft.id] = draft.version
        return draft

    def last_stated(self, id: str) -> FactDraft:
        return self.memories[id].last_stated

    def is_late(self, draft: FactDraft) -> bool:
        """True if a version would only become history, because something was said after it."""
        return not draft.ends_at and self._with(draft).spans[-1].version is not draft

    def approval_reasons(self, draft: FactDraft, trusted: bool, retires_too_many: bool) -> tuple[Guard, ...]:
        """The reasons for which a draft needs approval. A late statement needs none."""
        memory = self.memories.get(draft.id)
        if not memory and draft.type == "rule" and draft.from_other_text:
            count_refusal("from_other_text")
            return ("from_other_text",)
        if draft.kind != "fact" or (memory and self.is_late(draft)):
            return ()
        if not memory or memory.retracted:
            if draft.op == "delete" or not self._policy.needs_approval("add", [draft.type], draft.labels):
                return ()
            count_refusal("policy")
            return ("policy",)
        by_policy = self._policy.needs_approval(draft.op, [draft.type, memory.last_stated.type], draft.labels)
        return needs_approval(memory.last_stated, trusted, retires_too_many, by_policy)

    def retraction(self, fact: FactDraft, target: FactDraft) -> FactDraft | None:
        memory = self.memories[target.id]
        if memory.retracted or not may_end(fact, memory, self._is_replaced(target)):
            return None
        return _next_version(fact, memory, "delete", "the model chose DELETE" if fact.model else "it has another value")

    def repeat(self, fact: FactDraft) -> FactDraft | None:
        found = [
            _restate(fact, memory, lambda version: repeats(fact, version), "an earlier version was said again")
            for memory in self.memories.values()
            if any(repeats(fact, version) for version in memory.versions.values())
        ]
        return min(found, key=lambda draft: draft.kind != "evidence", default=None)

    def set_attribute(self, fact: FactDraft) -> FactDraft | None:
        reason = f"{str(fact.attribute).partition(':')[0]} has one value at a time"
        for memory in sorted(self.rivals(fact), key=lambda each: each.last_stated.value != fact.value):
            return _restate(fact, memory, lambda version: version.value == fact.value, reason)
        return None

    def rivals(self, fact: FactDraft) -> list[Memory[FactDraft]]:
        """The memories whose value of an attribute the fact replaces. There are several if one was not sure."""
        own = (memory for memory in self.memories.values() if same_person(fact, memory.last_stated))
        return [memory for memory in own if replaces_value(fact, memory.last_stated)]

    def follow(self, fact: FactDraft, decision: Decision, target: FactDraft, trusted: bool) -> FactDraft | None:
        memory, reason = self.memories[target.id], f"the model chose {decision.op}"
        if decision.op == "NOOP":
            if not may_repeat(fact, memory.versions[target.version], trusted):
                return None
            same = memory.statement(target.version)
            return _restate(fact, memory, lambda version: memory.statement(version.version) == same, reason)
        if not may_retire(fact, memory, trusted, self._is_replaced(target)):
            return None
        # A weak model says DELETE also where an attribute has a new value: "I can't stand it any more".
        op = "delete" if decision.op == "DELETE" and (trusted or not fact.attribute) else "update"
        return _next_version(_as_correction(fact, memory.last_stated) if trusted else fact, memory, op, reason)

    def _is_replaced(self, target: FactDraft) -> bool:
        return self._restated.get(target.id, target.version) > target.version

    def _with(self, draft: FactDraft) -> Memory[FactDraft]:
        earlier = self.memories[draft.id].records if draft.id in self.memories else ()
        return Memory((*earlier, draft))


def _as_correction(fact: FactDraft, target: FactDraft) -> FactDraft:
    """Keeps a correction ("1989, not 1990") after its target, although recollections are ordered by their dates."""
    is_backdated = ordering_time(fact) < ordering_time(target) < target.timestamp <= fact.timestamp
    return fact.model_copy(update={"valid_from": target.valid_from}) if is_backdated else fact


def _restate(
    fact: FactDraft, memory: Memory[FactDraft], says_the_same: Callable[[FactDraft], bool], reason: str
) -> FactDraft:
    """Evidence for the version that held when the fact was said, or the next, if it says the same. Else an update."""
    held = memory.span_at(ordering_time(fact))
    following = next((span for span in memory.spans if span.valid_from > ordering_time(fact)), None)
    for span in filter(None, (held, following)):
        if says_the_same(span.version):
            update = {"kind": "evidence", "id": memory.id, "version": span.version.version, "passages": ()}
            # The reason lets the summarizer tell this from a plain repeat without reading the memory.
            late = None if is_believed(memory, span.version.version) else SAID_BEFORE_A_CHANGE
            marks = {"hidden": memory.latest.hidden, "sensitive": memory.latest.sensitive}  # likewise
            return fact.model_copy(update=update | marks | {"actor": "resolver", "relations": (), "reason": late})
    return _next_version(fact, memory, "update", reason)


def _next_version(fact: FactDraft, memory: Memory[FactDraft], op: str, reason: str) -> FactDraft:
    """What replaces a decision is a decision."""
    if fact.type == "project" and memory.last_stated.settled and not planned(fact):
        fact = fact.model_copy(update={"settled": True, "expires_at": None})
    return numbered(memory.with_marks(fact), memory.id, memory.head + 1, op, reason)


def numbered(fact: FactDraft, id: str, version: int, op: str, reason: str) -> FactDraft:
    return fact.model_copy(update={"id": id, "version": version, "op": op, "actor": "resolver", "reason": reason})
