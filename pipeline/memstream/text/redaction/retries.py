"""Recognizing a turn that is sent again after an upgrade or a change of settings.

Format 2 and today's rules can disagree on where a secret ends, and a stored text no longer shows what was there. So
the form that is compared redacts whatever either of them could have redacted.
"""

import re

from memstream.text.redaction import format_2
from memstream.text.redaction.folding import fold
from memstream.text.redaction.markers import REDACTED, Span, replaced
from memstream.text.redaction.named import VALUE_CHARACTER, partly_redacted_values
from memstream.text.redaction.rules import one_pass, until_stable

_NEXT_WORDS = re.compile(r"(?:\S{0,200}+[^\S\n]{1,3}){0,8}\S{0,200}")
_WORD = re.compile(f"{VALUE_CHARACTER}{{3,}}")
_UNLIKE_A_WORD = re.compile(rf"\d|\w[@#$%^&*+!]+\w|{re.escape(REDACTED)}")
_MARKERS = re.compile(rf"{re.escape(REDACTED)}(?:[ \u00a0.-]?{re.escape(REDACTED)})+")


def fully_redacted(text: str) -> str:
    """A form that is the same for a raw text and for what any format or setting stored of it.

    It is for comparing, not storing: it also redacts the numbers and codes that closely follow a password or key.
    """
    return until_stable(text, _more_redacted)


def _more_redacted(text: str) -> str:
    # This comes first, so that what format 2 stored takes the same path as the raw text.
    text = until_stable(text, format_2.redact_as_format_2)
    if REDACTED in text:
        text = replaced(text, _within_reach_of_format_2(text))
        text = replaced(text, partly_redacted_values(text))
    return _MARKERS.sub(REDACTED, one_pass(text, frozenset(), field=""))


def _within_reach_of_format_2(text: str) -> list[Span]:
    """Returns format 2's redacted values and the codes just after them: a value may have hidden a secret's name."""
    spans, folded = [], fold(text)
    for found in format_2.introductions(text):
        value = found["secret"].rstrip(".,;:?)")
        if REDACTED not in value or value[0] in "\"'":
            continue
        end = found.start("secret") + len(value)
        spans.append((found.start("secret"), end))
        if following := _NEXT_WORDS.match(text, end):
            words = (word for word in _WORD.finditer(folded, *following.span()) if _UNLIKE_A_WORD.search(word[0]))
            spans += ((word.start(), word.start() + len(word[0].rstrip(".,;:?)"))) for word in words)
    return spans
