"""Keeping a project's facts alive while it is talked about. It calls no language model.

People seldom repeat what a project is, or where it is hosted. So a turn that bears on one of its facts renews all that
were said in the same session. To keep a fact too long costs less than to lose it, so the match is generous.
"""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import NamedTuple

import numpy as np

from memstream.memory.fold import Memory
from memstream.memory.lifecycle import planned, project_end
from memstream.memory.messages import Candidates
from memstream.memory.records import Draft, FactDraft, MarkerDraft, TurnRecord, grouped_by_id, only
from memstream.memory.tags import Tags
from memstream.memory.values import TurnRef, Vector, unpack
from memstream.models.reference import Reference, reference_of
from memstream.stages.base import Resources
from memstream.store.base import Scope
from memstream.store.queries import load_memories
from memstream.store.reader import Reader
from memstream.text.key_words import comparable, key_words, share

MAX_VERSIONS = 120  # of a user's project facts, those nearest to what is being said
RENEWALS_PER_LIFETIME = 30
RELATED, CLOSE = 0.25, 0.35  # on the scale of `Reference.likeness`
A_WORD, MOST_WORDS = 0.2, 0.5  # shares of the key words' weight
_READ_CHARS = 4000  # of a turn


class _Talk(NamedTuple):
    """A turn, with the project facts that were drawn from it: those name what "it" meant."""

    time: datetime
    session_id: str | None
    words: str
    vectors: Vector


async def project_ids(batch: Sequence[Candidates], resources: Resources) -> set[str]:
    owner, identity = batch[0].owner, resources.embedder.identity
    vectors = [unpack(each.about) for each in batch if each.about and each.embedder == identity]
    scope = Scope(owner, [Tags(owner).having("type", "project")])
    found = await resources.store.nearest_exact(scope, vectors[-1:], MAX_VERSIONS) if vectors else []
    return {hit.id for hits in found for hit in hits}


async def renewals(
    reader: Reader, ids: set[str], covers: Sequence[TurnRef], decided: Sequence[Draft], resources: Resources
) -> list[MarkerDraft]:
    """For the stored project facts with these ids, and for those among the drafts: a batch can span months."""
    days, drafts = resources.settings.project_days, grouped_by_id(only(FactDraft, decided))
    new = {id for id, own in drafts.items() if own[0].op == "add" and own[0].kind == "fact" and own[0].expires_at}
    if not days or not (ids or (new and len(covers) > 1)):
        return []
    stored = await load_memories(reader, ids)
    every = (Memory[FactDraft]((*(stored[id].records if id in stored else ()), *drafts[id])) for id in {*stored, *new})
    memories = [each for each in every if each.last_stated.type == "project" and not each.retracted]
    # No turn is said long after it arrives, so most batches end here.
    if not any(_is_due(each, max(turn.origin.time for turn in covers), days) for each in memories):
        return []
    turns = await reader.turns([turn.event_id for turn in covers])
    facts = [each for each in only(FactDraft, decided) if each.type == "project" and each.passages]
    talks = sorted((_talk(turn, facts) for turn in turns.values() if turn.passages), key=lambda each: each.time)
    return _renewals(memories, talks, days, await reference_of(resources.embedder))


def _talk(turn: TurnRecord, facts: Sequence[FactDraft]) -> _Talk:
    own = [fact for fact in facts if turn.sources[0] in fact.sources]
    vectors = np.array([passage.vector for each in (turn, *own) for passage in each.passages])
    words = comparable(" ".join([turn.text[:_READ_CHARS], *(fact.text for fact in own)]))
    return _Talk(turn.said_at, turn.session_id, words, vectors)


def _renewals(
    memories: Collection[Memory[FactDraft]], talks: Sequence[_Talk], days: float, reference: Reference
) -> list[MarkerDraft]:
    made: dict[str, MarkerDraft] = {}
    words = {memory.id: key_words(memory.last_stated.text) for memory in memories}
    sessions = {memory.id: {each.session_id for each in memory.statements} - {None} for memory in memories}
    for talk in talks:
        said = [memory for memory in memories if memory.last_stated.timestamp < talk.time]
        touched, named = set[str | None](), set[str | None]()
        for memory in said:
            likeness = reference.likeness(float((talk.vectors @ memory.last_stated.passages[0].vector).max()))
            part = share(words[memory.id], talk.words)
            if likeness >= RELATED or part >= A_WORD or talk.session_id in sessions[memory.id]:
                touched |= {memory.id, *sessions[memory.id]}
            if likeness >= CLOSE and part >= MOST_WORDS:
                named |= {memory.id, *sessions[memory.id]}
        for memory in (each for each in said if _is_due(each, talk.time, days)):
            end = made[memory.id].expires_at if memory.id in made else memory.expiry(memory.last_stated.version)
            # A project that has lapsed comes back only when it is plainly named.
            if not (touched if end and end > talk.time else named).isdisjoint({memory.id, *sessions[memory.id]}):
                made[memory.id] = MarkerDraft(
                    kind="renewal",
                    id=memory.id,
                    version=memory.last_stated.version,
                    actor="resolver",
                    timestamp=talk.time,
                    session_id=talk.session_id,
                    expires_at=project_end(talk.time, days),
                )
    return list(made.values())


def _is_due(memory: Memory[FactDraft], talked_at: datetime, days: float) -> bool:
    """True if talk at this time would extend its life enough to be worth a record."""
    fact, end = memory.last_stated, memory.expiry(memory.last_stated.version)
    if not end or fact.has_fixed_expiry or planned(fact):
        return False
    return project_end(talked_at, days * (1 - 1 / RENEWALS_PER_LIFETIME)) > end
