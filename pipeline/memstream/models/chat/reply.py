"""Reading a chat completion, in the forms that compatible endpoints give it."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from memstream.memory.wire import Model
from memstream.text.tokens import estimate_tokens

_REASONING = re.compile(r"\A\s*(?:<(think|thinking|reasoning)>.*?(?:</\1>|\Z)|[^{`].*?</(?:think|thinking)>)", re.S)


@dataclass(frozen=True)
class Completion:
    text: str  # without the model's reasoning
    is_cut_off: bool
    is_refusal: bool
    has_thought: bool
    input_tokens: int | None
    output_tokens: int


def read_completion(reply: Any) -> Completion | None:
    """None if the reply has no choice at all."""
    if not (choices := getattr(reply, "choices", None)) or not isinstance(choices, list):
        return None
    message, finish = getattr(choices[0], "message", None), getattr(choices[0], "finish_reason", None)
    whole, usage = _text_of(getattr(message, "content", None)), getattr(reply, "usage", None)
    text = _REASONING.sub("", whole)
    sent, received = (getattr(usage, name, None) for name in ("prompt_tokens", "completion_tokens"))
    is_counted = isinstance(sent, int) and isinstance(received, int) and min(sent, received) >= 0
    thoughts = getattr(getattr(usage, "completion_tokens_details", None), "reasoning_tokens", None)
    return Completion(
        text=text,
        is_cut_off=finish == "length",
        is_refusal=finish == "content_filter" or not message or bool(getattr(message, "refusal", None)),
        has_thought=bool(thoughts or getattr(message, "reasoning_content", None) or text != whole or not text.strip()),
        input_tokens=sent if is_counted else None,
        output_tokens=received if is_counted and received is not None else estimate_tokens(whole),
    )


def _text_of(content: Any) -> str:
    """Content is a string, or a list of parts of which only the text counts."""
    if not isinstance(content, list):
        return content if isinstance(content, str) else ""
    parts = ({"type": "text", "text": part} if isinstance(part, str) else part for part in content)
    texts = (part.get("text") for part in parts if isinstance(part, dict) and str(part.get("type")).endswith("text"))
    return "".join(text for text in texts if isinstance(text, str))


def read_reply(text: str, reply: type[Model]) -> Model | None:
    """Returns the last JSON object that validates as `reply`, ignoring code fences and other text."""
    found = None
    start = text.find("{")
    while start >= 0:
        end = start + 1
        with suppress(ValueError, RecursionError):
            fields, end = json.JSONDecoder().raw_decode(text, start)
            found = reply.model_validate(fields)
        start = text.find("{", end)
    return found
