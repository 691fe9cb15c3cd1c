"""A language model that caches its replies and, unlike a stage, gives up on a long outage."""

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
ATTEMPTS_LATER = 10  # after an answer, retry for some minutes, since giving up wastes the calls so far
MAX_PAUSE_AT_FIRST = 10.0
MAX_BACKOFF = 30.0

logger = logging.getLogger(__name__)


class CachedModel:
    """Once `outage` is set, every uncached call raises `Unprocessable`, so that the stages drain at once."""

    def __init__(self, model: LanguageModel) -> None:
        self._model, self.name = model, model.name
        self.replies: dict[str, Any] = {}  # by prompt; an `Unprocessable` where there was no usable one
        self.seconds: list[float] = []  # the duration of each answered call
        self.outage: Unavailable | None = None
        self._given_up = asyncio.Event()
        self._failures: dict[object, int] = {}  # for each running call, since the endpoint's last answer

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
        """Backs off, and sets `outage` once every running call keeps failing: a slow endpoint may refuse only some."""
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
            async with asyncio.timeout(asked + backoff):
                await self._given_up.wait()
