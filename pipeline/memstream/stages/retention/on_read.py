"""Applying a new policy's retention to each user who is read before the sweeper has come to them."""

import time
from collections import OrderedDict
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime

from memstream.memory.messages import Change, Command
from memstream.memory.policy import Policy
from memstream.stages.base import Resources
from memstream.stages.retention.due import Limits, check_user, remove_due
from memstream.stages.retention.schedule import Schedule
from memstream.store.reader import open_reader

MAX_REMEMBERED = 100_000


class RetentionOnRead:
    def __init__(self, resources: Resources) -> None:
        self._resources = resources
        self._applied: OrderedDict[str, str] = OrderedDict()  # by owner: the basis of the limits
        self._swept: dict[str, str] = {}  # the same, by tenant
        self._read_at = 0.0

    async def apply(
        self, tenant: str, owner: str, policy: Policy, submit: Callable[[Command], Awaitable[Change]]
    ) -> bool:
        """Returns once nothing of the user's is stored that the policy no longer keeps. False if that was known."""
        resources = self._resources
        limits = Limits.of(resources.settings, policy)
        if self._applied.get(owner) == limits.basis or await self._swept_under(tenant) == limits.basis:
            return False
        is_stale = True
        while is_stale:
            reader = await open_reader(resources.store, owner)
            findings = await check_user(reader, limits, datetime.now(UTC))
            is_stale = bool((await remove_due(tenant, reader, findings, resources, submit))[1])
        self._applied[owner] = limits.basis
        if len(self._applied) > MAX_REMEMBERED:
            self._applied.popitem(last=False)
        return True

    async def _swept_under(self, tenant: str) -> str | None:
        if time.monotonic() - self._read_at > self._resources.settings.timing.lease:
            progress = await Schedule(self._resources.store, 0).progress()
            self._swept = progress.tenants if progress and progress.roster_after is None else {}
            self._read_at = time.monotonic()
        return self._swept.get(tenant)
