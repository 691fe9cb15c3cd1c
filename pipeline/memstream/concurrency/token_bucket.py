"""A rate limit as a token bucket."""

import time


class TokenBucket:
    """Admits any amount while a token is left and goes into debt, so a large request is delayed, never refused."""

    def __init__(self, per_second: float, size: float) -> None:
        self._rate, self._size = per_second, size
        self._level, self._at = size, time.monotonic()

    def wait(self, tokens: float = 1) -> float:
        """Returns the seconds until the bucket holds that many."""
        now = time.monotonic()
        self._level, self._at = min(self._size, self._level + (now - self._at) * self._rate), now
        return max(0.0, (tokens - self._level) / self._rate)

    def take(self, amount: float) -> None:
        self._level -= amount
