"""Reading the store for a call that has to go on without it."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TypeVar

from memstream.errors import Unavailable

PATIENCE_SECONDS = 1.0

T = TypeVar("T")


class Patience:
    def __init__(self, pause: float) -> None:
        """After a failure nothing is tried for `pause` seconds, so that an outage delays few calls."""
        self._pause, self._failed_at = pause, -math.inf

    async def read(self, read: Callable[[], Awaitable[T]]) -> T | None:
        if time.monotonic() - self._failed_at >= self._pause:
            with suppress(Unavailable, TimeoutError):
                async with asyncio.timeout(PATIENCE_SECONDS):
                    return await read()
            self._failed_at = time.monotonic()
        return None
