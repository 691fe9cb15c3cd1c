"""Putting turns on the log."""

import uuid

from memstream import metrics
from memstream.api import schema
from memstream.api.errors import TooMany
from memstream.api.service.base import Service, now
from memstream.api.service.waiting import Awaited, Waiter
from memstream.log.base import Outgoing
from memstream.log.topics import BACKFILL, TURNS
from memstream.memory.ids import DEFAULT_TENANT
from memstream.memory.turns import RECEIVED_AT
from memstream.memory.wire import encode


async def publish(service: Service, request: schema.Publish) -> schema.Published:
    """Send up to 1,000 turns. It returns once they are durable or, with `wait`, once they have got that far.

    Missing ids and times are filled in here, so that every redelivery sees the same turn.
    """
    for user_id in {turn.user_id for turn in request.turns}:
        service.caller.require_user(user_id)
    limits = service.node.log.limits()
    for number, turn in enumerate(request.turns):
        limits.check_content(f"turns[{number}].content", turn.content)
    _apply_backpressure(service, "backfill" if request.backfill else "indexer")
    node, sent_at, tenant = service.node, now(), service.caller.tenant
    turns = [
        turn.model_copy(
            update={
                "tenant": None if tenant == DEFAULT_TENANT else tenant,
                "event_id": turn.event_id or uuid.uuid4().hex,
                "timestamp": turn.timestamp or sent_at,
            }
        )
        for turn in request.turns
    ]
    event_ids, topic = [str(turn.event_id) for turn in turns], BACKFILL if request.backfill else TURNS
    with node.feed.watch(*(turn.owner for turn in turns if request.wait)) as changes:
        stamp = {RECEIVED_AT: service.received_at or sent_at}
        await node.log.publish([Outgoing(topic, turn.owner.encode(), encode(turn, **stamp)) for turn in turns])
        if request.wait is None:
            return schema.Published(event_ids=event_ids)
        awaited = [Awaited(turn.user_id, str(turn.event_id), turn, tenant) for turn in turns]
        waiter = Waiter(awaited, request.wait, node.store, service.cache, sent_at)
        await service.while_connected(waiter.wait(changes, request.timeout))
    return schema.Published(event_ids=event_ids, failed=waiter.failed, reached=not (waiter.unsettled or waiter.failed))


def _apply_backpressure(service: Service, stage: str) -> None:
    waiting = sum(service.node.backlog.lags[name].messages_of(service.caller.tenant) for name in (stage, "committer"))
    if waiting >= service.node.settings.max_backlog:
        metrics.REFUSED.labels("backlog").inc()
        next_reading = service.node.settings.timing.backlog_poll
        raise TooMany(f"{waiting:,} turns are waiting; none of these was taken", retry_after=next_reading)
