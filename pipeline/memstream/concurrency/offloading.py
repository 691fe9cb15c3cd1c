"""Running work on long texts in a thread, so that the event loop goes on answering other users."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from contextvars import copy_context
from typing import TypeVar
from weakref import WeakValueDictionary

from memstream.concurrency.fairness import TENANT

INLINE_SIZE = 8000  # bytes or characters. Less is done on the loop, too quickly to delay a search.
_HEAVY_SIZE = 128 * 1024

T = TypeVar("T")

_threads = ThreadPoolExecutor(16, "text")
_heavy: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()


async def off_loop(size: int, work: Callable[[], T]) -> T:
    """A tenant's heavy jobs run one at a time. More threads would only leave the loop less of the interpreter."""
    if size <= INLINE_SIZE:
        return work()
    async with _heavy.setdefault(TENANT.get(), asyncio.Lock()) if size > _HEAVY_SIZE else nullcontext():
        return await asyncio.get_running_loop().run_in_executor(_threads, copy_context().run, work)
