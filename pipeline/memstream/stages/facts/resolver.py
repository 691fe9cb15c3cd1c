"""candidates → commands. Decides for each candidate whether it adds, updates, retracts or repeats a memory."""

import asyncio
import uuid
from collections.abc import Sequence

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
from memstream.stages.facts.resolver_checkpoints import load
from memstream.stages.facts.resolver_guards import Answer, admissible
from memstream.stages.facts.resolver_neighbours import neighbours
from memstream.stages.facts.resolver_plan import plan
from memstream.stages.facts.resolver_prompt import resolution_prompt
from memstream.stages.facts.resolver_search import Near, search
from memstream.stages.unerased import unerased
from memstream.store.queries import unfinished, without_erased_text

MAX_BATCH_TURNS = 200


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
    reembeds = bool(resources.settings.collection) and any(c.embedder != resources.embedder.identity for c in batch)
    while True:
        # As a rule every turn is due, so the search for all of their facts runs beside the read that tells.
        facts, refusals = ([], []) if reembeds else _extracted(batch, turns, set(turns))
        (reader, covers), near = await asyncio.gather(
            unfinished(resources.store, first.owner, "resolver", turns), _search(first.owner, facts, resources)
        )
        if resources.log and reader.ceiling >= 0 and len(covers) < len(turns):
            await scrub(resources.log, resources.store, first.owner, oldest(turn.origin for turn in turns).time)
        if not covers:
            return []
        if covers != turns or reembeds:
            facts, refusals = _extracted(batch, covers, set(await reader.live(turns)))
            with unerased(reader, resources.settings):
                facts = await reembedded(resources.embedder, facts) if reembeds else facts
            near = await _search(first.owner, facts, resources)
        loaded = await load(reader, near.ids, near.checkpointed, facts)
        memories, strict = loaded.memories, resources.settings.strict_facts
        with unerased(reader, resources.settings):
            answers = await _decide(resources.model, memories, facts, first.tenant, strict) if resources.model else {}
        seed = digest(
            first.owner, covers[0].event_id, covers[0].version, *([reader.floor] if reader.floor >= 0 else [])
        )
        decided = plan(memories, facts, answers, seed, strict, await resources.policy_of(first.tenant))
        versions = {memory.id: memory.head for memory in memories}
        command = Command(
            id=uuid.uuid4().hex,
            **first.ownership,
            actor="resolver",
            embedder=resources.embedder.identity,
            origin=oldest(turn.origin for turn in covers),
            covers=tuple(covers),
            reads=versions | {each.id: each.version - 1 for each in loaded.checkpoints} | reader.reads,
            drafts=(*decided, *await without_erased_text(reader, refusals), *loaded.checkpoints),
        )
        outcome = (await resources.submit(command)).outcome
        for draft in (each for each in decided if outcome == "applied" and each.kind != "challenge"):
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


async def _search(owner: str, facts: list[FactDraft], resources: Resources) -> Near:
    return await search(resources.store, owner, facts, by_meaning=bool(resources.model))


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
