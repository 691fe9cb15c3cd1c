"""The measurements. Lags are in seconds."""

import asyncio
import os
import random
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from chaos.cluster import FACT_LANE, TURN_LANE
from harness import percentiles
from load.arrivals import deal
from load.bench import PATIENCE, USERS, Bench, Rig
from load.floor import Floor, measure_floor
from load.script import statement
from load.usage import cpu_used, folder_bytes, peak_mb
from memstream.log.topics import BACKFILL, TURNS

RATE = 50
LOW_RATE = 10  # each of the users speaks every 20 s
WINDOW = 15
FACT_WINDOW = 60
DRAINED = 2_500
BACKLOGS = (15_000, 150_000)  # both over the 10,000 messages that a stage queues
BEFORE_KILL, AFTER_KILL = 8, 30
NORMAL = 2  # times the p95 before the kill
CALM_SECONDS = 3
_FLOOR_TEXTS = 500


async def floor(bench: Bench) -> Floor:
    turns = random.Random(1).choices(bench.turns, k=max(20, int(_FLOOR_TEXTS * bench.scale)))
    async with bench.rig() as rig:
        return await measure_floor(rig.deployment.settings, [turn.content for turn in turns])


async def turn_lane_alone(bench: Bench) -> dict[str, list[float]]:
    async with bench.rig() as rig:
        await rig.start(TURN_LANE)
        await rig.arrivals.send(rig.turns, RATE, WINDOW * bench.scale / 2)  # the broker's JVM compiles as it runs
        await rig.deployment.settle(TURN_LANE)
        lags = {
            "low": await _turn_lags(rig, "alone", LOW_RATE, WINDOW * bench.scale),
            "alone": await _turn_lags(rig, "alone", RATE, 2 * WINDOW * bench.scale),
        }
        await rig.deployment.start("worker", "backfill")
        history = deal(bench.turns, USERS, "history", infer=False)
        sent = await rig.arrivals.pile_up(BACKFILL, history, int(2 * DRAINED * bench.scale))
        await rig.arrivals.lags(sent[:1], rig.arrivals.searchable, PATIENCE)
        began = time.monotonic()
        lags["backfill"] = await _turn_lags(rig, "during a backfill", RATE, WINDOW * bench.scale)
        taken = sum(rig.arrivals.searchable.get(str(each.turn.event_id), 0) > began for each in sent)
        print(f"    the backfill took {taken / (time.monotonic() - began):.0f} turns/s, {taken} of {len(sent)}")
        return lags


async def beside_the_fact_lane(bench: Bench, model_seconds: float | None) -> list[float]:
    """With None the model is down."""
    async with bench.rig() as rig:
        await rig.start(TURN_LANE, FACT_LANE)
        if model_seconds is None:
            await rig.model.stop()
        else:
            rig.model.seconds = lambda: model_seconds
        label = "model down" if model_seconds is None else f"model takes {model_seconds:g} s"
        return await _turn_lags(rig, label, RATE, WINDOW * bench.scale)


async def fact_lane(bench: Bench) -> list[float]:
    """Each turn's lag, divided by the time of the one or two calls that it needed."""
    async with bench.rig() as rig:
        await rig.start(TURN_LANE, FACT_LANE)
        calls_before = rig.model.calls.copy()
        with cpu_used(rig.pids) as cpu:
            sent = await rig.arrivals.send(rig.turns, LOW_RATE, FACT_WINDOW * bench.scale)
            stating = [each for each in sent if each.turn.role == "user"]
            lags = await rig.arrivals.lags(stating, rig.arrivals.resolved, PATIENCE)
        _print_lags(f"fact lane at {LOW_RATE}/s", lags)
        _print_cpu(cpu, len(sent))
        _print_lags("turn lane meanwhile", await rig.arrivals.lags(sent, rig.arrivals.searchable, PATIENCE))
        print(f"    {len(sent)} turns, calls: {dict(rig.model.calls - calls_before)}")
        _print_bytes(rig)
        calls = [1 + (statement(each.turn.content) in rig.script.resolved) for each in stating]
        return [lag / (count * rig.model.seconds()) for lag, count in zip(lags, calls, strict=True)]


async def drain(bench: Bench) -> float:
    """Turns a second through the turn lane, from the first that is stored to the last."""
    async with bench.rig() as rig:
        sent = await rig.arrivals.pile_up(TURNS, rig.turns, int(DRAINED * bench.scale))
        worker = await rig.deployment.start("worker", *TURN_LANE)
        with cpu_used(rig.pids) as cpu:
            await rig.arrivals.lags(sent, rig.arrivals.searchable, 3 * PATIENCE)
        times = rig.arrivals.searchable.values()
        rate = len(times) / (max(times) - min(times))
        print(f"  drained {len(sent):,} turns at {rate:.0f}/s; the worker peaked at {peak_mb(worker.pid):.0f} MB")
        _print_cpu(cpu, len(sent))
        _print_bytes(rig)
        return rate


async def peak_memory(bench: Bench, backlog: int) -> float:
    async with bench.rig() as rig:
        sent = await rig.arrivals.pile_up(TURNS, rig.turns, int(backlog * bench.scale))
        worker = await rig.deployment.start("worker", *TURN_LANE)
        await asyncio.sleep(WINDOW * bench.scale)
        peak, stored = peak_mb(worker.pid), len(rig.arrivals.searchable)
        print(f"  backlog of {len(sent):,}: the worker peaked at {peak:.0f} MB while it stored {stored:,}", flush=True)
        return peak


@dataclass(frozen=True)
class Recovery:
    p95s: dict[int, float]  # of the turns due in each second, counted from the kill
    normal: float

    @property
    def seconds(self) -> float:
        """Until the first few seconds in a row that are all normal. Infinite if there are none."""
        for second in range(max(self.p95s) - CALM_SECONDS + 2):
            if all(self.p95s.get(second + step, 0) <= self.normal for step in range(CALM_SECONDS)):
                return second
        return float("inf")


def recovery_of(dues: Sequence[float], lags: Sequence[float]) -> Recovery:
    """`dues` count from the kill. The last second before it is not normal: its turns wait to be delivered again."""
    by_second: defaultdict[int, list[float]] = defaultdict(list)
    for due, lag in zip(dues, lags, strict=True):
        by_second[int(due // 1)].append(lag)
    before = [lag for second, own in by_second.items() if second < -1 for lag in own]
    return Recovery({second: percentiles(own)[1] for second, own in by_second.items()}, NORMAL * percentiles(before)[1])


async def kill_a_worker(bench: Bench) -> Recovery:
    """One of two, and nothing replaces it."""
    async with bench.rig() as rig:
        await rig.start(TURN_LANE, TURN_LANE)
        sent = await rig.arrivals.send(rig.turns, RATE, BEFORE_KILL)
        rig.deployment.processes[0].kill()
        killed_at = time.monotonic()
        sent += await rig.arrivals.send(rig.turns, RATE, max(AFTER_KILL * bench.scale, CALM_SECONDS))
        lags = await rig.arrivals.lags(sent, rig.arrivals.searchable, PATIENCE)
        found = recovery_of([each.due - killed_at for each in sent], lags)
        print(f"  a worker killed: lag peaked at {max(lags):.1f} s; normal is up to {found.normal * 1000:.0f} ms")
        return found


async def _turn_lags(rig: Rig, label: str, rate: float, seconds: float) -> list[float]:
    with cpu_used(rig.pids) as cpu:
        sent = await rig.arrivals.send(rig.turns, rate, seconds)
        lags = await rig.arrivals.lags(sent, rig.arrivals.searchable, PATIENCE)
    _print_lags(f"turn lane at {rate}/s, {label}", lags)
    _print_cpu(cpu, len(sent))
    return lags


def _print_lags(label: str, lags: Sequence[float]) -> None:
    p50, p95 = percentiles([lag * 1000 for lag in lags])
    print(f"  {label}: p50 {p50:.0f} ms, p95 {p95:.0f} ms (load average {os.getloadavg()[0]:.1f})", flush=True)


def _print_cpu(cpu: Mapping[str, float], turns: int) -> None:
    print("    processor ms a turn:", ", ".join(f"{name} {1000 * used / turns:.1f}" for name, used in cpu.items()))


def _print_bytes(rig: Rig) -> None:
    namespace, turns = rig.deployment.settings.namespace, len(rig.arrivals.searchable)
    sizes = {
        topic: folder_bytes(rig.servers.kafka.folder, f"data/{namespace}.{topic}-*/*.log")
        for topic in ("turns", "commands", "changes", "candidates")
    }
    sizes["Weaviate"] = folder_bytes(rig.servers.weaviate.folder, f"data/{namespace}_*/**/*")
    print("    bytes a turn:", ", ".join(f"{name} {size / turns:,.0f}" for name, size in sizes.items()), flush=True)
