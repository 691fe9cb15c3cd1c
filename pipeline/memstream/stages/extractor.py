"""changes → candidates. Proposes short, self-contained facts from what users said."""

from collections.abc import Sequence

from memstream import metrics
from memstream.errors import Unprocessable
from memstream.log.base import Message, Outgoing, addressed
from memstream.log.topics import CANDIDATES
from memstream.memory.messages import Candidates
from memstream.memory.records import Draft, Record
from memstream.memory.tags import Tags
from memstream.models.base import LanguageModel, with_passages
from memstream.stages.base import Casualty, Tools, read_dialogue_turn
from memstream.stages.extractor_prompt import extraction_prompt
from memstream.stages.facts import MAX_FACTS, in_own_words, statements_in
from memstream.stages.grounding import Witness, ground
from memstream.store.base import Store
from memstream.store.queries import latest_summary, uncovered

EARLIER_MESSAGES = 10


def lane(turn: Record) -> str:
    return turn.owner


def casualty(message: Message) -> Casualty | None:
    turn = read_dialogue_turn(message)
    return Casualty(turn.tenant, turn.user_id, turn.sources) if turn else None


async def extract(turns: Sequence[Record], tools: Tools) -> list[Outgoing]:
    """An assistant's turn is only ever context, so an exchange costs one call here and at most one in the resolver."""
    first = turns[0]
    covers = await uncovered(tools.store, first.owner, "resolver", [t.ref for t in turns if t.can_state_facts])
    if not covers:
        return []
    turns = list({turn.id: turn for turn in turns}.values())  # a change can be announced twice
    due = [turn for turn in turns if turn.ref in covers]
    if tools.model:
        facts = await _ask(tools.model, tools.store, turns, due)
    else:
        facts = [in_own_words(said, turn) for turn in due for said in statements_in(turn)]
    if len(facts) > MAX_FACTS:
        if len(due) > 1:
            raise Unprocessable("too many facts for one batch")  # so it is run again in halves
        metrics.GUARD_REFUSALS.labels("too_many_facts").inc(len(facts) - MAX_FACTS)
        kept = sorted(range(len(facts)), key=lambda index: -(facts[index].importance or 0))[:MAX_FACTS]
        facts = [facts[index] for index in sorted(kept)]
    embedded = tuple(await with_passages(tools.embedder, facts))
    candidates = Candidates(tenant=first.tenant, user_id=first.user_id, covers=tuple(covers), facts=embedded)
    return [addressed(CANDIDATES, candidates)]


async def _ask(model: LanguageModel, store: Store, turns: list[Record], due: list[Record]) -> list[Draft]:
    first = turns[0]
    dialogue = Tags(first.owner).dialogue(first.session_id)
    earlier = (await store.find([dialogue], before=first.seq, limit=EARLIER_MESSAGES, newest_first=True))[::-1]
    summary = await latest_summary(store, first.owner, first.session_id)
    reply = await model.ask(extraction_prompt(summary, earlier, turns))
    witnesses = {
        index + 1: Witness(turn, [*earlier, *turns[:index]][-2:]) for index, turn in enumerate(turns) if turn in due
    }
    facts = [fact for proposal in reply.facts if (fact := ground(proposal, witnesses, model.name))]
    order = {turn.sources[0]: index for index, turn in enumerate(turns)}
    return sorted(facts, key=lambda fact: max(order[source] for source in fact.sources))
