"""One field's condition in a mem0 filter, as a test of that field's values. Pure."""

import operator
import re
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from typing import Any

from pydantic import TypeAdapter, ValidationError

from memstream.errors import Unprocessable
from memstream.memory.input.fields import Id, Time
from memstream.memory.wire import describe

ANY = "*"
MAX_VALUES = 1000
MAX_TEXT_CHARS = 8000  # the longest id fits
EQUALITIES = ("eq", "ne", "in", "nin")
SUBSTRINGS = ("contains", "icontains")
ORDERS = {"gt": operator.gt, "gte": operator.ge, "lt": operator.lt, "lte": operator.le}
OPERATORS = (*EQUALITIES, *SUBSTRINGS, *ORDERS)

Test = Callable[[Sequence[Any]], bool]  # a field that is not set has no values
Operand = Callable[[Any], Any]

_ID: TypeAdapter[str] = TypeAdapter(Id)
_TIME: TypeAdapter[datetime | None] = TypeAdapter(Time)


class Period:
    """A time or a date as an inclusive range, so that `lte` a date includes that day's evening."""

    def __init__(self, given: Any) -> None:
        if (first := _TIME.validate_python(given)) is None:
            raise ValueError("must be a time")
        is_day = isinstance(given, str) and re.fullmatch(r"\d{4}-\d\d-\d\d", given.strip())
        self.first, self.last = first, first + timedelta(days=1, microseconds=-1) if is_day else first


def as_id(given: Any) -> str:
    return _ID.validate_python(given)


def as_text(given: Any) -> str:
    if not isinstance(given, str) or len(given) > MAX_TEXT_CHARS:
        raise ValueError(f"must be a string of at most {MAX_TEXT_CHARS:,} characters")
    return given


def as_scalar(given: Any) -> Any:
    if not isinstance(given, str | int | float):
        raise ValueError("must be a string, a number or a boolean")
    return given


def condition(field: str, name: str, given: Any, operand: Operand) -> Test:
    if name in ("ne", "nin"):
        positive = condition(field, "eq" if name == "ne" else "in", given, operand)
        return lambda values: not positive(values)
    if name == "eq" and given in (None, ANY):
        return lambda values: bool(values) == (given == ANY)
    if name == "in" and not (isinstance(given, list) and len(given) <= MAX_VALUES):
        raise Unprocessable(f"filters: {field}: in and nin take a list of at most {MAX_VALUES:,} values")
    try:
        read = as_text if name in SUBSTRINGS else operand
        wanted = [read(each) for each in (given if name == "in" else [given])]
    except ValueError as error:
        cause = describe(error) if isinstance(error, ValidationError) else error
        raise Unprocessable(f"filters: {field}: {cause}") from None
    if name in ("eq", "in") and operand is not Period:
        keys = set(map(_key, wanted))
        return lambda values: any(isinstance(value, str | int | float) and _key(value) in keys for value in values)
    return lambda values: any(_holds(value, name, each) for value in values for each in wanted)


def _key(value: Any) -> tuple[bool, Any]:
    return isinstance(value, bool), value  # Python has True == 1


def _holds(value: Any, name: str, wanted: Any) -> bool:
    if name in SUBSTRINGS:
        fold = str.casefold if name == "icontains" else str
        return isinstance(value, str) and fold(wanted) in fold(value)
    if isinstance(wanted, Period):
        if name not in ORDERS:
            return bool(wanted.first <= value <= wanted.last)
        return bool(ORDERS[name](value, wanted.first if name in ("gte", "lt") else wanted.last))
    comparable = any(type(value) in types and type(wanted) in types for types in ((str,), (int, float)))
    return comparable and bool(ORDERS[name](value, wanted))
