"""A last check before text leaves the process. A request can wait long for a slot, and can be repeated."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

SendCheck = Callable[[], Awaitable[None]]  # raises if the text must no longer be sent


async def no_check() -> None:
    pass


SEND_CHECK: ContextVar[SendCheck] = ContextVar("check", default=no_check)


@contextmanager
def checked_by(check: SendCheck) -> Iterator[None]:
    """Every request to an endpoint that is made within the block first passes this check."""
    token = SEND_CHECK.set(check)
    try:
        yield
    finally:
        SEND_CHECK.reset(token)
