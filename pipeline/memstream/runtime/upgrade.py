"""Bringing a store of an earlier format up to date. Its records stay as they are."""

import asyncio
import logging

from memstream.memory.records import Record
from memstream.memory.roster import member, member_ids
from memstream.memory.wire import encode
from memstream.runtime.stamp import RECHECK_SECONDS, Stamp
from memstream.store.base import Store

_BATCH = 1000

logger = logging.getLogger(__name__)


async def add_roster(store: Store, stamp: Stamp, shared: bool) -> None:
    """Format 1 has no roster. Each user and speaker gets the record that replaying their first command would give."""
    logger.warning("upgrading the store from format 1; it is read once, and earlier releases stop using it")
    await store.write_stamp(encode(stamp))  # its format version is what stops them
    await asyncio.sleep(2 * RECHECK_SECONDS if shared else 0)
    members: dict[tuple[str, str], Record] = {}
    async for page in store.scan():
        for record in page:
            for number, id in enumerate(member_ids(record.tenant, record.owner, [record])):
                known = members.get((record.owner, id))
                if known is None or record.seq < known.seq:
                    members[record.owner, id] = member(id, number, record)
    listed = list(members.values())
    for first in range(0, len(listed), _BATCH):
        await store.write(listed[first : first + _BATCH])
    await store.write_stamp(encode(stamp.model_copy(update={"has_roster": True})))
