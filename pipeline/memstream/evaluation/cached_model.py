"""A language model that is paid once for each prompt, and that gives up on an outage which a stage would wait out."""

import asyncio
import json
import logging
import time
from contextlib import suppress
from typing import Any, cast

from memstream.errors import Unavailable, Unprocessable
from memstream.memory.wire import Model
from memstream.models.base import LanguageModel, Prompt

ATTEMPTS_AT_FIRST = 2  # an endpoint that has never answered is probably set up wrongly
ATTEMPTS_LATER = 10  # one that has is worth some minutes, since giving up wastes all that was paid
MAX_PAUSE_AT_FIRST = 10.0
MAX_BACKOFF = 30.0

logger = logging.getLogger(__name__)


class CachedModel:
    """After it has given up, every call is `Unprocessable`, so that the stages drain at once. See `outage`."""

    def __init__(self, model: LanguageModel) -> None:
        self._model, self.name = model, model.name
        self.replies: dict[str, Any] = {}  # by prompt; an `Unprocessable` where there was no usable one
        self.seconds: list[float] = []  # that each of those took
        self.outage: Unavailable | None = None
        self._given_up = asyncio.Event()
        self._failures: dict[object, int] = {}  # of each unfinished call, since the endpoint last answered any

    async def ask(self, prompt: Prompt[Model]) -> Model:
        key = json.dumps([prompt.purpose, prompt.instructions, prompt.material, prompt.reply.model_json_schema()])
        if key not in self.replies:
            self.replies.setdefault(key, await self._retry(prompt))
        if isinstance(reply := self.replies[key], Unprocessable):
            raise reply.with_traceback(None)
        return cast(Model, reply)

    async def _retry(self, prompt: Prompt[Model]) -> Model | Unprocessable:
        self._failures[call := object()] = 0
        try:
            while not self.outage:
                began = time.monotonic()
                reply: Model | Unprocessable
                try:
                    reply = await self._model.ask(prompt)
                except Unprocessable as error:
                    reply = error
                except Unavailable as error:
                    await self._pause_or_give_up(call, error)
                    continue
                self.seconds.append(time.monotonic() - began)
                self._failures = dict.fromkeys(self._failures, 0)
                return reply
        finally:
            del self._failures[call]
        raise Unprocessable(str(self.outage))

    async def _pause_or_give_up(self, call: object, error: Unavailable) -> None:
        """It gives up only if every call keeps failing: a slow endpoint may refuse some while it works on others."""
        has_answered = bool(self.seconds)
        if has_answered and not any(self._failures.values()):
            logger.warning("%s; retrying", error)
        self._failures[call] += 1
        if min(self._failures.values()) >= (ATTEMPTS_LATER if has_answered else ATTEMPTS_AT_FIRST):
            self.outage = self.outage or error
            self._given_up.set()
        asked = error.retry_after if has_answered else min(error.retry_after, MAX_PAUSE_AT_FIRST)
        with suppress(TimeoutError):
            backoff = min(2 ** min(self._failures[call] - 1, 8), MAX_BACKOFF)
            await asyncio.wait_for(self._given_up.wait(), asked + backoff)
