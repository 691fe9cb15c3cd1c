"""From candidates and decisions to the versions and evidence to append. Pure."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from memstream.memory.fold import Memory, told_at
from memstream.memory.ids import digest
from memstream.memory.records import Draft
from memstream.stages.resolver_guards import can_take_over, may_repeat, may_retire, repeats, same_person
from memstream.stages.resolver_prompt import Decision


def plan(
    memories: Sequence[Memory[Any]], facts: Sequence[Draft], decisions: Mapping[int, Decision], seed: str
) -> list[Draft]:
    """One draft for each fact, each building on those before it.

    Memories and then facts are numbered in order, as in the prompt. Where there is no decision, or it is overruled, the
    table of single-valued attributes decides, and failing that it is an ADD. New ids derive from `seed`.
    """
    ledger = _Ledger(memories)
    placed: list[Draft] = [memory.last_stated for memory in memories]
    for number, fact in enumerate(facts, start=len(memories)):
        decision = decisions.get(number)
        draft = ledger.repeat(fact)
        if not draft and decision and decision.op != "ADD":
            draft = ledger.follow(fact, decision, placed[decision.target])
        if not draft and not (decision and decision.op == "ADD"):
            draft = ledger.set_attribute(fact)
        placed.append(ledger.append(draft or _version(fact, digest(seed, number), 1, "add")))
    return placed[len(memories) :]


class _Ledger:
    def __init__(self, memories: Sequence[Memory[Draft]]) -> None:
        self._memories = {memory.id: memory for memory in memories}

    def append(self, draft: Draft) -> Draft:
        earlier = self._memories[draft.id].records if draft.id in self._memories else ()
        self._memories[draft.id] = Memory((*earlier, draft))
        return draft

    def repeat(self, fact: Draft) -> Draft | None:
        for memory in self._memories.values():
            if any(repeats(fact, version) for version in memory.versions.values()):
                return _restate(fact, memory, lambda version: repeats(fact, version))
        return None

    def set_attribute(self, fact: Draft) -> Draft | None:
        for memory in self._memories.values():
            known = memory.last_stated
            if same_person(fact, known) and not known.confirmed and can_take_over(fact, known):
                return _restate(fact, memory, lambda version: version.value == fact.value)
        return None

    def follow(self, fact: Draft, decision: Decision, target: Draft) -> Draft | None:
        memory = self._memories[target.id]
        if decision.op == "NOOP":
            if not may_repeat(fact, memory.versions[target.version]):
                return None
            return _restate(fact, memory, lambda version: version.version == target.version)
        if not may_retire(fact, memory.last_stated):
            return None
        # An attribute's new value ("I can't stand it any more") is worth keeping, whichever word the model chose.
        op = "delete" if decision.op == "DELETE" and not fact.attribute else "update"
        return _version(fact, memory.id, memory.head + 1, op)


def _restate(fact: Draft, memory: Memory[Draft], says_the_same: Callable[[Draft], bool]) -> Draft:
    """Evidence for the version that held when it was said, or that came next. Otherwise it is a change."""
    held = memory.span_at(told_at(fact))
    following = next((span for span in memory.spans if span.valid_from > told_at(fact)), None)
    for span in filter(None, (held, following)):
        if says_the_same(span.version):
            update = {"kind": "evidence", "id": memory.id, "version": span.version.version, "passages": ()}
            return fact.model_copy(update=update | {"actor": "resolver"})
    return _version(fact, memory.id, memory.head + 1, "update")


def _version(fact: Draft, id: str, version: int, op: str) -> Draft:
    return fact.model_copy(update={"id": id, "version": version, "op": op, "actor": "resolver"})
