"""mem0's filter grammar: which entries a filter matches, and whose memories must be read to find them. Pure."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from memstream.api.mem0 import conditions
from memstream.api.mem0.conditions import ANY, EQUALITIES, OPERATORS, ORDERS, SUBSTRINGS, Period, as_id, as_text
from memstream.api.mem0.entries import Entry
from memstream.api.mem0.ids import APP_KEY, ENTITIES
from memstream.errors import Unprocessable

MAX_DEPTH = 8
MAX_CONDITIONS = 100


class _Field(NamedTuple):
    values: Callable[[Entry], Sequence[Any]]
    operand: conditions.Operand
    operators: Collection[str]
    bare: str = "eq"  # the operator of a value that is given without one


def _present(*values: Any) -> list[Any]:
    return [value for value in values if value is not None]


_OF_NAMES, _OF_TIMES = (*EQUALITIES, *SUBSTRINGS), ("eq", "ne", *ORDERS)
_FIELDS = {
    "user_id": _Field(lambda entry: _present(entry.user_id), as_id, _OF_NAMES),
    "agent_id": _Field(lambda entry: _present(*(each.agent_id for each in entry.mentions)), as_id, _OF_NAMES),
    "app_id": _Field(lambda entry: _present(*(t.metadata.get(APP_KEY) for t in entry.mentions)), as_id, _OF_NAMES),
    "run_id": _Field(lambda entry: _present(*(each.session_id for each in entry.mentions)), as_id, _OF_NAMES),
    "created_at": _Field(lambda entry: [entry.created_at], Period, _OF_TIMES),
    "updated_at": _Field(lambda entry: [entry.updated_at], Period, _OF_TIMES),
    "timestamp": _Field(lambda entry: [entry.said.timestamp], Period, _OF_TIMES),
    "categories": _Field(lambda entry: entry.categories, as_text, _OF_NAMES),
    "keywords": _Field(lambda entry: [entry.said.text], as_text, SUBSTRINGS, bare="icontains"),
    "memory_ids": _Field(lambda entry: [str(entry.address)], as_text, EQUALITIES),
}


@dataclass(frozen=True)
class Filter:
    matches: Callable[[Entry], bool]
    # By entity: every match has one of these names, where None means "not set". An absent key sets no bound.
    bounds: dict[str, frozenset[str | None]] = field(default_factory=dict)
    fields: frozenset[str] = frozenset()


def read_filter(*given: Any) -> Filter:
    """Parses filters into one that requires them all."""
    return _all(list(map(_Reader().object, given)))


class _Reader:
    def __init__(self) -> None:
        self._conditions = 0

    def object(self, given: Any, depth: int = 1) -> Filter:
        """Parses one filter object. An empty one is refused: inside an OR or a deletion it would match everything."""
        if not isinstance(given, dict) or not given or not all(isinstance(key, str) for key in given):
            raise Unprocessable("filters: each filter must be an object with at least one condition")
        return _all([part for key, value in given.items() for part in self._member(key, value, depth)])

    def _member(self, key: str, value: Any, depth: int) -> Iterator[Filter]:
        if depth > MAX_DEPTH:
            raise Unprocessable(f"filters: is nested more than {MAX_DEPTH} deep")
        head, *path = key.split(".", 1)
        if key in ("AND", "OR", "NOT"):
            parts = [self.object(each, depth + 1) for each in (value if isinstance(value, list) else [value])]
            if not parts:
                raise Unprocessable(f"filters: {key} needs at least one condition")
            yield {"AND": _all, "OR": _any, "NOT": _none}[key](parts)
        elif head == "metadata":
            yield from self._metadata(path, value, depth)
        elif key in _FIELDS:
            yield from self._conditions_on(key, _FIELDS[key], value)
        else:
            known = ", ".join(_FIELDS)
            raise Unprocessable(f"filters: {key[:50]} is not supported; use {known}, or a key under metadata")

    def _metadata(self, path: list[str], value: Any, depth: int) -> Iterator[Filter]:
        name = ".".join(["metadata", *path])[:100]
        if path and not (isinstance(value, dict) and value.keys().isdisjoint(OPERATORS)):
            yield from self._conditions_on(name, _Field(partial(_at, path), conditions.as_scalar, OPERATORS), value)
        elif not isinstance(value, dict) or not value or not all(isinstance(key, str) for key in value):
            raise Unprocessable(f"filters: {name} must be an object with at least one key")
        elif depth > MAX_DEPTH:
            raise Unprocessable(f"filters: is nested more than {MAX_DEPTH} deep")
        else:
            for key, inner in value.items():
                yield from self._metadata([*path, key], inner, depth + 1)

    def _conditions_on(self, name: str, spec: _Field, value: Any) -> Iterator[Filter]:
        asked = value if isinstance(value, dict) else {"in" if isinstance(value, list) else spec.bare: value}
        if not asked:
            raise Unprocessable(f"filters: {name} needs a value or an operator")
        for operator, given in asked.items():
            self._conditions += 1
            if self._conditions > MAX_CONDITIONS:
                raise Unprocessable(f"filters: has more than {MAX_CONDITIONS} conditions")
            if operator not in spec.operators:
                known = ", ".join(spec.operators)
                raise Unprocessable(f"filters: {name}: {str(operator)[:50]} is not supported; use {known}")
            yield _leaf(name, spec, operator, given)


def _leaf(name: str, spec: _Field, operator: str, given: Any) -> Filter:
    test, bounds = conditions.condition(name, operator, given, spec.operand), {}
    if name in ENTITIES and operator in ("eq", "in") and given != ANY:
        bounds[name] = frozenset(
            each if each is None else as_id(each) for each in (given if operator == "in" else [given])
        )
    return Filter(lambda entry: test(spec.values(entry)), bounds, frozenset([name]))


def _at(path: Sequence[str], entry: Entry) -> list[Any]:
    """The values at a metadata path. A condition holds if it does for one item of a list, or for one repeat."""
    found = []
    for said in (entry.said, *(each for each in entry.mentions if each.kind == "evidence")):
        value: Any = said.metadata
        for key in path:
            value = value.get(key) if isinstance(value, Mapping) else None
        found += value if isinstance(value, list) else _present(value)
    return found


def _all(parts: Sequence[Filter]) -> Filter:
    bounds: dict[str, frozenset[str | None]] = {}
    for name, names in (bound for part in parts for bound in part.bounds.items()):
        bounds[name] = min(names, bounds.get(name, names), key=len)  # either is a bound; a fact may be in two runs
    if len(parts) == 1:
        return parts[0]
    return Filter(lambda entry: all(part.matches(entry) for part in parts), bounds, _fields(parts))


def _any(parts: Sequence[Filter]) -> Filter:
    shared = (name for name in ENTITIES if all(name in part.bounds for part in parts))
    bounds = {name: frozenset(each for part in parts for each in part.bounds[name]) for name in shared}
    return Filter(lambda entry: any(part.matches(entry) for part in parts), bounds, _fields(parts))


def _none(parts: Sequence[Filter]) -> Filter:
    return Filter(lambda entry: not any(part.matches(entry) for part in parts), fields=_fields(parts))


def _fields(parts: Sequence[Filter]) -> frozenset[str]:
    return frozenset(name for part in parts for name in part.fields)
