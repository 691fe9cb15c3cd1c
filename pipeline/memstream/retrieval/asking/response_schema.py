"""A caller's JSON Schema, within limits that keep validation quick. Pure: no reference is ever fetched."""

from collections.abc import Iterator
from typing import Any, NoReturn

import orjson
from jsonschema import Draft202012Validator, SchemaError

from memstream.errors import TooLarge, Unprocessable

MAX_BYTES = 16 * 1024
MAX_DEPTH = 10  # of subschemas
MAX_SUBSCHEMAS = 200
MAX_CHECKS = 30  # of one value: each alternative is one, and so are every 20 members of an enum
_MEMBERS_PER_CHECK = 20
MAX_DATA_VALUES = 1000

_WITH_ONE = ("items", "additionalProperties")
_ALTERNATIVES = ("anyOf", "oneOf", "allOf")
_WITH_LIST = (*_ALTERNATIVES, "prefixItems")
_PLAIN = frozenset(
    {"type", "enum", "const", "required", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "minLength"}
    | {"maxLength", "minItems", "maxItems", "uniqueItems", "minProperties", "maxProperties"}
    | {"title", "description", "default", "examples", "format"}  # these only guide the model
)
_IGNORED = ("$schema", "$id", "$comment", "$defs", "definitions", "deprecated", "readOnly", "writeOnly")


def checked(given: dict[str, Any]) -> dict[str, Any]:
    """The schema with its references written out. The limits hold for that form too."""
    schema = _Inliner(orjson.loads(_within_size(given))).schema()
    _within_size(schema)
    if not isinstance(schema, dict) or schema.get("type") != "object":
        _refuse('must have "type": "object"')
    try:
        Draft202012Validator.check_schema(schema)
    except SchemaError as error:
        _refuse(f"is not valid JSON Schema 2020-12 at {error.json_path[:200]}")
    if _checks(schema) > MAX_CHECKS:
        _refuse(
            f"has more than {MAX_CHECKS} alternatives for one value, counting {_MEMBERS_PER_CHECK} of an enum as one"
        )
    return schema


def _checks(schema: dict[str, Any] | bool) -> int:
    """The most that validation does with any one value."""
    if isinstance(schema, bool):
        return 1
    inner = [*schema.get("properties", {}).values(), *schema.get("prefixItems", ())]
    inner += [schema[key] for key in _WITH_ONE if key in schema]
    alternatives = [each for key in _ALTERNATIVES for each in schema.get(key, ())]
    own = 1 + len(schema.get("enum", ())) // _MEMBERS_PER_CHECK
    return max([own, *map(_checks, inner)]) + sum(map(_checks, alternatives))


def _within_size(schema: Any) -> bytes:
    try:
        encoded = orjson.dumps(schema)
    except orjson.JSONEncodeError:
        _refuse("is nested too deeply, or holds a number or a string that JSON cannot carry")
    if len(encoded) > MAX_BYTES:
        raise TooLarge(f"response_schema: is over the limit of {MAX_BYTES:,} bytes, with each $ref written out")
    return encoded


def _refuse(reason: str) -> NoReturn:
    raise Unprocessable(f"response_schema: {reason}") from None


class _Inliner:
    def __init__(self, root: dict[str, Any]) -> None:
        self._root, self._count = root, 0

    def schema(self) -> Any:
        return self._inlined(self._root, 0)

    def _inlined(self, node: Any, depth: int) -> Any:
        self._count += 1
        if depth > MAX_DEPTH:
            _refuse(f"is nested more than {MAX_DEPTH} deep, or refers to itself")
        if self._count > MAX_SUBSCHEMAS:
            _refuse(f"has more than {MAX_SUBSCHEMAS} subschemas, with each $ref written out")
        if not isinstance(node, dict):
            return node
        own = {key: self._value(key, value, depth + 1) for key, value in node.items() if key not in (*_IGNORED, "$ref")}
        if "$ref" not in node:
            return own
        target = self._inlined(self._target(node["$ref"]), depth + 1)
        if isinstance(target, dict) and own.keys() <= {"title", "description", "default"}:
            return target | own
        return {"allOf": [target, own]}

    def _value(self, key: str, value: Any, depth: int) -> Any:
        if key in _WITH_ONE:
            return self._inlined(value, depth)
        if key == "properties":
            is_named = isinstance(value, dict)
            return {name: self._inlined(each, depth) for name, each in value.items()} if is_named else value
        if key in _WITH_LIST:
            return [self._inlined(each, depth) for each in value] if isinstance(value, list) else value
        if key not in _PLAIN:
            _refuse(f"the keyword {key[:40]!r} is not supported")
        return value

    def _target(self, reference: Any) -> Any:
        for place in ("$defs", "definitions"):
            named, (before, _, name) = self._root.get(place), str(reference).rpartition("/")
            if before == f"#/{place}" and isinstance(named, dict) and name in named:
                return named[name]
        _refuse("a $ref must name one of the schema's own $defs, as in #/$defs/Address")


def read_data(text: str, schema: dict[str, Any]) -> dict[str, Any]:
    """Raises `ValueError` if it does not fit. The message names places in the schema, and quotes no data."""
    try:
        data = orjson.loads(text)
    except orjson.JSONDecodeError:
        raise ValueError("`data` is not JSON") from None
    if not isinstance(data, dict):
        raise ValueError("`data` is not a JSON object")
    if any(count > MAX_DATA_VALUES for count, _ in enumerate(_values(data), start=1)):
        raise ValueError(f"`data` has more than {MAX_DATA_VALUES:,} values")
    if error := next(Draft202012Validator(schema).iter_errors(data), None):
        raise ValueError(f"`data` does not fit the schema at /{'/'.join(map(str, error.absolute_schema_path))[:200]}")
    return data


def _values(value: Any, depth: int = 0) -> Iterator[Any]:
    if depth > 2 * MAX_DEPTH:
        raise ValueError("`data` is nested too deeply")
    yield value
    for inner in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _values(inner, depth + 1)
