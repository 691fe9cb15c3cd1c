"""The kinds of record: what each holds, and how it is stored."""

import gzip
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import get_args

import orjson
import pytest

from memstream.database import heap
from memstream.errors import Unprocessable
from memstream.memory.records import RECORD, Draft, Kind, Record
from memstream.memory.wire import decode, encode
from support.records import record

STORES = sorted((Path(__file__).parents[1] / "migrations").glob("*.store.sqlite3.gz"))


@pytest.mark.parametrize("union", [Draft, Record])
def test_each_kind_has_exactly_one_class(union):
    kinds = [kind for each in get_args(union) for kind in get_args(each.model_fields["kind"].annotation)]
    assert sorted(kinds) == sorted(get_args(Kind))


def test_a_record_has_only_the_fields_of_its_kind():
    assert not hasattr(record(1, kind="turn", decision="approved"), "decision")
    assert record(1, kind="proposal", decision="approved").decision == "approved"


def test_an_unknown_kind_is_refused_by_name():
    with pytest.raises(Unprocessable, match="kind"):
        decode(RECORD, encode(record(1)).replace(b'"turn"', b'"dream"'))


@pytest.mark.parametrize("store", STORES, ids=lambda file: f"format {file.name[0]}")
def test_no_field_of_a_released_format_is_lost_or_changed(store, tmp_path):
    (file := tmp_path / "store").write_bytes(gzip.decompress(store.read_bytes()))
    with closing(sqlite3.connect(file)) as db:
        if db.execute("PRAGMA user_version").fetchone()[0] < 3:
            bodies = [body for (body,) in db.execute("SELECT body FROM records")]
        else:
            bodies = [heap.value_of(each) for (each,) in db.execute("SELECT bytes FROM records JOIN heap USING (slot)")]
    assert bodies
    for body in bodies:
        assert orjson.loads(encode(decode(RECORD, body))) == orjson.loads(body) | {"format_version": 4}
