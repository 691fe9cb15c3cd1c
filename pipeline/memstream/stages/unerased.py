"""Keeping erased text from models: once an erasure has returned, no new request may hold what it removed."""

import time
from collections.abc import Awaitable, Callable
from contextlib import AbstractContextManager
from functools import partial

from memstream.errors import TextErased
from memstream.models.send_check import checked_by
from memstream.settings import Settings
from memstream.store.reader import Reader, open_reader


def unerased(reader: Reader, settings: Settings) -> AbstractContextManager[None]:
    """Within the block, a request raises `TextErased` if anything of the user's is erased after this reader opened."""
    return stop_if_erased(partial(has_missed_an_erasure, reader), reader.opened_at, settings)


async def has_missed_an_erasure(reader: Reader) -> bool:
    return not await reader.is_current() and (await open_reader(reader.store, reader.owner)).ceiling > reader.ceiling


def stop_if_erased(
    is_erased: Callable[[], Awaitable[bool]], read_at: float, settings: Settings
) -> AbstractContextManager[None]:
    """On Kafka an erasure returns only a lease after it is stored, so a reading well within that still holds."""
    holds_for = settings.timing.lease / 2 if settings.kafka else 0.0

    async def check() -> None:
        nonlocal read_at
        if (now := time.monotonic()) - read_at >= holds_for:
            if await is_erased():
                raise TextErased
            read_at = now

    return checked_by(check)
