"""Filling in the quotes of facts that are about to be returned."""

from collections.abc import Iterable, Sequence

from memstream.api import replies
from memstream.api.desk import Desk
from memstream.memory.fold import Memory
from memstream.memory.quotes import Quotes, quote_refs
from memstream.memory.records import Record
from memstream.store.queries import guarded_memories
from memstream.store.reader import Reader

_TURNS_AT_ONCE = 100


async def concealed(desk: Desk, reader: Reader) -> list[Memory[Record]]:
    """The memories that a search by this caller would leave out."""
    marked = await guarded_memories(reader)
    return [each for each in marked if each.latest.hidden or (each.latest.sensitive and not desk.caller.sees_sensitive)]


async def add_quotes(
    desk: Desk, reader: Reader, facts: Sequence[replies.Fact], memories: Iterable[Memory[Record]]
) -> None:
    by_id = {memory.id: memory for memory in memories}
    refs = [quote_refs(by_id[fact.id], fact.version) for fact in facts]
    if not (event_ids := list({ref.event_id for own in refs for ref in own})):
        return
    turns: dict[str, Record] = {}
    for first in range(0, len(event_ids), _TURNS_AT_ONCE):
        turns |= await reader.turns(event_ids[first : first + _TURNS_AT_ONCE])
    quotes = Quotes(turns.get, await concealed(desk, reader))
    for fact, own in zip(facts, refs, strict=True):
        if quote := quotes.first(fact.id, own):
            fact.quote = quote.words
            if isinstance(fact, replies.Blamed):
                fact.sentence = quote.sentence
