"""Cutting text to size: passages for the embedder, excerpts for prompts."""

PASSAGE_CHARS = 800  # about 130 English words, well inside the default embedder's 256 tokens
OVERLAP_CHARS = 100
MAX_PASSAGES = 256  # bounds one turn's embedding time and the size of its command


def passage_spans(text: str) -> list[tuple[int, int]]:
    """Overlapping `(start, end)` spans that cover the text, cut at spaces where it has any."""
    if not text.strip():
        return []
    # Each step advances by at least the width less two overlaps, which keeps the count within MAX_PASSAGES.
    width = max(PASSAGE_CHARS, len(text) // MAX_PASSAGES + 2 * OVERLAP_CHARS + 1)
    spans = []
    start = 0
    while start + width < len(text):
        end = _after_space(text, start + width - OVERLAP_CHARS, start + width)
        spans.append((start, end))
        start = _after_space(text, end - OVERLAP_CHARS, end - OVERLAP_CHARS // 2)
    return [(first, last) for first, last in [*spans, (start, len(text))] if text[first:last].strip()]


def _after_space(text: str, low: int, high: int) -> int:
    return max(text.rfind(" ", low, high), text.rfind("\n", low, high)) + 1 or high


def excerpt(text: str, limit: int) -> str:
    """At most `limit` characters. Both ends are kept: people put their own words before or after what they paste."""
    if len(text) <= limit:
        return text
    half = (limit - len(" […] ")) // 2
    return f"{text[:half]} […] {text[-half:]}"
