"""The TypeScript client's types and methods, from the OpenAPI document. The table adds names and retries."""

import json
import textwrap
from types import SimpleNamespace
from typing import Any

from pydantic.alias_generators import to_camel, to_pascal

from codegen.client import iterator_name
from codegen.models import with_dependencies
from memstream.api.calls import CALLS, Call
from memstream.api.http.app import create_app
from memstream.settings import Settings

Schema = dict[str, Any]
_SCALARS = {"string": "string", "integer": "number", "number": "number", "boolean": "boolean", "null": "null"}
_JSON = "application/json"
_REPLIES = {model.__name__: model for model in with_dependencies(call.reply for call in CALLS.values())}


def text() -> str:
    node: Any = SimpleNamespace(settings=Settings(), keys=None)
    document = create_app(node, node).openapi()
    schemas = document["components"]["schemas"]
    operations = {name: _operation(document, call) for name, call in CALLS.items()}
    returned = {each for operation in operations.values() for each in _reached(operation["responses"], schemas)}
    taken = {each for operation in operations.values() for each in _reached(operation.get("requestBody"), schemas)}
    lines = ['import { Transport, type CallOptions } from "./transport.js";', ""]
    for name, schema in schemas.items():
        lines += _interface(name, schema, is_reply=name in returned - taken)
    for name, operation in operations.items():
        lines += _arguments(name, operation)
    lines.append("export class Memstream extends Transport {")
    for name, operation in operations.items():
        lines += (f"  {line}".rstrip() for line in _methods(name, CALLS[name], operation, schemas))
    return "\n".join([*lines[:-1], "}", ""])


def _operation(document: Schema, call: Call[Any, Any]) -> Schema:
    method, path = call.route.split()
    return dict(document["paths"][path][method.lower()])


def _reached(part: Any, schemas: Schema) -> set[str]:
    """The names of the schemas that this part of the document refers to, directly or not."""
    if isinstance(part, dict) and "$ref" in part:
        return {_type(part), *_reached(schemas[_type(part)], schemas)}
    inner = part.values() if isinstance(part, dict) else part if isinstance(part, list) else ()
    return {name for each in inner for name in _reached(each, schemas)}


def _type(schema: Schema) -> str:
    if "$ref" in schema:
        return str(schema["$ref"].rpartition("/")[2])
    if choices := schema.get("enum") or ([schema["const"]] if "const" in schema else []):
        return " | ".join(map(json.dumps, choices))
    kinds = schema.get("type")
    if alternatives := schema.get("anyOf") or (isinstance(kinds, list) and [schema | {"type": k} for k in kinds]):
        return " | ".join(dict.fromkeys(map(_type, alternatives)))
    if kinds == "array":
        return f"Array<{_type(schema.get('items', {}))}>"
    if kinds == "object":
        values = schema.get("additionalProperties")
        return f"Record<string, {_type(values if isinstance(values, dict) else {})}>"
    return _SCALARS.get(str(kinds), "unknown")


def _interface(name: str, schema: Schema, is_reply: bool = False, extends: str = "") -> list[str]:
    """A reply's field with a default is always sent, so it is not optional."""
    lines = [*_comment(schema.get("description")), f"export interface {name}{extends} {{"]
    for key, field in schema.get("properties", {}).items():
        is_there = key in schema.get("required", ()) or (is_reply and _is_always_sent(name, key, field))
        lines += (f"  {line}" for line in _comment(field.get("description")))
        lines.append(f"  {key}{'' if is_there else '?'}: {_type(field)};")
    return [*lines, "}", ""]


def _is_always_sent(name: str, key: str, field: Schema) -> bool:
    return "default" in field and not _REPLIES[name].model_fields[key].exclude_if if name in _REPLIES else False


def _arguments(name: str, operation: Schema) -> list[str]:
    parameters = [each for each in operation.get("parameters", []) if each["in"] != "header"]
    content = operation.get("requestBody", {}).get("content", {})
    properties = {each["name"]: each["schema"] | {"description": each.get("description")} for each in parameters}
    required = [each["name"] for each in parameters if each["required"]]
    if content and _JSON not in content:
        properties["body"], required = next(iter(content.values()))["schema"], [*required, "body"]
    extends = f" extends {_type(content[_JSON]['schema'])}" if _JSON in content else ""
    return _interface(f"{to_pascal(name)}Arguments", {"properties": properties, "required": required}, extends=extends)


def _methods(name: str, call: Call[Any, Any], operation: Schema, schemas: Schema) -> list[str]:
    success = next(each for status, each in operation["responses"].items() if status.startswith("2"))["content"]
    reply, content = _type(next(iter(success.values()))["schema"]), operation.get("requestBody", {}).get("content", {})
    query = [each["name"] for each in operation.get("parameters", []) if each["in"] == "query"]
    route = {
        "route": call.route,
        "query": query,
        "body": next(iter(content), None),
        "repeatable": bool(call.retry) or call.route.startswith("GET "),
        "slow": call.slow or "timeout" in query,
    }
    default = "" if any(field.is_required() for field in call.request.model_fields.values()) or content else " = {}"
    signature = f"(args: {to_pascal(name)}Arguments{default}, options?: CallOptions)"
    lines = [
        *_comment(operation["description"]),
        f"{to_camel(name)}{signature}: Promise<{reply}> {{",
        f"  return this.send({json.dumps({key: value for key, value in route.items() if value})}, args, options);",
        "}",
        "",
    ]
    if iterator := iterator_name(name, call):
        items, field = next(iter(schemas[reply]["properties"].items()))
        lines += [
            f"/** Goes through every page of `{to_camel(name)}`. */",
            f"{to_camel(iterator)}{signature}: AsyncGenerator<{_type(field['items'])}> {{",
            f"  return this.walk(args, (each) => this.{to_camel(name)}(each, options), (page) => page.{items});",
            "}",
            "",
        ]
    return lines


def _comment(text: str | None) -> list[str]:
    lines = textwrap.wrap(" ".join((text or "").split()), 110)
    return (
        [f"/** {lines[0]} */"] if len(lines) == 1 else ["/**", *(f" * {each}" for each in lines), " */"] * bool(lines)
    )
