"""Playing the workload as clients do: each user in order, and every call again until the service takes it."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import httpx

from chaos.findings import Finding
from chaos.workload import MARK, Event, Expected

_CALLS_IN_FLIGHT = 16
_SEARCH = {"query": "my bicycle, violin or camera", "limit": 200}


def client(url: str) -> httpx.AsyncClient:
    return httpx.AsyncClient(base_url=url, timeout=None, trust_env=False, limits=httpx.Limits(max_connections=None))


async def insist(http: httpx.AsyncClient, method: str, path: str, **request: Any) -> httpx.Response:
    """Only the answers that tell a client to try again are retried. A 500 is a fault of the service."""
    while True:
        with suppress(httpx.TransportError):
            reply = await http.request(method, path, **request)
            if reply.status_code not in (429, 503):
                return reply.raise_for_status()
        await asyncio.sleep(0.5)


async def search(http: httpx.AsyncClient, user_id: str) -> str:
    return (await insist(http, "POST", "/v1/search", json=_SEARCH | {"user_id": user_id})).text


class Traffic:
    def __init__(self, http: httpx.AsyncClient, tasks: asyncio.TaskGroup) -> None:
        self._http, self._tasks = http, tasks
        self._order: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._slots = asyncio.Semaphore(_CALLS_IN_FLIGHT)
        self._pending: set[asyncio.Task[None]] = set()
        self._erasable: defaultdict[str, Expected] = defaultdict(Expected)
        self.acknowledged: list[Event] = []
        self.findings: list[Finding] = []

    async def play(self, bursts: Sequence[Sequence[Event]], seconds: float) -> None:
        """Starts them evenly over that time, and waits for none."""
        for burst in bursts:
            task = self._tasks.create_task(self._send(burst))
            self._pending.add(task)
            task.add_done_callback(self._pending.discard)
            await asyncio.sleep(seconds / len(bursts))

    async def finish(self) -> None:
        await asyncio.gather(*self._pending)

    async def _send(self, burst: Sequence[Event]) -> None:
        user_id, turns = burst[0].user_id, [event for event in burst if not event.is_erasure]
        async with self._order[user_id]:
            async with self._slots:
                if turns:
                    await insist(self._http, "POST", "/v1/turns", json={"turns": [turn.as_turn() for turn in turns]})
            self.acknowledged += turns
            for turn in turns:
                if turn.op != "delete":  # a delete is only queued when it is acknowledged
                    self._erasable[user_id].apply(turn)
            if burst[-1].is_erasure:
                await self._erase(burst[-1])
            elif burst[-1].op != "add":
                await search(self._http, user_id)  # so that the replica's cache has to follow this user from here on

    async def _erase(self, event: Event) -> None:
        """The search before it puts the user in the replica's cache, where the one after it would find what is left."""
        await search(self._http, event.user_id)
        session = {"session_id": event.session_id} if event.op == "erase session" else {}
        path = "/v1/sessions" if session else "/v1/users"
        await insist(self._http, "DELETE", path, params={"user_id": event.user_id} | session)
        self.acknowledged.append(event)
        (expected := self._erasable[event.user_id]).apply(event)
        if left := expected.erased.intersection(MARK.findall(await search(self._http, event.user_id))):
            self.findings.append(
                Finding("erased", event.user_id, f"a search just after the erasure gave {sorted(left)}")
            )
