"""The connection to an OpenAI-compatible endpoint and its error handling, for both chat and embeddings."""

import asyncio
import os
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import TypeVar

import openai

from memstream import metrics
from memstream.errors import Unavailable, Unprocessable

MAX_RETRY_AFTER = 3600.0
_REQUEST_ERROR_STATUSES = (400, 413, 422)  # any other status, even 401, is treated as an outage

T = TypeVar("T")


class Rejected(Unprocessable):
    """The endpoint refused this request. `explanation` may quote the prompt, so it is kept out of the message."""

    def __init__(self, message: str, explanation: str) -> None:
        super().__init__(message)
        self.explanation = explanation


class Endpoint:
    def __init__(self, base_url: str | None, api_key: str | None, timeout: float, concurrency: int) -> None:
        if not base_url:  # OpenAI's key goes to OpenAI alone
            api_key = api_key or os.environ.get("OPENAI_API_KEY")
        # The stages retry, so the library must not.
        self.client = openai.AsyncOpenAI(base_url=base_url, api_key=api_key or "none", timeout=timeout, max_retries=0)
        self._slots = asyncio.Semaphore(concurrency)
        self._not_before = 0.0

    async def call(self, purpose: str, request: Callable[[], Awaitable[T]]) -> T:
        async with self._slots:
            if (wait := self._not_before - time.monotonic()) > 0:  # one Retry-After holds back every user's calls
                raise Unavailable(f"the {purpose} endpoint asked for a pause", retry_after=wait)
            metrics.MODEL_CALLS.labels(purpose).inc()
            try:
                with metrics.MODEL_SECONDS.labels(purpose).time():
                    return await request()
            except openai.APIStatusError as error:
                metrics.MODEL_ERRORS.labels(purpose, str(error.status_code)).inc()
                message = f"the {purpose} endpoint answered {error.status_code}"
                if error.status_code in _REQUEST_ERROR_STATUSES:
                    raise Rejected(message, error.response.text) from None
                wait = _retry_after(error.response.headers.get("retry-after", ""))
                self._not_before = max(self._not_before, time.monotonic() + wait)
                raise Unavailable(message, retry_after=wait) from None
            except (openai.APIError, ValueError) as error:  # ValueError: a 200 whose body is not what it should be
                cause = "timeout" if isinstance(error, openai.APITimeoutError) else "connection"
                metrics.MODEL_ERRORS.labels(purpose, cause).inc()
                raise Unavailable(f"the {purpose} endpoint failed: {type(error).__name__}") from None


def _retry_after(header: str) -> float:
    seconds = 0.0
    with suppress(ValueError):
        numeric = header.replace(".", "", 1).isdigit()
        seconds = float(header) if numeric else parsedate_to_datetime(header).timestamp() - time.time()
    return min(max(seconds, 0.0), MAX_RETRY_AFTER)
