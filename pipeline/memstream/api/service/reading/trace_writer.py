"""Sends traces to the log in the background, so that a context neither waits for the log nor fails with it."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Callable, Coroutine
from typing import Any

from memstream.concurrency.batching import chunks
from memstream.errors import Unavailable
from memstream.log.base import Log, Outgoing, addressed
from memstream.log.topics import COMMANDS
from memstream.memory.messages import Command
from memstream.memory.records import RECORDS_PER_COMMAND, TraceDraft
from memstream.memory.wire import Position, hashed_owner

MAX_UNSENT = 10_000
RETRY_SECONDS = 5.0
_TRACES_PER_COMMAND = 50

logger = logging.getLogger(__name__)
InBackground = Callable[[Coroutine[Any, Any, None]], asyncio.Task[None]]
_Basis = tuple[str, str, int]  # a tenant, an owner and a seq


class TraceWriter:
    """The traces that are added during one publish share the next, and one user's share a command.

    A command's origin is the latest record that this replica had of the user. So a later erasure of the user keeps the
    trace out, and the context never had to ask the log.
    """

    def __init__(self, log: Log) -> None:
        self._log = log
        self._unsent: list[tuple[_Basis, TraceDraft]] = []
        self._sender: asyncio.Task[None] | None = None

    def add(self, tenant: str, owner: str, trace: TraceDraft, seq: int, in_background: InBackground) -> None:
        if len(self._unsent) >= MAX_UNSENT:
            logger.warning("a trace is not kept: %d are waiting for the log", MAX_UNSENT)
            return
        self._unsent.append(((tenant, owner, seq), trace))
        if not self._sender or self._sender.done():
            self._sender = in_background(self._send_all())

    async def _send_all(self) -> None:
        while self._unsent:
            await self._publish(self._take())

    def _take(self) -> list[Outgoing]:
        unsent, self._unsent = self._unsent, []
        by_user: defaultdict[_Basis, list[TraceDraft]] = defaultdict(list)
        for basis, trace in unsent:
            by_user[basis].append(trace)
        return [
            addressed(COMMANDS, _command(*basis, tuple(drafts)))
            for basis, traces in by_user.items()
            for drafts in chunks(traces, _TRACES_PER_COMMAND)
        ]

    async def _publish(self, commands: list[Outgoing]) -> None:
        while True:
            try:
                return await self._log.publish(commands)
            except Unavailable:
                await asyncio.sleep(RETRY_SECONDS)


def _command(tenant: str, owner: str, seq: int, traces: tuple[TraceDraft, ...]) -> Command:
    """It reads its first trace as absent, so a second copy of it is stale."""
    id = traces[0].id
    origin = Position(topic=COMMANDS, partition=0, offset=seq // RECORDS_PER_COMMAND, time=traces[0].timestamp)
    return Command(
        id=id,
        **hashed_owner(tenant, owner),
        actor="api",
        origin=origin if seq >= 0 else None,
        reads={id: 0},
        drafts=traces,
    )
