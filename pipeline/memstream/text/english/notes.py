"""The attribute that a memory written by hand sets. Such a note often has no subject: "Lives in Bergen"."""

from dataclasses import replace

from memstream.text.english.clauses import clauses
from memstream.text.english.cues import any_case
from memstream.text.english.statements import Statement, statement

_USER = any_case(r"(?:the )?user(?:'s)?:? ")
_THIRD_PERSON = any_case(r"^((?:(?:now|still|also|currently|really|no longer) )*)(is|has|does(?=n't| not)|\w+s\b)")
_IRREGULAR = {"is": "am", "has": "have", "does": "do"}


def attribute_of(text: str) -> Statement | None:
    """Returns the note as a statement if all of it sets exactly one attribute of the user."""
    note = text.replace("’", "'").strip()
    for reading in _readings(note):
        said = clauses(reading)
        if len(said) == 1 and (found := statement(said[0])) and found.attribute:
            return replace(found, text=note, quote=note)
    return None


def _readings(note: str) -> list[str]:
    """The note as written, and in the first person. One with another subject then fits no form: "i sister lives"."""
    user = _USER.match(note)
    words = note[user.end() if user else 0 :]
    words = words[:1].lower() + words[1:]
    conjugated = _THIRD_PERSON.sub(lambda verb: verb[1] + _IRREGULAR.get(verb[2], verb[2][:-1]), words)
    # A bare verb is an order ("Work at Acme"), or a noun ("Love letters"), so it is not given a subject.
    is_finite = conjugated != words or words.startswith(("moved ", "relocated "))
    return [note, f"i am {words}", f"my {words}", *([f"i {conjugated}"] if is_finite else [])]
