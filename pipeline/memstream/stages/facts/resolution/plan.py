"""From candidates and decisions to the versions, evidence and proposals to append. Pure."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from memstream.memory.ids import digest
from memstream.memory.ledger.fold import Memory
from memstream.memory.ledger.lifecycle import starts_at
from memstream.memory.policy import NO_POLICY, Policy
from memstream.memory.records import Draft, FactDraft, MarkerDraft, ProposalDraft
from memstream.memory.values import Cite
from memstream.stages.facts.resolution.guards import (
    MAX_RETIRED_PER_TURN,
    RETIRING,
    Answer,
    ends_later,
    in_one_turn,
    is_trusted,
    may_remain,
)
from memstream.stages.facts.resolution.ledger import Ledger, numbered
from memstream.stages.facts.resolution.remainders import remainder_of
from memstream.telemetry.metrics import Guard
from memstream.text.terms import terms, wording


def plan(
    memories: Sequence[Memory[Any]],
    facts: Sequence[FactDraft],
    answers: Mapping[int, Answer],
    seed: str,
    strict: bool,
    policy: Policy = NO_POLICY,
) -> list[Draft]:
    """The drafts for these facts, each building on those before it. Drafts that need approval go into proposals.

    Memories and then facts are numbered in order, as in the prompt. New ids derive from `seed`. What still holds of a
    changed memory has no passages yet.
    """
    given = [(number, fact, answers.get(number, Answer())) for number, fact in enumerate(facts, start=len(memories))]
    retired = Counter(source for _, fact, answer in given for source in fact.sources * answer.retires)
    planner = _Planner(Ledger(memories, policy), dict(enumerate(each.last_stated for each in memories)), facts, seed)
    for number, fact, answer in given:
        over_limit_turn = next((source for source in fact.sources if retired[source] > MAX_RETIRED_PER_TURN), None)
        planner.place(_Candidate(number, fact, answer, is_trusted(fact, strict), over_limit_turn))
    return planner.drafts()


class _Candidate(NamedTuple):
    number: int
    fact: FactDraft
    answer: Answer
    trusted: bool
    over_limit_turn: str | None  # a source of it that retires too many memories


class _Change(NamedTuple):
    draft: FactDraft
    fact: FactDraft  # the candidate that led to it
    reasons: tuple[Guard, ...] = ()  # why it waits


@dataclass
class _Planner:
    ledger: Ledger
    placed: dict[int, FactDraft]  # by number in the prompt
    facts: Sequence[FactDraft]
    seed: str
    applied: list[_Change] = field(default_factory=list)
    waiting: dict[tuple[str, str], list[_Change]] = field(default_factory=dict)
    cancellations: list[MarkerDraft] = field(default_factory=list)

    def place(self, candidate: _Candidate) -> None:
        number, fact, answer, trusted, over_limit_turn = candidate
        ledger, decision = self.ledger, answer.decision
        target = self.placed.get(decision.target) if decision and decision.op != "ADD" else None
        if target and self._holds_whole(candidate, target):
            decision = target = None
        repeat, by_table = ledger.repeat(fact), None if trusted else ledger.set_attribute(fact)
        followed = ledger.follow(fact, decision, target, trusted) if decision and target and not repeat else None
        fallback = None if decision and decision.op == "ADD" else by_table
        added = numbered(fact, digest(self.seed, number), 1, "add", "nothing known is the same or contradicts it")
        draft = next((each for each in (repeat, followed, fallback) if each and _may_append(fact, each)), added)
        is_retiring = bool(decision and decision.op in RETIRING)
        is_sure = bool(by_table and by_table.id == draft.id)

        ended = self._placed(answer.also_ends) + ([target] if repeat and target and is_retiring else [])
        ended = [each for each in ended if each.id != draft.id and not self._holds_whole(candidate, each)]
        superseded = []  # checked like the candidate's own change, where `ended` are further ones
        if draft.kind == "fact" and draft.op != "add" and not repeat and (is_retiring or draft is by_table):
            before = ledger.last_stated(draft.id)
            if self._waits(candidate, before):
                superseded, draft = [before], added
            elif self._calls_off(candidate, before) and starts_at(fact) and draft.op == "update":
                superseded = [ledger.last_stated(id) for id in before.ends if id in ledger.memories]
        if by_table and draft in (by_table, repeat):
            others = (each.last_stated for each in ledger.rivals(fact) if each.id != draft.id)
            superseded += [each for each in others if each.value != fact.value]

        later: list[FactDraft] = []
        for each in {each.id: each for each in [*ended, *superseded]}.values():
            if retraction := ledger.retraction(fact, each):
                if self._waits(candidate, each):
                    retraction, later = _announced(retraction), [*later, each]
                is_doubtful = bool(over_limit_turn) or not (trusted or each in superseded)
                reasons = ledger.approval_reasons(retraction, trusted, is_doubtful)
                if reasons or trusted or each in superseded:
                    retraction = retraction if reasons else _without_text(retraction)
                    self._submit(candidate, retraction, reasons, over_limit_turn or fact.sources[0])

        draft = _replacing(_revealing(draft, self._placed(answer.reveals)), later)
        retires_too_many = bool(over_limit_turn) and draft.op != "add" and bool(followed) and not is_sure
        reasons = ledger.approval_reasons(draft, trusted, retires_too_many)
        self._submit(candidate, draft, reasons, (retires_too_many and over_limit_turn) or str(number))
        if not reasons or draft.op != "add":
            self.placed[number] = ledger.last_stated(draft.id) if reasons else draft

    def drafts(self) -> list[Draft]:
        proposals = [self._proposal(key, changes) for key, changes in self.waiting.items()]
        last = {(key, each.draft.id): each for key, changes in self.waiting.items() for each in changes}
        challenges = [_challenge(each) for each in last.values() if each.draft.op != "add"]
        return [*(each.draft for each in self.applied), *self.cancellations, *proposals, *challenges]

    def _placed(self, numbers: Sequence[int]) -> list[FactDraft]:
        return [self.placed[number] for number in numbers if number in self.placed]

    def _still_true(self, candidate: _Candidate, id: str) -> str:
        texts = candidate.answer.still_true.items()
        return next((text for number, text in texts if number in self.placed and self.placed[number].id == id), "")

    def _holds_whole(self, candidate: _Candidate, target: FactDraft) -> bool:
        """True if the model says that all of a target is still true, so that nothing of it ends."""
        return wording(self._still_true(candidate, target.id)) == wording(target.text)

    def _is_corrected(self, candidate: _Candidate, target: FactDraft) -> bool:
        return any(each.id == target.id for each in self._placed(candidate.answer.corrects))

    def _waits(self, candidate: _Candidate, target: FactDraft) -> bool:
        """True if the target holds until the candidate's date."""
        is_held = not self.ledger.memories[target.id].retracted
        return is_held and ends_later(candidate.fact, target) and not self._is_corrected(candidate, target)

    def _calls_off(self, candidate: _Candidate, target: FactDraft) -> bool:
        """True if the target announced a change, which has not happened and is now replaced."""
        start = starts_at(target) if target.ends else None
        return bool(start and (start > candidate.fact.timestamp or self._is_corrected(candidate, target)))

    def _submit(self, candidate: _Candidate, draft: FactDraft, reasons: tuple[Guard, ...], group: str) -> None:
        """A change and what it leaves of its memory go together, into the store or into a proposal."""
        memory = self.ledger.memories.get(draft.id) if draft.kind == "fact" else None
        rest = self._remainder(candidate, draft, memory) if memory and not memory.retracted else None
        changes = [_Change(each, candidate.fact, reasons) for each in (draft, rest) if each]
        if reasons:
            self.waiting.setdefault((reasons[0], group), []).extend(changes)
            return
        if memory and not rest and not self.ledger.is_late(draft) and self._calls_off(candidate, memory.last_stated):
            self._cancel(memory.last_stated, candidate.fact)
        self.applied += changes
        for each in changes:
            self.ledger.append(each.draft)

    def _remainder(self, candidate: _Candidate, draft: FactDraft, memory: Memory[FactDraft]) -> FactDraft | None:
        text, id = self._still_true(candidate, memory.id), digest(self.seed, "remainder", memory.id, draft.version)
        if self.ledger.is_late(draft):
            memory = Memory((memory.with_marks(numbered(candidate.fact, memory.id, 1, "add", "")),))
        if not text or not may_remain(text, memory.last_stated, candidate.trusted):
            return None
        rest = remainder_of(memory, text, id)
        known = self.ledger.repeat(rest)
        is_held = known and known.id != memory.id and not self.ledger.memories[known.id].retracted
        return None if is_held or any(wording(fact.text) == wording(text) for fact in self.facts) else rest

    def _cancel(self, announcement: FactDraft, fact: FactDraft) -> None:
        for memory in filter(None, map(self.ledger.memories.get, announcement.ends)):
            self.cancellations += [
                MarkerDraft(
                    kind="withdrawal",
                    reason="cancelled",
                    id=memory.id,
                    version=each.version,
                    actor="resolver",
                    timestamp=fact.timestamp,
                )
                for each in memory.versions.values()
                if each.ends_at and each.sources == announcement.sources
            ]

    def _proposal(self, key: tuple[str, str], changes: Sequence[_Change]) -> ProposalDraft:
        first = changes[0].draft
        proposed = {each.draft.id: each.draft for each in changes}.values()  # one change to each memory
        alongside = (each.draft for each in self.applied if any(self._says_the_same(each, own) for own in changes))
        return ProposalDraft(
            kind="proposal",
            id=digest(self.seed, *key),
            actor="resolver",
            timestamp=first.timestamp,
            sources=tuple(dict.fromkeys(source for draft in proposed for source in draft.sources)),
            session_id=first.session_id,
            name=first.name,
            speaker_id=first.speaker_id,
            model=first.model,
            reason=key[0],
            cites=tuple(Cite(id=draft.id, version=draft.version - 1) for draft in proposed if draft.op != "add"),
            proposed=tuple(proposed),
            alongside=tuple(draft.cite for draft in alongside if draft.kind == "fact"),
        )

    def _says_the_same(self, applied: _Change, waiting: _Change) -> bool:
        """True for one candidate, or for two of one turn that share most of what is new to the memory in question."""
        if applied.fact is waiting.fact:
            return True
        if waiting.draft.op == "add" or not in_one_turn(applied.fact, waiting.fact):
            return False
        new = set(terms(waiting.fact.text)).difference(terms(self.ledger.last_stated(waiting.draft.id).text))
        return 2 * len(new.intersection(terms(applied.fact.text))) > len(new)


def _may_append(fact: FactDraft, draft: FactDraft) -> bool:
    """True unless the draft would let a `from_other_text` fact change a memory. Such a fact may only repeat one."""
    return not fact.from_other_text or draft.kind == "evidence"


def _revealing(draft: FactDraft, targets: Sequence[FactDraft]) -> FactDraft:
    """Only a private fact can be revealed, and the extractor gave each of those telltales."""
    ids = tuple(dict.fromkeys(target.id for target in targets if target.telltales and target.id != draft.id))
    return draft.model_copy(update={"reveals": ids}) if ids and draft.kind == "fact" else draft


def _replacing(draft: FactDraft, later: Sequence[FactDraft]) -> FactDraft:
    """An announced change takes the place of what it ends, so it neither expires nor passes like a plan."""
    if not later or draft.kind != "fact":
        return draft
    lasting = next((each.type for each in later if each.type in ("profile", "preference")), None)
    type_ = lasting if lasting and draft.type in ("event", "project") else draft.type
    ids = tuple(each.id for each in later)
    return draft.model_copy(update={"ends": ids, "type": type_, "settled": type_ == "project", "expires_at": None})


def _announced(retraction: FactDraft) -> FactDraft:
    update = {"ends_at": starts_at(retraction), "reason": f"a change was announced for {retraction.date}"}
    return _without_text(retraction).model_copy(update=update)


def _without_text(retraction: FactDraft) -> FactDraft:
    """A retraction without its text. The text stays only in the fact's own memory, so that hiding that one hides it."""
    emptied = {"text": "", "passages": (), "relations": (), "telltales": (), "attribute": None, "value": None}
    return retraction.model_copy(update=emptied)


def _challenge(change: _Change) -> MarkerDraft:
    """A context may quote the words behind it, unless they are sensitive or need approval for their own sake."""
    draft = change.draft
    kept = {name: getattr(draft, name) for name in ("id", "actor", "timestamp", "sources", "session_id", "quoted")}
    is_shown = change.reasons == ("confirmed",) and not change.fact.sensitive
    return MarkerDraft(kind="challenge", reason="confirmed" if is_shown else None, **kept)
