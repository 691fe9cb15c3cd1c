"""What this checkout offers to other programs, as JSON."""

import importlib
import inspect
import json
from pathlib import Path
from types import SimpleNamespace

import click
import yaml
from prometheus_client.metrics import MetricWrapperBase
from pydantic import BaseModel

import memstream
from memstream import client
from memstream.api.http.app import create_app
from memstream.api.v1 import memstream_pb2
from memstream.cli.main import main
from memstream.client.kafka import Publisher
from memstream.settings import Settings
from memstream.telemetry import metrics

ROOT = Path(memstream.__file__).parents[2]
CLIENT_MODULES = ("errors", "kafka", "replies")


def openapi():
    return create_app(SimpleNamespace(settings=Settings()), SimpleNamespace(keys=None)).openapi()


def proto():
    """Each method's messages, and each field's number, type and presence."""

    def fields(message):
        for field in message.fields:
            kind = field.message_type.full_name if field.message_type else field.type
            yield field.full_name, [field.number, kind, field.is_repeated, field.has_presence]
        for nested in message.nested_types:
            yield from fields(nested)

    file = memstream_pb2.DESCRIPTOR
    methods = (method for service in file.services_by_name.values() for method in service.methods)
    return {
        **{method.full_name: [method.input_type.full_name, method.output_type.full_name] for method in methods},
        **{name: field for message in file.message_types_by_name.values() for name, field in fields(message)},
    }


def parameters(function):
    return [
        [each.name, each.kind.name, None if each.default is each.empty else repr(each.default)]
        for each in inspect.signature(function).parameters.values()
    ]


def signatures():
    """The parameters of the clients and the publisher, and of their methods."""
    found = {}
    for each in (client.Client("http://127.0.0.1"), client.AsyncClient("http://127.0.0.1"), Publisher("127.0.0.1")):
        own = type(each).__name__
        found[own] = parameters(type(each))
        found |= {f"{own}.{name}": parameters(getattr(each, name)) for name in dir(each) if not name.startswith("_")}
    return found


def names():
    """Each public name of the client, and each field of a reply, an error or a turn."""
    found = {f"client.{name}": True for name in client.__all__}
    for short in CLIENT_MODULES:
        module = importlib.import_module(f"memstream.client.{short}")
        for name, value in inspect.getmembers(module, inspect.isclass):
            if value.__module__ == module.__name__:
                fields = value.model_fields if issubclass(value, BaseModel) else inspect.get_annotations(value)
                found |= dict.fromkeys([f"{short}.{name}", *(f"{short}.{name}.{field}" for field in fields)], True)
    return found | {f"Turn.{key}": key in client.Turn.__required_keys__ for key in client.Turn.__annotations__}


def commands(command=main, path="memstream"):
    """Each command's arguments by position, and its options by flag."""
    own = {}
    for position, each in enumerate(p for p in command.params if isinstance(p, click.Argument)):
        own[f"argument {position}"] = {"required": each.required, "count": each.nargs, "choices": choices(each)}
    for each in (p for p in command.params if isinstance(p, click.Option)):
        default = each.default if isinstance(each.default, str | int | float) else None
        facts = {"required": each.required, "is_flag": each.is_flag, "variable": each.envvar, "default": default}
        own |= dict.fromkeys([*each.opts, *each.secondary_opts], facts | {"choices": choices(each)})
    found = {path: own}
    for name, inner in getattr(command, "commands", {}).items():
        found |= commands(inner, f"{path} {name}")
    return found


def choices(parameter):
    return list(getattr(parameter.type, "choices", ()))


def metric_names():
    own = (each for each in vars(metrics).values() if isinstance(each, MetricWrapperBase))
    return {each._name: each._type for each in own}


def make_targets():
    phony = next(line for line in (ROOT / "Makefile").read_text().splitlines() if line.startswith(".PHONY:"))
    return dict.fromkeys(phony.split()[1:], True)


def topics():
    return dict.fromkeys(json.loads((ROOT / "topics" / "topics.json").read_text()), True)


def helm():
    chart = ROOT / "helm" / "memstream"
    return {
        "values": yaml.safe_load((chart / "values.yaml").read_text()),
        "schema": json.loads((chart / "values.schema.json").read_text()),
    }


PARTS = {
    "openapi": openapi,
    "proto": proto,
    "client-signatures": signatures,
    "client-names": names,
    "commands": commands,
    "metrics": metric_names,
    "make-targets": make_targets,
    "topics": topics,
    "helm": helm,
}
