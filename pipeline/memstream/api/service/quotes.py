"""Filling in the quotes of facts that are about to be returned."""

from collections.abc import Iterable, Sequence

from memstream.api import schema
from memstream.api.service.base import Service
from memstream.batching import chunks
from memstream.memory.fold import Memory
from memstream.memory.quotes import Quotes, quote_refs
from memstream.memory.records import TurnRecord
from memstream.store.queries import guarded_memories
from memstream.store.reader import Reader

_TURNS_AT_ONCE = 100


async def concealed(service: Service, reader: Reader) -> list[Memory]:
    """The memories that a search by this caller would leave out."""
    return [memory for memory in await guarded_memories(reader) if memory.is_concealed(service.caller.sees_sensitive)]


async def add_quotes(
    service: Service, reader: Reader, facts: Sequence[schema.Fact], memories: Iterable[Memory]
) -> None:
    by_id = {memory.id: memory for memory in memories}
    refs = [quote_refs(by_id[fact.id], fact.version) for fact in facts]
    if not (event_ids := list({ref.event_id for own in refs for ref in own})):
        return
    turns: dict[str, TurnRecord] = {}
    for chunk in chunks(event_ids, _TURNS_AT_ONCE):
        turns |= await reader.turns(chunk)
    quotes = Quotes(turns.get, await concealed(service, reader))
    for fact, own in zip(facts, refs, strict=True):
        if quote := quotes.first(fact.id, own):
            fact.quote = quote.words
            if isinstance(fact, schema.Blamed):
                fact.sentence = quote.sentence
