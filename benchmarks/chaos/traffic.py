"""Playing the workload as clients do: each user in order, and every call again until the service takes it."""

import asyncio
import time
from collections import Counter, defaultdict, deque
from collections.abc import AsyncIterator, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import httpx
import orjson

from chaos.findings import Finding
from chaos.workload import MARK, Burst, Event, Expected, spare_marks

_PUBLISHING_AT_ONCE = 4
_BURSTS_PER_CALL = 40
_SEARCHING_AT_ONCE = 8
_SEARCH = {"query": "my bicycle, violin or camera", "limit": 200}


@dataclass
class Answers:
    """Counts the calls that succeeded."""

    count: int = 0

    async def note(self, reply: httpx.Response) -> None:
        self.count += reply.is_success


def client(url: str, answers: Answers) -> httpx.AsyncClient:
    limits, hooks = httpx.Limits(max_connections=None), {"response": [answers.note]}
    return httpx.AsyncClient(base_url=url, timeout=None, trust_env=False, limits=limits, event_hooks=hooks)


async def insist(
    http: httpx.AsyncClient, method: str, path: str, also: Collection[int] = (), **request: Any
) -> httpx.Response:
    """Only the answers that tell a client to try again are retried. A 500 is a fault of the service."""
    while True:
        with suppress(httpx.TransportError):
            reply = await http.request(method, path, **request)
            if reply.is_success or reply.status_code in also:
                return reply
            if reply.status_code not in (429, 503):
                raise RuntimeError(f"{method} {reply.url} answered {reply.status_code}: {reply.text}")
        await asyncio.sleep(0.5)


async def search(http: httpx.AsyncClient, user_id: str) -> str:
    return (await insist(http, "POST", "/v1/search", json=_SEARCH | {"user_id": user_id})).text


class Traffic:
    def __init__(self, http: httpx.AsyncClient, tasks: asyncio.TaskGroup) -> None:
        self.http, self._tasks = http, tasks
        self._playing = asyncio.Lock()
        self._order: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._publishing = asyncio.Semaphore(_PUBLISHING_AT_ONCE)
        self._searching = asyncio.Semaphore(_SEARCHING_AT_ONCE)
        self._unsent: deque[tuple[Burst, asyncio.Event]] = deque()
        self._marks = spare_marks()
        self._pending: set[asyncio.Task[None]] = set()
        self._erasable: defaultdict[str, Expected] = defaultdict(Expected)
        self.expected: defaultdict[str, Expected] = defaultdict(Expected)  # by user, from what was acknowledged
        self.acknowledged: Counter[str] = Counter()  # by op
        self.findings: list[Finding] = []

    async def play(self, bursts: Sequence[Burst], seconds: float) -> None:
        """Starts them evenly over that time, after those of earlier calls, and waits for none."""
        async with self._playing:
            began = time.monotonic()
            for number, burst in enumerate(bursts):
                if (early := began + seconds * number / len(bursts) - time.monotonic()) > 0:
                    await asyncio.sleep(early)
                task = self._tasks.create_task(self._send(burst))
                self._pending.add(task)
                task.add_done_callback(self._pending.discard)

    async def finish(self) -> None:
        """Cancelling this leaves the calls going."""
        if self._pending:
            await asyncio.wait(self._pending)

    def is_idle(self, user_id: str) -> bool:
        return not self._order[user_id].locked()

    async def _send(self, burst: Burst) -> None:
        user_id, turns = burst[0].user_id, [event for event in burst if not event.is_erasure]
        async with self._order[user_id]:
            if turns:
                await self._publish(turns)
            for turn in turns:
                self._acknowledge(turn)
            if burst[-1].is_erasure:
                await self._erase(burst[-1])
            elif burst[-1].op != "add":
                await self._search(user_id)  # so that the replica's cache has to follow this user from here on

    async def _publish(self, turns: Burst) -> None:
        """Bursts that have to wait share a call. They are of different users, since each user sends one at a time."""
        self._unsent.append((turns, sent := asyncio.Event()))
        async with self._publishing:
            if batch := [self._unsent.popleft() for _ in range(min(len(self._unsent), _BURSTS_PER_CALL))]:
                body = {"turns": [turn.as_turn() for burst, _ in batch for turn in burst]}
                await insist(self.http, "POST", "/v1/turns", json=body)
                for _, each in batch:
                    each.set()
        await sent.wait()

    def _acknowledge(self, event: Event) -> None:
        self.acknowledged[event.op] += 1
        self.expected[event.user_id].apply(event)
        if event.op != "delete":  # a delete is only queued when it is acknowledged
            self._erasable[event.user_id].apply(event)

    async def _search(self, user_id: str) -> str:
        async with self._searching:
            return await search(self.http, user_id)

    async def _erase(self, event: Event) -> None:
        """The search before it puts the user in the replica's cache, where the one after it would find what is left."""
        erased, begun = asyncio.Event(), asyncio.Event()
        overtaken = self._tasks.create_task(self._add_slowly(event, mark := next(self._marks), begun, erased))
        await begun.wait()
        await self._search(event.user_id)
        session = {"session_id": event.session_id} if event.op == "erase session" else {}
        path = "/v1/sessions" if session else "/v1/users"
        await insist(self.http, "DELETE", path, params={"user_id": event.user_id} | session)
        erased.set()
        await overtaken
        self._acknowledge(event)
        self.expected[event.user_id].erased.add(mark)
        if left := self._erasable[event.user_id].erased.intersection(MARK.findall(await self._search(event.user_id))):
            self.findings.append(
                Finding("erased", event.user_id, f"a search just after the erasure gave {sorted(left)}")
            )

    async def _add_slowly(self, erasure: Event, mark: str, begun: asyncio.Event, erased: asyncio.Event) -> None:
        """Adds a memory by a call that begins before the erasure and ends after it. It must not be stored."""
        body = orjson.dumps({"user_id": erasure.user_id, "session_id": erasure.session_id, "text": f"I hid {mark}"})

        async def upload() -> AsyncIterator[bytes]:
            yield body[:-1]
            begun.set()
            await erased.wait()
            yield body[-1:]

        with suppress(httpx.TransportError):
            reply = await self.http.post("/v1/memories", content=upload(), headers={"Content-Type": "application/json"})
            self.acknowledged["overtaken by an erasure"] += reply.status_code == 409
        begun.set()
