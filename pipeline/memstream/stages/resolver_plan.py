"""From candidates and decisions to the versions, evidence and proposals to append. Pure."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from memstream.memory.fold import Memory, told_at
from memstream.memory.ids import digest
from memstream.memory.records import Draft
from memstream.stages.resolver_guards import (
    MAX_RETIRED_PER_TURN,
    can_take_over,
    may_repeat,
    may_retire,
    needs_approval,
    repeats,
    same_person,
)
from memstream.stages.resolver_prompt import Decision

_RETIRING = ("UPDATE", "DELETE")
_SWEEPING = "retires_too_many"


def plan(
    memories: Sequence[Memory[Any]],
    facts: Sequence[Draft],
    decisions: Mapping[int, Decision],
    seed: str,
    sweeps: Mapping[int, Sequence[int]] | None = None,
) -> list[Draft]:
    """One draft for each fact, each building on those before it. Those that need approval go into proposals.

    Memories and then facts are numbered in order, as in the prompt. Where there is no decision, or it is overruled, the
    table of single-valued attributes decides, and failing that it is an ADD. New ids derive from `seed`.
    """
    ledger = _Ledger(memories)
    placed: list[Draft] = [memory.last_stated for memory in memories]
    numbered = dict(enumerate(facts, start=len(memories)))
    retired = Counter(s for n, fact in numbered.items() if n in decisions for s in _retiring(fact, decisions[n]))
    drafts: list[Draft] = []
    waiting: dict[tuple[str, str], list[Draft]] = {}
    for number, fact in numbered.items():
        for ending in ledger.end_all(fact, [placed[target] for target in (sweeps or {}).get(number, ())]):
            waiting.setdefault((_SWEEPING, fact.sources[0]), []).append(ending)
        decision, by_table = decisions.get(number), ledger.set_attribute(fact)
        draft, sweeping = ledger.repeat(fact), None
        if not draft and decision and decision.op != "ADD":
            draft = ledger.follow(fact, decision, placed[decision.target])
            if draft and not (by_table and by_table.id == draft.id):
                sweeping = next((s for s in _retiring(fact, decision) if retired[s] > MAX_RETIRED_PER_TURN), None)
        if not draft and not (decision and decision.op == "ADD"):
            draft = by_table
        draft = draft or _version(fact, digest(seed, number), 1, "add", "nothing known is the same or contradicts it")
        if reason := ledger.reason_to_wait(draft, bool(sweeping)):
            waiting.setdefault((reason, sweeping or str(number)), []).append(draft)
            placed.append(ledger.last_stated(draft.id))
        else:
            drafts.append(ledger.append(draft))
            placed.append(draft)
    proposals = [_proposal(digest(seed, *key), key[0], proposed) for key, proposed in waiting.items()]
    return drafts + proposals + [_challenge(draft) for proposal in proposals for draft in proposal.proposed]


def _challenge(proposed: Draft) -> Draft:
    kept = {name: getattr(proposed, name) for name in ("id", "actor", "timestamp", "sources", "session_id")}
    return Draft(kind="challenge", **kept)


def _retiring(fact: Draft, decision: Decision) -> Sequence[str]:
    return fact.sources if decision.op in _RETIRING else ()


def _proposal(id: str, reason: str, proposed: Sequence[Draft]) -> Draft:
    first, proposed = proposed[0], list({draft.id: draft for draft in proposed}.values())  # one change to each memory
    return Draft(
        kind="proposal",
        id=id,
        actor="resolver",
        timestamp=first.timestamp,
        sources=tuple(dict.fromkeys(source for draft in proposed for source in draft.sources)),
        session_id=first.session_id,
        name=first.name,
        speaker_id=first.speaker_id,
        model=first.model,
        reason=reason,
        cites=tuple(draft.cite.model_copy(update={"version": draft.version - 1}) for draft in proposed),
        proposed=tuple(proposed),
    )


class _Ledger:
    def __init__(self, memories: Sequence[Memory[Draft]]) -> None:
        self._memories = {memory.id: memory for memory in memories}

    def append(self, draft: Draft) -> Draft:
        self._memories[draft.id] = self._with(draft)
        return draft

    def last_stated(self, id: str) -> Draft:
        return self._memories[id].last_stated

    def reason_to_wait(self, draft: Draft, sweeping: bool) -> str | None:
        """Only what would change the present: a late statement that becomes history needs nobody's approval."""
        memory = self._memories.get(draft.id)
        if not memory or memory.retracted or draft.kind != "fact" or self._with(draft).spans[-1].version is not draft:
            return None
        return needs_approval(memory.last_stated, sweeping)

    def end_all(self, fact: Draft, targets: Sequence[Draft]) -> list[Draft]:
        memories = (self._memories[id] for id in dict.fromkeys(target.id for target in targets))
        endings = (_next_version(fact, memory, "delete", "the model chose DELETE") for memory in memories)
        return [ending for ending in endings if self.reason_to_wait(ending, sweeping=True)]

    def repeat(self, fact: Draft) -> Draft | None:
        for memory in self._memories.values():
            if any(repeats(fact, version) for version in memory.versions.values()):
                return _restate(
                    fact, memory, lambda version: repeats(fact, version), "an earlier version was said again"
                )
        return None

    def set_attribute(self, fact: Draft) -> Draft | None:
        for memory in self._memories.values():
            if same_person(fact, memory.last_stated) and can_take_over(fact, memory.last_stated):
                reason = f"{str(fact.attribute).partition(':')[0]} has one value at a time"
                return _restate(fact, memory, lambda version: version.value == fact.value, reason)
        return None

    def follow(self, fact: Draft, decision: Decision, target: Draft) -> Draft | None:
        memory, reason = self._memories[target.id], f"the model chose {decision.op}"
        if decision.op == "NOOP":
            if not may_repeat(fact, memory.versions[target.version]):
                return None
            same = memory.statement(target.version)
            return _restate(fact, memory, lambda version: memory.statement(version.version) == same, reason)
        if not may_retire(fact, memory.last_stated):
            return None
        # An attribute's new value ("I can't stand it any more") is worth keeping, whichever word the model chose.
        return _next_version(
            fact, memory, "delete" if decision.op == "DELETE" and not fact.attribute else "update", reason
        )

    def _with(self, draft: Draft) -> Memory[Draft]:
        earlier = self._memories[draft.id].records if draft.id in self._memories else ()
        return Memory((*earlier, draft))


def _restate(fact: Draft, memory: Memory[Draft], says_the_same: Callable[[Draft], bool], reason: str) -> Draft:
    """Evidence for the version that held when it was said, or that came next. Otherwise it is a change."""
    held = memory.span_at(told_at(fact))
    following = next((span for span in memory.spans if span.valid_from > told_at(fact)), None)
    for span in filter(None, (held, following)):
        if says_the_same(span.version):
            update = {"kind": "evidence", "id": memory.id, "version": span.version.version, "passages": ()}
            return fact.model_copy(update=update | {"actor": "resolver", "relations": ()})
    return _next_version(fact, memory, "update", reason)


def _next_version(fact: Draft, memory: Memory[Draft], op: str, reason: str) -> Draft:
    """How a person marked a memory holds for all that it later says."""
    marked = {name: getattr(memory.latest, name) for name in ("hidden", "sensitive", "labels")}
    return _version(fact.model_copy(update=marked), memory.id, memory.head + 1, op, reason)


def _version(fact: Draft, id: str, version: int, op: str, reason: str) -> Draft:
    return fact.model_copy(update={"id": id, "version": version, "op": op, "actor": "resolver", "reason": reason})
