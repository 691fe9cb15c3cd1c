"""What mem0's client sends. Whatever is not listed here is refused by its name."""

import ast
import json
from datetime import UTC, date, datetime, time, timedelta
from typing import Annotated, Any, Literal, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, ValidationError

from memstream.api.mem0.entries import known_field
from memstream.api.schema import MAX_CHOICES, MAX_PAGE, MAX_RESULTS, MAX_TURNS, NonBlank, Number, RecordId, Request
from memstream.errors import Unprocessable
from memstream.memory.input.fields import YEARS, Id, Metadata, Time

MAX_BATCH = 1000
MAX_REPR_CHARS = 16_000

M = TypeVar("M", bound=BaseModel)


def checked(model: type[M], fields: Any, within: str = "") -> M:
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        raise Unprocessable("; ".join(_explained(fault, within) for fault in error.errors()[:5])) from None


def _explained(fault: Any, within: str) -> str:
    name = ".".join(str(part)[:50] for part in (*filter(None, [within]), *fault["loc"]))
    cause = "is not supported by Memstream" if fault["type"] == "extra_forbidden" else fault["msg"]
    return f"{name or 'body'}: {cause.removeprefix('Value error, ')}"


def _off(value: bool) -> bool:
    if value:
        raise ValueError("is not supported by Memstream")
    return value


def _end_of_day(value: Any) -> datetime | None:
    if value is None:
        return None
    try:
        day = date.fromisoformat(value)
    except (TypeError, ValueError):
        day = date.min
    if day.year not in YEARS:
        raise ValueError(f"must be a date such as 2031-03-14, in the years {YEARS[0]} to {YEARS[-1]}")
    return datetime.combine(day + timedelta(days=1), time(), UTC)


def _from_repr(value: Any) -> Any:
    """Parses the `str(a_dict)` that the client puts in a query string. Unreadable text must never mean no filter."""
    if not isinstance(value, str):
        return value
    if len(value) > MAX_REPR_CHARS:
        raise ValueError(f"is over the limit of {MAX_REPR_CHARS:,} characters")
    for read in (json.loads, ast.literal_eval):
        try:
            if isinstance(found := read(value), dict) and found:
                return found
        except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):  # the parser's own depth limits
            continue
    raise ValueError("must be a dict of plain values, with at least one condition")


Off = Annotated[bool, AfterValidator(_off)]
LastDay = Annotated[datetime | None, BeforeValidator(_end_of_day)]
InQuery = Annotated[dict[str, Any] | None, BeforeValidator(_from_repr)]


class Entities(Request):
    user_id: Id | None = None
    agent_id: Id | None = None
    app_id: Id | None = None
    run_id: Id | None = None

    @property
    def named(self) -> dict[str, str]:
        return {field: name for field in Entities.model_fields if (name := getattr(self, field))}


class _Versioned(Request):
    """Options that code for earlier clients passes. Each accepts only the current behaviour."""

    version: Literal["v2", "v3"] = "v3"
    output_format: Literal["v1.1"] = "v1.1"
    enable_graph: Off = False
    source: RecordId | None = None  # which integration calls, for mem0's own statistics


class Add(Entities, _Versioned):
    messages: list[dict[str, Any]] = Field(min_length=1, max_length=MAX_TURNS)
    filters: Entities = Entities()
    metadata: Metadata = Field({})
    infer: bool = True
    async_mode: bool = False
    timestamp: Time = None
    expiration_date: LastDay = None
    immutable: Off = False


class Selection(_Versioned):
    filters: dict[str, Any] | None = None
    metadata: dict[str, Any] | None = None
    categories: list[RecordId] | None = Field(None, max_length=MAX_CHOICES)
    fields: list[Annotated[str, AfterValidator(known_field)]] | None = Field(None, max_length=MAX_CHOICES)
    latest_only: bool = True  # an earlier version is never a memory of its own here, so both mean the same


class GetAll(Selection):
    page: Number = 1
    page_size: int = Field(100, ge=1, le=MAX_PAGE)
    start_date: RecordId | None = None
    end_date: RecordId | None = None
    show_expired: bool = False


class Search(Selection):
    query: NonBlank
    top_k: int = Field(10, ge=1, le=MAX_RESULTS)
    threshold: float = Field(0, ge=0, le=1)
    reference_date: Time = None
    rerank: bool = False
    keyword_search: bool = True  # false is mem0's default, and does not turn its keyword matching off either
    show_expired: Off = False


class Users(Request):
    page: Number | None = None
    page_size: int | None = Field(None, ge=1, le=MAX_PAGE)


class One(Request):
    memory_id: str = Field(max_length=4000)  # it holds a user id and an event id


class Delete(One):
    delete_linked: bool = False  # no effect: superseded versions are always deleted with their memory


class Update(One):
    text: NonBlank | None = None
    metadata: Metadata = Field({})
    expiration_date: LastDay = None


class DeleteAll(Entities):
    filters: InQuery = None
    metadata: InQuery = None


class Entity(Request):
    type: Literal["user", "agent", "app", "run"]
    name: Id


class Updates(Request):
    memories: list[Update] = Field(max_length=MAX_BATCH)


class Deletes(Request):
    memories: list[One] = Field(max_length=MAX_BATCH)
