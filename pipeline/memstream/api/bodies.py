"""The limits on request bodies that all faces share."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from memstream.api.errors import TooMany
from memstream.telemetry import metrics

MIB = 1024 * 1024
SMALL_BODY, MEDIUM_BODY, LARGE_BODY = 1 * MIB, 8 * MIB, 64 * MIB
MAX_BYTES_IN_FLIGHT = 256 * MIB
STALL_SECONDS = 30.0  # without a byte of an upload
SLOWEST_BYTES_PER_SECOND = 8 * 1024  # after that first time
_UNCOUNTED_BYTES = 64 * 1024  # of each body, so that searches go on whatever is being uploaded


def over_limit(limit: int) -> str:
    return f"the body is over this call's limit of {limit:,} bytes; send less at a time"


class BodiesInFlight:
    """The bodies of the calls that are being received or answered. One tenant may take half of the room."""

    def __init__(self) -> None:
        self._bytes: Counter[str] = Counter()

    @contextmanager
    def holding(self, tenant: str) -> Iterator[Callable[[int], None]]:
        """Yields the function that is told the body's size as it grows. That raises `TooMany` if there is no room."""
        held = 0

        def grow(size: int) -> None:
            nonlocal held
            if (more := size - _UNCOUNTED_BYTES - held) <= 0:
                return
            if max(self._bytes.total() + more, 2 * (self._bytes[tenant] + more)) > MAX_BYTES_IN_FLIGHT:
                metrics.REFUSED.labels("bodies").inc()
                raise TooMany("too many large requests are in flight; none of this one was taken")
            held += more
            self._bytes[tenant] += more

        try:
            yield grow
        finally:
            if held:
                self._bytes -= Counter({tenant: held})
