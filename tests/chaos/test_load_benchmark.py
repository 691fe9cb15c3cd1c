"""The load benchmark's own arithmetic, and that it times what it says."""

import asyncio
import math
from xml.etree import ElementTree

from load.arrivals import deal, open_arrivals
from load.plots import plot
from load.scenarios import recovery_of
from memstream.memory.turns import Turn

DUES = [tenth / 10 for tenth in range(-50, 200)]


def test_recovery_ends_with_the_last_stalled_second_even_if_most_users_never_stalled():
    lags = [11.5 - due if -0.5 < due < 11 and number % 3 == 0 else 0.03 for number, due in enumerate(DUES)]
    assert recovery_of(DUES, lags).seconds == 11


def test_a_lag_that_stays_high_never_counts_as_recovered():
    assert recovery_of(DUES, [0.03 if due < 0 else 0.1 for due in DUES]).seconds == math.inf


def test_a_plot_draws_a_longer_lag_higher():
    svg = ElementTree.fromstring(plot("a < b", "s", (0, 10), {"x & y": [(0, 20), (10, 900)]}, ("normal", 50)))
    [line] = svg.findall("{*}polyline")
    (left, low), (right, high) = (map(float, point.split(",")) for point in line.get("points").split())
    assert left < right
    assert high < low


async def test_turns_are_sent_while_the_pipeline_stands_still_and_their_lag_includes_the_wait(start, cluster):
    log = (await start(**cluster, stages=[])).node.log
    async with open_arrivals(log) as arrivals:
        sent = await arrivals.send(deal([Turn(user_id="u", content="I live in Oslo.")], users=3), rate=40, seconds=0.5)
        assert sum((await log.bounds("turns"))[1].values()) == len(sent) > 0
        await asyncio.sleep(1)
        await start(**cluster)
        searchable = await arrivals.lags(sent, arrivals.searchable, 120)
        resolved = await arrivals.lags(sent, arrivals.resolved, 120)

    assert len(arrivals.resolved) == len(sent)
    assert all(1 < first <= second for first, second in zip(searchable, resolved, strict=True))
