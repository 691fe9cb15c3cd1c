"""The kinds of failure that the pipeline treats differently.

Their messages reach logs, so they hold no conversation text and no user ids.
"""


class Unavailable(Exception):
    """Something that the work depends on is down or refusing. Retried for as long as it lasts."""

    def __init__(self, message: str, *, retry_after: float = 0.0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class Throttled(Unavailable):
    """One tenant is over a limit. Its work waits for `retry_after`, and the other tenants' goes on."""


class UnusableModel(Unavailable):
    """The model answers, but gives no usable reply even to a harmless text."""


class NewerFormat(Unavailable):
    """Data written by a later release. Retried until this process is upgraded."""


class Unprocessable(Exception):
    """A message that can never succeed as it is. It goes to the dead-letter topic."""


class TooLarge(Unprocessable):
    """Input that is over a limit on its size."""


class Conflict(Unprocessable):
    """A change that was based on a state which has since changed."""


class CommandFailed(Unprocessable):
    """The committer gave up on a command, which is now a dead letter."""


class TextErased(Exception):
    """Something has been erased since this work read it, so it is not sent on. The work begins again."""


class Misconfigured(Exception):
    """The process cannot start as it is set up. The message says what to change."""


class Gone(Exception):
    """What a cursor points to is no longer on the log."""
