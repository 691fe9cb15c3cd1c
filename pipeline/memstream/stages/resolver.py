"""candidates → commands. Decides for each candidate whether it adds, updates, retracts or repeats a memory."""

import asyncio
import uuid
from collections.abc import Sequence

from memstream import metrics
from memstream.log.base import Message, Outgoing
from memstream.memory.fold import Memory
from memstream.memory.ids import digest
from memstream.memory.messages import Candidates, Command
from memstream.memory.records import Draft, Record, TurnRef, oldest
from memstream.memory.wire import decode
from memstream.models.base import LanguageModel, reembedded
from memstream.stages.base import Casualty, Tools
from memstream.stages.facts import MAX_FACTS
from memstream.stages.resolver_guards import RELATED, admissible, repeats, same_person, similarity, sweeps
from memstream.stages.resolver_plan import plan
from memstream.stages.resolver_prompt import Decision, resolution_prompt
from memstream.stages.scrubber import scrub
from memstream.store.base import Scope
from memstream.store.queries import load_memories, unfinished
from memstream.store.reader import Reader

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
    first, turns = batch[0], [turn for candidates in batch for turn in candidates.covers]
    while True:
        reader, covers = await unfinished(tools.store, first.owner, "resolver", turns)
        if tools.log and reader.ceiling >= 0 and len(covers) < len(turns):
            await scrub(tools.log, tools.store, first.owner, oldest(turn.origin for turn in turns).time)
        if not covers:
            return []
        facts = _facts_of(batch, covers, set(await reader.live(turns)))
        if tools.settings.collection and any(candidates.embedder != tools.embedder.identity for candidates in batch):
            facts = await reembedded(tools.embedder, facts)
        memories = await _memories_near(facts, reader, tools)
        decisions, ended = await _decide(tools.model, memories, facts, first.tenant) if tools.model else ({}, {})
        seed = digest(
            first.owner, covers[0].event_id, covers[0].version, *([reader.floor] if reader.floor >= 0 else [])
        )
        command = Command(
            id=uuid.uuid4().hex,
            **first.ownership,
            actor="resolver",
            embedder=tools.embedder.identity,
            origin=oldest(turn.origin for turn in covers),
            covers=tuple(covers),
            reads={memory.id: memory.head for memory in memories} | reader.reads,
            drafts=tuple(plan(memories, facts, decisions, seed, ended)),
        )
        outcome = (await tools.submit(command)).outcome
        for draft in (each for each in command.drafts if outcome == "applied" and each.kind != "challenge"):
            metrics.DECISIONS.labels({"evidence": "noop", "proposal": "proposal"}.get(draft.kind, draft.op)).inc()
        if outcome != "stale":
            return []


def _facts_of(batch: Sequence[Candidates], covers: Sequence[TurnRef], live: set[TurnRef]) -> list[Draft]:
    """After a replay a turn can be in several extractions, worded differently. The first one counts."""
    unclaimed = {turn.event_id for turn in covers}
    facts = []
    for candidates in filter(None, (each.only(live) for each in batch)):
        own = unclaimed.intersection(turn.event_id for turn in candidates.covers)
        unclaimed -= own
        facts += [fact for fact in candidates.facts if own.intersection(fact.sources)]
    return facts


async def _memories_near(facts: Sequence[Draft], reader: Reader, tools: Tools) -> list[Memory[Record]]:
    """Retracted ones included. Only the same speaker's: in a room, nobody's words can change another's facts."""
    owner, tags = reader.owner, reader.tags
    alike = await reader.find({tag for fact in facts for tag in tags.alike(fact)})
    searches = [
        tools.store.nearest(Scope(owner, [tags.facts_by(fact.speaker)]), fact.passages[0].vector, _VERSIONS_FETCHED)
        for fact in (facts if tools.model else [])
    ]
    ids = {record.id for record in alike} | {hit.id for hits in await asyncio.gather(*searches) for hit in hits}
    return list((await load_memories(reader, owner, ids)).values())


async def _decide(
    model: LanguageModel, memories: list[Memory[Record]], facts: list[Draft], tenant: str
) -> tuple[dict[int, Decision], dict[int, list[int]]]:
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
        return {}, {}
    reply = await model.ask(resolution_prompt(memories, facts, near).of(tenant))
    return admissible(reply.decisions, candidates, near), sweeps(reply.decisions, near)
