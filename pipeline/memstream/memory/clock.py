"""How far a sender's clock is believed."""

from datetime import datetime, timedelta

MAX_SKEW = timedelta(minutes=5)


def credible(timestamp: datetime, arrived_at: datetime) -> datetime:
    """Nothing is said long after it arrives. Such a timestamp would outrank everything said until then."""
    return timestamp if timestamp - arrived_at <= MAX_SKEW else arrived_at.astimezone(timestamp.tzinfo)
