"""`memstream test`."""

import json
from collections.abc import Iterator
from typing import Annotated, Any, Self, TextIO

import click
import yaml
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from memstream.cli.client import Api, one_line, pass_api
from memstream.cli.options import option
from memstream.memory.input.turns import lower_keys
from memstream.memory.wire import describe
from memstream.text.terms import fold

MAX_FILE_CHARS = 4_000_000

_StringList = Annotated[
    list[Annotated[str, Field(pattern=r"\S")]], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)
]


class Expectation(BaseModel):
    """One check. Unknown keys are refused, because a misspelt one would make a check that cannot fail."""

    model_config = ConfigDict(extra="forbid", str_max_length=MAX_FILE_CHARS)  # also refuses a lone surrogate

    user_id: str | None = None
    query: str
    finds: _StringList = Field([])
    excludes: _StringList = Field([], alias="not")
    limit: int = 5
    kinds: _StringList | None = None
    types: _StringList | None = None
    session_id: str | None = None
    as_of: str | None = None
    known_at: str | None = None
    now: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _lower_keys(cls, fields: Any) -> Any:
        return lower_keys(fields)

    @model_validator(mode="after")
    def _expects_something(self) -> Self:
        if not self.finds and not self.excludes:
            raise ValueError("give `finds`, `not` or both")
        return self


@click.command("test")
@click.argument("file", type=click.File(encoding="utf-8-sig"))
@option("user", "Whose memory, where an expectation has no user_id.")
@pass_api
def test(api: Api, file: TextIO, user: str | None) -> None:
    """Check that queries find what FILE expects and not what it rules out. Exits with 1 if one does not.

    \b
    FILE is a YAML or JSON list:
      - user_id: u1
        query: Where do I live?
        finds: Busan
        not: Oslo
    """
    checks = [_check(api, expectation, user) for expectation in read_expectations(file, user)]
    failed = sum(not check["passed"] for check in checks)

    def lines(_: Any) -> Iterator[str]:
        for check in checks:
            yield from _lines(check)
        yield f"{len(checks) - failed} passed, {failed} failed"

    api.show({"passed": len(checks) - failed, "failed": failed, "checks": checks}, lines)
    if failed:
        raise SystemExit(1)


def read_expectations(file: TextIO, user: str | None) -> list[Expectation]:
    try:
        if len(text := file.read(MAX_FILE_CHARS + 1)) > MAX_FILE_CHARS:
            raise click.UsageError(f"{file.name} is over {MAX_FILE_CHARS:,} characters")
        listed = _parse(text)
    except UnicodeDecodeError:
        raise click.UsageError(f"{file.name} is not UTF-8; save it as UTF-8") from None
    except (yaml.YAMLError, RecursionError) as error:
        raise click.UsageError(f"{file.name} is not a YAML or JSON list: {error}") from None
    if not isinstance(listed, list) or not listed:
        raise click.UsageError(f"{file.name} must hold a list of expectations; see `memstream test --help`")
    expectations = []
    for number, fields in enumerate(listed, start=1):
        try:
            expectations.append(Expectation.model_validate(fields))
        except ValidationError as error:
            raise click.UsageError(f"expectation {number}: {describe(error)}") from None
        if not (expectations[-1].user_id or user):
            raise click.UsageError(f"expectation {number} has no user_id; add one, or give --user")
    return expectations


def _parse(text: str) -> Any:
    """Keeps values as strings, so that 007 and "no" survive. JSON goes first, as YAML misreads its escaped emoji."""
    try:
        return json.loads(text, parse_int=str, parse_float=str)
    except json.JSONDecodeError:
        return yaml.load(text.replace("\t", "  "), yaml.BaseLoader)


def _check(api: Api, expectation: Expectation, user: str | None) -> dict[str, Any]:
    """Runs one expectation. Results that are marked as outdated count for neither `finds` nor `not`."""
    body = expectation.model_dump(exclude={"finds", "excludes"}) | {"user_id": expectation.user_id or user}
    results = [result for result in api.call("POST", "/v1/search", body)["results"] if not result["outdated"]]

    def is_found(wanted: str) -> bool:
        return any(fold(wanted) in fold(each["text"]) or wanted in (each["id"], *each["sources"]) for each in results)

    missing = [wanted for wanted in expectation.finds if not is_found(wanted)]
    unwanted = [each for each in expectation.excludes if is_found(each)]
    outcome = {"passed": not missing and not unwanted, "missing": missing, "unwanted": unwanted}
    return {
        "user_id": body["user_id"],
        "query": expectation.query,
        **outcome,
        "results": [each["text"] for each in results],
    }


def _lines(check: dict[str, Any]) -> list[str]:
    faults = [f"did not find: {each}" for each in check["missing"]] + [f"found: {each}" for each in check["unwanted"]]
    faults += [f"result {number}: {text}" for number, text in enumerate(check["results"], start=1) if faults]
    return [
        one_line(f"{'ok  ' if check['passed'] else 'FAIL'}  {check['query']}"),
        *(one_line(f"      {f}") for f in faults),
    ]
