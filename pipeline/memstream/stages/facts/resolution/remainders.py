"""What still holds of a memory after a change to a part of it. Pure."""

from memstream.memory.ledger.fold import Memory
from memstream.memory.ledger.rewording import relations_named_in
from memstream.memory.records import FactDraft
from memstream.text.english.notes import attribute_of

_OF_THE_MENTION = ("quoted", "timestamp", "valid_from", "session_id", "agent_id", "metadata")


def remainder_of(memory: Memory[FactDraft], text: str, id: str) -> FactDraft:
    """A new memory that rests on the turns which first said the whole, so that it is erased and withdrawn with them."""
    whole = memory.last_stated
    first = next(iter(memory.mentions(whole.version)), whole)
    live, plain = memory.sources(whole.version), None if whole.subject else attribute_of(text)
    own = {
        "id": id,
        "version": 1,
        "op": "add",
        "actor": "resolver",
        "author": None,
        "reason": "it is what still holds of a memory that has changed",
        "text": text,
        "passages": (),
        "relations": relations_named_in(whole.relations, text),
        "attribute": plain and plain.attribute,
        "value": plain and plain.value,
        "sources": tuple(source for source in first.sources if source in live),
        "expires_at": memory.expiry(whole.version),
        "amends": None,
        "echoes": None,
        "denies": None,
    }
    said = {name: getattr(first, name) for name in _OF_THE_MENTION}
    return memory.with_marks(FactDraft(**vars(whole)).model_copy(update=said | own))
