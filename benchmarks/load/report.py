"""Each row of the table of targets, as a ratio within one run."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from harness import percentiles, verdict
from load import scenarios
from load.bench import Bench
from load.floor import HOPS, Floor
from load.plots import plot
from load.scenarios import BACKLOGS, LOW_RATE, RATE

FLOOR_TARGET = 1.5
UNCHANGED = 1.1


async def turn_lag(bench: Bench, plots: Path | None) -> None:
    lags = await scenarios.turn_lane_alone(bench)
    floor = await _floor(bench)
    beside = {
        "model takes 1 s": await scenarios.beside_the_fact_lane(bench, 1),
        "model is down": await scenarios.beside_the_fact_lane(bench, None),
        "model takes 10 s": await scenarios.beside_the_fact_lane(bench, 10),
    }
    alone = _p95(lags["alone"])
    verdict(f"turn lane p95 at {RATE}/s ÷ floor, alone", alone / floor.total, at_most=FLOOR_TARGET)
    verdict("the same beside the fact lane", _p95(beside["model takes 1 s"]) / floor.total, at_most=FLOOR_TARGET)
    for label in ("model is down", "model takes 10 s"):
        verdict(f"p95 while the {label} ÷ alone", _p95(beside[label]) / alone, at_most=UNCHANGED)
    verdict("p95 during a backfill ÷ alone", _p95(lags["backfill"]) / alone, at_most=3)
    if plots:
        named = {f"alone, {LOW_RATE} a second": lags["low"], "alone": lags["alone"], "backfill": lags["backfill"]}
        (plots / "load-lag.svg").write_text(_by_percentile(named | beside, floor))


async def fact_lag(bench: Bench, _: Path | None) -> None:
    verdict("fact lane lag ÷ its calls' time, p95", _p95(await scenarios.fact_lane(bench)), at_most=1.1)


async def drain(bench: Bench, _: Path | None) -> None:
    floor = await _floor(bench)
    verdict("drain rate ÷ the bare embedder's", await scenarios.drain(bench) / floor.embedder_rate, at_least=0.6)


async def recovery(bench: Bench, plots: Path | None) -> None:
    found = await scenarios.kill_a_worker(bench)
    verdict("seconds from the kill to normal lag", found.seconds, at_most=15)
    if plots:
        line = [(second, 1000 * lag) for second, lag in sorted(found.p95s.items())]
        ticks = range(line[0][0] // 5 * 5, line[-1][0] + 5, 5)
        lines, level = {"p95 of each second": line}, ("normal", 1000 * found.normal)
        (plots / "load-kill.svg").write_text(plot("Turn lane lag", "seconds from the kill", ticks, lines, level))


async def memory(bench: Bench, _: Path | None) -> None:
    small, large = [await scenarios.peak_memory(bench, backlog) for backlog in BACKLOGS]
    verdict("worker memory with ten times the backlog", large / small, at_most=UNCHANGED)


ROWS = {"turns": turn_lag, "facts": fact_lag, "drain": drain, "kill": recovery, "memory": memory}


async def _floor(bench: Bench) -> Floor:
    floor = await scenarios.floor(bench)
    steps = f"embedding {floor.embedding * 1000:.1f} + {HOPS} hops of {floor.hop * 1000:.1f}"
    print(f"  floor: {steps} + insert {floor.insert * 1000:.1f} = {floor.total * 1000:.1f} ms", end="; ")
    print(f"the bare embedder does {floor.embedder_rate:.0f} turns/s", flush=True)
    return floor


def _p95(values: Sequence[float]) -> float:
    return percentiles(values)[1]


def _by_percentile(lags: Mapping[str, Sequence[float]], floor: Floor) -> str:
    places = range(1, 100, 2)
    lines = {name: [(at, 1000 * float(np.percentile(own, at))) for at in places] for name, own in lags.items()}
    level = (f"{FLOOR_TARGET} times the floor", 1000 * FLOOR_TARGET * floor.total)
    return plot("Turn lane lag", "percentile", (0, 25, 50, 75, 95, 100), lines, level)
