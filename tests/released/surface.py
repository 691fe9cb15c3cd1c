"""What a release offers to other programs, as JSON.

To pin a release, serve it from its own checkout and run, with that checkout's Python:

    python tests/released/surface.py http://127.0.0.1:8480 tests/released/NAME
"""

import dataclasses
import importlib
import inspect
import json
import sys
from pathlib import Path

import click
import httpx
import yaml
from prometheus_client.metrics import MetricWrapperBase
from pydantic import BaseModel

import memstream
from memstream import client
from memstream.api.v1 import memstream_pb2
from memstream.cli.main import main
from memstream.telemetry import metrics

ROOT = Path(memstream.__file__).parents[2]
CLIENT_MODULES = ("calls", "clients", "errors", "kafka", "replies", "turns")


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
        "options": str(file.GetOptions()).split("\n"),
        **{method.full_name: [method.input_type.full_name, method.output_type.full_name] for method in methods},
        **{name: field for message in file.message_types_by_name.values() for name, field in fields(message)},
    }


def parameters(function):
    return [
        [each.name, each.kind.name, None if each.default is each.empty else repr(each.default)]
        for each in inspect.signature(function).parameters.values()
    ]


def signatures():
    """The parameters of each class, function and method of the client."""
    found = {}
    for instance in (client.Client("http://127.0.0.1"), client.AsyncClient("http://127.0.0.1")):
        for name in (name for name in dir(instance) if not name.startswith("_")):
            found[f"{type(instance).__name__}.{name}"] = parameters(getattr(instance, name))
    for name, value in public_names():
        if dataclasses.is_dataclass(value) or inspect.isfunction(value):
            found[name] = parameters(value)
        elif inspect.isclass(value) and not issubclass(value, BaseModel | dict):
            methods = (each for each in ("__init__", "publish") if inspect.isfunction(getattr(value, each, None)))
            found |= {f"{name}.{method}": parameters(getattr(value, method)) for method in methods}
    return found


def names():
    """Each public name of the client, with its base classes, and each field of a reply or a turn."""
    found = {f"client.{name}": True for name in client.__all__}
    for name, value in public_names():
        found[name] = True
        bases = (base for base in getattr(value, "__mro__", ())[1:] if base.__module__.startswith("memstream"))
        found |= {f"{name} is a {base.__name__}": True for base in bases if not base.__name__.startswith("_")}
        if inspect.isclass(value) and issubclass(value, BaseModel):
            found |= {f"{name}.{field}": type_name(info.annotation) for field, info in value.model_fields.items()}
    return found | {f"Turn.{key}": key in client.Turn.__required_keys__ for key in client.Turn.__annotations__}


def type_name(annotation):
    return annotation.__name__ if isinstance(annotation, type) else str(annotation)


def public_names():
    for short in CLIENT_MODULES:
        module = importlib.import_module(f"memstream.client.{short}")
        source = inspect.getsource(module)
        for name, value in vars(module).items():
            is_its_own = getattr(value, "__module__", None) == module.__name__ or f"\n{name} = " in source
            if not name.startswith("_") and (is_its_own or name == "Paging"):
                yield f"{short}.{name}", value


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
    return {each._name: [each._type, *each._labelnames] for each in own}


def make_targets():
    phony = next(line for line in (ROOT / "Makefile").read_text().splitlines() if line.startswith(".PHONY:"))
    return dict.fromkeys(phony.split()[1:], True)


def topics():
    defined = json.loads((ROOT / "topics" / "topics.json").read_text())
    return {name: topic["keyed_by_owner"] for name, topic in defined.items()}


def helm():
    chart = ROOT / "helm" / "memstream"
    return {
        "values": yaml.safe_load((chart / "values.yaml").read_text()),
        "schema": json.loads((chart / "values.schema.json").read_text()),
    }


PARTS = {
    "proto": proto,
    "client-signatures": signatures,
    "client-names": names,
    "commands": commands,
    "metrics": metric_names,
    "make-targets": make_targets,
    "topics": topics,
    "helm": helm,
}

if __name__ == "__main__":
    url, folder = sys.argv[1:]
    snapshots = {"openapi": httpx.get(f"{url}/openapi.json").json()} | {name: part() for name, part in PARTS.items()}
    for name, snapshot in snapshots.items():
        lines = ",\n".join(f"{json.dumps(key)}: {json.dumps(value)}" for key, value in snapshot.items())
        Path(folder, f"{name}.json").write_text(f"{{\n{lines}\n}}\n")
