"""Whether an English statement points into its conversation, so that it makes no sense alone."""

import re

from memstream.text.english.cues import any_case

_POINTER = any_case(
    r"\b(?:you|your|it|that|those|them|him|her|there|here|how|what|idea|question|problem|feeling|doubt"
    r"|(?:this|these)(?! (?:days|morning|afternoon|evening|week|month|year))|the (?:[\w-]+ ){1,3}ones?(?!-))\b"
)
_DEFINITE = any_case(r"(?:(?:all|both|each|most|some|any|one) (?:of )?)?the (?P<rest>.+)")
_TITLE = re.compile(r"[A-ZÀ-ÞĀ-Ž0-9][\w&.'-]*(?: (?:(?:of|the|and|&) ){0,2}[A-ZÀ-ÞĀ-Ž0-9][\w&.'-]*)*(?= (\w+)|\W*$)")
_PART_OF = any_case(r"(?!(?:first|second|third|last|\w+th) )[\w-]+ of (?P<whole>.+)")
_AFTER_A_NOUN = ("and", "but", "because", "since", "for", "in", "now", "any", "anymore", "too", "so", "a", "very")
# Grammar does not tell "Option 2" from "Formula 1", nor "B" from the language "R".
_LABEL = re.compile(
    r"(?:(?:\w+ )?#\d+|[\dAB]|(?i:option|choice|version|variant|plan|number) [\dA-Z])"
    r"(?:\W*$|,| (?:and|or|over|better|best|more|most|the)\b)"
)
_NO_NOUN = any_case(r"(?:both|either|all|each|everything|one|two|three)(?:\W*$| of\b| \w+s\W*$)")


def points_back(text: str) -> bool:
    return bool(_POINTER.search(text))


def is_choice(liked: str) -> bool:
    """True if what is liked is picked from the conversation: "the plan", "the first two", "option B", "both".

    The definite article says that the listener knows which is meant. It needs no conversation before a title ("the
    Beatles"), or before a part of something that needs none ("the smell of rain").
    """
    if _LABEL.match(liked) or _NO_NOUN.match(liked):
        return True
    if not (definite := _DEFINITE.match(liked)):
        return False
    rest = definite["rest"]
    if part := _PART_OF.match(rest):
        return is_choice(part["whole"])
    title = _TITLE.match(rest)
    return not title or rest[0].isdigit() or title[1] not in (None, *_AFTER_A_NOUN) or is_choice(rest)
