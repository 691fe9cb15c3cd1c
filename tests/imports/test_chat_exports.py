"""The times, citation marks and inner archives of chat exports. The samples are made up."""

import io
import json
import tracemalloc
import zipfile
from datetime import UTC, datetime

import pytest

from memstream.imports import archive
from memstream.imports.base import Options, Unreadable
from memstream.imports.files import read_file


def day(number):
    return number and datetime(2024, 5, number, tzinfo=UTC).timestamp()


def chatgpt(created=1, updated=None, times=((None, None),), text="Hello", id="c", role="user"):
    mapping = {
        f"m{at}": {
            "parent": f"m{at - 1}" if at else None,
            "message": {
                "id": f"m{at}",
                "author": {"role": "user" if at else role},
                "content": {"parts": [text]},
                "create_time": day(made),
                "update_time": day(changed),
            },
        }
        for at, (made, changed) in enumerate(times)
    }
    return json.dumps([{"id": id, "create_time": day(created), "update_time": day(updated), "mapping": mapping}])


def claude(created, updated, times):
    messages = [
        {"uuid": f"m{at}", "sender": "human", "text": "Hello", "created_at": day(made), "updated_at": day(changed)}
        for at, (made, changed) in enumerate(times)
    ]
    return json.dumps(
        [{"uuid": "c", "created_at": day(created), "updated_at": day(updated), "chat_messages": messages}]
    )


def zipped(members):
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as file:
        for name, content in members.items():
            file.writestr(name, content)
    return data.getvalue()


def export(id="c"):
    return zipped({"conversations.json": chatgpt(id=id)})


def locked(data):
    flags = data.rindex(b"PK\x01\x02") + 8
    return data[:flags] + b"\x01" + data[flags + 1 :]


def read(data):
    return list(read_file(io.BytesIO(data.encode() if isinstance(data, str) else data), Options(user="me")))


@pytest.mark.parametrize("source", [chatgpt, claude])
@pytest.mark.parametrize(
    ("created", "updated", "times", "days"),
    [
        (None, 9, [(None, None), (None, None)], [9, 9]),
        (2, 9, [(None, None), (4, None), (None, None)], [2, 4, 4]),
        (None, 9, [(None, None), (4, None)], [4, 4]),
        (None, None, [(None, None), (None, 5)], [5, 5]),
        (8, 9, [(None, None), (4, None)], [4, 4]),
        (2, 9, [(None, 7), (4, 8), (None, 6)], [4, 4, 6]),
    ],
)
def test_an_undated_message_takes_a_known_time_and_stays_in_order(source, created, updated, times, days):
    assert [line.turn.timestamp.timestamp() for line in read(source(created, updated, times))] == list(map(day, days))


def test_the_time_of_a_hidden_message_is_better_than_none():
    [line] = read(chatgpt(None, None, [(3, None), (None, None)], role="system"))
    assert line.turn.timestamp.timestamp() == day(3)


def test_citation_marks_are_not_imported():
    assert read(chatgpt(text="【注意】Tides vary【4:0†tides.pdf】."))[0].turn.content == "【注意】Tides vary."


def test_inner_archives_give_the_same_turns_and_are_named():
    lines = read(zipped({"a/part-2.zip": zipped({"x.ZIP": export("d")}), "a/part-1.zip": export()}))
    assert [(line.file, line.turn.event_id) for line in lines] == [
        ("a/part-1.zip/conversations.json", "c:m0"),
        ("a/part-2.zip/x.ZIP/conversations.json", "d:m0"),
    ]
    assert lines[0].turn == read(chatgpt())[0].turn


@pytest.mark.parametrize(
    "upload",
    [
        zipped({"photo.jpg": "x"}),
        zipped({}),
        b"not an archive",
        export()[:-30],
        locked(export()),
        zipped({"b.zip": zipped({"c.zip": export()})}),
        bytes(20_000),
    ],
    ids=["photos", "empty", "misnamed", "cut off", "password", "too deep", "too large"],
)
def test_an_upload_beside_the_conversations_does_not_break_the_import(monkeypatch, upload):
    monkeypatch.setattr(archive, "MAX_UNPACKED_BYTES", 10_000)
    assert len(read(zipped({"a.zip": upload, "chats.zip": export(), "__MACOSX/._conversations.zip": "x"}))) == 1


@pytest.mark.parametrize("own", [{"conversations.json": chatgpt()}, {"Conversations__1.zip": export()}])
def test_an_uploaded_export_is_not_mixed_into_the_users_own(own):
    assert [line.turn.session_id for line in read(zipped({"a.zip": export("theirs"), **own}))] == ["c"]


@pytest.mark.parametrize(
    ("members", "cause"),
    [
        ({"a.zip": zipped({"photo.jpg": "x"})}, "holds no conversations.json"),
        ({"a.zip": locked(export())}, "a.zip: the archive has a password"),
        ({"a.zip": zipped({"b.zip": zipped({"c.zip": export()})})}, "a.zip/b.zip/c.zip: .* limit of 3 levels"),
        ({"a.zip": bytes(20_000)}, "a.zip: .* limit of 10,000"),
        ({f"{n}.zip": zipped({"conversations.json": " " * 6000}) for n in "ab"}, "12,000 bytes, over the limit"),
        ({f"{n}.zip": zipped({}) for n in range(101)}, "limit of 100 inner archives"),
        ({"conversations-1.zip": export(), "conversations-2.zip": export()[:-30]}, "conversations-2.zip: .* again"),
        ({"a.zip": zipped({"conversations.json": b"[\xff]"})}, "a.zip/conversations.json: .* not UTF-8"),
    ],
)
def test_a_refusal_names_the_inner_file_and_the_cause(monkeypatch, members, cause):
    monkeypatch.setattr(archive, "MAX_UNPACKED_BYTES", 10_000)
    with pytest.raises(Unreadable, match=cause):
        read(zipped(members))


def test_an_inner_archive_is_not_held_in_memory():
    with zipfile.ZipFile(inner := io.BytesIO(), "w") as file:
        file.writestr("film.mp4", bytes(40_000_000))
        file.writestr("conversations.json", chatgpt())
    data = zipped({"a.zip": inner.getvalue()})
    tracemalloc.start()
    try:
        assert len(read(data)) == 1
        assert tracemalloc.get_traced_memory()[1] < 5_000_000
    finally:
        tracemalloc.stop()
