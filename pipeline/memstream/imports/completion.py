"""Applying --user and --date-order to a record, and suggesting them in errors that they would have prevented."""

import re
from datetime import datetime
from typing import Any

from memstream.errors import NewerFormat, Unprocessable
from memstream.imports.base import DateOrder, Options
from memstream.memory.wire import Model, validate

NO_USER = "say whose it is with --user"

_TIMES = ("timestamp", "expires_at")
_YEAR_LAST = re.compile(r"(?<![\d:./-])(\d\d?)([./-]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?!\d)")


def completed(fields: Any, options: Options) -> Any:
    if not isinstance(fields, dict):
        return fields
    fields = dict(fields)
    if options.user and fields.get("user_id") in (None, ""):
        fields["user_id"] = options.user
    for name in _TIMES:
        if options.date_order and isinstance(fields.get(name), str):
            fields[name] = _year_first(name, fields[name], options.date_order)
    return fields


def checked(model: type[Model], fields: Any, options: Options) -> Model:
    fields = completed(fields, options)
    try:
        return validate(model, fields)
    except (Unprocessable, NewerFormat) as error:
        raise Unprocessable(_with_advice(str(error), fields) if isinstance(fields, dict) else str(error)) from None


def _year_first(name: str, text: str, order: DateOrder) -> str:
    if not (found := _YEAR_LAST.search(text)):
        return text
    first, _, second, year = found.groups()
    pattern = ("%d %m " if order == "dmy" else "%m %d ") + ("%Y" if len(year) == 4 else "%y")
    try:
        day = datetime.strptime(f"{first} {second} {year} Z", f"{pattern} %z").date()
    except ValueError:
        raise Unprocessable(f"{name}: {text[:100]!r} is not a date with --date-order {order}") from None
    return text.replace(found[0], day.isoformat(), 1)


def _with_advice(fault: str, fields: dict[str, Any]) -> str:
    for name in _TIMES:
        value = fields.get(name)
        if isinstance(value, str) and (cause := re.search(f"(?:^|; ){name}: ", fault)):
            fault = f"{fault[: cause.end()]}{value[:100]!r} {fault[cause.end() :]}"
            if _YEAR_LAST.search(value):
                fault += "; or pass --date-order dmy (day first) or mdy (month first)"
    if fault.startswith("user_id: ") and fields.get("user_id") in (None, ""):
        fault += f"; {NO_USER}"
    return fault
