"""candidates → commands. Decides for each candidate whether it adds, updates, retracts or repeats a memory."""

import asyncio
import uuid
from collections.abc import Awaitable, Sequence

from memstream import metrics
from memstream.log.base import Message, Outgoing
from memstream.memory.fold import Memory
from memstream.memory.ids import digest
from memstream.memory.messages import Candidates, Command
from memstream.memory.records import FactDraft, RefusalDraft, oldest
from memstream.memory.values import TurnRef
from memstream.memory.wire import decode
from memstream.models.base import LanguageModel
from memstream.models.indexing import reembedded
from memstream.stages.base import AffectedTurns, Processor, Resources
from memstream.stages.commit.scrubber import scrub
from memstream.stages.facts.candidates import MAX_FACTS
from memstream.stages.facts.resolver_guards import Answer, admissible
from memstream.stages.facts.resolver_neighbours import NEIGHBOURS, neighbours
from memstream.stages.facts.resolver_plan import plan
from memstream.stages.facts.resolver_prompt import resolution_prompt
from memstream.store.base import Hit, Scope
from memstream.store.queries import load_memories, unfinished, without_erased_text
from memstream.store.reader import Reader

MAX_BATCH_TURNS = 200
_VERSIONS_FETCHED = 3 * NEIGHBOURS  # several hits can be versions of one memory
_MAX_TERMS = 48


def read(message: Message) -> Candidates:
    return decode(Candidates, message.value)


def fits(batch: Sequence[Candidates], candidates: Candidates) -> bool:
    both = [*batch, candidates]
    return sum(len(c.facts) for c in both) <= MAX_FACTS and sum(len(c.covers) for c in both) <= MAX_BATCH_TURNS


def affected_turns(message: Message) -> AffectedTurns:
    candidates = read(message)
    return AffectedTurns(candidates.tenant, candidates.user_id, tuple(turn.event_id for turn in candidates.covers))


async def resolve(batch: Sequence[Candidates], resources: Resources) -> list[Outgoing]:
    """Resolves a batch and awaits the outcome, so that the user's next batch finds these facts in the store."""
    first, turns = batch[0], [turn for candidates in batch for turn in candidates.covers]
    while True:
        reader, covers = await unfinished(resources.store, first.owner, "resolver", turns)
        if resources.log and reader.ceiling >= 0 and len(covers) < len(turns):
            await scrub(resources.log, resources.store, first.owner, oldest(turn.origin for turn in turns).time)
        if not covers:
            return []
        facts, refusals = _extracted(batch, covers, set(await reader.live(turns)))
        has_other_vectors = any(candidates.embedder != resources.embedder.identity for candidates in batch)
        if resources.settings.collection and has_other_vectors:
            facts = await reembedded(resources.embedder, facts)
        memories, strict = await _memories_near(facts, reader, resources), resources.settings.strict_facts
        answers = await _decide(resources.model, memories, facts, first.tenant, strict) if resources.model else {}
        seed = digest(
            first.owner, covers[0].event_id, covers[0].version, *([reader.floor] if reader.floor >= 0 else [])
        )
        command = Command(
            id=uuid.uuid4().hex,
            **first.ownership,
            actor="resolver",
            embedder=resources.embedder.identity,
            origin=oldest(turn.origin for turn in covers),
            covers=tuple(covers),
            reads={memory.id: memory.head for memory in memories} | reader.reads,
            drafts=(*plan(memories, facts, answers, seed, strict), *await without_erased_text(reader, refusals)),
        )
        outcome = (await resources.submit(command)).outcome
        decided = (each for each in command.drafts if each.kind not in ("challenge", "refusal"))
        for draft in decided if outcome == "applied" else ():
            metrics.DECISIONS.labels({"evidence": "noop", "proposal": "proposal"}.get(draft.kind, draft.op)).inc()
        if outcome != "stale":
            return []


def _extracted(
    batch: Sequence[Candidates], covers: Sequence[TurnRef], live: set[TurnRef]
) -> tuple[list[FactDraft], list[RefusalDraft]]:
    """The batch's facts and refusals. After a replay a turn can be in several extractions, and the first one counts."""
    unclaimed = {turn.event_id for turn in covers}
    facts, refusals = [], []
    for candidates in filter(None, (each.only(live) for each in batch)):
        own = unclaimed.intersection(turn.event_id for turn in candidates.covers)
        unclaimed -= own
        facts += [fact for fact in candidates.facts if own.intersection(fact.sources)]
        refusals += [refusal for refusal in candidates.refusals if own.intersection(refusal.sources)]
    return facts, refusals


async def _memories_near(facts: Sequence[FactDraft], reader: Reader, resources: Resources) -> list[Memory]:
    """The memories near these facts, retracted ones too. Only the speaker's own: nobody can change another's."""
    alike = await reader.find({tag for fact in facts for tag in reader.tags.alike(fact)})
    searches = [search for fact in (facts if resources.model else []) for search in _searches(fact, reader)]
    ids = {record.id for record in alike} | {hit.id for hits in await asyncio.gather(*searches) for hit in hits}
    return list((await load_memories(reader, ids)).values())


def _searches(fact: FactDraft, reader: Reader) -> list[Awaitable[list[Hit]]]:
    """Searches by vector, by keyword (the embedder may not know the language) and, for a rule, among the rules."""
    store, tags, passage = reader.store, reader.tags, fact.passages[0]
    own, rules = (Scope(reader.owner, [tag]) for tag in (tags.facts_by(fact.speaker), tags.having("type", "rule")))
    return [
        store.nearest(own, passage.vector, _VERSIONS_FETCHED),
        store.match(own, passage.terms.split()[:_MAX_TERMS], NEIGHBOURS),
        *([store.nearest(rules, passage.vector, _VERSIONS_FETCHED)] if fact.type == "rule" else []),
    ]


async def _decide(
    model: LanguageModel, memories: list[Memory], facts: list[FactDraft], tenant: str, strict: bool
) -> dict[int, Answer]:
    if not (near := neighbours(memories, facts, strict)):
        return {}
    reply = await model.ask(resolution_prompt(memories, facts, near).of(tenant))
    return admissible(reply.decisions, dict(enumerate(facts, start=len(memories))), near, strict)


PROCESSOR = Processor[Candidates](
    read=read,
    lane=lambda candidates: candidates.owner,
    fits=fits,
    run=resolve,
    affected_turns=affected_turns,
    submits=True,
)
