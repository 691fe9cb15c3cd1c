"""What a tenant has used, by day."""

from datetime import date

from memstream.api import schema
from memstream.api.service.base import Service
from memstream.errors import Unprocessable
from memstream.memory.usage import UsageCounts
from memstream.store.usage import usage_by_day
from memstream.telemetry.meter import today


async def get_usage(service: Service, request: schema.UsageQuery) -> schema.Usage:
    """The tenant's turns, searches, stored records and model tokens by day, summed over all workers."""
    service.caller.require_user(None)
    node, tenant = service.node, service.caller.tenant
    last = date.fromisoformat(request.until or today()).toordinal()
    first = date.fromisoformat(request.since).toordinal() if request.since else last - schema.DEFAULT_USAGE_DAYS + 1
    if not 0 <= last - first < schema.MAX_USAGE_DAYS:
        raise Unprocessable(f"since: must be on or before `until`, and within {schema.MAX_USAGE_DAYS} days of it")
    days = [date.fromordinal(day).isoformat() for day in range(max(first, 1), last + 1)]
    await node.store_check.check()
    used = await usage_by_day(node.store, node.resources.meter, tenant, days)
    return schema.Usage(
        tenant=tenant,
        since=days[0],
        until=days[-1],
        days=[schema.UsageDay(day=day, **vars(counts)) for day, counts in used.items()],
        total=UsageCounts.summed(used.values()),
    )
