"""The faults that need three brokers and three Weaviate nodes. Writes and reads must go on through each."""

import asyncio
import itertools
import time
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import suppress

import httpx

from chaos.audit import audit_service
from chaos.brokers import move_leaders, wait_until_in_sync
from chaos.cluster import TURN_LANE
from chaos.faults import Episode, Faults
from chaos.findings import Finding
from chaos.traffic import Answers
from chaos.workload import Burst, probe, split
from memstream.errors import Unavailable
from memstream.runtime.topology import STAGES
from servers import Server


class ReplicaFaults:
    def __init__(self, faults: Faults, uncached: httpx.AsyncClient, answers: Answers, patience: float) -> None:
        """`uncached` calls a replica of the service that reads the store every time."""
        self._faults, self._uncached, self._answers, self._patience = faults, uncached, answers, patience
        self._deployment, self._traffic, self._random = faults.deployment, faults.traffic, faults.random
        self._kafka, self._weaviate = faults.backends.kafka, faults.backends.weaviate
        self._probes = map(probe, itertools.count())
        self.standstills: list[float] = []  # the longest, in seconds, each time that work had to go on
        self.all: dict[str, Callable[[Episode], Awaitable[None]]] = {
            "kill -9 a broker and a Weaviate node": self._kill_one_of_each,
            "move every partition's leader": self._move_leaders,
            "restart every broker and Weaviate node in turn": self._rolling_restart,
            "bring a Weaviate node back behind": self._bring_back_behind,
        }

    async def check_without_each_node(self) -> None:
        """Whichever node is down, every user who erased something is served all that is kept and no more."""
        for node in self._weaviate.nodes:
            node.stop(grace=0)
            await self._check_service(self._traffic.expected, f"without {node.folder.name}")
            await _start([node])

    async def _kill_one_of_each(self, episode: Episode) -> None:
        nodes = self._random.choice(self._kafka.nodes), self._random.choice(self._weaviate.nodes)
        async with self._faults.work_in_flight(TURN_LANE, episode):
            for node in nodes:
                node.stop(grace=0)
        await self._go_on([*episode.during, *itertools.chain(*next(self._probes))], _without(nodes))
        await _start(nodes)
        await wait_until_in_sync(self._kafka)

    async def _move_leaders(self, episode: Episode) -> None:
        await wait_until_in_sync(self._kafka)
        async with self._faults.work_in_flight(TURN_LANE, episode):
            moving = asyncio.create_task(move_leaders(self._kafka))
        first, second = split(episode.during, 2)
        await asyncio.gather(moving, self._faults.play(first))
        await asyncio.gather(move_leaders(self._kafka), self._go_on(second, "while leaders move"))

    async def _rolling_restart(self, episode: Episode) -> None:
        """Each stops on SIGTERM, and the next as soon as it is ready, as under Kubernetes."""
        pairs = zip(self._kafka.nodes, self._weaviate.nodes, strict=True)
        steps = zip(pairs, split(episode.during, len(self._kafka.nodes)), next(self._probes), strict=True)
        for number, (nodes, bursts, probing) in enumerate(steps):
            await wait_until_in_sync(self._kafka)
            if number:
                stopping = _stop(nodes)
            else:
                async with self._faults.work_in_flight(TURN_LANE, episode):
                    stopping = _stop(nodes)
            await asyncio.gather(stopping, self._faults.play(bursts))
            await self._go_on(probing, _without(nodes))
            await _start(nodes)
        await wait_until_in_sync(self._kafka)

    async def _bring_back_behind(self, episode: Episode) -> None:
        """It misses writes and erasures. As soon as it is back another node dies, so every majority includes it."""
        behind, other = self._random.sample(self._weaviate.nodes, 2)
        written, removed, added = next(self._probes)
        first, second = split(episode.during, 2)
        await self._go_on(written, "with every node up")
        async with self._faults.work_in_flight(TURN_LANE, episode):
            behind.stop(grace=0)
        await self._go_on([*first, *removed], _without([behind]))
        await _start([behind])
        other.stop(grace=0)
        situation = f"with {behind.folder.name} behind and {_without([other])}"
        await self._check_service(_users([*episode.before, *first, *removed]), situation)
        await self._go_on([*second, *added], situation)
        await _start([other])

    async def _go_on(self, bursts: Sequence[Burst], situation: str) -> None:
        """Every call must be answered, and the turn lane must finish, without a long standstill."""

        async def work() -> None:
            await self._faults.play(bursts)
            await self._traffic.finish()
            await self._deployment.catch_up(TURN_LANE)

        if await self._completes(work(), situation):
            await self._check_service(_users(bursts), situation)

    async def _check_service(self, user_ids: Iterable[str], situation: str) -> None:
        """Checks those who have erased something, and none of whose calls is still waiting."""
        idle = (user_id for user_id in user_ids if self._traffic.is_idle(user_id))
        users = {user_id: expected for user_id in idle if (expected := self._traffic.expected[user_id]).erased}

        async def check() -> None:
            await self._deployment.catch_up(TURN_LANE)
            self._faults.findings += await audit_service(self._uncached, users, situation)

        await self._completes(check(), situation)

    async def _completes(self, work: Awaitable[None], situation: str) -> bool:
        """False, with a finding, if for too long no call was answered and the turn lane committed nothing."""
        working, last_progress, longest = asyncio.ensure_future(work), time.monotonic(), 0.0

        async def watch_progress() -> None:
            nonlocal last_progress
            seen: dict[str, object] = {}
            while True:
                now = seen | {"answers": self._answers.count}
                with suppress(Unavailable, TimeoutError):
                    async with asyncio.timeout(2):
                        for stage in TURN_LANE:
                            now[stage] = await self._deployment.log.committed(stage, STAGES[stage].reads)
                if any(now[key] != value for key, value in seen.items()):
                    last_progress = time.monotonic()
                seen = now
                await asyncio.sleep(0.5)

        watching = asyncio.create_task(watch_progress())
        try:
            while not working.done() and longest < self._patience:
                await asyncio.wait([working], timeout=0.5)
                longest = max(longest, time.monotonic() - last_progress)
            self.standstills.append(longest)
            if working.done():
                await working
            else:
                self._faults.findings.append(Finding("outage", situation, f"nothing went on for {longest:.0f} s"))
            return working.done()
        finally:
            watching.cancel()
            working.cancel()


def _users(bursts: Sequence[Burst]) -> set[str]:
    return {burst[0].user_id for burst in bursts}


def _without(nodes: Iterable[Server]) -> str:
    return f"without {' and '.join(node.folder.name for node in nodes)}"


def _stop(nodes: Iterable[Server]) -> Awaitable[object]:
    return asyncio.gather(*(asyncio.to_thread(node.stop) for node in nodes))


async def _start(nodes: Iterable[Server]) -> None:
    await asyncio.gather(*(asyncio.to_thread(node.start) for node in nodes))
