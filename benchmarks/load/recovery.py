"""How long the turn lane takes to get back to its normal lag after a worker is killed."""

import time
from collections import defaultdict
from collections.abc import Sequence

from chaos.cluster import TURN_LANE
from harness import percentiles
from load.bench import Bench, open_ours, open_servers
from load.traffic import Traffic

RATE = 50
BEFORE_KILL, AFTER_KILL = 8, 30
NORMAL = 2  # times the p95 before the kill
CALM_SECONDS = 3


def seconds_to_recover(dues: Sequence[float], lags: Sequence[float]) -> int | None:
    """Until the first few seconds in a row whose p95s are all normal, if there are any. `dues` count from the kill."""
    by_second: defaultdict[int, list[float]] = defaultdict(list)
    for due, lag in zip(dues, lags, strict=True):
        by_second[int(due // 1)].append(lag)
    # The last second before the kill is not normal: its turns wait to be delivered again.
    normal = NORMAL * percentiles([lag for second, own in by_second.items() if second < -1 for lag in own])[1]
    slow = {second for second, own in by_second.items() if percentiles(own)[1] > normal}
    starts = range(max(by_second) - CALM_SECONDS + 2)
    return next((second for second in starts if slow.isdisjoint(range(second, second + CALM_SECONDS))), None)


async def kill_a_worker(bench: Bench) -> None:
    """One of two, and nothing replaces it."""
    traffic, seconds = Traffic(bench.turns), bench.scaled(AFTER_KILL, least=CALM_SECONDS)
    async with open_servers(bench.folder / "kill") as servers, open_ours(servers) as ours:
        victim, _ = await ours.start(TURN_LANE, TURN_LANE)
        await bench.warm_up(ours.driver)
        send_more = await ours.driver.prepare(traffic.poisson(RATE, RATE * seconds))
        sent = await ours.driver.send(traffic.poisson(RATE, RATE * BEFORE_KILL))
        victim.kill()
        killed_at = time.monotonic()
        sent |= await send_more()
        lags = await ours.driver.lags(sent)
    bench.figures.add("longest lag after a kill, s", max(lags))
    if (recovered := seconds_to_recover([due - killed_at for due in sent.values()], lags)) is None:
        print(f"  the lag was not normal again within {seconds} s")
    else:
        bench.figures.add("from a kill to normal lag, s", recovered)
