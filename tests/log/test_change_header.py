"""A reader skips a change by its header, and decodes a change whose header it cannot rely on."""

from dataclasses import replace

import orjson
import pytest

from memstream.errors import NewerFormat, Unprocessable
from memstream.log.base import Message, Outgoing, addressed
from memstream.log.limits import Limits
from memstream.log.notices import Notices, read_notices
from memstream.log.oversized import fitted
from memstream.log.topics import CHANGES, TOPICS
from memstream.memory.change_header import decode_header, encode_header
from memstream.memory.ids import digest
from memstream.memory.messages import Change
from memstream.memory.wire import FORMAT_VERSION, decode, encode
from memstream.recovery.backends import open_log
from memstream.settings import Settings
from memstream.stages.base import read_change
from support.records import at, position, record, ref
from support.topic_admin import read_all

ARRIVED = at(2025).timestamp()
TURN = record(1, "I live in Oslo.")
RECEIPT = record(2, kind="receipt", actor="resolver", covers=(ref("e1"),))
WITHDRAWAL = record(3, kind="withdrawal")


def change(*records, tenant="default"):
    fields = {"command_id": "c", "position": position(0), "outcome": "applied"}
    return Change(tenant=tenant, user_id="mallory", records=records, **fields)


def delivered(value, header):
    return Message(position(0, CHANGES), None, value, position(0, CHANGES), change_header=header)


def arrivals(header):
    return [tuple(each) for each in decode_header(header)["arrivals"]]


@pytest.fixture(params=["sqlite", "kafka"])
async def any_log(request, embedded):
    cluster = request.getfixturevalue("kafka").settings if request.param == "kafka" else {}
    async with open_log(Settings(**embedded | cluster)) as log:
        yield log


async def test_both_logs_deliver_a_header_that_has_no_text_and_no_user_id(any_log):
    sent = addressed(CHANGES, change(TURN, RECEIPT))
    await any_log.publish([sent, Outgoing(CHANGES, sent.key, sent.value)])
    new, replayed = await read_all(any_log, CHANGES)
    assert orjson.loads(new.change_header) == {
        "format_version": FORMAT_VERSION,
        "tenant": digest("default"),
        "kinds": ["receipt", "turn"],
        "arrivals": [["turn", ARRIVED], ["fact", ARRIVED]],
    }
    assert replayed.change_header is None


async def test_a_tenants_notices_are_found_with_and_without_headers(any_log):
    sent = [addressed(CHANGES, change(WITHDRAWAL, tenant=tenant)) for tenant in ("ours", "theirs")]
    await any_log.publish([*sent, *(replace(each, change_header=None) for each in sent)])
    page = await Notices(any_log).page(None, "ours", None, 10)
    assert [notice.tenant for notice in page.notices] == ["ours", "ours"]


def test_only_the_changes_own_turns_are_its_arrivals():
    assert arrivals(encode_header(change(RECEIPT))) == [("fact", ARRIVED)]
    assert arrivals(encode_header(change())) == []
    posing = record(1, metadata={"a": 1, "arrivals": [["turn", 1]]})
    assert arrivals(encode_header(change(posing))) == [("turn", ARRIVED)]
    assert decode_header(b'{"format_version":2,"tenant":"t"}') is None


def test_a_change_of_other_kinds_is_not_decoded():
    message = delivered(b"not JSON", encode_header(change(TURN)))
    assert (read_change(message, "fact"), read_notices(message)) == (None, [])
    with pytest.raises(Unprocessable):
        read_change(message, "fact", "turn")


@pytest.mark.parametrize(
    "header",
    [
        None,
        b"",
        b"\xff",
        b"[]",
        b"{}",
        b'{"format_version":4}',
        encode_header(change()).replace(b'"kinds":[]', b'"kinds":5'),
    ],
)
def test_a_change_without_a_usable_header_is_decoded(header):
    assert read_change(delivered(encode(change(TURN)), header), "turn") == change(TURN)


def test_a_newer_format_is_waited_on_whatever_kinds_it_lists():
    header = orjson.dumps(orjson.loads(encode_header(change())) | {"format_version": 99})
    with pytest.raises(NewerFormat):
        read_change(delivered(b'{"format_version":99}', header), "turn")


def test_a_header_counts_against_the_limit_and_each_part_gets_its_own():
    whole = addressed(CHANGES, change(TURN, RECEIPT))
    limits = Limits(dict.fromkeys(TOPICS, 2**20))
    limits.message_bytes[CHANGES] = len(whole.value) + len(whole.change_header) - 1
    parts = fitted([whole], limits)
    assert [decode(Change, part.value).records for part in parts] == [(TURN,), (RECEIPT,)]
    assert [part.change_header for part in parts] == [encode_header(change(each)) for each in (TURN, RECEIPT)]


async def test_a_rewritten_or_erased_change_loses_its_header(embedded):
    async def revise(_):
        return {0: encode(change(WITHDRAWAL)), 1: None}

    async with open_log(Settings(**embedded)) as log:
        await log.publish([sent := addressed(CHANGES, change(TURN))] * 3)
        await log.rewrite(CHANGES, None, None, revise)
        messages = await read_all(log, CHANGES)
    assert [message.change_header for message in messages] == [None, None, sent.change_header]
    assert [notice.kind for notice in read_notices(messages[0])] == ["withdrawal"]
