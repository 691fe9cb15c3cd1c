"""Rate limits on a language model's tokens. Work over a limit is retried later, as in an outage, never dropped."""

import time
from collections import OrderedDict

from memstream.concurrency.token_bucket import TokenBucket
from memstream.errors import Throttled
from memstream.telemetry import metrics

_RESERVE = 0.25  # of the overall limit, which a tenant over its share leaves to the others
_ACTIVE_SECONDS = 300.0
_LONGEST_WAIT = 60.0


class Budget:
    def __init__(self, overall: int | None = None, per_tenant: int | None = None) -> None:
        """Both limits are in tokens a minute, for this process alone."""
        self._overall, self._per_tenant = overall or 0, per_tenant
        self._shared = TokenBucket(overall / 60, overall) if overall else None
        self._own: dict[str, TokenBucket] = {}
        self._recent: OrderedDict[str, tuple[float, float]] = OrderedDict()  # each tenant's fading use, and its time

    def reserve(self, tenant: str, tokens: int, *, may_wait: bool = True) -> None:
        for limit, wait in self._waits(tenant).items() if may_wait else ():
            if wait:
                metrics.MODEL_DEFERRED.labels(limit).inc()
                raise Throttled(f"the {limit} limit on model tokens is reached", retry_after=min(wait, _LONGEST_WAIT))
        self.settle(tenant, tokens)

    def settle(self, tenant: str, more: int) -> None:
        if self._shared:
            self._shared.take(more)
            self._note_use(tenant, more)
        if self._per_tenant:
            self._bucket(tenant, self._per_tenant).take(more)

    def _waits(self, tenant: str) -> dict[str, float]:
        waits = {}
        if self._shared:
            used = self._note_use(tenant, 0)
            is_over_share = len(self._recent) > 1 and used > (1 - _RESERVE) * self._overall / len(self._recent)
            waits["overall"] = self._shared.wait(_RESERVE * self._overall if is_over_share else 1)
        if self._per_tenant:
            waits["tenant"] = self._bucket(tenant, self._per_tenant).wait()
        return waits

    def _bucket(self, tenant: str, limit: int) -> TokenBucket:
        return self._own.setdefault(tenant, TokenBucket(limit / 60, limit))

    def _note_use(self, tenant: str, tokens: int) -> float:
        """Returns about how many tokens the tenant has used in the last minute."""
        now = time.monotonic()
        used, at = self._recent.pop(tenant, (0.0, now))
        self._recent[tenant] = used * 0.5 ** ((now - at) / 42) + tokens, now  # a half-life of 42 s averages over 60
        while now - next(iter(self._recent.values()))[1] > _ACTIVE_SECONDS:
            self._recent.popitem(last=False)
        return self._recent[tenant][0]
