"""Records that the broker refuses, and what the producer does about the others."""

import asyncio
import random

import pytest
from aiokafka import AIOKafkaClient
from aiokafka.errors import KafkaConnectionError
from aiokafka.protocol.produce import ProduceRequest

from memstream.errors import Unavailable, Unprocessable
from memstream.log.base import Outgoing
from memstream.log.kafka.batches import Record
from memstream.log.kafka.client import connection, qualified
from memstream.log.kafka.producer import Producer
from memstream.log.topics import COMMANDS
from memstream.recovery.backends import open_log
from memstream.settings import Settings
from support.client import eventually
from support.topic_admin import create_topics, read_all, set_cap

CAP = 100_000
LARGE = random.Random(1).randbytes(CAP + 1)


@pytest.fixture
def settings(embedded, kafka):
    return Settings(**embedded | kafka.settings | {"partitions": 1})


@pytest.fixture
async def log(settings):
    """It has yet to learn that its topic's limit was lowered, so the broker is the first to refuse."""
    async with open_log(settings) as log:
        await log.publish([Outgoing(COMMANDS, b"first", b"first")])
        await set_cap(settings, COMMANDS, CAP)
        yield log


async def values(log, key):
    return [message.value for message in await read_all(log, COMMANDS) if message.key == key]


async def test_one_refused_message_fails_no_other_in_its_batch_or_after_it(log):
    numbers = [b"%d" % number for number in range(200)]
    sent = [Outgoing(COMMANDS, b"other", number) for number in numbers]
    sent.insert(77, Outgoing(COMMANDS, b"large", LARGE))
    outcomes = await asyncio.gather(*(log.publish([message]) for message in sent), return_exceptions=True)
    assert [(place, type(each)) for place, each in enumerate(outcomes) if each] == [(77, Unprocessable)]
    await log.publish([Outgoing(COMMANDS, b"large", b"small")])
    assert (await values(log, b"other"), await values(log, b"large")) == (numbers, [b"small"])
    assert log.limits().message_bytes[COMMANDS] < CAP


async def test_nothing_overtakes_a_refused_message_of_its_key(log):
    sent = [(b"a", b"1"), (b"a", LARGE), (b"b", b"1"), (b"a", b"3"), (b"b", b"2")]
    with pytest.raises(Unprocessable, match="too large for commands"):
        await log.publish([Outgoing(COMMANDS, key, value) for key, value in sent])
    assert (await values(log, b"a"), await values(log, b"b")) == ([b"1"], [b"1", b"2"])


def lose_answers(monkeypatch):
    """The broker stores each batch, and its answer is lost. Returns the list of those answers."""
    send, lost = AIOKafkaClient.send, []

    async def losing(self, node, request, **options):
        answer = await send(self, node, request, **options)
        if isinstance(request, ProduceRequest):
            lost.append(answer)
            raise KafkaConnectionError
        return answer

    monkeypatch.setattr(AIOKafkaClient, "send", losing)
    return lost


async def test_a_batch_whose_answer_was_lost_is_stored_once(log, monkeypatch):
    lost = lose_answers(monkeypatch)
    first = asyncio.create_task(log.publish([Outgoing(COMMANDS, b"k", b"1")]))
    await eventually(lambda: len(lost) > 1)
    second = asyncio.create_task(log.publish([Outgoing(COMMANDS, b"k", b"2")]))
    monkeypatch.undo()
    await asyncio.gather(first, second)
    assert await values(log, b"k") == [b"1", b"2"]


async def test_what_follows_an_abandoned_batch_is_not_taken_for_its_retry(settings, monkeypatch):
    monkeypatch.setattr("memstream.log.kafka.log.REQUEST_TIMEOUT", 3)
    async with open_log(settings) as log:
        await log.publish([Outgoing(COMMANDS, b"k", b"1")])
        with monkeypatch.context() as patch, pytest.raises(Unavailable, match="no acknowledgement"):
            lose_answers(patch)
            await log.publish([Outgoing(COMMANDS, b"k", b"in doubt")])
        await log.publish([Outgoing(COMMANDS, b"k", b"2")])
        assert await values(log, b"k") == [b"1", b"in doubt", b"2"]


async def test_a_cancelled_call_costs_the_others_in_its_batch_nothing(log):
    calls = [asyncio.create_task(log.publish([Outgoing(COMMANDS, b"k", b"%d" % number)])) for number in range(3)]
    await asyncio.sleep(0)
    calls.pop(1).cancel()
    await asyncio.gather(*calls)
    assert await values(log, b"k") == [b"0", b"1", b"2"]


async def test_a_record_that_is_invalid_for_its_topic_is_refused_alone(settings):
    await create_topics(settings, [COMMANDS], {"cleanup.policy": "compact"})  # which takes no record without a key
    producer, name = Producer(connection(settings), timeout=60), qualified(settings, COMMANDS)
    await producer.start([name])
    try:
        refused = await producer.send([Record(name, 0, key, b"value") for key in (b"a", b"b", None, b"c")])
    finally:
        await producer.stop()
    assert list(refused) == [2]
    async with open_log(settings) as log:
        assert [message.key for message in await read_all(log, COMMANDS)] == [b"a", b"b", b"c"]
