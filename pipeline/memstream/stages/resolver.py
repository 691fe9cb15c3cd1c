"""candidates → commands. Decides for each candidate whether it adds, updates, retracts or repeats a memory."""

import asyncio
import uuid
from collections.abc import Sequence

from memstream.log.base import Message, Outgoing
from memstream.memory.fold import Memory
from memstream.memory.ids import digest
from memstream.memory.messages import Candidates, Command
from memstream.memory.records import Draft, Record, TurnRef, oldest
from memstream.memory.tags import Tags
from memstream.memory.wire import decode
from memstream.models.base import LanguageModel
from memstream.stages.base import Casualty, Tools
from memstream.stages.facts import MAX_FACTS
from memstream.stages.resolver_guards import RELATED, admissible, repeats, same_person, similarity
from memstream.stages.resolver_plan import plan
from memstream.stages.resolver_prompt import Decision, resolution_prompt
from memstream.store.base import Scope
from memstream.store.queries import load_memories, uncovered

NEIGHBOURS = 10
MAX_BATCH_TURNS = 200
_VERSIONS_FETCHED = 3 * NEIGHBOURS  # several hits can be versions of one memory


def read(message: Message) -> Candidates:
    return decode(Candidates, message.value)


def lane(candidates: Candidates) -> str:
    return candidates.owner


def fits(batch: Sequence[Candidates], candidates: Candidates) -> bool:
    both = [*batch, candidates]
    return sum(len(c.facts) for c in both) <= MAX_FACTS and sum(len(c.covers) for c in both) <= MAX_BATCH_TURNS


def casualty(message: Message) -> Casualty:
    candidates = read(message)
    return Casualty(candidates.tenant, candidates.user_id, tuple(turn.event_id for turn in candidates.covers))


async def resolve(batch: Sequence[Candidates], tools: Tools) -> list[Outgoing]:
    """Awaits its command's outcome, so that the user's next candidates meet these ones in the store."""
    first = batch[0]
    while covers := await uncovered(tools.store, first.owner, "resolver", [t for c in batch for t in c.covers]):
        facts = _facts_of(batch, covers)
        memories = await _memories_near(facts, first.owner, tools)
        decisions = await _decide(tools.model, memories, facts) if tools.model else {}
        drafts = plan(memories, facts, decisions, seed=digest(first.owner, covers[0].event_id, covers[0].version))
        command = Command(
            id=uuid.uuid4().hex,
            tenant=first.tenant,
            user_id=first.user_id,
            actor="resolver",
            embedder=tools.embedder.identity,
            origin=oldest(turn.origin for turn in covers),
            covers=tuple(covers),
            reads={memory.id: memory.head for memory in memories},
            drafts=tuple(drafts),
        )
        if (await tools.submit(command)).outcome != "stale":
            break
    return []


def _facts_of(batch: Sequence[Candidates], covers: Sequence[TurnRef]) -> list[Draft]:
    """After a replay a turn can be in several extractions, worded differently. The first one counts."""
    unclaimed = {turn.event_id for turn in covers}
    facts = []
    for candidates in batch:
        own = unclaimed.intersection(turn.event_id for turn in candidates.covers)
        unclaimed -= own
        facts += [fact for fact in candidates.facts if own.intersection(fact.sources)]
    return facts


async def _memories_near(facts: Sequence[Draft], owner: str, tools: Tools) -> list[Memory[Record]]:
    """Retracted ones included. Only the same speaker's: in a room, nobody's words can change another's facts."""
    tags = Tags(owner)
    alike = await tools.store.find({tag for fact in facts for tag in tags.alike(fact)})
    searches = [
        tools.store.nearest(Scope(owner, [tags.facts_by(fact.speaker)]), fact.passages[0].vector, _VERSIONS_FETCHED)
        for fact in (facts if tools.model else [])
    ]
    ids = {record.id for record in alike} | {hit.id for hits in await asyncio.gather(*searches) for hit in hits}
    return list((await load_memories(tools.store, owner, ids)).values())


async def _decide(model: LanguageModel, memories: list[Memory[Record]], facts: list[Draft]) -> dict[int, Decision]:
    numbered: list[Draft] = [*(memory.last_stated for memory in memories), *facts]
    candidates = dict(enumerate(facts, start=len(memories)))
    versions = [version for memory in memories for version in memory.versions.values()]
    near = {}
    for number, fact in candidates.items():
        if any(repeats(fact, known) for known in [*versions, *numbered[len(memories) : number]]):
            continue
        scores = {n: similarity(fact, known) for n, known in enumerate(numbered[:number]) if same_person(fact, known)}
        if max(scores.values(), default=0) >= RELATED:  # with nothing near, it is an ADD and needs no call
            near[number] = sorted(scores, key=scores.__getitem__, reverse=True)[:NEIGHBOURS]
    if not near:
        return {}
    reply = await model.ask(resolution_prompt(memories, facts, near))
    return admissible(reply.decisions, candidates, near)
