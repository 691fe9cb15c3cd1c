"""Talking to a running service, for the commands that do."""

import json
import re
import ssl
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any
from urllib.parse import quote

import click
import httpx

from memstream.cli.options import F, option
from memstream.settings import DEFAULT_PORT

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]+")


def client_options(command: F) -> F:
    def keep(context: click.Context, parameter: click.Parameter, value: str | None) -> None:
        context.meta[f"memstream.{parameter.name}"] = value

    kept = {"expose_value": False, "callback": keep}
    url = option("url", "The service.", default=f"http://127.0.0.1:{DEFAULT_PORT}")
    key = option("api_key", "If the service has keys.", **kept)
    ca = option("ca_file", "CA certificates, if its own is not a public one.", type=click.Path(exists=True), **kept)
    as_json = click.option("--json", "as_json", is_flag=True, envvar="MEMSTREAM_JSON", help="Print JSON.")
    return url(key(ca(as_json(command))))


user_option = option("user", "Whose memory.", required=True)


def call(url: str, method: str, path: str, body: Any = None, **params: Any) -> httpx.Response:
    with streamed(url, method, path, body, **params) as reply:
        reply.read()
        return reply


@contextmanager
def streamed(
    url: str, method: str, path: str, body: Any = None, *, accept: Any = (), **params: Any
) -> Iterator[httpx.Response]:
    """A body that is bytes is sent as it is. `accept` lists statuses that are no error. A 429 is waited out."""
    context = click.get_current_context(silent=True)
    key, ca_file = (context.meta.get(f"memstream.{name}") if context else None for name in ("api_key", "ca_file"))
    request: dict[str, Any] = {
        "params": {name: value for name, value in params.items() if value is not None},
        "content": body if body is None or isinstance(body, bytes) else json.dumps(body),
        "headers": {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {key.strip()}"} if key else {}),
        "timeout": httpx.Timeout(700, connect=10),
    }
    try:
        while True:
            with httpx.stream(method, url.rstrip("/") + path, **request, verify=_trust(ca_file)) as reply:
                if reply.is_success or reply.status_code in accept:
                    yield reply
                    return
                reply.read()
            if reply.status_code != 429 or not reply.headers.get("retry-after", "").isdigit():
                break
            time.sleep(int(reply.headers["retry-after"]))
    except (httpx.HTTPError, httpx.InvalidURL, ssl.SSLError, UnicodeError) as error:
        cause = "the API key cannot be sent" if isinstance(error, httpx.LocalProtocolError) else error
        raise click.ClickException(f"cannot reach {url}: {cause}. Is `memstream serve` running there?") from None
    is_problem = reply.headers.get("content-type") == "application/problem+json"
    detail = one_line(reply.json()["detail"], 2000) if is_problem else f"{url} answered {reply.status_code}"
    raise click.ClickException(detail + " (--api-key, or MEMSTREAM_API_KEY)" * (reply.status_code == 401))


@cache
def _trust(ca_file: str | None) -> ssl.SSLContext:
    return ssl.create_default_context(cafile=ca_file) if ca_file else httpx.create_ssl_context()


def pages(url: str, path: str, field: str, **params: Any) -> Iterator[Any]:
    cursor: str | None = ""
    while cursor is not None:
        page = call(url, "GET", path, **params, cursor=cursor).json()
        yield from page[field]
        cursor = page.get("next_cursor")


def segment(id: str) -> str:
    if not id.strip("./"):
        raise click.UsageError("an id cannot be empty")
    return quote(id, safe="")


def show(value: Any, as_json: bool, lines: Callable[[Any], list[str]], otherwise: str = "nothing found") -> None:
    echo_json(value) if as_json else click.echo("\n".join(lines(value)) or otherwise)


def echo_json(value: Any) -> None:
    click.echo(json.dumps(value, ensure_ascii=False, indent=2))


def one_line(text: str, limit: int = 200) -> str:
    """Stored text for a terminal, which must not be able to move its cursor."""
    text = _CONTROL.sub(" ", text)
    return text if len(text) <= limit else f"{text[: limit - 1]}…"
