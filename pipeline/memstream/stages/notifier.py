"""changes → events. Tells other systems what has changed, by id and without text."""

from collections.abc import Sequence

from memstream.log.base import Outgoing
from memstream.log.notices import read_notices
from memstream.log.topics import EVENTS
from memstream.memory.change_events import Notice
from memstream.stages.base import Processor, Resources
from memstream.store.change_events import events_of

MAX_BATCH_CHANGES = 50


async def notify(batch: Sequence[list[Notice]], resources: Resources) -> list[Outgoing]:
    notices = [notice for each in batch for notice in each]
    events = await events_of(resources.store, notices, resources.settings.namespace)
    return [Outgoing(EVENTS, event.subject.encode(), event.model_dump_json().encode()) for event in events]


PROCESSOR = Processor[list[Notice]](
    read=lambda message: read_notices(message) or None,
    lane=lambda notices: notices[0].owner,
    fits=lambda batch, _: len(batch) < MAX_BATCH_CHANGES,
    run=notify,
    tenant=lambda notices: notices[0].tenant,
    redacts=False,
)
