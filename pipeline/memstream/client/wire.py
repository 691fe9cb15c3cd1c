"""What a call is, and how it becomes an HTTP request and its reply an object. No I/O."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, fields
from enum import Enum, auto
from string import Formatter
from types import EllipsisType
from typing import Any, ClassVar, Generic, TypeVar
from urllib.parse import quote

import httpx
from pydantic import BaseModel, TypeAdapter

R = TypeVar("R", bound=BaseModel, covariant=True)

_ANYTHING: TypeAdapter[Any] = TypeAdapter(Any)


class Effect(Enum):
    """What a second delivery of a call would do."""

    READS = auto()
    IDEMPOTENT = auto()  # nothing more than the first did
    GUARDED = auto()  # it names the version that it read, so it is refused if the first took effect
    UNREPEATABLE = auto()  # it could undo or erase what has happened since the first


@dataclass
class Call(Generic[R]):
    """A subclass's fields are the call's arguments. One that is at its default of None or `...` is not sent."""

    route: ClassVar[str]
    reply: ClassVar[type[BaseModel]]
    in_query: ClassVar[tuple[str, ...] | None] = None  # the others go in the body; None if there is no body
    guard: ClassVar[str | None] = None  # the field that names the version that was read

    @property
    def effect(self) -> Effect:
        if self.guard and getattr(self, self.guard):  # version 0 is no guard: a block that was deleted is new again
            return Effect.GUARDED
        return Effect.READS if self.route.startswith("GET ") else Effect.UNREPEATABLE

    @property
    def waits(self) -> float:
        """Seconds that the service may rightly take, on top of the client's timeout."""
        return 0.0

    def request(self, http: httpx.Client | httpx.AsyncClient) -> httpx.Request:
        method, path = self.route.split()
        given = {
            field.name: value
            for field in fields(self)
            if not isinstance(value := getattr(self, field.name), EllipsisType)
            and not (value is None and field.default is None)
        }
        segments = {name: _segment(name, given.pop(name)) for _, name, _, _ in Formatter().parse(path) if name}
        query = {name: given.pop(name) for name in list(given) if self.in_query is None or name in self.in_query}
        if missing := [name for name, value in query.items() if value is None]:
            raise ValueError(f"{missing[0]} must not be None")
        kind, content = (None, None) if self.in_query is None else self.body(given)
        read = http.timeout.read
        return http.build_request(
            method,
            path.format(**segments),
            params={name: _parameter(value) for name, value in json.loads(_json(query)).items()},
            content=content,
            headers={"Content-Type": kind} if kind else None,
            timeout=httpx.Timeout(**http.timeout.as_dict() | {"read": read and read + self.waits}),
        )

    def body(self, given: dict[str, Any]) -> tuple[str, bytes]:
        return "application/json", _json(given).encode()

    def read(self, content: bytes) -> R:
        return self.reply.model_validate_json(content)  # type: ignore[return-value]  # a ClassVar cannot name R


@dataclass(kw_only=True)
class Paging(Call[R]):
    limit: int | None = None
    cursor: str | None = None


def _json(value: Any) -> str:
    """Escaped to ASCII, so that half an emoji reaches the service, which repairs it."""
    return json.dumps(value, default=_plain)


def _plain(value: Any) -> Any:
    return dict(value) if isinstance(value, Mapping) else _ANYTHING.dump_python(value, mode="json")


def _parameter(value: Any) -> Any:
    """An empty list is sent as an empty value, to be refused. Left out, it would filter nothing."""
    return _json(value) if isinstance(value, dict) else "" if value == [] else value


def _segment(name: str, value: str) -> str:
    """A slash or dots would make the path another call's, however they were escaped."""
    if not isinstance(value, str) or not value.strip(".") or "/" in value:
        raise ValueError(f"{name} must be a string with no slash, and more than dots")
    return quote(value, safe="")
