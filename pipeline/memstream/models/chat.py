"""Structured answers from an OpenAI-compatible chat endpoint."""

import json
import re
from contextlib import suppress
from typing import Any

import orjson

from memstream import metrics
from memstream.errors import Unavailable, Unprocessable
from memstream.json_schema import strict_schema
from memstream.memory.wire import Model
from memstream.models.base import Prompt
from memstream.models.budget import Budget
from memstream.models.endpoint import Endpoint, Rejected
from memstream.text.tokens import estimate_tokens

ATTEMPTS = 3
FIRST_TOKEN_LIMIT = 2048  # doubled after each reply that is cut off

# Parameters that some endpoints refuse, and the words by which a refusal names them.
_OPTIONAL = {
    "temperature": r"temperature",
    "max_tokens": r"max_completion_tokens|(?:unsupported|unknown|unrecogni[sz]ed).*max_tokens|max_tokens.*not support",
    "store": r"\bstore\b",
    "json_schema": r"response_format|json_schema",
    "json_object": r"response_format|json_object",
}
_REASONING = re.compile(r"\A\s*(?:<(think|thinking|reasoning)>.*?(?:</\1>|\Z)|[^{`].*?</(?:think|thinking)>)", re.S)


class ChatModel:
    def __init__(self, endpoint: Endpoint, name: str, budget: Budget | None = None) -> None:
        self._endpoint, self._budget = endpoint, budget or Budget()
        self.name = name
        self._accepted = set(_OPTIONAL)
        self._enforces_schemas = True  # until a reply shows otherwise: some endpoints take a schema and ignore it

    async def ask(self, prompt: Prompt[Model]) -> Model:
        limit = FIRST_TOKEN_LIMIT
        for _ in range(ATTEMPTS):
            choice = await self._complete(prompt, limit)
            if choice.finish_reason == "length":  # even if it parses, facts may be missing from it
                cause, limit = "cut_off", limit * 2
            elif choice.finish_reason == "content_filter" or choice.message.refusal:
                cause = "refusal"
            elif (reply := read_reply(choice.message.content, prompt.reply)) is None:
                cause, self._enforces_schemas = "malformed", False
            else:
                return reply
            metrics.MODEL_ERRORS.labels(prompt.purpose, cause).inc()
        raise Unprocessable(f"the {prompt.purpose} model gave no usable reply in {ATTEMPTS} attempts ({cause})")

    async def _complete(self, prompt: Prompt[Any], limit: int) -> Any:
        while True:
            sent = set(self._accepted)
            try:
                reply = await self._request(prompt, limit, sent)
            except Rejected as rejection:
                named = (name for name in _OPTIONAL if re.search(_OPTIONAL[name], rejection.explanation, re.I))
                if not (refused := next((name for name in named if name in sent), None)):
                    raise
                self._accepted.discard(refused)
                continue
            if not getattr(reply, "choices", None) or not reply.choices[0].message:
                metrics.MODEL_ERRORS.labels(prompt.purpose, "empty").inc()
                raise Unavailable(f"the {prompt.purpose} endpoint answered without a completion")
            return reply.choices[0]

    async def _request(self, prompt: Prompt[Any], limit: int, accepted: set[str]) -> Any:
        """Sends one request. The fixed instructions come before the material, so that a provider can cache them."""
        schema, instructions = strict_schema(prompt.reply), prompt.instructions
        if not (self._enforces_schemas and "json_schema" in accepted):
            instructions += f"\n\nReply with one JSON object of this schema:\n{orjson.dumps(schema).decode()}"
        request: dict[str, Any] = {
            "model": self.name,
            "messages": [
                {"role": "system", "content": instructions},
                {"role": "user", "content": orjson.dumps(prompt.material).decode()},
            ],
            "max_tokens" if "max_tokens" in accepted else "max_completion_tokens": limit,
        }
        request |= {name: value for name, value in (("temperature", 0), ("store", False)) if name in accepted}
        if "json_schema" in accepted:
            described = {"name": prompt.purpose, "strict": True, "schema": schema}
            request["response_format"] = {"type": "json_schema", "json_schema": described}
        elif "json_object" in accepted:
            request["response_format"] = {"type": "json_object"}
        create = self._endpoint.client.chat.completions.create
        estimate = sum(estimate_tokens(message["content"]) for message in request["messages"])
        self._budget.reserve(prompt.tenant, estimate)
        used = {"input": 0, "output": 0}
        try:
            reply = await self._endpoint.call(prompt.purpose, lambda: create(**request))
            used = _usage(reply, estimate)
        finally:
            self._budget.settle(prompt.tenant, sum(used.values()) - estimate)
        for direction, tokens in used.items():
            metrics.MODEL_TOKENS.labels(prompt.purpose, direction).inc(tokens)
        return reply


def _usage(reply: Any, estimate: int) -> dict[str, int]:
    usage = getattr(reply, "usage", None)
    sent, received = (getattr(usage, name, None) for name in ("prompt_tokens", "completion_tokens"))
    if isinstance(sent, int) and isinstance(received, int) and min(sent, received) >= 0:
        return {"input": sent, "output": received}
    messages = (getattr(choice, "message", None) for choice in getattr(reply, "choices", None) or ())
    return {"input": estimate, "output": sum(estimate_tokens(str(getattr(m, "content", ""))) for m in messages)}


def read_reply(content: object, reply: type[Model]) -> Model | None:
    """Returns the last JSON object that validates as `reply`, ignoring reasoning, code fences and other text."""
    text = _REASONING.sub("", content) if isinstance(content, str) else ""
    found = None
    start = text.find("{")
    while start >= 0:
        end = start + 1
        with suppress(ValueError, RecursionError):
            fields, end = json.JSONDecoder().raw_decode(text, start)
            found = reply.model_validate(fields)
        start = text.find("{", end)
    return found
