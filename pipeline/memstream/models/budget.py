"""Rate limits on a language model's tokens. Work over a limit is retried later, as in an outage, never dropped."""

from memstream import metrics
from memstream.bucket import TokenBucket
from memstream.errors import Unavailable


class Budget:
    def __init__(self, overall: int | None = None, per_tenant: int | None = None) -> None:
        """Both limits are in tokens a minute, for this process alone."""
        self._limits = {"overall": overall, "tenant": per_tenant}
        self._buckets: dict[tuple[str, str], TokenBucket] = {}

    def reserve(self, tenant: str, tokens: int) -> None:
        for limit, bucket in self._of(tenant).items():
            if wait := bucket.wait():
                metrics.MODEL_DEFERRED.labels(limit).inc()
                raise Unavailable(f"the {limit} limit on model tokens is reached", retry_after=min(wait, 60))
        self.settle(tenant, tokens)

    def settle(self, tenant: str, more: int) -> None:
        for bucket in self._of(tenant).values():
            bucket.take(more)

    def _of(self, tenant: str) -> dict[str, TokenBucket]:
        return {
            limit: self._buckets.setdefault(
                (limit, tenant if limit == "tenant" else ""), TokenBucket(tokens / 60, tokens)
            )
            for limit, tokens in self._limits.items()
            if tokens
        }
