"""A caller's JSON Schema is input like any other."""

import json
import time

import pytest
from pydantic import BaseModel

from memstream.errors import Unprocessable
from memstream.retrieval.asking.response_schema import checked, read_data


def having(field, **root):
    return {"type": "object", "properties": {"a": field}, **root}


def nested(depth):
    schema = {"type": "string"}
    for _ in range(depth):
        schema = having(schema)
    return schema


DOUBLING = {f"d{n}": {"anyOf": [{"$ref": f"#/$defs/d{n + 1}"}] * 8} for n in range(3)} | {"d3": {}}
REFUSED = {
    "own $defs": having({"$ref": "other.json"}),
    "as in #/$defs": having({"$ref": "#"}),
    "refers to itself": having({"$ref": "#/$defs/a"}, **{"$defs": {"a": {"$ref": "#/$defs/a"}}}),
    "200 subschemas": having({"$ref": "#/$defs/d0"}, **{"$defs": DOUBLING}),
    "10 deep": nested(11),
    "too deeply": nested(400),
    "16,384 bytes": having({"enum": list(range(9000))}),
    "written out": having({"anyOf": [{"$ref": "#/$defs/a"}] * 3}, **{"$defs": {"a": {"const": "x" * 9000}}}),
    "'pattern'": having({"type": "string", "pattern": "(a+)+$"}),
    "'$dynamicRef'": having({"$dynamicRef": "#a"}),
    "30 alternatives": having({"oneOf": [{"items": {"anyOf": [{}] * 6}}] * 6}),
    "of an enum": having({"enum": list(range(700))}),
    "$.properties.a.type": having({"type": "text"}),
    "$.properties.a.items": having({"items": [{"$ref": "other.json"}]}),
    '"type": "object"': {"type": "array"},
}


@pytest.mark.parametrize(("reason", "schema"), REFUSED.items(), ids=list(REFUSED))
def test_what_is_invalid_or_could_be_slow_is_refused_quickly(reason, schema):
    began = time.thread_time()
    with pytest.raises(Unprocessable) as raised:
        checked(schema)
    assert reason in str(raised.value)
    assert time.thread_time() - began < 0.5


def test_a_schema_from_pydantic_is_taken_and_enforced():
    class Pet(BaseModel):
        name: str
        pattern: str | None = None

    class Person(BaseModel):
        pets: list[Pet]
        favourite: Pet | None = None

    schema = checked(Person.model_json_schema())
    assert read_data('{"pets": [{"name": "Rex"}]}', schema) == {"pets": [{"name": "Rex"}]}
    with pytest.raises(ValueError, match=r"at /properties/pets/items/required$"):
        read_data('{"pets": [{"pattern": "spots"}]}', schema)


@pytest.mark.parametrize("data", ["[]", '{"a": NaN}', json.dumps({"a": [0] * 1000}), '{"a":' * 99 + "1" + "}" * 99])
def test_data_has_limits_too(data):
    with pytest.raises(ValueError, match="`data`"):
        read_data(data, checked({"type": "object"}))
