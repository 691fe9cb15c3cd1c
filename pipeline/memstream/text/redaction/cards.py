"""Telling a card number from another number that passes the Luhn check, by the words around it.

A doubtful number is redacted. One is kept only if it is directly labelled and no payment word is near it.
"""

import re
from collections.abc import Iterator

from memstream.text.redaction import vocabulary
from memstream.text.redaction.folding import EDGE, UNSPACED, any_of, words_of
from memstream.text.redaction.markers import Span

_NEAR = 48  # characters on each side in which a payment word counts
_REACH = 160  # characters before a number in which its label can start

_PART_OF_A_WORD = rf"[^\W{UNSPACED}]"
_RUN = re.compile(rf"\d(?<!{_PART_OF_A_WORD}.)(?<!\..)\d{{3,18}}(?:[ .-]\d{{1,7}})*(?!{_PART_OF_A_WORD})")
_ISSUED = re.compile(
    r"4(?:\d{15}|\d{18})|(?:5[1-5]|2[2-7]|35)\d{14}|3[47]\d{13}|3[068]\d{12}|6(?:011|[245]\d\d)\d{12,15}"
)
_MARKS = r"""[\s"'`\\:=#№*_.(\[|>「-]{0,20}+"""
_FILLER = any_of(vocabulary.LABEL_FILLERS + vocabulary.COPULAS + vocabulary.FILLERS)
_EARLIER_ITEM = r"""\d{10,22}["']?(?:[,、，]| and| y| e| et| und| и|和|と)\s*+["'#]?"""
_LABELLED = re.compile(
    rf"{EDGE}(?:(?P<run>{any_of(vocabulary.RUN_LABELS)})|{any_of(vocabulary.LABELS)})"
    rf"(?:{_MARKS}{_FILLER}){{0,4}}{_MARKS}(?(run)(?:\d{{1,5}}[, ]{{1,2}})*+)(?:{_EARLIER_ITEM})*+\Z"
)
_JSON_KEY = re.compile(r"""["']([^"'\n]{1,60})["']: ?[\["'\d\s,\\]*\Z""")
_CARD_WORD = re.compile(f"{EDGE}{any_of(vocabulary.CARD_WORDS)}{EDGE}")
_EXPIRY = re.compile(r"\D{1,16}(?:0?[1-9]|1[0-2]) ?/ ?(?:20)?\d\d(?![\d/])|[ ,|]{1,3}\d\d[ .|-](?:20)?\d\d(?![.-]?\d)")
_CVV = re.compile(r"[ ,|/-]{1,3}\d{3,4}(?!\d)")


def cards(text: str, folded: str, field: str = "") -> Iterator[Span]:
    """Yields the span of each card number. `field` names the JSON field that the text is the value of."""
    for run in _RUN.finditer(folded):
        if len(run[0]) < 14 or not (spans := _cards_in(run)):
            continue
        start = run.start()
        before = text[max(0, start - _REACH) : start]
        before = words_of(f"{field}: {before}" if field and start < _REACH else before)
        label = _LABELLED.search(before)
        is_labelled = label and (label["run"] or _is_one_number(run, spans))
        if not is_labelled or _speaks_of_payment(before, folded[run.end() : run.end() + _NEAR]):
            yield from spans


def _speaks_of_payment(before: str, after: str) -> bool:
    """True if an expiry date follows or a payment word is near. Of a JSON value, only its own key counts as near."""
    key = _JSON_KEY.search(before)
    return bool(_EXPIRY.match(after) or _CARD_WORD.search(key[1] if key else f"{before[-_NEAR:]} {after}"))


def _is_one_number(run: re.Match[str], spans: list[Span]) -> bool:
    """False if other digits stand between the label and the card, or a CVV may follow it."""
    return run.span() in spans and not _CVV.match(run.string, run.end())


def _cards_in(run: re.Match[str]) -> list[Span]:
    """Returns the card numbers in a run of digit groups. Every sub-run is tried, as other numbers may adjoin one."""
    groups = list(re.finditer(r"\d+", run[0]))
    found = []
    for first, opening in enumerate(groups):
        digits = ""
        for group in groups[first : first + 5]:
            digits += group[0]
            if len(digits) >= 14 and _ISSUED.fullmatch(digits) and _passes_luhn(digits):
                found.append((run.start() + opening.start(), run.start() + group.end()))
            if len(group[0]) < 4:  # only a card's last group is shorter
                break
    return found


def _passes_luhn(digits: str) -> bool:
    return sum(sum(divmod(int(digit) * (1 + place % 2), 10)) for place, digit in enumerate(digits[::-1])) % 10 == 0
