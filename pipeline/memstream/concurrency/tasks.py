"""Tasks that may outlive whoever started them."""

import asyncio
from collections.abc import Coroutine
from typing import Any, TypeVar

T = TypeVar("T")


def quiet_task(work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
    """Its failure reaches whoever still awaits it. If nobody does, asyncio does not log it as never retrieved."""
    task = asyncio.create_task(work)
    task.add_done_callback(lambda done: done.cancelled() or done.exception())
    return task
