"""A tenant's usage, summed over the reports of all processes."""

from collections import defaultdict
from collections.abc import Sequence

from memstream.memory.ids import usage_owner
from memstream.memory.records import Record, UsageDraft, UsageRecord, only
from memstream.memory.tags import Tags
from memstream.memory.usage import UsageCounts
from memstream.store.base import Store
from memstream.store.reader import stored_pages
from memstream.telemetry.meter import Meter


async def usage_by_day(store: Store, meter: Meter, tenant: str, days: Sequence[str]) -> dict[str, UsageCounts]:
    """It includes what this process has yet to report."""
    pages = stored_pages(store, [Tags(usage_owner(tenant)).having("day", day) for day in days])
    reports: list[UsageDraft] = [report async for page in pages for report in only(UsageRecord, page)]
    reports += filter(None, (meter.own(tenant, day) for day in days))
    by_day: defaultdict[str, dict[str, UsageCounts]] = defaultdict(dict)
    for report in sorted(reports, key=lambda report: report.version):
        by_day[report.day][report.id] = report.counts
    return {day: UsageCounts.summed(by_day[day].values()) for day in sorted(by_day)}


async def remove_earlier_reports(store: Store, written: Sequence[Record]) -> None:
    if reports := {report.id: report for report in only(UsageRecord, written)}:
        found = await store.find([Tags(report.owner).id(id) for id, report in reports.items()])
        if earlier := [each for each in found if each.version < reports[each.id].version]:
            await store.delete(earlier)
