"""Query-independent features of a message, for ranking. The cues are English, so other text has none of them."""

import re

from memstream.text.dates import MONTH, WEEKDAY

TRAITS = ("time", "number", "names", "question")
_MAX_CHARS = 2000
_TIME_WORDS = f"yesterday|today|tonight|tomorrow|ago|recently|last|next|weekend|{WEEKDAY}|{MONTH}"
_TIME = frozenset(_TIME_WORDS.encode().split(b"|")) - {b"may"}
_NUMBER = frozenset(b"two three four five six seven eight nine ten twice second third".split())
_ONLY_LETTERS = re.sub(rb"[^a-z]", b" ", bytes(range(256)))  # a cold search splits every text, and this is the fast way
_DIGIT = re.compile(r"\d")
_NAME = re.compile(r" (?<=[a-z] )[\"']?[A-Z][a-z]")
_ENDS_IN_QUESTION = re.compile(r"[?？]\s*(?:\[[^\]]*\]\s*)?$")  # an attachment's caption may follow


def traits(text: str) -> tuple[bool, ...]:
    """Returns whether the text has each trait, in the order of `TRAITS`."""
    head = text[:_MAX_CHARS]
    words = head.lower().encode("ascii", "replace").translate(_ONLY_LETTERS).split()
    has_number = bool(_DIGIT.search(head)) or not _NUMBER.isdisjoint(words)
    return not _TIME.isdisjoint(words), has_number, bool(_NAME.search(head)), ends_in_question(text)


def ends_in_question(text: str) -> bool:
    return ("?" in text or "？" in text) and bool(_ENDS_IN_QUESTION.search(text[-300:]))
