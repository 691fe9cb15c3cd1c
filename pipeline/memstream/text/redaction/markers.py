"""The marker that takes the place of a secret."""

from collections.abc import Iterable

REDACTED = "[redacted]"
Span = tuple[int, int]


def replaced(text: str, spans: Iterable[Span]) -> str:
    """The text with one marker for each span. Spans that overlap share a marker."""
    pieces, done = [], 0
    for start, end in sorted(spans):
        if start >= done:
            pieces += [text[done:start], REDACTED]
        done = max(done, end)
    return "".join([*pieces, text[done:]])
