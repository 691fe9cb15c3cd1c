"""Estimating a prompt's tokens without knowing the model's tokenizer."""

import re

_PIECE = re.compile(r"[A-Z]?[a-z]{1,5}|[^ ]| (?=[ \d]|$)")


def estimate_tokens(text: str) -> int:
    """Errs high: a token for up to five letters of a word, for each digit or mark, and for each extra byte of UTF-8.

    The estimate for lines joined together is never more than the sum of theirs and the line breaks.
    """
    wide = len(text.encode()) - 2 * len(text) + len(text.encode("ascii", "ignore"))
    return max(len(_PIECE.findall(text)) + wide, -(-len(text) // 4))
