"""The check of failed writes ends when its process stops."""

import asyncio
from types import SimpleNamespace

from memstream.recovery.failed_writes import FailedWrites


async def test_a_stop_at_the_moment_that_the_store_settles_is_not_lost():
    async def settle():
        asyncio.get_running_loop().call_soon(task.cancel)
        await asyncio.sleep(0)

    writes = FailedWrites()
    writes._is_due.set()
    task = asyncio.create_task(writes.keep_checking(SimpleNamespace(settle=settle)))
    await asyncio.wait([task], timeout=1)
    assert task.cancelled()
