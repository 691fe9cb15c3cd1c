"""A stage takes a gap in offsets for an aborted transaction and commits past it, so the consumer must leave none."""

import asyncio
import itertools
import random

import pytest
from aiokafka import AIOKafkaProducer
from faust.tables.recovery import Recovery
from faust.transport.conductor import Conductor

from memstream.log.topics import COMMANDS
from support.client import eventually
from support.members import PARTITIONS, fill, have_reached, member


@pytest.mark.parametrize("committed", [0, 2])
async def test_a_member_that_is_slow_to_resume_gets_all_from_the_committed_offset(log, monkeypatch, committed):
    """Its fetch outlasts the rebalance, and brings the new assignment's records before Faust is ready for them."""
    resume = Recovery._resume_streams

    async def slowly(self, generation_id):
        await asyncio.sleep(0.5)
        await resume(self, generation_id)

    monkeypatch.setattr(Recovery, "_resume_streams", slowly)
    await fill(log, 5)
    async with member(log, committed) as first:
        await eventually(lambda: have_reached(4, first))
        async with member(log, committed) as second:
            await eventually(lambda: second.offsets)
            await asyncio.sleep(1)
            await fill(log, 1)
            await eventually(lambda: have_reached(5, first, second))
            assert first.offsets | second.offsets == {p: list(range(committed, 6)) for p in range(PARTITIONS)}


async def test_records_whose_event_faust_drops_still_arrive_once_and_in_their_place(log, monkeypatch):
    build, dropped = Conductor._build_handler, set()

    def lossy(self, tp, channels):
        deliver = build(self, tp, channels)

        async def handle(message):
            if (tp, message.offset) not in dropped:
                dropped.add((tp, message.offset))
            else:
                await deliver(message)

        return handle

    monkeypatch.setattr(Conductor, "_build_handler", lossy)
    await fill(log, 5)
    async with member(log) as sink:
        await eventually(lambda: have_reached(4, sink))
        await fill(log, 2)
        await eventually(lambda: have_reached(6, sink))
        assert sink.offsets == {p: list(range(7)) for p in range(PARTITIONS)}
    assert dropped


async def test_records_with_no_key_or_no_value_hold_nothing_up(log, embedded, kafka):
    shapes = [(b"k", None), (None, b""), (b"", b"\xff"), (b"k", b"null"), (b"k", b"x")]
    async with AIOKafkaProducer(bootstrap_servers=kafka.settings["kafka"]) as producer:
        for key, value in shapes:
            await producer.send_and_wait(f"{embedded['namespace']}.{COMMANDS}", value, key, partition=0)
    async with member(log) as sink:
        await eventually(lambda: sink.offsets == {0: [0, 1, 2, 3, 4]})


@pytest.mark.parametrize("rebalanced", [False, True])
async def test_a_sink_that_was_full_for_long_gets_each_record_once(log, rebalanced):
    """Meanwhile the same records are offered again and again, until Faust's own queue is full too."""
    async with member(log) as sink:
        sink.room.clear()
        await fill(log, 30)
        await eventually(lambda: sink.offsets)
        await asyncio.sleep(4)
        if rebalanced:
            async with member(log) as visitor:
                await eventually(lambda: visitor.offsets)
        await fill(log, 270)
        sink.room.set()
        await eventually(lambda: have_reached(299, sink))
        assert sink.offsets == {p: list(range(300)) for p in range(PARTITIONS)}


async def test_members_that_come_and_go_under_traffic_are_each_given_an_unbroken_run(log):
    rng, sinks, sent = random.Random(1), [], itertools.count(1)

    async def come_and_go(seconds):
        for each in seconds:
            async with member(log) as sink:
                sinks.append(sink)
                await eventually(lambda: sink.offsets)
                await asyncio.sleep(each)

    async with member(log) as steady:
        visitors = asyncio.gather(*(come_and_go([rng.random() for _ in range(3)]) for _ in range(2)))
        while not visitors.done():
            await fill(log, 1)
            count = next(sent)
            await asyncio.sleep(0.2)
        await visitors
        await eventually(lambda: have_reached(count - 1, steady))
    runs = [offsets for sink in (steady, *sinks) for assignment in sink.assignments for offsets in assignment.values()]
    assert len(runs) > 3 * PARTITIONS
    assert [run for run in runs if run != list(range(len(run)))] == []
