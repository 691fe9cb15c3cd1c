"""Catching up a store that went back in time under running processes."""

import asyncio
import logging
import random

from memstream.errors import Misconfigured, Unavailable
from memstream.recovery.backends import Backends
from memstream.recovery.store_check import OUTDATED, StoreCheck

logger = logging.getLogger(__name__)


async def keep_repairing(backends: Backends, check: StoreCheck, *, commits: bool) -> None:
    """Ends the process where only a restart or an operator can help. Of the others, only a committer repairs."""
    has_begun = False
    while True:
        await asyncio.sleep(check.pause * random.uniform(0.5, 1.5))  # so that one committer is usually first
        if check.is_outdated:
            raise Misconfigured(OUTDATED)
        if has_begun := commits and not check.is_recreated and (check.needs_repair or (has_begun and check.went_back)):
            try:
                await check.check_topics()
                await backends.prepare(went_back=True)
                await check.check()
            except Unavailable as error:
                logger.warning("the store's repair waits: %s", error)
