"""The API reference."""

import json
from collections.abc import Mapping
from datetime import datetime
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from codegen.models import alternatives, arguments, bases_of, is_model, models_in, with_dependencies
from memstream.api.calls import CALLS, Call
from memstream.api.grpc.methods import methods_of

_TYPES = {str: "string", int: "integer", float: "number", bool: "boolean", datetime: "time", dict: "object"}
_HEAD = """# Calls

This page lists every call and its fields. [The API](api.md) explains errors and limits. A heading is the name of the
Python client's method; the TypeScript client spells it in camel case. Under it stand the HTTP route, the gRPC method,
the [right](access.md) that a key needs, and the reply. A field in bold is required, and a value after `=` is a default.
A field is a string unless its type is given, and one that recurs is explained where it first appears.
The fields of `GET` and `DELETE` go in the query, and those of other methods go in a JSON body unless they are marked.
A reply with a `next_cursor` has further pages: send that back as `cursor`.
"""


def text() -> str:
    inside_requests = (
        m for c in CALLS.values() for f in c.request.model_fields.values() for m in models_in(f.annotation)
    )
    types = with_dependencies([*inside_requests, *(call.reply for call in CALLS.values())], bases=True)
    types = [model for model in types if model.model_fields]
    described: set[tuple[str, str]] = set()
    calls = [_call(name, call, described) for name, call in CALLS.items()]
    models = (_model(model, described) for model in sorted(types, key=lambda model: model.__name__))
    return "\n".join([_HEAD, *calls, "## Types\n", *models])


def _call(name: str, call: Call[Any, Any], described: set[tuple[str, str]]) -> str:
    methods = "/".join(f"`{each}`" for each in methods_of(name))
    fields = arguments(call)
    marks = dict.fromkeys(call.query_fields if call.body_model else (), "query")
    head = f"## {name}\n\n`{call.route}`, {methods}, {call.right}, {_type(call.reply)}. {call.summary}\n"
    return "\n".join([head, *_fields(fields, described, marks)])


def _model(model: type[BaseModel], described: set[tuple[str, str]]) -> str:
    bases = bases_of(model)
    inherited = {name for base in bases for name in base.model_fields}
    own = {name: field for name, field in model.model_fields.items() if name not in inherited}
    extends = [f"Extends {' and '.join(map(_type, bases))}.\n"] if bases else []
    return "\n".join([f"### {model.__name__} type\n", *extends, *_fields(own, described)])


def _fields(
    fields: Mapping[str, FieldInfo], described: set[tuple[str, str]], marks: Mapping[str, str] | None = None
) -> list[str]:
    """A field that means the same in several places is explained in the first. `marks` is None for a type's fields."""
    plain, explained = [], []
    for name, field in fields.items():
        is_request = marks is not None
        shown = f"**`{name}`**" if is_request and field.is_required() else f"`{name}{_default(field) * is_request}`"
        is_new = (key := (name, field.description or _type(field.annotation))) not in described
        described.add(key)
        notes = [_type(field.annotation) if is_new or models_in(field.annotation) else "", (marks or {}).get(name, "")]
        notes = [note for note in notes if note not in ("", "string")]
        shown += f" ({', '.join(notes)})" if notes else ""
        if field.description and is_new:
            explained.append(f"- {shown}: {field.description}")
        else:
            plain.append(shown)
    lines = [f"- {', '.join(plain)}"] * bool(plain) + explained
    return [*lines, ""] if lines else []


def _type(annotation: Any) -> str:
    def one(type_: Any) -> str:
        if get_origin(type_) is Literal:
            return "/".join(f"`{each}`" for each in get_args(type_))
        if get_origin(type_) in (list, tuple):
            return f"{_type(get_args(type_)[0])} list"
        if is_model(type_):
            return f"[{type_.__name__}](#{type_.__name__.lower()}-type)"
        return _TYPES[get_origin(type_) or type_]

    return " or ".join(map(one, alternatives(annotation)))


def _default(field: FieldInfo) -> str:
    is_plain = isinstance(field.default, str | int | float) and field.default not in ("", False)
    return f"={json.dumps(field.default)}" if is_plain else ""
