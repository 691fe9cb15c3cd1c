"""Shorter leases and delays for a service in the test's own process. A separate process keeps the real ones."""

from memstream.settings import Timing

# A report of usage in the middle of a test would race with whatever compares the log or the store.
_SHORT = {"commit_interval": 0.2, "store_check": 0.3, "usage": 3600}
# Only Kafka's erasures wait out the lease. Elsewhere a short one would just make a busy machine bypass the cache.
SHORT_LEASE = {"lease": 1.5, "heartbeat": 0.5}


def timing(**seconds):
    return Timing(**_SHORT | seconds)
