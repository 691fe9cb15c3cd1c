"""The errors that refuse a call, besides those of `memstream.errors`."""

from memstream.errors import Conflict, Gone, TooLarge, Unavailable, Unprocessable


class NotFound(Exception):
    def __init__(self, field: str, message: str) -> None:
        super().__init__(message)
        self.field = field


class Unauthorized(Exception):
    pass


class Forbidden(Exception):
    pass


class TooMany(Unavailable):
    pass


# Each error's HTTP status, most specific first. Every protocol uses this table.
STATUSES: dict[type[Exception], int] = {
    Unauthorized: 401,
    Forbidden: 403,
    NotFound: 404,
    Conflict: 409,
    Gone: 410,
    TooLarge: 413,
    Unprocessable: 422,
    TooMany: 429,
    Unavailable: 503,
}


def status_of(error: Exception) -> int:
    return next(status for kind, status in STATUSES.items() if isinstance(error, kind))


def retry_after(error: Exception) -> dict[str, str]:
    return {"Retry-After": str(int(error.retry_after) + 1)} if isinstance(error, Unavailable) else {}
