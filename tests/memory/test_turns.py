import json

import pytest

from memstream.errors import NewerFormat, Unprocessable
from memstream.memory.input.turns import Turn, read_json
from memstream.memory.wire import validate


def read_turn(data):
    return validate(Turn, read_json(data))


def turn(**fields):
    return read_turn(json.dumps({"user_id": "u", "content": "hi", **fields}).encode())


@pytest.mark.parametrize(
    ("given", "iso"),
    [
        ("2025-03-14T10:00:00+09:00", "2025-03-14T10:00:00+09:00"),
        ("2025-03-14T01:00:00Z", "2025-03-14T01:00:00+00:00"),
        ("2025-03-14 01:00", "2025-03-14T01:00:00+00:00"),
        (1741914000, "2025-03-14T01:00:00+00:00"),
        (1741914000.5, "2025-03-14T01:00:00.500000+00:00"),
        (1741914000000, "2025-03-14T01:00:00+00:00"),
        ("1741914000000", "2025-03-14T01:00:00+00:00"),
        ("20250314", "2025-03-14T00:00:00+00:00"),
        ("2025/03/04 01:00", "2025-03-04T01:00:00+00:00"),
        ("14.03.2025", "2025-03-14T00:00:00+00:00"),
        ("March 4, 2025 1:00 PM", "2025-03-04T13:00:00+00:00"),
        ("Fri, 14 Mar 2025 10:00:00 GMT+0900", "2025-03-14T10:00:00+09:00"),
    ],
)
def test_timestamps_keep_their_instant_and_offset(given, iso):
    assert turn(timestamp=given).timestamp.isoformat() == iso


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"timestamp": "03/04/2025"}, "timestamp: is ambiguous"),
        ({"timestamp": "March 2025"}, "timestamp: is ambiguous"),
        ({"timestamp": "4 March 2025 10:00 XYZT"}, "timestamp: must be a time"),
        ({"timestamp": "soon"}, "timestamp: must be a time"),
        ({"timestamp": True}, "timestamp: must be a time"),
        ({"timestamp": 1e300}, "timestamp: must be a time"),
        ({"timestamp": float("nan")}, "timestamp: must be a time"),
        ({"timestamp": "9999-12-31T23:59:59-08:00"}, "timestamp: must be a time"),
        ({"user_id": ""}, "user_id: must be"),
        ({"user_id": 1.5}, "user_id: must be"),
        ({"user_id": "a\ud83d"}, "user_id: must not hold"),
        ({"content": None}, "content: must be a string"),
        ({"content": [{"type": "text"}]}, "content: each part"),
        ({"content": "é" * (512 * 1024 + 1)}, "content: is 1,048,578 bytes, over the limit of 1,048,576"),
        ({"role": "narrator"}, "role: "),
        ({"op": "delete"}, "op: needs the event_id"),
        ({"metadata": {"n": 2**70}}, "metadata: "),
        ({"metadata": json.loads('{"a":' * 17 + "1" + "}" * 17)}, "metadata: is nested"),
    ],
)
def test_a_refusal_names_the_field(fields, message):
    with pytest.raises(Unprocessable, match=message):
        turn(**fields)


@pytest.mark.parametrize("data", [b"", b"\xff\xfe\x00", b"[1]", b"{", b"[" * 100_000])
def test_what_is_not_a_json_object_is_refused(data):
    with pytest.raises(Unprocessable, match="JSON"):
        read_turn(data)


def test_an_integer_id_means_its_digits_and_unknown_fields_are_ignored():
    found = turn(user_id=42, event_id=0, role="Human", mood="fine")
    assert (found.user_id, found.event_id, found.role) == ("42", "0", "user")


def test_a_line_after_an_inline_image_is_kept():
    content = f"see data:image/png;base64,{'QUJD' * 40}==\nI live in Oslo"
    assert turn(content=content).content == "see [image]\nI live in Oslo"


def test_a_newer_format_is_not_mistaken_for_a_malformed_turn():
    with pytest.raises(NewerFormat):
        turn(format_version=99, content={"a new": "shape"})
