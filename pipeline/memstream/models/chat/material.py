"""A prompt's material, cut to fit a model's context or made harmless for a probe. Pure."""

import re
from collections.abc import Callable
from typing import Any

import orjson

from memstream.text.passages import excerpt
from memstream.text.tokens import estimate_tokens

HARMLESS_TEXT = "Hello."
_SHORTEST_EXCERPT = 160
_LEAST_CONTEXT = 256
_WORD = re.compile(r"\w+")


def tokens_of(material: dict[str, Any]) -> int:
    return estimate_tokens(orjson.dumps(material).decode())


def shortened(material: dict[str, Any], tokens: int) -> dict[str, Any] | None:
    """The material with its longest texts cut to their two ends, as far as it takes. None if that is not enough."""
    chars = len(orjson.dumps(material).decode())
    while (chars := chars * 4 // 5) >= _SHORTEST_EXCERPT:
        cut: dict[str, Any] = _with_texts(material, lambda _, text: excerpt(text, chars), None)
        if tokens_of(cut) <= tokens:
            return cut
    return None


def thinned(material: dict[str, Any], tokens: int) -> dict[str, Any] | None:
    """The material shortened, and without the first items of its lists as far as it takes."""
    items = max((len(each) for each in material.values() if isinstance(each, list)), default=0)
    while items:
        kept = {name: each[-items:] if isinstance(each, list) else each for name, each in material.items()}
        if fitting := kept if tokens_of(kept) <= tokens else shortened(kept, tokens):
            return fitting
        items = items * 4 // 5
    return None


def harmless(material: dict[str, Any]) -> dict[str, Any]:
    """Material of the same shape that holds nothing of any user's."""
    blank: dict[str, Any] = _with_texts(
        material, lambda key, text: text if key == "role" else text and HARMLESS_TEXT, 1
    )
    return blank


def may_be_cut(text: str, reported: int) -> bool:
    """True if the endpoint counted fewer tokens than this text has words, or about as many as a usual context holds."""
    is_round = any(abs(reported - 2**power) <= 8 for power in range(8, 18))
    is_few = reported < len(_WORD.findall(text)) or (is_round and estimate_tokens(text) > 1.25 * reported)
    return reported >= _LEAST_CONTEXT and is_few


def _with_texts(value: Any, change: Callable[[str, str], str], items: int | None, key: str = "") -> Any:
    if isinstance(value, dict):
        return {name: _with_texts(each, change, items, name) for name, each in value.items()}
    if isinstance(value, list):
        return [_with_texts(each, change, items, key) for each in value[:items]]
    return change(key, value) if isinstance(value, str) else value
