"""From candidates and decisions to the versions, evidence and proposals to append. Pure."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from memstream.memory.fold import Memory, ordering_time
from memstream.memory.ids import digest
from memstream.memory.mentions import SAID_BEFORE_A_CHANGE, is_believed
from memstream.memory.policy import NO_POLICY, Policy
from memstream.memory.records import Draft, FactDraft, MarkerDraft, ProposalDraft
from memstream.memory.values import Cite
from memstream.metrics import count_refusal
from memstream.stages.facts.resolver_guards import (
    MAX_RETIRED_PER_TURN,
    RETIRING,
    Answer,
    is_trusted,
    may_repeat,
    may_retire,
    needs_approval,
    repeats,
    replaces_value,
    same_person,
)
from memstream.stages.facts.resolver_prompt import Decision


def plan(
    memories: Sequence[Memory[Any]],
    facts: Sequence[FactDraft],
    answers: Mapping[int, Answer],
    seed: str,
    strict: bool,
    policy: Policy = NO_POLICY,
) -> list[Draft]:
    """The drafts for these facts, each building on those before it. Drafts that need approval go into proposals.

    Memories and then facts are numbered in order, as in the prompt. New ids derive from `seed`.
    """
    ledger = _Plan(memories, policy)
    placed: dict[int, FactDraft] = {number: memory.last_stated for number, memory in enumerate(memories)}
    numbered = {number: (fact, answers.get(number, Answer())) for number, fact in enumerate(facts, start=len(memories))}
    retired = Counter(source for fact, answer in numbered.values() for source in fact.sources * answer.retires)
    drafts: list[FactDraft] = []
    waiting: dict[tuple[str, str], list[FactDraft]] = {}

    def submit(draft: FactDraft, reason: str | None, group: str) -> None:
        if reason:
            waiting.setdefault((reason, group), []).append(draft)
        else:
            drafts.append(ledger.append(draft))

    for number, (fact, answer) in numbered.items():
        trusted, decision = is_trusted(fact, strict), answer.decision
        target = placed.get(decision.target) if decision and decision.op != "ADD" else None
        repeat, by_table = ledger.repeat(fact), None if trusted else ledger.set_attribute(fact)
        followed = ledger.follow(fact, decision, target, trusted) if decision and target and not repeat else None
        fallback = None if decision and decision.op == "ADD" else by_table
        draft = next((each for each in (repeat, followed, fallback) if each and _may_append(fact, each)), None)
        draft = draft or _version(fact, digest(seed, number), 1, "add", "nothing known is the same or contradicts it")
        draft = _revealing(draft, [placed[each] for each in answer.reveals if each in placed])
        over_limit_turn = next((source for source in fact.sources if retired[source] > MAX_RETIRED_PER_TURN), None)

        ended = [placed[each] for each in answer.also_ends if each in placed]
        ended += [target] if repeat and target and decision and decision.op in RETIRING else []
        for retraction in ledger.retractions(fact, [each for each in ended if each.id != draft.id]):
            reason = ledger.approval_reason(retraction, trusted, retires_too_many=bool(over_limit_turn) or not trusted)
            if reason or trusted:
                submit(retraction if reason else _without_text(retraction), reason, over_limit_turn or fact.sources[0])

        retires_too_many = bool(over_limit_turn) and draft is followed and not (by_table and by_table.id == draft.id)
        reason = ledger.approval_reason(draft, trusted, retires_too_many)
        submit(draft, reason, over_limit_turn if retires_too_many and over_limit_turn else str(number))
        if not reason or draft.op != "add":
            placed[number] = ledger.last_stated(draft.id) if reason else draft
    proposals = [_proposal(digest(seed, *key), key[0], proposed) for key, proposed in waiting.items()]
    changes = (draft for proposal in proposals for draft in proposal.proposed if draft.op != "add")
    return [*drafts, *proposals, *map(_challenge, changes)]


def _may_append(fact: FactDraft, draft: FactDraft) -> bool:
    """True unless the draft would let a `from_other_text` fact change a memory. Such a fact may only repeat one."""
    return not fact.from_other_text or draft.kind == "evidence"


def _revealing(draft: FactDraft, targets: Sequence[FactDraft]) -> FactDraft:
    """Only a private fact can be revealed, and the extractor gave each of those telltales."""
    ids = tuple(dict.fromkeys(target.id for target in targets if target.telltales and target.id != draft.id))
    return draft.model_copy(update={"reveals": ids}) if ids and draft.kind == "fact" else draft


def _without_text(retraction: FactDraft) -> FactDraft:
    """A retraction without its text. The text stays only in the fact's own memory, so that hiding that one hides it."""
    emptied = {"text": "", "passages": (), "relations": (), "telltales": (), "attribute": None, "value": None}
    return retraction.model_copy(update=emptied)


def _challenge(proposed: FactDraft) -> MarkerDraft:
    kept = {name: getattr(proposed, name) for name in ("id", "actor", "timestamp", "sources", "session_id", "quoted")}
    return MarkerDraft(kind="challenge", **kept)


def _proposal(id: str, reason: str, proposed: Sequence[FactDraft]) -> ProposalDraft:
    first, proposed = proposed[0], list({draft.id: draft for draft in proposed}.values())  # one change to each memory
    return ProposalDraft(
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
        cites=tuple(Cite(id=draft.id, version=draft.version - 1) for draft in proposed if draft.op != "add"),
        proposed=tuple(proposed),
    )


class _Plan:
    def __init__(self, memories: Sequence[Memory[FactDraft]], policy: Policy) -> None:
        self._policy = policy
        self._memories = {memory.id: memory for memory in memories}
        self._restated: dict[str, int] = {}  # memory id → the last current statement added by this plan

    def append(self, draft: FactDraft) -> FactDraft:
        self._memories[draft.id] = self._with(draft)
        if draft.kind == "fact" and self.last_stated(draft.id) is draft:
            self._restated[draft.id] = draft.version
        return draft

    def last_stated(self, id: str) -> FactDraft:
        return self._memories[id].last_stated

    def approval_reason(self, draft: FactDraft, trusted: bool, retires_too_many: bool) -> str | None:
        """The reason that a draft needs approval, or None. A late statement that only becomes history needs none."""
        memory = self._memories.get(draft.id)
        if not memory and draft.type == "rule" and draft.from_other_text:
            count_refusal("from_other_text")
            return "from_other_text"
        if draft.kind != "fact" or (memory and self._with(draft).spans[-1].version is not draft):
            return None
        if not memory or memory.retracted:
            if draft.op == "delete" or not self._policy.needs_approval("add", [draft.type], draft.labels):
                return None
            count_refusal("policy")
            return "policy"
        by_policy = self._policy.needs_approval(draft.op, [draft.type, memory.last_stated.type], draft.labels)
        return needs_approval(memory.last_stated, trusted, retires_too_many, by_policy)

    def retractions(self, fact: FactDraft, targets: Sequence[FactDraft]) -> list[FactDraft]:
        memories = {target.id: self._memories[target.id] for target in targets if not self._is_replaced(target)}
        held = (memory for memory in memories.values() if not memory.retracted)
        return [_next_version(fact, memory, "delete", "the model chose DELETE") for memory in held]

    def repeat(self, fact: FactDraft) -> FactDraft | None:
        found = [
            _restate(fact, memory, lambda version: repeats(fact, version), "an earlier version was said again")
            for memory in self._memories.values()
            if any(repeats(fact, version) for version in memory.versions.values())
        ]
        return min(found, key=lambda draft: draft.kind != "evidence", default=None)

    def set_attribute(self, fact: FactDraft) -> FactDraft | None:
        for memory in self._memories.values():
            if same_person(fact, memory.last_stated) and replaces_value(fact, memory.last_stated):
                reason = f"{str(fact.attribute).partition(':')[0]} has one value at a time"
                return _restate(fact, memory, lambda version: version.value == fact.value, reason)
        return None

    def follow(self, fact: FactDraft, decision: Decision, target: FactDraft, trusted: bool) -> FactDraft | None:
        memory, reason = self._memories[target.id], f"the model chose {decision.op}"
        if decision.op == "NOOP":
            if not may_repeat(fact, memory.versions[target.version], trusted):
                return None
            same = memory.statement(target.version)
            return _restate(fact, memory, lambda version: memory.statement(version.version) == same, reason)
        if not may_retire(fact, memory.last_stated, trusted, self._is_replaced(target)):
            return None
        # A weak model says DELETE also where an attribute has a new value: "I can't stand it any more".
        op = "delete" if decision.op == "DELETE" and (trusted or not fact.attribute) else "update"
        return _next_version(_as_correction(fact, memory.last_stated) if trusted else fact, memory, op, reason)

    def _is_replaced(self, target: FactDraft) -> bool:
        return self._restated.get(target.id, target.version) > target.version

    def _with(self, draft: FactDraft) -> Memory[FactDraft]:
        earlier = self._memories[draft.id].records if draft.id in self._memories else ()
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
    return _version(memory.with_marks(fact), memory.id, memory.head + 1, op, reason)


def _version(fact: FactDraft, id: str, version: int, op: str, reason: str) -> FactDraft:
    return fact.model_copy(update={"id": id, "version": version, "op": op, "actor": "resolver", "reason": reason})
