"""One run from start to end: a cluster, traffic and faults in turns, and the check."""

import asyncio
import itertools
import random
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from chaos.checker import check
from chaos.cluster import FACT_LANE, TURN_LANE, Deployment, deploy, start_servers
from chaos.endpoint import Endpoint
from chaos.evidence import Evidence, collect
from chaos.faults import Episode, Faults
from chaos.findings import Finding
from chaos.script import VaryingScript
from chaos.traffic import Traffic, client
from chaos.workload import Event, generate
from servers import free_ports

WORKERS_PER_STAGE = 2
_OPTIONS = {"namespace": "chaos", "partitions": 6, "summary_delay": 2, "log_level": "debug"}


@dataclass(frozen=True)
class Plan:
    seed: int = 1
    turns: int = 20_000
    users: int = 500
    rounds: int = 2  # of every fault
    seconds: float = 6  # of traffic before each fault, and again during it
    deadline: float = 3600


SHORT = Plan(turns=480, users=24, rounds=1, seconds=1.5, deadline=1200)


class Run:
    def __init__(self, plan: Plan, folder: Path) -> None:
        self._plan, self._folder, self._began = plan, folder, time.monotonic()
        self._step = ""
        self.struck: list[tuple[str, int]] = []  # see `Faults.struck`

    async def findings(self) -> list[Finding]:
        try:
            async with asyncio.timeout(self._plan.deadline) as deadline:
                return await self._run()
        except TimeoutError:
            if not deadline.expired():
                raise
            return [Finding("run", self._step, f"not done after {self._plan.deadline:g} s")]

    async def _run(self) -> list[Finding]:
        self._announce("start")
        script, (port, grpc_port) = VaryingScript(self._plan.seed), free_ports(2)
        async with (
            start_servers(self._folder) as servers,
            Endpoint(script, script.seconds) as model,
            Endpoint(script, script.seconds) as embedder,
            client(f"http://127.0.0.1:{port}") as http,
        ):
            options = _OPTIONS | servers.settings | {"llm_model": "scripted", "llm_base_url": model.url}
            options |= {"embedder": "scripted", "embedder_base_url": embedder.url}
            async with deploy(options, self._folder) as deployment, asyncio.TaskGroup() as tasks:
                lanes = [TURN_LANE, FACT_LANE] * WORKERS_PER_STAGE
                await asyncio.gather(
                    deployment.start("query", port=port, grpc_port=grpc_port),
                    *(deployment.start("worker", *stages) for stages in lanes),
                )
                watchdog = tasks.create_task(_watch(deployment))
                traffic, faults = Traffic(http, tasks), Faults(deployment, servers, model, self._random("victims"))
                await self._play(deployment, traffic, faults)
                self._announce("let the pipeline finish")
                await traffic.finish()
                await deployment.settle()
                self._announce("check")
                users = {event.user_id for event in traffic.acknowledged}
                evidence = await collect(deployment.settings, deployment.log, http, users)
                watchdog.cancel()
        findings = [*faults.findings, *traffic.findings, *check(traffic.acknowledged, evidence)]
        self.struck = faults.struck
        print(f"messages in flight at each fault: {[count for _, count in self.struck]}")
        _describe(traffic.acknowledged, evidence, model.calls)
        self._announce("done")
        return findings

    async def _play(self, deployment: Deployment, traffic: Traffic, faults: Faults) -> None:
        plan, rng = self._plan, self._random("order")
        names = [name for _ in range(plan.rounds) for name in rng.sample(list(faults.all), len(faults.all))]
        bursts = generate(plan.seed, plan.users, plan.turns)
        cuts = [len(bursts) * number // (2 * len(names)) for number in range(2 * len(names) + 1)]
        shares = (bursts[start:end] for start, end in itertools.pairwise(cuts))
        for name in names:
            # Without this a slow machine would take every fault on the first few turns.
            await deployment.catch_up(("indexer", "extractor"))
            self._announce(name)
            before, during = (partial(traffic.play, next(shares), plan.seconds) for _ in range(2))
            await faults.all[name](Episode(name, before, during, lead_seconds=plan.seconds / 3))

    def _random(self, purpose: str) -> random.Random:
        return random.Random(f"{self._plan.seed} {purpose}")

    def _announce(self, step: str) -> None:
        self._step = step
        print(f"{time.monotonic() - self._began:5.0f} s  {step}", flush=True)


async def _watch(deployment: Deployment) -> None:
    """No fault here is a reason for another process to end, and its peer would hide that it had."""
    while True:
        for process in deployment.processes:
            if process.exit_code is not None and not process.told_to_end:
                raise RuntimeError(f"{process.output.stem} ended by itself:\n{process.output.read_text()[-2000:]}")
        await asyncio.sleep(0.5)


def _describe(acknowledged: Sequence[Event], evidence: Evidence, calls: Counter[str]) -> None:
    changes = [change for user in evidence.users.values() for change in user.changes if change.command_id]
    outcomes = {str(change.position): change.outcome for change in reversed(changes)}
    print(f"acknowledged from {len(evidence.users)} users: {dict(Counter(event.op for event in acknowledged))}")
    print(f"model calls: {dict(calls)}")
    print(f"commands: {dict(Counter(outcomes.values()))}")
    print(f"announced again: {len(changes) - len(outcomes)}")
    print(f"records: {dict(Counter(record.kind for user in evidence.users.values() for record in user.records))}")
