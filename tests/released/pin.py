"""Writes a release's snapshots: the part of its surface that its manual shows.

Run it in the release's own checkout, with that checkout's package on the path:

    PYTHONPATH=pipeline:tests python -m released.pin tests/released/NAME
"""

import ast
import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from released.surface import PARTS, ROOT

Snapshot = dict[str, Any]

_EXAMPLES = (file for kind in ("py", "js", "ts", "json", "yaml") for file in ROOT.glob(f"examples/**/*.{kind}"))
_FILES = [
    ROOT / "README.md",
    *ROOT.glob("docs/*.md"),
    *(file for file in _EXAMPLES if "node_modules" not in file.parts),
]
TEXTS = [file.read_text("utf-8") for file in _FILES]
MANUAL = "\n".join(TEXTS)
WORDS = set(re.findall(r"\w+", MANUAL))
_WITHDRAWN_FLAGS = ("--embedder-plain",)  # a store records how it was embedded
_PROSE = ("description", "summary", "title", "operationId", "examples")


def shows(phrase: str) -> bool:
    return bool(re.search(rf"(?<![\w-]){re.escape(phrase)}(?![\w-])", MANUAL, re.IGNORECASE))


def fields_shown(schema: Any) -> Any:
    """A JSON document without its prose, and without the properties that the manual does not name."""
    if isinstance(schema, list):
        return [fields_shown(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    kept = {key: fields_shown(value) for key, value in schema.items() if key not in _PROSE}
    if "properties" in schema:
        needed = WORDS.union(schema.get("required", ()))
        kept["properties"] = {name: fields_shown(each) for name, each in schema["properties"].items() if name in needed}
    return kept


def openapi(document: Snapshot) -> Snapshot:
    paths = {path: methods for path, methods in document["paths"].items() if shows(path)}
    return fields_shown({"paths": paths, "components": document["components"]})


def proto(entries: Snapshot) -> Snapshot:
    return {name: value for name, value in entries.items() if name.rpartition(".")[2] in WORDS}


def client_names(names: Snapshot) -> Snapshot:
    """The manual shows the errors by naming their module."""
    return {
        name: value
        for name, value in names.items()
        if WORDS.issuperset(name.split(".")[1:]) or name.startswith("errors.")
    }


def calls_in_the_manual() -> Iterator[ast.Call]:
    blocks = re.findall(r"(?s)```python\n(.*?)```", MANUAL) + re.findall(r"`(client\.\w+\(.*?\))`", MANUAL)
    for code in blocks + [text for file, text in zip(_FILES, TEXTS, strict=True) if file.suffix == ".py"]:
        yield from (node for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Call))


def client_signatures(signatures: Snapshot) -> Snapshot:
    """An argument is held to its place only if the manual passes it there."""
    passed = [(ast.unparse(call.func).rpartition(".")[2], len(call.args)) for call in calls_in_the_manual()]
    kept = {}
    for name, parameters in signatures.items():
        own = name.rpartition(".")[2]
        if own in WORDS or own.startswith("iter_"):
            places = max((count for called, count in passed if called == own), default=0)
            kept[name] = [
                [parameter, kind if place < places else "KEYWORD_ONLY", default]
                for place, (parameter, kind, default) in enumerate(parameters)
                if not kind.startswith("VAR_") and (place < places or default is None or parameter in WORDS)
            ]
    return kept


def commands(found: Snapshot) -> Snapshot:
    """The manual's prose often names a command or a flag alone, so a flag counts for every command that has it."""

    def facts(name: str, all_facts: Snapshot) -> Snapshot:
        hidden = {} if f"`{name}=" in MANUAL else {"default": None}
        return all_facts | hidden | {"choices": [choice for choice in all_facts["choices"] if shows(choice)]}

    def is_shown(command: str) -> bool:
        group, _, own = command.rpartition(" ")
        return shows(command) or (shows(group) and f"`{own}`" in MANUAL)

    return {
        command: {
            name: facts(name, each)
            for name, each in parameters.items()
            if name.startswith("argument") or each["required"] or (shows(name) and name not in _WITHDRAWN_FLAGS)
        }
        for command, parameters in found.items()
        if is_shown(command)
    }


def metrics(found: Snapshot) -> Snapshot:
    """The manual names no labels, so each metric is held to its type alone."""
    exposed = {name: name.removeprefix("memstream_") + "_total" * (kind == "counter") for name, kind in found.items()}
    return {name: found[name] for name, own in exposed.items() if WORDS & {own, f"memstream_{own}"}}


def helm(chart: Snapshot) -> Snapshot:
    """The keys that the manual sets, and the sections that it sends the reader to."""
    paths = [key for given in re.findall(r"--set (\S+)", MANUAL) for key in re.findall(r"([\w.]+)=", given)]
    paths += re.findall(r"under `(\w+)`", (ROOT / "docs" / "deployment.md").read_text("utf-8"))

    def is_shown(path: str) -> bool:
        return any(f"{each}.".startswith(f"{path}.") or path.startswith(f"{each}.") for each in paths)

    def values(section: Any, at: str = "") -> Any:
        if not isinstance(section, dict):
            return section
        return {key: values(each, f"{at}{key}.") for key, each in section.items() if is_shown(at + key)}

    def schema(given: Snapshot, at: str = "") -> Snapshot:
        if reference := given.get("$ref"):
            _, section, name = reference.split("/")
            return schema(chart["schema"][section][name], at)
        kept = {key: each for key, each in given.items() if key not in (*_PROSE, "definitions", "$defs")}
        if inner := given.get("properties"):
            kept["properties"] = {key: schema(each, f"{at}{key}.") for key, each in inner.items() if is_shown(at + key)}
        return kept

    return {"values": values(chart["values"]), "schema": schema(chart["schema"])}


SHOWN = {
    "openapi": openapi,
    "proto": proto,
    "client-signatures": client_signatures,
    "client-names": client_names,
    "commands": commands,
    "metrics": metrics,
    "make-targets": lambda targets: {name: True for name in targets if shows(f"make {name}")},
    "topics": lambda topics: {name: True for name in topics if f"`{name}`" in MANUAL or shows(f"memstream.{name}")},
    "helm": helm,
}

if __name__ == "__main__":
    (folder := Path(sys.argv[1])).mkdir(exist_ok=True)
    for part, whole in PARTS.items():
        lines = ",\n".join(f"{json.dumps(key)}: {json.dumps(value)}" for key, value in SHOWN[part](whole()).items())
        (folder / f"{part}.json").write_text(f"{{\n{lines}\n}}\n")
