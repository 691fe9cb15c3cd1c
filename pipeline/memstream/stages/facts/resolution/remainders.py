"""What still holds of a memory after a change to a part of it. Pure."""

from memstream.memory.ledger.fold import Memory
from memstream.memory.ledger.lifecycle import planned
from memstream.memory.ledger.rewording import relations_named_in
from memstream.memory.records import FactDraft
from memstream.memory.values import Cite
from memstream.text.english.notes import attribute_of

MAX_REPEATS = 8

_OF_THE_WHOLE = (
    *("type", "subject", "role", "about_room", "name", "speaker_id", "from_other_text", "importance", "confidence"),
    *("settled", "auto_expiry", "applies_when", "reveals", "confirmed", "model"),
)
_OF_A_MENTION = ("quoted", "timestamp", "valid_from", "session_id", "agent_id", "metadata")


def remainder_of(memory: Memory[FactDraft], text: str, id: str) -> list[FactDraft]:
    """A new memory and its repeats. They rest on the turns that said the whole, and so are erased with those."""
    whole, plain = memory.last_stated, None if memory.last_stated.subject else attribute_of(text)
    live, is_dated = memory.sources(whole.version), bool(whole.date and whole.date in text)
    rest = FactDraft(
        kind="fact",
        id=id,
        actor="resolver",
        timestamp=whole.timestamp,
        text=text,
        attribute=plain and plain.attribute,
        value=plain and plain.value,
        date=whole.date if is_dated else None,
        expires_at=None if planned(whole) and not is_dated else memory.expiry(whole.version),
        **{name: getattr(whole, name) for name in _OF_THE_WHOLE},
    )
    first, *others = (
        memory.with_marks(rest).model_copy(
            update={name: getattr(each, name) for name in _OF_A_MENTION}
            | {"sources": tuple(source for source in each.sources if source in live)}
        )
        for each in [each for each in memory.mentions(whole.version) if not each.amends] or [whole]
    )
    own = {
        "reason": "it is what still holds of a memory that has changed",
        "relations": relations_named_in(whole.relations, text),
        "rest_of": (*whole.rest_of, Cite(id=memory.id, version=memory.statement(whole.version))),
    }
    repeats = (each.model_copy(update={"kind": "evidence"}) for each in others[-MAX_REPEATS:])
    return [first.model_copy(update=own), *repeats]
