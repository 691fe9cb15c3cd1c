"""The kinds of failure that the pipeline treats differently.

Their messages reach logs, so they hold no conversation text and no user ids.
"""


class Unavailable(Exception):
    """Something that the work depends on is down or refusing. Retried for as long as it lasts."""

    def __init__(self, message: str, *, retry_after: float = 0.0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class NewerFormat(Unavailable):
    """Written by a later release. It waits for this process to be upgraded."""


class Unprocessable(Exception):
    """A message that can never succeed as it is. It goes to the dead-letter topic."""


class Conflict(Unprocessable):
    """It was made against a state that has since changed."""


class Misconfigured(Exception):
    """The process cannot start as it is set up. The message says what to change."""
