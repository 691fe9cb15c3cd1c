"""Tenants' policies, as each process holds them: for no longer than a lease, which a change of policy waits out."""

import asyncio
import time
from collections import OrderedDict
from collections.abc import Collection
from typing import NamedTuple

from memstream.concurrency.tasks import quiet_task
from memstream.errors import Unavailable
from memstream.memory.ids import policy_owner
from memstream.memory.policy import NO_POLICY, Policy
from memstream.memory.records import PolicyRecord, only
from memstream.memory.tags import EVERY_POLICY, Tags
from memstream.store.base import Store
from memstream.store.patience import Patience
from memstream.store.queries import roster
from memstream.telemetry import tracing

MAX_HELD = 10_000
FIRST_READ_SECONDS = 10.0
_READ_AHEAD = 200


async def stored_policy(store: Store, tenant: str, version: int | None = None) -> PolicyRecord | None:
    """This version, or the latest."""
    tags = Tags(owner := policy_owner(tenant))
    if version:
        found = await store.find([tags.version(owner, version)])
    else:
        found = await store.find([tags.id(owner)], limit=1, newest_first=True)
    return next(iter(only(PolicyRecord, found)), None)


async def every_policy(store: Store) -> dict[str, Policy]:
    latest = [await stored_policy(store, first.tenant) async for first in roster(store, EVERY_POLICY)]
    return {record.tenant: record.policy for record in latest if record}


class _Held(NamedTuple):
    policy: Policy
    read_at: float


class Policies:
    def __init__(self, store: Store, lease: float) -> None:
        self._store, self._lease = store, lease
        self._held: OrderedDict[str, _Held] = OrderedDict()
        self._reading: dict[str, asyncio.Task[Policy]] = {}
        self._patience = Patience(lease / 2)
        self._owners: set[str] = set()

    async def of(self, tenant: str) -> Policy:
        """Halfway through its lease a policy is read again in the background, so a busy tenant never waits for it."""
        held = self._held.get(tenant)
        age = time.monotonic() - held.read_at if held else self._lease
        if age >= self._lease / 2 and tenant not in self._reading:
            self._reading[tenant] = quiet_task(self._read(tenant))
        return held.policy if held and age < self._lease else await asyncio.shield(self._reading[tenant])

    async def last_known(self, tenant: str) -> Policy:
        """Like `of`, but an outage of the store fails it only if the policy was never read."""
        if tenant in self._held:
            held = self._held[tenant].policy
            return await self._patience.read(lambda: self.of(tenant)) or held
        try:
            async with asyncio.timeout(FIRST_READ_SECONDS):
                return await self.of(tenant)
        except (Unavailable, TimeoutError):
            raise Unavailable(
                "the store does not answer, and this replica has yet to read the tenant's policy"
            ) from None

    async def read_ahead(self, tenants: Collection[str]) -> None:
        """So that a later outage of the store does not keep these tenants from sending turns."""
        await self._patience.read(lambda: asyncio.gather(*map(self.of, sorted(tenants)[:_READ_AHEAD])))

    def holds(self, owner: str) -> bool:
        return owner in self._owners

    def announce(self, record: PolicyRecord) -> None:
        """Keeps `last_known` current from the feed. It counts as no read, since a change can be announced twice."""
        if held := self._held.get(record.tenant):
            self._held[record.tenant] = _Held(record.policy, min(held.read_at, time.monotonic() - self._lease))

    def hold(self, tenant: str, policy: Policy, read_at: float) -> Policy:
        if tenant not in self._held or self._held[tenant].read_at <= read_at:
            self._held[tenant] = _Held(policy, read_at)
            self._held.move_to_end(tenant)
            self._owners.add(policy_owner(tenant))
        if len(self._held) > MAX_HELD:
            self._owners.discard(policy_owner(self._held.popitem(last=False)[0]))
        return self._held[tenant].policy

    async def close(self) -> None:
        for task in (reading := list(self._reading.values())):
            task.cancel()
        await asyncio.gather(*reading, return_exceptions=True)

    async def _read(self, tenant: str) -> Policy:
        tracing.detach()
        try:
            began = time.monotonic()
            record = await stored_policy(self._store, tenant)
            return self.hold(tenant, record.policy if record else NO_POLICY, began)
        finally:
            del self._reading[tenant]
