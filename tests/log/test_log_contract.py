"""What both logs must do."""

import asyncio
import time
from contextlib import aclosing, asynccontextmanager
from functools import partial

import pytest

from memstream.errors import Misconfigured, Unprocessable
from memstream.log.base import Outgoing
from memstream.log.topics import COMMANDS, TOPICS, TURNS
from memstream.recovery.backends import open_log
from memstream.runtime.dispatch.dispatcher import Dispatcher, Source
from memstream.runtime.dispatch.lanes import Batching, Job
from memstream.settings import Settings
from support.client import eventually
from support.records import position


@pytest.fixture(params=["sqlite", "kafka"])
def settings(request, embedded):
    return Settings(**embedded | (request.getfixturevalue("kafka").settings if request.param == "kafka" else {}))


def outgoing(key, *values, topic=COMMANDS):
    return [Outgoing(topic, key, value) for value in values]


async def read_all(log, topic=COMMANDS):
    return [message async for message in log.read(topic, *await log.bounds(topic))]


@asynccontextmanager
async def consuming(log, group, stuck_on=None):
    seen = []

    async def handle(batch):
        seen.append(batch[0].body)
        if batch[0].body == stuck_on:
            await asyncio.Event().wait()

    def route(message):
        return Job(message.value[:1].decode(), message, message.value)

    sink = Dispatcher(Source(partial(log.read, COMMANDS)), route, handle, Batching(lambda *_: False))
    task = asyncio.create_task(log.consume(group, COMMANDS, sink))
    try:
        yield seen
    finally:
        task.cancel()
        await asyncio.wait([task])


async def test_messages_with_one_key_keep_their_order_across_a_restart(settings):
    values = [str(number).encode() for number in range(1200)]
    async with open_log(settings) as log:
        await log.publish(outgoing(b"a", *values) + outgoing(b"b", b"other") + outgoing(b"a", b"t", topic=TURNS))
        layout = await log.layout()
    async with open_log(settings) as log:
        assert [message.value for message in await read_all(log) if message.key == b"a"] == values
        assert sum((await log.bounds(COMMANDS))[1].values()) == 1201
        assert await log.layout() == layout


async def test_a_message_is_its_own_origin_unless_it_is_a_replay(settings):
    first_time = position(3, TURNS)
    async with open_log(settings) as log:
        await log.publish([Outgoing(COMMANDS, b"k", b"new"), Outgoing(COMMANDS, b"k", b"again", first_time)])
        new, again = await read_all(log)
    assert (new.origin, again.origin) == (new.position, first_time)
    assert abs(new.position.time.timestamp() - time.time()) < 3600


async def test_a_follower_sees_only_what_comes_after_its_start(settings):
    async with open_log(settings) as log:
        await log.publish(outgoing(b"a", b"before"))
        async with aclosing(log.read(COMMANDS, (await log.bounds(COMMANDS))[1])) as messages:
            following = asyncio.ensure_future(anext(messages))
            await log.publish(outgoing(b"a", b"after"))
            assert (await following).value == b"after"


async def test_a_group_resumes_at_its_first_unfinished_message(settings):
    async with open_log(settings) as log:
        await log.publish(outgoing(b"k", b"a1", b"b1", b"c1"))
        async with consuming(log, "one", stuck_on=b"b1") as seen:
            await eventually(lambda: len(seen) == 3)
        async with consuming(log, "one") as seen, consuming(log, "two") as other_group:
            await eventually(lambda: b"c1" in seen and len(other_group) == 3)
    assert seen == [b"b1", b"c1"]


async def test_a_batch_with_an_oversized_message_is_refused_whole(settings):
    async with open_log(settings) as log:
        with pytest.raises(Unprocessable, match="is over"):
            await log.publish(outgoing(b"k", b"small", bytes(TOPICS[COMMANDS].max_bytes + 1)))
        await log.publish(outgoing(b"k", bytes(5_000_000)))
        assert [len(message.value) for message in await read_all(log)] == [5_000_000]


async def test_the_embedded_log_trims_only_what_is_old_and_finished(embedded):
    async with open_log(Settings(**embedded)) as log:
        await log.publish(outgoing(b"k", b"a1", b"b1", b"c1"))
        async with consuming(log, "one", stuck_on=b"b1") as seen:
            await eventually(lambda: len(seen) == 3)
        await log.trim(time.time())
        assert await log.bounds(COMMANDS) == ({0: 0}, {0: 3})
        await log.trim(time.time() + 365 * 86400)
        assert [message.value for message in await read_all(log)] == [b"b1", b"c1"]


async def test_the_embedded_log_is_for_one_process(embedded):
    async with open_log(Settings(**embedded)):
        with pytest.raises(Misconfigured, match="another process"):
            async with open_log(Settings(**embedded)):
                pass
