import asyncio

import pytest

from memstream.concurrency.backoff import Backoff


@pytest.fixture
def delays(monkeypatch):
    """What each wait would last, without its jitter."""
    asked = []

    async def sleep(self, reason, seconds):
        asked.append(round(seconds, 1))
        await asyncio.sleep(0)

    monkeypatch.setattr("random.uniform", lambda _, most: most)
    monkeypatch.setattr(Backoff, "_sleep", sleep)
    return asked


async def test_one_batch_doubles_its_delay_up_to_a_limit(delays):
    for failures in (1, 2, 3, 5000):
        await Backoff().wait("down", failures)
    assert delays == [0.2, 0.4, 0.8, 15]


async def test_batches_that_wait_for_the_same_reason_spread_out(delays):
    backoff = Backoff()
    await asyncio.gather(*(backoff.wait(reason, 1) for reason in ["down"] * 100 + ["other"]))
    assert (delays[:3], delays[-2:]) == ([0.2, 0.4, 0.6], [15, 0.2])
    assert not backoff.waiting_on


async def test_a_success_wakes_two_that_wait_for_its_reason_but_none_that_was_told_how_long(monkeypatch):
    monkeypatch.setattr("memstream.concurrency.backoff.FIRST_DELAY", 100)
    backoff = Backoff()
    waits = [("down", 1, 100), ("other", 1), ("down", 1), ("down", 1), ("down", 1)]
    tasks = [asyncio.create_task(backoff.wait(*wait)) for wait in waits]
    await asyncio.sleep(0.01)

    backoff.passed("down")
    await asyncio.gather(*tasks[2:4])

    assert backoff.waiting_on == {"down": 2, "other": 1}
    for task in tasks:
        task.cancel()
    await asyncio.wait(tasks)
    assert not backoff.waiting_on
