"""The removals that go by the sentence. Each meets each fault once, for a user of its own who has told one thing."""

import asyncio
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, get_args

import httpx

from chaos.findings import Finding
from chaos.traffic import insist, search
from chaos.workload import FORGET, spare_marks

Way = Literal["erase memory", "delete memory", "hide", "ask to forget", "delete message", "rewind", "pause"]
ERASING: tuple[Way, ...] = ("erase memory", "delete message", "pause")
_WAIT = {"wait": "resolved", "timeout": 600}


@dataclass(frozen=True)
class Case:
    user_id: str
    way: Way
    secret: str  # a mark, like the next
    rest: str  # in another sentence of the echo's reply; backwards, since words that begin alike count as one

    def turn(self, event_id: str, **fields: str) -> dict[str, Any]:
        return {"user_id": self.user_id, "session_id": "s", "event_id": event_id, **fields}

    @property
    def exchange(self) -> list[dict[str, Any]]:
        reply = f"Noted: you keep the key in drawer {self.secret}."
        stays = "" if self.way in ("rewind", "pause") else f" Ferries leave from pier {self.rest}."
        said = self.turn("said", content=f"I keep the key in drawer {self.secret}.")
        return [said, self.turn("echo", role="assistant", content=reply + stays)]


class Removals:
    def __init__(self, http: httpx.AsyncClient, tasks: asyncio.TaskGroup, faults: int) -> None:
        self._http, self._tasks, marks = http, tasks, spare_marks(1)
        self._waiting = [
            [Case(f"remover-{number:03}-{way}", way, next(marks), next(marks)[::-1]) for way in get_args(Way)]
            for number in range(faults)
        ]
        self.cases = [case for cases in self._waiting for case in cases]
        self._running: list[asyncio.Task[None]] = []
        self.findings: list[Finding] = []

    async def tell(self) -> None:
        turns = []
        for case in self.cases:
            opening = case.turn("opening", role="assistant", content=f"Ferries leave from pier {case.rest}.")
            turns += {"rewind": [opening, *case.exchange], "pause": [opening]}.get(case.way, case.exchange)
        await self._send(turns)

    def begin(self, delay: float) -> None:
        """Starts one removal of each kind after that time, and waits for none."""
        self._running += (self._tasks.create_task(self._remove(case, delay)) for case in self._waiting.pop())

    async def finish(self) -> None:
        await asyncio.wait(self._running)

    async def check(self, stored: Mapping[str, Iterable[str]]) -> None:
        """Once the pipeline is idle. `stored` is all that the store holds of each user."""
        for case in self.cases:
            await self._check(case, "at the end")
            for held in stored[case.user_id] if case.way in ERASING else ():
                if case.secret in held:
                    self.findings.append(Finding("erased", case.user_id, f"the store holds {held}"))

    async def _remove(self, case: Case, delay: float) -> None:
        await asyncio.sleep(delay)
        http, user = self._http, {"user_id": case.user_id}
        await search(http, case.user_id)  # so that the replica's cache has to follow
        if case.way == "ask to forget":
            await self._send([case.turn("request", content=f"{FORGET} drawer {case.secret}.")])
        elif case.way == "delete message":
            await self._send([case.turn("said", op="delete")])
        elif case.way == "rewind":
            await insist(http, "POST", "/v1/sessions/rewind", json=user | {"event_id": "opening"})
        elif case.way == "pause":
            for paused in (True, False):
                await insist(http, "PUT", "/v1/users/settings", params=user, json={"paused": paused})
                await self._send(case.exchange)
        else:
            [memory] = (await insist(http, "GET", "/v1/memories", params=user)).json()["memories"]
            path = f"/v1/memories/{memory['id']}"
            if case.way == "erase memory":  # a retry finds it gone
                await insist(http, "POST", f"{path}/erase", params=user, also=(404,))
            elif case.way == "hide":
                await insist(http, "PATCH", path, params=user, json={"hidden": True})
            else:
                await insist(http, "DELETE", path, params=user)
        await self._check(case, "just after the removal")

    async def _send(self, turns: Iterable[dict[str, Any]]) -> None:
        body = {"turns": list(turns)}
        while not (await insist(self._http, "POST", "/v1/turns", params=_WAIT, json=body)).json()["reached"]:
            pass

    async def _check(self, case: Case, when: str) -> None:
        served = await search(self._http, case.user_id)
        if case.secret in served:
            self.findings.append(Finding("erased", case.user_id, f"a search {when} gave {case.secret}"))
        if case.rest not in served:
            self.findings.append(Finding("lost", case.user_id, f"a search {when} lacks {case.rest}"))
