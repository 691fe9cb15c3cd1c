"""A rate limit as a token bucket."""

import time


class Bucket:
    """It lets anything through while it holds something, so one large request is late rather than refused for ever."""

    def __init__(self, per_second: float, size: float) -> None:
        self._rate, self._size = per_second, size
        self._level, self._at = size, time.monotonic()

    def wait(self) -> float:
        """Seconds until there is room."""
        now = time.monotonic()
        self._level, self._at = min(self._size, self._level + (now - self._at) * self._rate), now
        return max(0.0, (1 - self._level) / self._rate)

    def take(self, amount: float) -> None:
        self._level -= amount
