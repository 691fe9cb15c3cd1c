"""A tool's input schema, from the request that validates it. Pure."""

from functools import cache
from typing import Any

from pydantic import BaseModel


@cache
def input_schema(request: type[BaseModel], arguments: tuple[str, ...], needs_user: bool) -> dict[str, Any]:
    whole = request.model_json_schema()
    user = {"type": "string", "description": "Whose memory." if needs_user else "Leave out for the current user."}
    offered = {name: _plain(whole["properties"][name], whole.get("$defs", {})) for name in arguments}
    return {
        "type": "object",
        "properties": offered | {"user_id": user},
        "required": [name for name in whole["required"] if needs_user or name != "user_id"],
        "additionalProperties": False,
    }


def _plain(schema: dict[str, Any], definitions: dict[str, Any]) -> dict[str, Any]:
    """One type and no references: several hosts pass the schema to a model that accepts no more than that."""
    if "$ref" in schema:
        return _plain(definitions[schema["$ref"].rpartition("/")[2]], definitions)
    plain = {key: value for key, value in schema.items() if key not in ("anyOf", "title") and value not in (None, {})}
    if "anyOf" in schema:
        return _plain(schema["anyOf"][0], definitions) | plain
    if isinstance(plain.get("type"), list):
        plain["type"] = plain["type"][0]
    if "items" in plain:
        plain["items"] = _plain(plain["items"], definitions)
    if "properties" in plain:
        plain["properties"] = {name: _plain(each, definitions) for name, each in plain["properties"].items()}
    return {key: value for key, value in plain.items() if key != "items" or plain["type"] == "array"}
