"""A last check before text leaves the process. A request can wait long for a slot, and can be repeated."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Guard = Callable[[], Awaitable[None]]  # raises if the text must no longer be sent


async def no_guard() -> None:
    pass


GUARD: ContextVar[Guard] = ContextVar("guard", default=no_guard)


@contextmanager
def guarded(guard: Guard) -> Iterator[None]:
    """Every request to an endpoint that is made within the block first passes this guard."""
    token = GUARD.set(guard)
    try:
        yield
    finally:
        GUARD.reset(token)
