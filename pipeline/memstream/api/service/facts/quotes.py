"""Filling in the quotes of facts that are about to be returned."""

from collections.abc import Iterable, Mapping, Sequence

from memstream.api import schema
from memstream.api.service.base import Service
from memstream.concurrency.batching import chunks
from memstream.memory.erasure.concealments import Concealments
from memstream.memory.ledger.fold import Memory
from memstream.memory.ledger.quotes import Quote, first_quote, quote_refs
from memstream.memory.records import TurnRecord
from memstream.memory.values import QuoteRef
from memstream.store.reader import Reader

_TURNS_AT_ONCE = 100


def shown_quote(refs: Iterable[QuoteRef], turns: Mapping[str, TurnRecord], concealments: Concealments) -> Quote | None:
    return first_quote(refs, lambda event_id: concealments.shown(turns[event_id]) if event_id in turns else None)


def apart_from(memory: Memory, concealments: Concealments) -> Concealments:
    """Whoever may read a concealed memory may read its own words, and those that a request to forget it has taken."""
    if not memory.is_concealed():
        return concealments
    own = {record.id for record in concealments.own.values() if any(cite.id == memory.id for cite in record.cites)}
    return concealments.where(lambda each: each.id != memory.id and each.id not in own)


async def add_quotes(
    service: Service, reader: Reader, facts: Sequence[schema.Fact], memories: Iterable[Memory]
) -> None:
    by_id = {memory.id: memory for memory in memories}
    refs = [quote_refs(by_id[fact.id], fact.version) for fact in facts]
    if not (event_ids := list({ref.event_id for own in refs for ref in own})):
        return
    turns: dict[str, TurnRecord] = {}
    for chunk in chunks(event_ids, _TURNS_AT_ONCE):
        turns |= await reader.turns(chunk, with_index=False)
    concealments = await service.concealments(reader)
    for fact, own in zip(facts, refs, strict=True):
        if quote := shown_quote(own, turns, apart_from(by_id[fact.id], concealments)):
            fact.quote = quote.words
            if isinstance(fact, schema.Blamed):
                fact.sentence = quote.sentence
