"""Keeping a project's facts alive while it is talked about.

People seldom repeat what a project is, or where it is hosted. So a turn that bears on one of its facts renews all that
were said in the same session and day. Only a model sees that "How many coats of primer?" bears on a boat's refit.
Words and vectors stand in where it was not asked, and generously: to keep a fact too long costs less than to lose it.
"""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

import numpy as np

from memstream.memory.erasure.concealments import Concealments
from memstream.memory.ledger.fold import Memory, R
from memstream.memory.ledger.lifecycle import planned, project_end
from memstream.memory.messages import Candidates
from memstream.memory.records import Draft, FactDraft, FactRecord, MarkerDraft, TurnRecord, grouped_by_id, only
from memstream.memory.tags import Tags
from memstream.memory.values import TurnRef, Vector, unpack
from memstream.models.embedding.languages import Languages
from memstream.models.embedding.reference import reference_of
from memstream.stages.base import Resources
from memstream.store.base import Scope, Store
from memstream.store.queries import load_memories
from memstream.store.reader import Reader
from memstream.text.key_words import comparable, key_words, share

MAX_VERSIONS = 120  # of a user's project facts, those nearest to what is being said
RENEWALS_PER_LIFETIME = 30
MAX_SHOWN = 6
MIN_IMPORTANCE = 0.5
RELATED, CLOSE = 0.25, 0.35  # on the scale of `Languages.alike`
A_WORD, MOST_WORDS = 0.2, 0.5  # shares of the key words' weight
_READ_CHARS = 4000  # of a turn


class _Talk(NamedTuple):
    """A turn, with the project facts that were drawn from it: those name what "it" meant."""

    time: datetime
    session_id: str | None
    words: str
    vectors: Vector
    verdicts: Mapping[str, bool]  # the model's, by memory id
    is_project_work: bool


async def project_ids(batch: Sequence[Candidates], resources: Resources) -> set[str]:
    vectors = [unpack(each.about) for each in batch if each.about and each.embedder == resources.embedder.identity]
    continued = (id for each in batch for id, is_continued in each.projects.items() if is_continued)
    return (await nearest_projects(resources.store, batch[0].owner, vectors)).union(continued)


async def nearest_projects(store: Store, owner: str, vectors: Sequence[Vector]) -> set[str]:
    scope = Scope(owner, [Tags(owner).having("type", "project")])
    found = await store.nearest_exact(scope, vectors[-1:], MAX_VERSIONS) if vectors else []
    return {hit.id for hits in found for hit in hits}


async def ongoing(
    reader: Reader, ids: set[str], concealments: Concealments, at: datetime, days: float
) -> list[FactRecord]:
    """The main project facts that talk could renew, for the extractor. Those that have lapsed lately come last."""
    found = []
    for memory in (await load_memories(reader, ids)).values() if ids and days else ():
        fact, end = memory.last_stated, _renewable_end(memory)
        if end and project_end(end, days) > at and concealments.a_model_may_see(memory) and not memory.has_ended(at):
            found.append(((end > at, fact.importance or MIN_IMPORTANCE, fact.timestamp, fact.text), fact))
    return [fact for _, fact in sorted(found, key=lambda pair: pair[0], reverse=True)[:MAX_SHOWN]]


async def renewals(
    reader: Reader,
    ids: set[str],
    batch: Sequence[Candidates],
    covers: Sequence[TurnRef],
    decided: Sequence[Draft],
    resources: Resources,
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
    verdicts = {turn.event_id: each.projects for each in batch for turn in each.covers}
    talks = (_talk(turn, facts, verdicts[id]) for id, turn in turns.items() if turn.passages)
    languages = (await reference_of(resources.embedder)).languages
    return _renewals(memories, sorted(talks, key=lambda each: each.time), days, languages)


def _talk(turn: TurnRecord, facts: Sequence[FactDraft], verdicts: Mapping[str, bool]) -> _Talk:
    own = [fact for fact in facts if turn.sources[0] in fact.sources]
    vectors = np.array([passage.vector for each in (turn, *own) for passage in each.embedded])
    words = comparable(" ".join([turn.text[:_READ_CHARS], *(fact.text for fact in own)]))
    return _Talk(turn.said_at, turn.session_id, words, vectors, verdicts, any(fact.model for fact in own))


def _renewals(
    memories: Collection[Memory[FactDraft]], talks: Sequence[_Talk], days: float, languages: Languages
) -> list[MarkerDraft]:
    made: dict[str, MarkerDraft] = {}
    words = {memory.id: key_words(memory.last_stated.text) for memory in memories}
    # A platform may keep one session for ever, so the day counts too.
    sessions = {
        memory.id: {f"{each.timestamp.date()} {each.session_id}" for each in memory.statements if each.session_id}
        for memory in memories
    }
    for talk in talks:
        said = [memory for memory in memories if memory.last_stated.timestamp < talk.time]
        touched, named = set[str](), set[str]()
        for memory in said:
            vector = memory.last_stated.passages[0].vector
            likeness = languages.alike(talk.vectors, vector).max() if languages.knows(vector) else CLOSE
            part = share(words[memory.id], talk.words)
            is_named = talk.verdicts.get(memory.id) or (likeness >= CLOSE and part >= MOST_WORDS)
            is_near = likeness >= RELATED or part >= A_WORD
            # History is extracted before its facts are stored, so there the model is shown no project.
            if is_named or is_near or (talk.is_project_work and not talk.verdicts):
                touched |= {memory.id, *sessions[memory.id]}
            if is_named:
                named |= {memory.id, *sessions[memory.id]}
        for memory in (each for each in said if _is_due(each, talk.time, days)):
            end = made[memory.id].expires_at if memory.id in made else memory.expiry(memory.last_stated.version)
            # A project that has lapsed comes back only when it is plainly named. A minor step always needs that.
            is_step = (memory.last_stated.importance or 1) < MIN_IMPORTANCE
            talked_of = touched if end and end > talk.time and not is_step else named
            if not talked_of.isdisjoint({memory.id, *(() if is_step else sessions[memory.id])}):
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
    end = _renewable_end(memory)
    return bool(end and project_end(talked_at, days * (1 - 1 / RENEWALS_PER_LIFETIME)) > end)


def _renewable_end(memory: Memory[R]) -> datetime | None:
    fact = memory.last_stated
    return None if fact.has_fixed_expiry or planned(fact) else memory.expiry(fact.version)
