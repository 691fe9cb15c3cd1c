"""From a record's document to a turn event. Pure."""

from collections.abc import Mapping
from typing import Any

import jmespath
from jmespath.exceptions import JMESPathError

from memstream.errors import Unprocessable
from memstream.sources.file import Source


def mapped(source: Source, document: dict[str, Any], *, is_tombstone: bool) -> dict[str, Any] | None:
    """The fields of a turn event, or None if the source skips this record."""
    if is_tombstone:
        return source.tombstone and _fields(source.tombstone, document) | {"op": "delete"}
    if source.value:
        document = document | {"value": _evaluated("value", source.value, document)}
    if source.filter and not _is_true(_evaluated("filter", source.filter, document)):
        return None
    return _fields(source.turn, document)


def _fields(expressions: Mapping[str, str], document: dict[str, Any]) -> dict[str, Any]:
    found = {name: _evaluated(name, expression, document) for name, expression in expressions.items()}
    if "tenant" in found and found["tenant"] in (None, ""):  # or one tenant's text would land in the default one
        raise Unprocessable("tenant: the record has none")
    return {name: value for name, value in found.items() if value is not None}


def _evaluated(field: str, expression: str, document: dict[str, Any]) -> Any:
    try:
        return jmespath.search(expression, document)
    except (JMESPathError, TypeError, RecursionError) as error:  # its text would quote the record
        raise Unprocessable(f"{field}: its expression fails on this record ({type(error).__name__})") from None


def _is_true(value: Any) -> bool:
    """In JMESPath, zero is true."""
    return value is not False and value not in (None, "", [], {})
