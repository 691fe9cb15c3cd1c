"""The ways in which a call fails."""

from typing import Any

from memstream.client.replies import Problem
from memstream.client.wire import Call


class MemstreamError(Exception):
    """`call` is as it was sent, with its ids fixed. `problem` is the last answer, if there was one."""

    def __init__(self, message: str, call: Call[Any] | None = None, problem: Problem | None = None) -> None:
        super().__init__(message)
        self.call, self.problem = call, problem


class Invalid(MemstreamError):
    """An argument is wrong. The problem's `field` names it."""


class Unauthorized(MemstreamError):
    """The API key is missing or not known."""


class Forbidden(MemstreamError):
    """The API key has no right to this call."""


class NotFound(MemstreamError):
    """The user has no such memory, version, proposal or the like."""


class Conflict(MemstreamError):
    """It was made against a state that has since changed."""


class Gone(MemstreamError):
    """The cursor is older than the log's retention, so events may have been missed."""


class RateLimited(MemstreamError):
    """The key's rate or the service's backlog stayed over its limit through every attempt."""


class Unavailable(MemstreamError):
    """The service could not be reached, or failed. Nothing was changed."""


class OutcomeUnknown(MemstreamError):
    """A write may or may not have taken effect."""


BY_STATUS: dict[int, type[MemstreamError]] = {
    400: Invalid,
    401: Unauthorized,
    403: Forbidden,
    404: NotFound,
    409: Conflict,
    410: Gone,
    413: Invalid,
    415: Invalid,
    422: Invalid,
    429: RateLimited,
}
