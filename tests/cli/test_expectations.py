import io
import json

import click
import pytest

from memstream.cli.expectations import read_expectations


def read(text):
    return read_expectations(io.StringIO(text), "u")


@pytest.mark.parametrize(
    "text",
    [
        json.dumps([{"user_id": 7, "query": "Tea 🍵?", "finds": "no", "session_id": None, "limit": 3}], indent="\t"),
        "- User_ID: 7\n  query: Tea 🍵?\n  finds: no\n  limit: 3\n",
    ],
)
def test_json_and_yaml_give_the_same_expectation(text):
    [each] = read(text)
    assert (each.user_id, each.query, each.finds, each.session_id, each.limit) == ("7", "Tea 🍵?", ["no"], None, 3)


def test_half_a_surrogate_pair_is_named():
    with pytest.raises(click.UsageError, match="expectation 1: query"):
        read(r'[{"query": "\ud83c", "finds": "tea"}]')
