"""changes → candidates. Proposes short, self-contained facts from what users said."""

from collections.abc import Sequence

from memstream.errors import Unprocessable
from memstream.log.base import Message, Outgoing, addressed
from memstream.log.dispatch import Linger
from memstream.log.topics import CANDIDATES
from memstream.memory.graph import relations_of
from memstream.memory.lifecycle import with_lifetime
from memstream.memory.messages import Candidates
from memstream.memory.records import FactDraft, TurnRecord
from memstream.models.base import LanguageModel
from memstream.models.indexing import with_passages
from memstream.settings import Settings
from memstream.stages.base import AffectedTurns, Processor, Resources, is_dialogue, read_change
from memstream.stages.facts.candidates import MAX_FACTS, extractive_candidate, statements_in
from memstream.stages.facts.extractor_prompt import extraction_prompt
from memstream.stages.facts.grounding import ground
from memstream.stages.facts.refusals import Refusals
from memstream.stages.facts.strict_checks import Citable
from memstream.stages.transcript import MAX_BATCH_TURNS, fits
from memstream.store.queries import dialogue_before, latest_summary, unfinished
from memstream.store.reader import Reader, open_reader

EARLIER_MESSAGES = 10


def read(message: Message) -> TurnRecord | None:
    """The dialogue turn in a change. The extractor reacts to turns alone, so it never feeds on its own output."""
    change = read_change(message, "turn")
    return next(filter(is_dialogue, change.records), None) if change else None


def affected_turns(message: Message) -> AffectedTurns | None:
    turn = read(message)
    return AffectedTurns(turn.tenant, turn.user_id, turn.sources) if turn else None


def linger(settings: Settings) -> Linger[TurnRecord] | None:
    return Linger(MAX_BATCH_TURNS, settings.gather_seconds, _may_overtake) if settings.gather_seconds else None


def is_urgent(turn: TurnRecord) -> bool:
    """True for backfilled turns, which must not linger: they arrive in bulk, and the backfill waits for this lane."""
    return turn.ref.history


def _may_overtake(turn: TurnRecord, waiting: TurnRecord) -> bool:
    """True if two turns may be reordered: they differ in session, and in the time that facts are ordered by."""
    return turn.session_id != waiting.session_id and turn.timestamp != waiting.timestamp


async def extract(turns: Sequence[TurnRecord], resources: Resources) -> list[Outgoing]:
    """Extracts candidates. Assistant turns are only context: an exchange costs one call, and at most one to resolve."""
    first = turns[0]
    while True:
        stating = [turn.ref for turn in turns if turn.can_state_facts]
        reader, covers = await unfinished(resources.store, first.owner, "resolver", stating)
        if not covers:
            return []
        live = await reader.live([turn.ref for turn in turns])
        new = list({turn.id: turn for turn in turns if turn.ref in live}.values())  # a change can be announced twice
        due = [turn for turn in new if turn.ref in covers]
        refusals = Refusals(due)
        if not resources.model or not any(char.isalnum() for turn in due for char in turn.text):
            facts = [extractive_candidate(said, turn) for turn in due for said in statements_in(turn)]
            break
        facts = await _ask(resources.model, reader, new, refusals, resources.settings.strict_facts)
        # Else the model may have seen text that is now erased.
        if (await open_reader(resources.store, first.owner)).ceiling == reader.ceiling:
            break
    if len(facts) > MAX_FACTS and len(due) > 1:
        raise Unprocessable("too many facts for one batch")  # so it is run again in halves
    facts = _most_important(facts, refusals)
    facts = [with_lifetime(fact, resources.settings.project_days) for fact in facts]
    facts = [fact.model_copy(update={"relations": relations_of(fact)}) for fact in facts]
    candidates = Candidates(
        **first.ownership,
        covers=tuple(covers),
        facts=tuple(await with_passages(resources.embedder, facts)),
        refusals=refusals.drafts(),
        embedder=resources.embedder.identity,
    )
    return [addressed(CANDIDATES, candidates)]


async def _ask(
    model: LanguageModel, reader: Reader, turns: list[TurnRecord], refusals: Refusals, strict: bool
) -> list[FactDraft]:
    first = turns[0]
    before = await dialogue_before(reader, first.session_id, first.seq, EARLIER_MESSAGES)
    earlier = [turn for turn in before if turn.id not in {new.id for new in turns}]
    # After an edit the summary may still hold the old text.
    is_edited = any(turn.edited_at for turn in turns)
    summary = None if is_edited else await latest_summary(reader, first.session_id)
    reply = await model.ask(extraction_prompt(summary, earlier, turns).of(first.tenant))
    refusals.shown = [*earlier, *turns, *([summary] if summary and summary.text else [])]
    citable = {
        index + 1: Citable(turn, [*earlier, *turns[:index]][-2:])
        for index, turn in enumerate(turns)
        if turn in refusals.turns
    }
    facts = []
    for proposal in reply.facts:
        grounded = ground(proposal, citable, model.name, strict)
        facts += [grounded.fact] if grounded.fact else []
        if grounded.refused_by:
            cited = [citable[number].turn.sources[0] for number in proposal.sources if number in citable]
            refusals.add(grounded.refused_by, proposal.text, cited, proposal.quote)
    order = {turn.sources[0]: index for index, turn in enumerate(turns)}
    return sorted(facts, key=lambda fact: max(order[source] for source in fact.sources))


def _most_important(facts: list[FactDraft], refusals: Refusals) -> list[FactDraft]:
    ranked = sorted(range(len(facts)), key=lambda index: -(facts[index].importance or 0))
    for index in sorted(ranked[MAX_FACTS:]):
        refusals.add("too_many_facts", facts[index].text, facts[index].sources)
    return [facts[index] for index in sorted(ranked[:MAX_FACTS])]


PROCESSOR = Processor[TurnRecord](
    read=read,
    lane=lambda turn: turn.owner,
    fits=fits,
    run=extract,
    affected_turns=affected_turns,
    linger=linger,
    is_urgent=is_urgent,
)
