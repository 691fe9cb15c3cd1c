"""Structured answers from an OpenAI-compatible chat endpoint."""

import logging
from collections import defaultdict
from dataclasses import replace
from functools import partial
from typing import Any, NoReturn

import orjson

from memstream import metrics
from memstream.errors import Unprocessable
from memstream.json_schema import strict_schema
from memstream.memory.wire import Model
from memstream.meter import Meter
from memstream.models.base import Prompt
from memstream.models.budget import Budget
from memstream.models.chat_material import harmless, may_be_cut, shortened, tokens_of
from memstream.models.chat_parameters import OPTIONAL, negotiate
from memstream.models.chat_reply import Completion, read_completion, read_reply
from memstream.models.endpoint import Endpoint
from memstream.models.triage import Refused, Triage
from memstream.text.tokens import estimate_tokens

FIRST_TOKEN_LIMIT = 2048  # doubled after each reply that is cut off
MAX_TOKEN_LIMIT = 8192
MAX_THINKING_LIMIT = 65_536  # for a model whose thinking counts against the limit
_REPLY_SHARE = 4  # of a small context, a quarter is kept for the reply
_PADDING = "\n\n" + "Reply in JSON. " * 16

logger = logging.getLogger(__name__)


class ChatModel:
    def __init__(
        self,
        endpoint: Endpoint,
        name: str,
        budget: Budget | None = None,
        context: int | None = None,
        meter: Meter | None = None,
    ) -> None:
        """`context` is the number of tokens that the model reads, its reply included."""
        self._endpoint, self._budget, self._context = endpoint, budget or Budget(), context
        self.name, self._meter = name, meter or Meter()
        self._accepted = OPTIONAL
        self._enforces_schemas = True  # until a reply shows otherwise: some endpoints take a schema and ignore it
        self._token_limit = FIRST_TOKEN_LIMIT
        self._counts_tokens = True  # until it reports the same usage for every prompt
        self._triages: defaultdict[str, Triage] = defaultdict(lambda: Triage(endpoint.describe))

    async def ask(self, prompt: Prompt[Model]) -> Model:
        return await self._triages[prompt.purpose].run(partial(self._answer, prompt), partial(self._probe, prompt))

    async def _probe(self, like: Prompt[Any]) -> None:
        probe = _probe_like(like)

        async def send(accepted: frozenset[str]) -> None:
            self._read(probe, await self._complete(probe, accepted))

        try:
            self._accepted &= await negotiate(self._accepted, send)
        except Unprocessable as error:
            raise Refused(str(error)) from None

    async def _answer(self, prompt: Prompt[Model]) -> Model:
        while True:
            fitted = self._fitted(prompt)
            completion = await self._complete(fitted, self._accepted)
            if not await self._was_cut(fitted, completion):
                return self._read(prompt, completion)

    def _read(self, prompt: Prompt[Model], completion: Completion) -> Model:
        if completion.is_cut_off:  # even if it parses, facts may be missing from it
            _fail(prompt, "cut_off", is_counted=True)
        if completion.is_refusal:
            _fail(prompt, "refusal")
        if (reply := read_reply(completion.text, prompt.reply)) is None:
            self._enforces_schemas = False
            _fail(prompt, "malformed")
        return reply

    def _fitted(self, prompt: Prompt[Model]) -> Prompt[Model]:
        if not self._context:
            return prompt
        room = self._context - min(self._token_limit, self._context // _REPLY_SHARE)
        room -= estimate_tokens(self._instructions(prompt, self._accepted))
        if tokens_of(prompt.material) <= room:
            return prompt
        if not prompt.is_divisible and (material := shortened(prompt.material, room)):
            return replace(prompt, material=material)
        reason = f"the {prompt.purpose} prompt does not fit the model's context of {self._context:,} tokens"
        raise Refused(reason) if tokens_of(harmless(prompt.material)) > room else Unprocessable(reason)

    async def _was_cut(self, prompt: Prompt[Any], completion: Completion) -> bool:
        """True if the endpoint read only a part of the prompt, as Ollama does in silence. Later prompts are shorter.

        A low count may be due to the language or to a cache. So the prompt is cut only if a longer one counts the same.
        """
        reported, text = completion.input_tokens or 0, prompt.instructions + orjson.dumps(prompt.material).decode()
        if not self._counts_tokens or not may_be_cut(text, reported):
            return False
        padded = replace(prompt, instructions=prompt.instructions + _PADDING)
        if abs(((await self._request(padded, self._token_limit, self._accepted)).input_tokens or 0) - reported) > 2:
            return False
        short = replace(_probe_like(prompt), instructions=_PADDING)
        if (await self._request(short, self._token_limit, self._accepted)).input_tokens == reported:
            self._counts_tokens = False
            return False
        metrics.MODEL_ERRORS.labels(prompt.purpose, "prompt_cut").inc()
        is_known = bool(self._context and self._context <= reported)
        if is_known and self._fitted(prompt) is prompt:
            raise Refused(f"the {prompt.purpose} endpoint cut the prompt to {reported:,} tokens")
        if not is_known:
            self._context = reported
            logger.warning(
                "the model's endpoint cut a prompt to %d tokens, so prompts are now kept within that."
                " Give the model a larger context, and --llm-context-tokens.",
                reported,
            )
        return True

    async def _complete(self, prompt: Prompt[Any], accepted: frozenset[str]) -> Completion:
        """Asks again with more room while the reply is cut off. What a model needed to think is kept for next time."""
        limit, completion = self._token_limit, await self._request(prompt, self._token_limit, accepted)
        while completion.is_cut_off:
            metrics.MODEL_ERRORS.labels(prompt.purpose, "cut_off").inc()
            thinks = completion.has_thought
            most = min(MAX_THINKING_LIMIT if thinks else MAX_TOKEN_LIMIT, self._context or MAX_THINKING_LIMIT)
            if limit >= most:
                break
            completion = await self._request(prompt, limit := min(2 * limit, most), accepted)
            if thinks and not completion.is_cut_off:
                self._token_limit = max(self._token_limit, limit)
        return completion

    def _instructions(self, prompt: Prompt[Model], accepted: frozenset[str]) -> str:
        if self._enforces_schemas and "json_schema" in accepted:
            return prompt.instructions
        schema = orjson.dumps(strict_schema(prompt.reply)).decode()
        return f"{prompt.instructions}\n\nReply with one JSON object of this schema:\n{schema}"

    async def _request(self, prompt: Prompt[Model], limit: int, accepted: frozenset[str]) -> Completion:
        """Sends one request. The fixed instructions come before the material, so that a provider can cache them."""
        messages = [
            {"role": "system", "content": self._instructions(prompt, accepted)},
            {"role": "user", "content": orjson.dumps(prompt.material).decode()},
        ]
        estimate = sum(estimate_tokens(message["content"]) for message in messages)
        if self._context:  # some servers refuse a limit that, with the prompt, is over their context
            limit = min(limit, max(self._context - estimate, self._context // _REPLY_SHARE))
        request: dict[str, Any] = {"model": self.name, "messages": messages}
        request["max_tokens" if "max_tokens" in accepted else "max_completion_tokens"] = limit
        request |= {name: value for name, value in (("temperature", 0), ("store", False)) if name in accepted}
        if "json_schema" in accepted:
            described = {"name": prompt.purpose, "strict": True, "schema": strict_schema(prompt.reply)}
            request["response_format"] = {"type": "json_schema", "json_schema": described}
        elif "json_object" in accepted:
            request["response_format"] = {"type": "json_object"}
        create = self._endpoint.client.chat.completions.create
        self._budget.reserve(prompt.tenant, estimate, may_wait=not prompt.is_probe)
        used = {"input": 0, "output": 0}
        try:
            completion = read_completion(await self._endpoint.call(prompt.purpose, lambda: create(**request)))
            if not completion:
                _fail(prompt, "empty")
            sent = completion.input_tokens
            used = {"input": estimate if sent is None else sent, "output": completion.output_tokens}
        finally:
            self._budget.settle(prompt.tenant, sum(used.values()) - estimate)
        for direction, tokens in used.items():
            metrics.MODEL_TOKENS.labels(prompt.purpose, direction).inc(tokens)
        self._meter.add(prompt.tenant, "input_tokens", used["input"])
        self._meter.add(prompt.tenant, "output_tokens", used["output"])
        return completion


def _probe_like(prompt: Prompt[Model]) -> Prompt[Model]:
    return replace(prompt, material=harmless(prompt.material), is_probe=True)


def _fail(prompt: Prompt[Any], cause: str, *, is_counted: bool = False) -> NoReturn:
    if not is_counted:
        metrics.MODEL_ERRORS.labels(prompt.purpose, cause).inc()
    raise Refused(f"the {prompt.purpose} model gave no usable reply ({cause})")
