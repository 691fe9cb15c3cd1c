"""The API reference."""

import json
from datetime import datetime
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from codegen.client import iterator_name
from codegen.models import alternatives, arguments, is_model, is_nullable, models_in, with_dependencies
from memstream.api.calls import CALLS, Call
from memstream.api.grpc.methods import methods_of

_TYPES = {str: "string", int: "integer", float: "number", bool: "boolean", datetime: "time", dict: "object"}
_HEAD = """# API reference

This page lists every call and its fields. [API](api.md) has examples, errors and limits. Each heading is the name of
the [Python client](client.md)'s method. A key needs the [right](access.md) that is given, or a higher one.

## Calls
"""


def text() -> str:
    inside_requests = (
        m for c in CALLS.values() for f in c.request.model_fields.values() for m in models_in(f.annotation)
    )
    types = with_dependencies([*inside_requests, *(call.reply for call in CALLS.values())], bases=True)
    types = [model for model in types if model.model_fields]
    sections = [
        *(_call(*each) for each in CALLS.items()),
        "## Types\n",
        *map(_model, sorted(types, key=lambda m: m.__name__)),
    ]
    return "\n".join([_HEAD, *sections])


def _call(name: str, call: Call[Any, Any]) -> str:
    methods, iterator = " and ".join(f"`{each}`" for each in methods_of(name)), iterator_name(name, call)
    lines = [
        f"### {name}\n\n{call.summary}\n",
        f"`{call.route}`, or {methods} over gRPC, needs the right `{call.right}` and returns {_type(call.reply)}.",
        *([f"The client's `{iterator}` goes through every page."] if iterator else []),
    ]
    if call.request.model_fields:
        lines += ["", "| Field | In | Type | Default | Meaning |", "|---|---|---|---|---|"]
    for key, field in arguments(call).items():
        place = "path" if key in call.path_fields else "query" if key in call.query_fields else "body"
        lines.append(
            f"| `{key}` | {place} | {_type(field.annotation)} | {_default(field)} | {field.description or ''} |"
        )
    return "\n".join([*lines, ""])


def _model(model: type[BaseModel]) -> str:
    bases = [base for base in model.__bases__ if issubclass(base, BaseModel) and base.model_fields]
    inherited = {name for base in bases for name in base.model_fields}
    lines = [f"### {model.__name__} type\n"]
    lines += [f"It has the fields of {' and of '.join(map(_type, bases))}.\n"] if bases else []
    if own := {name: field for name, field in model.model_fields.items() if name not in inherited}:
        lines += ["| Field | Type | Meaning |", "|---|---|---|"]
    for name, field in own.items():
        kind = _type(field.annotation) + " or null" * is_nullable(field.annotation)
        lines.append(f"| `{name}` | {kind} | {field.description or ''} |")
    return "\n".join(lines).rstrip() + "\n"


def _type(annotation: Any) -> str:
    def one(type_: Any) -> str:
        if get_origin(type_) is Literal:
            return ", ".join(f"`{each}`" for each in get_args(type_))
        if get_origin(type_) in (list, tuple):
            return f"list of {_type(get_args(type_)[0])}"
        if is_model(type_):
            return f"[{type_.__name__}](#{type_.__name__.lower()}-type)"
        return _TYPES[get_origin(type_) or type_]

    return " or ".join(map(one, alternatives(annotation)))


def _default(field: FieldInfo) -> str:
    return (
        "required"
        if field.is_required()
        else ""
        if field.default in (None, "", [], {})
        else f"`{json.dumps(field.default)}`"
    )
