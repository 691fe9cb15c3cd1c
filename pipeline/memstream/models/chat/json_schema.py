"""JSON Schemas for language models, many of which accept no references and only one type for each value."""

from functools import cache
from typing import Any

from pydantic import BaseModel

Schema = dict[str, Any]


def flat_schema(model: type[BaseModel]) -> Schema:
    """The model's schema with references inlined, and with the first type wherever several are allowed."""
    root = model.model_json_schema()

    def flatten(node: Schema) -> Schema:
        if "$ref" in node:
            return flatten(root["$defs"][node["$ref"].rpartition("/")[2]])
        flat = {key: value for key, value in node.items() if value not in (None, {})}
        flat = {key: value for key, value in flat.items() if key not in ("anyOf", "title", "$defs")}
        if "anyOf" in node:
            return flatten(node["anyOf"][0]) | flat
        if isinstance(flat.get("type"), list):
            flat["type"] = flat["type"][0]
        if (items := flat.pop("items", None)) and flat["type"] == "array":
            flat["items"] = flatten(items)
        if "properties" in flat:
            flat["properties"] = {name: flatten(each) for name, each in flat["properties"].items()}
        return flat

    return flatten(root)


@cache  # making one costs about as much as the rest of a model's call
def strict_schema(model: type[BaseModel], *, described: bool = False) -> Schema:
    """The flat schema in OpenAI's strict dialect: no limits or defaults, every field required, and no other field.

    All callers share the result, so none may change it.
    """

    def strict(node: Schema, kept: tuple[str, ...]) -> Schema:
        plain = {key: node[key] for key in kept if key in node}
        if "items" in node:
            plain["items"] = strict(node["items"], of_a_field)
        if properties := {name: strict(field, of_a_field) for name, field in node.get("properties", {}).items()}:
            plain |= {"properties": properties, "required": list(properties), "additionalProperties": False}
        return plain

    of_a_field = ("type", "enum", "description") if described else ("type", "enum")
    return strict(flat_schema(model), ("type",))
