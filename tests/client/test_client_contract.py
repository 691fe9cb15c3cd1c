"""The generated client against the OpenAPI document, which FastAPI derives from the same table by itself."""

import dataclasses
import re
import subprocess
import sys
import typing

import pytest
from fastapi import FastAPI
from mypy import api as mypy

from memstream.api.http.routes import router
from memstream.client import Client, Turn, calls
from memstream.client.methods import Method, Pager

CALLS = {each.call.route: each.call for name in dir(Client) if isinstance(each := getattr(Client, name), Method)}
_APP = FastAPI()
_APP.include_router(router)
DOCUMENT = _APP.openapi()
OPERATIONS = {
    f"{method.upper()} {path}": operation
    for path, methods in DOCUMENT["paths"].items()
    for method, operation in methods.items()
}


def resolved(schema, definitions=DOCUMENT["components"]["schemas"]):
    return definitions[schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema


def shape(schema, definitions):
    """Names, types and nullability, all the way down. A closed set of strings is a string."""
    schema = resolved(schema, definitions)
    if "anyOf" in schema:
        return [shape(each, definitions) for each in schema["anyOf"]]
    if "properties" in schema:
        required = schema.get("required", ())
        return {name: (name in required, shape(each, definitions)) for name, each in schema["properties"].items()}
    inner = schema.get("items") or schema.get("additionalProperties")
    return schema.get("type"), schema.get("format"), shape(inner, definitions) if isinstance(inner, dict) else None


def choices(schema):
    inner = [*schema.get("anyOf", ()), *([schema["items"]] if "items" in schema else ())]
    return set(schema.get("enum", ())).union(*map(choices, inner))


def literals(hint):
    arguments = typing.get_args(hint)
    return set(arguments) if typing.get_origin(hint) is typing.Literal else set().union(*map(literals, arguments))


def test_every_route_has_a_method_and_every_paged_one_an_iterator():
    assert CALLS.keys() == OPERATIONS.keys()
    walked = {each.call for name in dir(Client) if isinstance(each := getattr(Client, name), Pager)}
    takes_a_cursor = (
        route for route, each in OPERATIONS.items() for p in each.get("parameters", ()) if p["name"] == "cursor"
    )
    assert walked == {CALLS[route] for route in takes_a_cursor}


@pytest.mark.parametrize("route", CALLS)
def test_a_call_takes_what_its_route_takes_and_sends_it_to_the_same_place(route):
    call, operation = CALLS[route], OPERATIONS[route]
    theirs = {
        each["name"]: (each["in"], each["required"], choices(each["schema"]))
        for each in operation.get("parameters", ())
        if each["in"] != "header"
    }
    content = operation.get("requestBody", {}).get("content", {})
    if "application/x-ndjson" in content:
        theirs["lines"] = ("body", True, set())
    elif content:
        body = resolved(content["application/json"]["schema"])
        for name, schema in body["properties"].items():
            theirs[name] = ("body", name in body.get("required", ()), choices(schema))

    def place(name):
        return (
            "path" if f"{{{name}}}" in route else "query" if call.in_query is None or name in call.in_query else "body"
        )

    fields = dataclasses.fields(call)
    assert {f.name: (place(f.name), f.default is dataclasses.MISSING, literals(f.type)) for f in fields} == theirs


@pytest.mark.parametrize("route", [route for route, call in CALLS.items() if call is not calls.Export])
def test_a_reply_has_the_shape_that_its_route_gives(route):
    theirs = OPERATIONS[route]["responses"]["200"]["content"]["application/json"]["schema"]
    ours = CALLS[route].reply.model_json_schema(by_alias=True)
    assert shape(ours, ours.get("$defs")) == shape(theirs, DOCUMENT["components"]["schemas"])


def test_a_turn_has_the_fields_of_the_turn_event():
    theirs = DOCUMENT["components"]["schemas"]["Turn"]["properties"]
    ours = {name: literals(hint) for name, hint in typing.get_type_hints(Turn).items()}
    assert ours == {name: choices(schema) for name, schema in theirs.items() if name != "tenant"}


def loaded_by(code):
    script = f"import sys; {code}; print(*sys.modules)"
    return set(
        subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    )


def test_importing_the_client_loads_nothing_beyond_httpx_and_pydantic():
    loaded = loaded_by("from memstream.client import *; Client(); replies.Results(results=[])")
    needed = loaded_by("import httpx, pydantic; httpx.Client(); pydantic.create_model('M', x=int)")
    assert {name.partition(".")[0] for name in loaded - needed} - sys.stdlib_module_names <= {
        "memstream",
        *(name.partition(".")[0] for name in needed),
    }
    assert loaded.isdisjoint({"numpy", "fastapi", "faust", "aiokafka", "weaviate", "onnxruntime", "grpc", "openai"})


def test_importing_the_publisher_adds_none_of_the_servers_libraries_but_aiokafka():
    loaded = loaded_by("import memstream.client.kafka")
    assert loaded & {"numpy", "fastapi", "faust", "aiokafka", "weaviate", "onnxruntime", "grpc", "openai"} == {
        "aiokafka"
    }


def test_a_type_checker_sees_each_clients_arguments_and_replies(pytestconfig):
    program = """
from memstream.client import AsyncClient, Client
async def use(blocking: Client, client: AsyncClient) -> None:
    text: str = blocking.context("u", "tea", max_tokens=9).text + (await client.get_memory("u", "id")).text
    text = next(blocking.iter_memories("u")).text + await anext(client.iter_users(limit=9))
    blocking.search("u", "tea", limit="nine")
    client.erase_user("u")
    text = blocking.add_memory("u", "Likes tea.").version
    blocking.publish([{"content": "Hello."}])
"""
    cache = pytestconfig.rootpath / ".mypy_cache" / "client"
    report = mypy.run(["--config-file=", f"--cache-dir={cache}", "-c", program])[0]
    faults = re.findall(r"<string>:(\d+): error: .*\[([\w-]+)\]", report)
    assert faults == [("6", "arg-type"), ("7", "unused-coroutine"), ("8", "assignment"), ("9", "typeddict-item")], (
        report
    )
