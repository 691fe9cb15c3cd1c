"""Counting what each tenant uses. The counts stay in memory, and `runtime.usage` reports them now and then."""

import time
import uuid
from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import get_args

from memstream.memory.ids import DEFAULT_TENANT, digest
from memstream.memory.records import UsageDraft
from memstream.memory.usage import Counted, UsageCounts
from memstream.telemetry import metrics

OTHER_TENANTS = "other"


def today() -> str:
    return time.strftime("%Y-%m-%d", time.gmtime())


@dataclass
class _Tally:
    id: str = field(default_factory=lambda: digest("usage", uuid.uuid4().hex))
    counts: Counter[str] = field(default_factory=Counter)
    version: int = 0  # rises with each count
    reported: int = 0


class Meter:
    """A report holds a day's total so far. So one may be sent twice, and the next makes up for one that is lost."""

    def __init__(self, named_tenants: int = 0) -> None:
        self._tallies: dict[tuple[str, str], _Tally] = {}  # by tenant and day
        self._named: set[str] = set()
        self._most_named = named_tenants
        metrics.start_at_zero(metrics.TENANT_USAGE, (DEFAULT_TENANT, OTHER_TENANTS), get_args(Counted))

    def add(self, tenant: str, counted: Counted, amount: int = 1) -> None:
        if not tenant or not amount:
            return
        if not (tally := self._tallies.get(key := (tenant, today()))):
            tally = self._tallies[key] = _Tally()
        tally.counts[counted] += amount
        tally.version += 1
        if tenant not in self._named and len(self._named) < self._most_named:
            self._named.add(tenant)
            metrics.start_at_zero(metrics.TENANT_USAGE, (tenant,), get_args(Counted))
        metrics.TENANT_USAGE.labels(tenant if tenant in self._named else OTHER_TENANTS, counted).inc(amount)

    def own(self, tenant: str, day: str) -> UsageDraft | None:
        """What this process has counted, reported or not."""
        if not (tally := self._tallies.get((tenant, day))):
            return None
        counts, now = UsageCounts(**tally.counts), datetime.now(UTC)
        return UsageDraft(
            kind="usage", id=tally.id, version=tally.version, actor="api", timestamp=now, day=day, counts=counts
        )

    def unreported(self) -> list[tuple[str, UsageDraft]]:
        due = (key for key, tally in self._tallies.items() if tally.version > tally.reported)
        return [(tenant, draft) for tenant, day in due if (draft := self.own(tenant, day))]

    def mark_reported(self, reports: list[tuple[str, UsageDraft]]) -> None:
        for tenant, draft in reports:
            self._tallies[tenant, draft.day].reported = draft.version
        day = today()
        self._tallies = {key: t for key, t in self._tallies.items() if key[1] == day or t.version > t.reported}
