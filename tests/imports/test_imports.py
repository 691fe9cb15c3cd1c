"""Reading files into turns and memories. The samples are made up, in the shapes of the real exports."""

import copy
import io
import json
import subprocess
import sys
import tracemalloc
import zipfile
from datetime import datetime

import pytest

from memstream.imports import archive, files, json_document, json_lines, table
from memstream.imports.base import Options, Unreadable
from memstream.imports.files import read_file

TURNS = [
    {"user_id": "u", "role": "user", "content": 'Tromsø, or "home"', "timestamp": "2025-03-14T10:00:00Z"},
    {"user_id": "u", "role": "assistant", "content": "two\nlines", "timestamp": "2025-03-14T10:01:00Z"},
]
CSV = '''user_id,role,content,timestamp
u,user,"Tromsø, or ""home""",2025-03-14T10:00:00Z
u,assistant,"two
lines",2025-03-14T10:01:00Z
'''
MESSAGES = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": [{"type": "text", "text": "Look"}, {"type": "image_url"}]},
    {"role": "assistant", "content": None, "tool_calls": [{"id": "1"}]},
    {"role": "user", "content": "ok"},
    {"role": "user", "content": "ok"},
]


def chatgpt_node(id, parent, role, *parts, kind="text", **fields):
    content = {"content_type": kind, "parts": list(parts)}
    message = {"id": id, "author": {"role": role}, "create_time": None, "content": content, "recipient": "all"}
    return {"id": id, "parent": parent, "message": message | fields}


_IMAGE = {"content_type": "image_asset_pointer", "asset_pointer": "file-service://f"}
_ANSWER = '\ue200entity\ue202["city","Busan",0]\ue201 is by the sea. \ue200cite\ue202turn0search1\ue201'
_NODES = [
    chatgpt_node("answer", "thought", "assistant", _ANSWER),
    {"id": "root", "parent": None, "message": None},
    chatgpt_node("system", "root", "system", "Be brief."),
    chatgpt_node("hidden", "system", "user", "Profile", metadata={"is_visually_hidden_from_conversation": True}),
    chatgpt_node("abandoned", "hidden", "user", "I live in Oslo.", create_time=1741946999),
    chatgpt_node(
        "edited", "hidden", "user", _IMAGE, "I live in Busan.", kind="multimodal_text", create_time=1741946460
    ),
    chatgpt_node("call", "edited", "assistant", "Lives in Busan.", recipient="bio"),
    chatgpt_node("result", "call", "tool", "Saved."),
    chatgpt_node("thought", "result", "assistant", "Hmm.", kind="thoughts"),
]
CHATGPT = {
    "title": "Home",
    "create_time": 1741946400.5,
    "mapping": {node["id"]: node for node in _NODES},
    "current_node": "answer",
    "conversation_id": "c1",
}

CLAUDE = {
    "uuid": "k1",
    "name": "Work",
    "created_at": "2025-03-14T10:00:00.000000Z",
    "account": {"uuid": "a1"},
    "chat_messages": [
        {"uuid": "m1", "sender": "human", "text": "I work at a bakery.", "created_at": "2025-03-14T10:01:00Z"},
        {
            "uuid": "m2",
            "sender": "assistant",
            "text": "Hmm. Early mornings, then.",
            "content": [
                {"type": "thinking", "thinking": "Hmm."},
                {"type": "text", "text": "Early mornings,"},
                {"type": "tool_use", "name": "search", "input": {}},
                {"type": "text", "text": "then."},
            ],
            "created_at": "2025-03-14T10:02:00Z",
        },
        {"uuid": "m3", "sender": "human", "text": "", "content": [], "files": [{"file_name": "a.png"}]},
    ],
}

MEM0 = {
    "id": "1",
    "memory": "Is vegetarian",
    "user_id": "u",
    "agent_id": "chef",
    "run_id": "r",
    "metadata": {"channel": "web"},
    "categories": ["food"],
    "created_at": "2025-03-14T10:00:00-07:00",
    "updated_at": "2025-03-15T10:00:00-07:00",
    "expiration_date": "2999-01-01",
}


def zipped(members, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(data := io.BytesIO(), "w", compression) as archive:
        for name, value in members.items():
            archive.writestr(name, json.dumps(value))
    return data.getvalue()


def jsonl(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def read(data, **options):
    data = data if isinstance(data, str | bytes) else json.dumps(data)
    return list(read_file(io.BytesIO(data.encode() if isinstance(data, str) else data), Options(**options)))


def turns(data, **options):
    lines = read(data, **options)
    assert [line.fault for line in lines if line.fault] == []
    return [line.turn for line in lines]


def ids(data, **options):
    return [line.turn.event_id for line in read(data, **options) if line.turn]


def outcomes(data, **options):
    return [(*line.place.values(), line.fault or line.turn.content) for line in read(data, **options)]


@pytest.mark.parametrize(
    "text",
    [
        jsonl(*TURNS),
        json.dumps(TURNS),
        json.dumps(TURNS, indent=2),
        json.dumps({"exported": {"by": "x"}, "turns": TURNS, "count": 2}),
        json.dumps({"Turns": TURNS}, indent="\t"),
        jsonl({"turns": TURNS[:1]}, {"turns": TURNS[1:]}),
        "\n".join(json.dumps(turn, indent=2) for turn in TURNS),
        CSV,
        CSV.replace(",", ";").replace("; or", ", or"),
        CSV.replace(",", "\t").replace("\t or", ", or"),
        CSV.replace("user_id,role,content,timestamp", " User ID , ROLE,Message,Created At,"),
        "sep=,\nContent\n,,,\n" + CSV + ",,,\nuser_id,role,content,timestamp\n",
        CSV.replace("2025-03-14T10:00:00Z", "14/03/2025 10:00").replace("2025-03-14T10:01:00Z", "Mar 14 2025 10:01 AM"),
        CSV.replace("2025-03-14T10:00:00Z", "45730.4166666667").replace("2025-03-14T10:01:00Z", "1741946460"),
        CSV.replace("timestamp", "date,time").replace("14T", "14,"),
    ],
)
@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff\r\n" + text.replace("\n", "\r\n") + "\r\n"])
def test_turn_events_read_the_same_however_they_were_saved(text, saved):
    expected = [turn | {"timestamp": datetime.fromisoformat(turn["timestamp"])} for turn in TURNS]
    assert [{name: getattr(turn, name) for name in TURNS[0]} for turn in turns(saved(text))] == expected


def test_the_ids_of_json_lines_never_change():
    text = "{\n" + jsonl(
        {"user_id": 7, "content": "ok", "Timestamp": "14 March 2025 10:00", "results": [], "messages": []},
        {"user_id": "u", "event_id": "e", "content": "mine", "role": "Human", "name": "N", "session_id": "s"},
        {"user_id": "u", "event_id": "e", "op": "delete"},
        {"user_id": "u", "content": "My password is hunter22, card 4111 1111 1111 1111."},
        {"user_id": "u", "content": ["data:image/png;base64,AAAA \ud83d", {"type": "image_url"}]},
        {"user_id": "u", "role": "assistant", "tool_calls": [{}]},
    )
    expected = [
        "d31a040565563707b53070c02be54a34",
        "e",
        "2097a4bc78d764d424a58ad03802a8bd",
        "d1d861c2183c39203e9c5600061e7061",
        "ab0c465da68ae9962c6345912d06212e",
    ]
    for lines in (read(text), read(text, format="jsonl")):
        assert [line.turn.event_id for line in lines if line.turn and not line.turn.op] == expected


def test_json_lines_take_no_array():
    assert [line.fault for line in read("[]", format="jsonl")] == ["not a JSON object"]


def test_a_second_run_with_an_option_moves_no_id():
    text = jsonl({"content": "whose?"}, TURNS[0] | {"timestamp": "03/04/2025"}, TURNS[1])
    assert ids(text, user="u", date_order="dmy")[2:] == ids(text) != []


@pytest.mark.parametrize("write", [json.dumps, lambda rows: "user_id,content\n" + "".join(map(_row, rows))])
def test_a_record_added_anywhere_moves_no_id_and_a_repeat_gets_its_own(write):
    ok, other = {"user_id": "u", "content": "ok"}, {"user_id": "u", "content": "other"}
    before, after = ids(write([ok, ok])), ids(write([other, ok, other, ok, ok]))
    assert (before, len(set(after))) == ([after[1], after[3]], 5)


def _row(turn):
    return ",".join(turn.values()) + "\n"


def test_user_owns_only_the_records_that_name_nobody():
    assert [turn.user_id for turn in turns("user_id,content\n,a\nu,b\n", user="me")] == ["me", "u"]
    assert outcomes(jsonl({"content": "a"})) == [(1, "user_id: Field required; say whose it is with --user")]


@pytest.mark.parametrize("data", ["content\nhello\n", [CHATGPT], [CLAUDE]])
def test_a_file_that_names_no_user_says_so_once(data):
    with pytest.raises(Unreadable, match="with --user"):
        read(data)


@pytest.mark.parametrize(
    ("written", "order", "meant"),
    [
        ("03/04/2025", "dmy", "2025-04-03T00:00:00+00:00"),
        ("03/04/2025", "mdy", "2025-03-04T00:00:00+00:00"),
        ("3.4.25 2:30 PM +0900", "dmy", "2025-04-03T14:30:00+09:00"),
        ("2025-03-04T10:11:12-05:00", "dmy", "2025-03-04T10:11:12-05:00"),
        ("2025/03/04", "dmy", "2025-03-04T00:00:00+00:00"),
    ],
)
def test_date_order_settles_a_date_whose_year_is_last(written, order, meant):
    (turn,) = turns(f"user_id,content,timestamp\nu,a,{written}", date_order=order)
    assert turn.timestamp.isoformat() == meant


def test_a_date_is_never_guessed():
    ((line, fault),) = outcomes("user_id,content,timestamp\nu,a,03/04/2025")
    assert (line, fault.startswith("timestamp: '03/04/2025' is ambiguous"), "--date-order" in fault) == (2, True, True)
    assert outcomes(jsonl(TURNS[0] | {"timestamp": "25/03/2025"}), date_order="mdy") == [
        (1, "timestamp: '25/03/2025' is not a date with --date-order mdy")
    ]


def test_a_bad_row_is_named_by_its_first_line_and_costs_no_other():
    rows = ['u,"two\nlines"', "u,a,b", 'u,"x" y', "u,", "u,fine", 'u,"open', "u,swallowed"]
    stray = 'has a stray quote; within a quoted cell, write it as ""'
    assert outcomes("\n".join(["A title", "user_id,content", *rows])) == [
        (3, "two\nlines"),
        (5, "has more cells than the header's 2; quote a cell that holds ','"),
        (6, stray),
        (7, "content: Field required"),
        (8, "fine"),
        (9, f"{stray}; lines 9 to 10 were not read"),
    ]


def test_a_table_carries_metadata_and_flags():
    (turn,) = turns('user_id,content,infer,metadata,metadata.Room\nu,a,FALSE,"{""n"": 1}",blue')
    assert (turn.infer, turn.metadata) == (False, {"n": 1, "Room": "blue"})


def test_a_header_that_cannot_be_used_is_named():
    assert "a header with a content column" in read("user_id,words\nu,a")[0].fault
    with pytest.raises(Unreadable, match="line 1: two columns are named content"):
        read("user_id,content,Content\nu,a,b")


def test_a_bad_record_in_a_document_is_named_by_line_and_record():
    good = json.dumps({"user_id": "u", "content": "a"})
    assert outcomes(f'[\n{good}, 5,\n{{"user_id": "u"}},\n{good},\n{{"user_id":\n oops}}, {good}]') == [
        (2, 1, "a"),
        (2, 2, "not a JSON object"),
        (3, 3, "content: Field required"),
        (4, 4, "a"),
        (6, 5, "not JSON: Expecting value; nothing from here on was read"),
    ]
    assert outcomes(f"[{good}")[1] == (1, 2, "not JSON: the file is cut off; nothing from here on was read")


@pytest.mark.parametrize("first", ["{", '{"user_id": "u",', "oops, a note", '{"results": []}'])
def test_a_bad_first_line_does_not_hide_json_lines(first):
    assert ids(f"{first}\n{jsonl(*TURNS)}") == ids(jsonl(*TURNS))


@pytest.mark.parametrize("size", range(1, 8))
def test_a_document_may_be_cut_into_pieces_anywhere(monkeypatch, size):
    monkeypatch.setattr(json_document, "_READ_CHARS", 1)
    values = [-12345.5e-10, True, None, "é😀\ud83d \\", {"a": [1, {"b": False}]}, 1234567890123456789012345]
    text = json.dumps({"count": 123456, "results": values}, indent=1)
    pieces = (text[at : at + size] for at in range(0, len(text), size))
    assert [entry.value for entry in json_document.entries(pieces)] == values


def test_format_overrides_what_the_content_suggests():
    assert outcomes("[draft]\nuser_id,content\nu,a", format="csv") == [(3, "a")]
    assert read(jsonl({"user_id": "u", "memory": "m", "content": "c"}), format="mem0")[0].memory.text == "m"


@pytest.mark.parametrize(
    "data", [MESSAGES, json.dumps({"messages": MESSAGES}, indent=1), jsonl({"model": "m", "messages": MESSAGES})]
)
def test_a_message_list_is_one_session(data):
    found = turns(data, user="me")
    assert [(turn.role, turn.content) for turn in found] == [
        ("system", "Be brief."),
        ("user", "Look\n[image]"),
        ("assistant", ""),
        ("user", "ok"),
        ("user", "ok"),
    ]
    assert len({turn.event_id for turn in found}) == 5
    assert {(turn.user_id, turn.session_id) for turn in found} == {("me", turns(MESSAGES, user="me")[0].session_id)}


@pytest.mark.parametrize("wrap", [list, lambda messages: {"messages": messages}])
def test_conversations_stay_apart_and_keep_their_ids_as_they_grow(wrap):
    other = [MESSAGES[0], {"role": "user", "content": "Else"}]
    before = turns(jsonl(wrap(MESSAGES[:2]), wrap(MESSAGES[:2])), user="me")
    after = turns(jsonl(wrap(other), wrap(MESSAGES), wrap(MESSAGES[:2])), user="me")
    assert before == after[2:4] + after[7:]
    assert len({turn.session_id for turn in after}) == 3


def test_a_conversation_gives_its_fields_to_its_messages():
    conversation = {"user_id": "u", "run_id": "r", "messages": [MESSAGES[0], {"role": "user"}]}
    good, bad, nobodys = read(jsonl(conversation, {"messages": MESSAGES}))
    assert (good.turn.user_id, good.turn.session_id) == ("u", "r")
    assert (bad.place, bad.fault) == ({"line": 1, "message": 2}, "content: Field required")
    assert nobodys.fault == "the conversation names no user; say whose it is with --user"


def test_chatgpt_gives_what_the_user_saw_on_the_current_branch():
    found = turns([CHATGPT], user="me")
    assert [(turn.event_id, turn.role, turn.content, turn.timestamp.timestamp()) for turn in found] == [
        ("c1:edited", "user", "[image]\nI live in Busan.", 1741946460),
        ("c1:answer", "assistant", "Busan is by the sea.", 1741946460),
    ]
    assert (found[0].session_id, found[0].metadata) == ("c1", {"source": "chatgpt", "title": "Home"})


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        ({"current_node": "gone"}, "node 'gone' of the current branch is not in the mapping"),
        ({"current_node": None}, "is missing, and the conversation has several branches"),
        (
            {"mapping": {"answer": chatgpt_node("answer", "answer", "user", "a")}},
            "node 'answer' of the current branch is its own ancestor",
        ),
    ],
)
def test_a_broken_tree_costs_only_its_conversation(damage, cause):
    first, *rest = outcomes([CHATGPT | damage, CHATGPT], user="me")
    assert (first, len(rest)) == ((1, 1, f"current_node: {cause}"), 2)


def test_claude_gives_the_text_without_thinking_or_tools():
    found = turns([CLAUDE], user="me")
    assert [(turn.event_id, turn.role, turn.content, turn.timestamp.minute) for turn in found] == [
        ("k1:m1", "user", "I work at a bakery.", 1),
        ("k1:m2", "assistant", "Early mornings,\nthen.", 2),
    ]
    assert (found[0].session_id, found[0].metadata) == ("k1", {"source": "claude", "title": "Work"})


def test_an_archive_gives_each_of_its_conversation_files_and_names_them_in_faults():
    damaged = copy.deepcopy(CLAUDE)
    del damaged["chat_messages"][0]["sender"]
    members = {
        "x/conversations-001.json": [damaged],
        "x/conversations-000.json": [CLAUDE],
        "x/shared_conversations.json": [{}],
        "__MACOSX/x/._conversations.json": [{}],
    }
    assert outcomes(zipped(members), user="me")[1:3] == [
        ("x/conversations-000.json", 1, 1, 2, "Early mornings,\nthen."),
        ("x/conversations-001.json", 1, 1, 1, "sender: Field required"),
    ]
    assert len(read(zipped(members), user="me")) == 4


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (zipped({"sheet.xml": []}), "holds no conversations.json"),
        (zipped({"conversations.json": [CLAUDE]})[:-30], "download it again"),
        (zipped({"conversations.json": [CLAUDE]}, zipfile.ZIP_STORED).replace(b"bakery", b"bakers"), "Bad CRC"),
        (zipped({"conversations.json": [CLAUDE] * 100}), "over the limit of"),
        (CSV.encode("utf-16"), "not UTF-8"),
        (CSV.encode("cp1252"), "not UTF-8"),
    ],
    ids=["other archive", "cut off", "damaged", "too large", "utf-16", "cp1252"],
)
def test_a_file_that_cannot_be_read_gets_its_cause(monkeypatch, data, cause):
    monkeypatch.setattr(archive, "MAX_UNPACKED_BYTES", 10_000)
    with pytest.raises(Unreadable, match=cause):
        read(data, user="me")


@pytest.mark.parametrize("data", [{"count": 1, "results": [MEM0], "relations": []}, [MEM0], jsonl(MEM0)])
def test_mem0_memories_keep_their_time_scope_and_metadata(data):
    (line,) = read(data)
    assert line.memory.model_dump(mode="json") == {
        "user_id": "u",
        "text": "Is vegetarian",
        "idempotency_key": read([MEM0 | {"memory": "Reworded"}])[0].memory.idempotency_key,
        "timestamp": "2025-03-15T10:00:00-07:00",
        "expires_at": "2999-01-01T00:00:00Z",
        "session_id": "r",
        "agent_id": "chef",
        "metadata": {"categories": ["food"], "channel": "web"},
    }


def test_mem0_memories_are_told_apart_with_or_without_ids():
    lines = read([MEM0, MEM0 | {"id": "2"}, {"memory": "a"}, {"memory": "b"}, {"memory": " "}], user="me")
    assert len({line.memory.idempotency_key for line in lines[:4]}) == 4
    assert lines[4].fault == "memory: must be a string that is not blank"


def test_a_record_over_a_limit_is_refused(monkeypatch):
    for module in (files, json_document, json_lines, table):
        monkeypatch.setattr(module, "MAX_RECORD_CHARS", 300_000)
    long, deep = {"user_id": "u", "content": "x" * 900_000}, "[" * 200_000
    for text, rest in [(jsonl(long, TURNS[0]), 1), (f"user_id,content\n{_row(long)}u,a", 1), ([long, TURNS[0]], 0)]:
        first, *others = read(text)
        assert (first.fault.startswith("is over the limit"), len([o for o in others if o.turn])) == (True, rest)
    assert read(deep)[0].fault.startswith("is nested too deeply")
    assert [bool(line.turn) for line in read(f'{{"content": {deep}\n{jsonl(TURNS[0])}')] == [False, True]


@pytest.mark.parametrize("write", [lambda rows: jsonl(*rows), lambda rows: json.dumps({"turns": rows})])
def test_a_large_file_is_never_held_whole(write):
    file = io.BytesIO(write([TURNS[0] | {"unused": "x" * 50_000}] * 400).encode())
    tracemalloc.start()
    try:
        count = sum(bool(line.turn) for line in read_file(file, Options()))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert (count, peak < 4_000_000) == (400, True)


def test_reading_loads_none_of_the_servers_libraries():
    code = "import sys, memstream.imports.files; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"aiokafka", "fastapi", "grpc", "numpy", "onnxruntime", "openai", "weaviate"} & set(loaded)
