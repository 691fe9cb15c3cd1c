"""Change events for those who poll. They are made from `changes`, so they need no topic of their own."""

import re

from memstream.api import schema
from memstream.api.service.base import Service
from memstream.errors import Gone, Unprocessable
from memstream.log.notices import Places
from memstream.memory.ids import digest
from memstream.store.change_events import events_of

_CURSOR = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{1,13})+")


async def list_events(service: Service, request: schema.EventQuery) -> schema.ChangeEvents:
    """What has changed since a cursor, as CloudEvents: facts, proposals that wait, and erasures.

    One user's events are in order. An event may come again on a later page, with the same id.
    """
    node, caller = service.node, service.caller
    user_id = request.user_id or caller.user_id
    owner = service.owner(user_id) if user_id else None
    log = digest((await node.log.layout()).identity, node.settings.namespace)[:8]
    start = _read_cursor(request.cursor, log) if request.cursor else None
    await node.store_check.check()
    if not start and request.start == "latest":
        start = await node.notices.end()
    page = await node.notices.page(start, caller.tenant, owner, request.limit)
    events = await events_of(node.store, page.notices, node.settings.namespace, sees_sensitive=caller.sees_sensitive)
    cursor = "-".join([log, *(f"{page.next[partition]:x}" for partition in sorted(page.next))])
    return schema.ChangeEvents(events=events, next_cursor=cursor if page.has_more else None, resume_cursor=cursor)


def _read_cursor(cursor: str, log: str) -> Places:
    if not _CURSOR.fullmatch(cursor):
        raise Unprocessable("cursor: is not one that this call gave")
    given_by, *places = cursor.split("-")
    if given_by != log:
        raise Gone("cursor: it is of another log. Get a new cursor with start=latest, and read the memories anew.")
    return {partition: int(place, 16) for partition, place in enumerate(places)}
