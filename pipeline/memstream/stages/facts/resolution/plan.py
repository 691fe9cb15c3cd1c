"""From candidates and decisions to the versions, evidence and proposals to append. Pure."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from memstream.memory.ids import digest
from memstream.memory.ledger.announcements import cancellations, ends_later, is_alike, is_pending, replacing
from memstream.memory.ledger.fold import Memory
from memstream.memory.ledger.lifecycle import starts_at
from memstream.memory.policy import NO_POLICY, Policy
from memstream.memory.records import Draft, FactDraft, MarkerDraft, ProposalDraft
from memstream.memory.values import Cite
from memstream.stages.facts.resolution.guards import (
    MAX_RETIRED_PER_TURN,
    RETIRING,
    Answer,
    in_one_turn,
    is_trusted,
    may_remain,
    repeats,
)
from memstream.stages.facts.resolution.ledger import Ledger, numbered
from memstream.stages.facts.resolution.remainders import remainder_of
from memstream.telemetry.metrics import Guard
from memstream.text.english.clauses import is_negative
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
        added = numbered(fact, digest(self.seed, number), 1, "add", "nothing known is the same or contradicts it")
        draft, ended, is_sure = self._choose(candidate, added)
        superseded = self._rivals(fact, draft) if is_sure else []  # checked like its own change, unlike `ended`
        if draft.kind == "evidence":  # the end then outlives an erasure of the first announcement
            replaced = self._announced(self.ledger.last_stated(draft.id))
            superseded += [each for each in replaced if self._waits(candidate, each) and not each.confirmed]
        elif draft.op != "add" and not self.ledger.repeat(fact) and (answer.retires or is_sure):
            before = self.ledger.last_stated(draft.id)
            if self._waits(candidate, before):
                superseded, draft = [before], added
            elif key := self._waiting_part_of(before, fact):
                self.waiting[key].append(_Change(added, fact))
                return
            elif self.ledger.is_late(draft) and ends_later(before, fact):
                self._place_before(candidate, added, before)
                return
            elif draft.op == "update" and self._adds_detail(candidate, before):
                draft = replacing(draft, self._announced(before)).model_copy(update={"date": before.date})
            elif draft.op == "update" and starts_at(fact) and self._calls_off(candidate, before):
                superseded = self._announced(before)

        later = self._end(candidate, draft, [each for each in ended if each.id != draft.id], superseded)
        draft = _revealing(draft, self._placed(answer.reveals))
        draft = replacing(draft, later) if later and draft.kind == "fact" else draft
        retires_too_many = bool(over_limit_turn) and draft.op != "add" and bool(answer.retires) and not is_sure
        reasons = self.ledger.approval_reasons(draft, trusted, retires_too_many)
        self._submit(candidate, draft, reasons, (retires_too_many and over_limit_turn) or str(number))
        if not reasons or draft.op != "add":
            self.placed[number] = self.ledger.last_stated(draft.id) if reasons else draft

    def _choose(self, candidate: _Candidate, added: FactDraft) -> tuple[FactDraft, list[FactDraft], bool]:
        """Where the candidate goes, what else the model says that it ends, and whether its attribute agrees."""
        ledger, fact, trusted, decision = self.ledger, candidate.fact, candidate.trusted, candidate.answer.decision
        target = self.placed.get(decision.target) if decision and decision.op != "ADD" else None
        if target and self._holds_whole(candidate, target):
            decision = target = None
        repeat, by_table = ledger.repeat(fact), None if trusted else ledger.set_attribute(fact)
        followed = ledger.follow(fact, decision, target, trusted) if decision and target and not repeat else None
        fallback = None if decision and decision.op == "ADD" else by_table
        draft = next((each for each in (repeat, followed, fallback) if each and _may_append(fact, each)), added)
        ended = self._placed(candidate.answer.also_ends)
        ended += [target] if repeat and target and decision and decision.op in RETIRING else []
        is_sure = bool(by_table and by_table.id == draft.id)
        return draft, [each for each in ended if not self._holds_whole(candidate, each)], is_sure

    def _rivals(self, fact: FactDraft, draft: FactDraft) -> list[FactDraft]:
        others = (each.last_stated for each in self.ledger.rivals(fact) if each.id != draft.id)
        return [each for each in others if each.value != fact.value]

    def _end(
        self, candidate: _Candidate, draft: FactDraft, ended: Sequence[FactDraft], superseded: Sequence[FactDraft]
    ) -> list[FactDraft]:
        """Retracts these memories, and returns those that hold until the candidate's date."""
        _, fact, _, trusted, over_limit_turn = candidate
        later = []
        for each in {each.id: each for each in [*ended, *superseded]}.values():
            if not (retraction := self.ledger.retraction(fact, each)):
                continue
            if self._waits(candidate, each):
                retraction = _ending(retraction, draft.id, bool(self._still_true(candidate, each.id)))
                later.append(each)
            is_checked = trusted or each in superseded
            reasons = self.ledger.approval_reasons(retraction, trusted, bool(over_limit_turn) or not is_checked)
            if reasons or is_checked:
                retraction = retraction if reasons else _without_text(retraction)
                self._submit(candidate, retraction, reasons, over_limit_turn or fact.sources[0])
        return later

    def _place_before(self, candidate: _Candidate, added: FactDraft, announcement: FactDraft) -> None:
        """A statement that arrives after the announcement of its end holds until then."""
        reasons = self.ledger.approval_reasons(added, candidate.trusted, False)
        self._submit(candidate, added, reasons, str(candidate.number))
        said = FactDraft(**vars(announcement))
        if not reasons and (retraction := self.ledger.retraction(said, added)):
            self._apply([_Change(_ending(retraction, announcement.id, False), candidate.fact)])

    def _announced(self, announcement: FactDraft) -> list[FactDraft]:
        return [self.ledger.last_stated(id) for id in announcement.ends if id in self.ledger.memories]

    def _adds_detail(self, candidate: _Candidate, target: FactDraft) -> bool:
        """True if an update with no date says more of a change that is to come, and so keeps that date."""
        fact = candidate.fact
        is_contrary = self._is_corrected(candidate, target) or is_negative(fact.text) != is_negative(target.text)
        return not fact.date and is_pending(target, fact.timestamp) and is_alike(fact, target) and not is_contrary

    def _waiting_part_of(self, target: FactDraft, fact: FactDraft) -> tuple[str, str] | None:
        """The proposal by which the same turn changes another part of the target. Both changes wait together."""
        for key, changes in self.waiting.items():
            rests = (each for each in changes if any(cite.id == target.id for cite in each.draft.rest_of))
            if any(in_one_turn(each.fact, fact) for each in rests):
                return key
        return None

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
        return is_pending(target, candidate.fact.timestamp) or bool(
            target.ends and self._is_corrected(candidate, target)
        )

    def _submit(self, candidate: _Candidate, draft: FactDraft, reasons: tuple[Guard, ...], group: str) -> None:
        """A change and what it leaves of its memory go together, into the store or into a proposal."""
        fact, memory = candidate.fact, self.ledger.memories.get(draft.id) if draft.kind == "fact" else None
        rest = self._remainder(candidate, draft, memory) if memory and not memory.retracted else []
        if reasons:
            changes = (_Change(each, fact, reasons) for each in [draft, *rest[:1]])
            self.waiting.setdefault((reasons[0], group), []).extend(changes)
            return
        is_replaced = memory and not (draft.ends_at or self.ledger.is_late(draft) or (draft.ends and not fact.date))
        if memory and is_replaced and self._calls_off(candidate, memory.last_stated):
            said = {"timestamp": fact.timestamp, "sources": fact.sources, "session_id": fact.session_id}
            self.cancellations += cancellations(memory.id, memory.last_stated.ends, actor="resolver", **said)
        self._apply([_Change(each, fact) for each in [draft, *rest]])

    def _apply(self, changes: Sequence[_Change]) -> None:
        self.applied += changes
        for each in changes:
            self.ledger.append(each.draft)

    def _remainder(self, candidate: _Candidate, draft: FactDraft, memory: Memory[FactDraft]) -> list[FactDraft]:
        """Its first version, its repeats, and the end that is announced for a part of it."""
        fact, text = candidate.fact, self._still_true(candidate, memory.id)
        if self.ledger.is_late(draft):
            memory = Memory((memory.with_marks(numbered(fact, memory.id, draft.version, "add", "")),))
        if not text or not may_remain(text, memory.last_stated, candidate.trusted):
            return []
        rest = remainder_of(memory, text, digest(self.seed, "remainder", memory.id, draft.version))
        spans = (each.current(fact.timestamp) for each in self.ledger.memories.values() if each.id != memory.id)
        if any(
            repeats(rest[0], each)
            for each in [*self.facts, *(span.version for span in spans if span and not span.version.expires_at)]
        ):
            return []
        ending = memory.ending(memory.last_stated.version)
        if ending and ending.ends_part and not draft.ends_at:
            rest.append(FactDraft(**vars(ending)).model_copy(update={"id": rest[0].id, "version": 2}))
        return rest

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


def _ending(retraction: FactDraft, announced_by: str, has_remainder: bool) -> FactDraft:
    update = {"ends_at": starts_at(retraction), "announced_by": announced_by, "ends_part": has_remainder}
    return _without_text(retraction).model_copy(update=update | {"reason": "a change was announced", "ends": ()})


def _without_text(retraction: FactDraft) -> FactDraft:
    """A retraction without its text. The text stays only in the fact's own memory, so that hiding that one hides it."""
    emptied = {"text": "", "passages": (), "relations": (), "telltales": (), "attribute": None, "value": None}
    return retraction.model_copy(update=emptied)


def _challenge(change: _Change) -> MarkerDraft:
    """A context may quote the words behind it, unless they are sensitive or need approval for their own sake."""
    draft = change.draft
    names = ("id", "actor", "timestamp", "sources", "session_id", "quoted", "announced_by")
    kept = {name: getattr(draft, name) for name in names}
    is_shown = change.reasons == ("confirmed",) and not change.fact.sensitive
    return MarkerDraft(kind="challenge", reason="confirmed" if is_shown else None, **kept)
