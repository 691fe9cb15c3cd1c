"""Applying the finders to text and JSON."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from memstream.text.redaction import english
from memstream.text.redaction.cards import cards
from memstream.text.redaction.folding import UNSPACED, fold
from memstream.text.redaction.kinds import UNREDACTED
from memstream.text.redaction.markers import REDACTED, Span, replaced
from memstream.text.redaction.named import kind_of_field, named_secrets

_MAX_PASSES = 16
_BEFORE_UNSPACED_TEXT = re.compile(rf"[!-~]{{4,}}+(?=[{UNSPACED}。，、；！？（）])")


def redact(text: str) -> str:
    """The text with a marker in place of each secret, except for the kinds in `UNREDACTED`."""
    return _redact(text, field="")


def redact_json(value: Any) -> Any:
    """Redacts every string in a JSON value, and the whole value of a field that is named as a secret."""
    return _redact_json(value, field="")


def _redact(text: str, field: str) -> str:
    left_alone = UNREDACTED.get()
    return until_stable(text, lambda text: one_pass(text, left_alone, field))


def _redact_json(value: Any, field: str) -> Any:
    if isinstance(value, dict):
        return {redact(key): _redact_field(key, item, field) for key, item in value.items()}
    if isinstance(value, list):
        return [_redact_json(item, field) for item in value]
    return _redact(value, field) if isinstance(value, str) else value


def _redact_field(key: str, item: Any, parent: str) -> Any:
    if isinstance(item, str) and (kind := kind_of_field(key, item)) and kind not in UNREDACTED.get():
        return REDACTED
    return _redact_json(item, f"{parent} {redact(key)}"[-80:])  # with its parent, as in {"order": {"id": ...}}


def until_stable(text: str, change: Callable[[str], str]) -> str:
    """Applies `change` until the text stops changing. A marker can uncover a secret, by ending the word next to it.

    The limit on passes keeps the time linear. Only a crafted text reaches it, and is redacted whole.
    """
    for _ in range(_MAX_PASSES):
        if (changed := change(text)) == text:
            return text
        text = changed
    return REDACTED


def one_pass(text: str, left_alone: frozenset[str], field: str) -> str:
    """Redacts the secrets that are visible now, but not those that the new markers uncover."""
    if "keys" not in left_alone:
        text = english.BY_FORM.sub(REDACTED, text)
    found = list(_secrets(text, field))
    if found and "keys" in left_alone:
        found += (("keys", key.span()) for key in english.BY_FORM.finditer(text))
    return replaced(text, (span for kinds, span in _merged(found) if kinds - left_alone))


def _secrets(text: str, field: str) -> Iterator[tuple[str, Span]]:
    for kind, (start, end) in english.secrets(text):
        # Such a value ends at a space, which in Chinese can be a paragraph later. A quote or an @ ends it exactly.
        value = None if text.startswith(('"', "'", "@"), end) else _BEFORE_UNSPACED_TEXT.match(text, start, end)
        yield kind, value.span() if value else (start, end)
    folded = fold(text)
    yield from named_secrets(text, folded)
    yield from (("cards", span) for span in cards(text, folded, field))


def _merged(found: list[tuple[str, Span]]) -> list[tuple[set[str], Span]]:
    """Merges overlapping secrets and their kinds, so that switching a kind off never leaves half a secret."""
    merged: list[tuple[set[str], Span]] = []
    for kind, (start, end) in sorted(found, key=lambda secret: secret[1]):
        if merged and start < merged[-1][1][1]:
            kinds, (first, last) = merged.pop()
            merged.append((kinds | {kind}, (first, max(last, end))))
        else:
            merged.append(({kind}, (start, end)))
    return merged
