"""Talking to a running service, for the commands that do."""

import json
import re
from typing import Any

import click
import httpx

from memstream.cli.options import F, option
from memstream.settings import DEFAULT_PORT

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]+")


def client_options(command: F) -> F:
    url = option("url", "The service.", default=f"http://127.0.0.1:{DEFAULT_PORT}")
    as_json = click.option("--json", "as_json", is_flag=True, envvar="MEMSTREAM_JSON", help="Print JSON.")
    return url(as_json(command))


def call(url: str, method: str, path: str, body: Any = None, **params: Any) -> httpx.Response:
    try:
        reply = httpx.request(
            method,
            url.rstrip("/") + path,
            params=params,
            content=None if body is None else json.dumps(body),
            headers={"Content-Type": "application/json"},
            timeout=httpx.Timeout(700, connect=10),
        )
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise click.ClickException(f"cannot reach {url}: {error}. Is `memstream serve` running there?") from None
    if not reply.is_success:
        is_problem = reply.headers.get("content-type") == "application/problem+json"
        raise click.ClickException(reply.json()["detail"] if is_problem else f"{url} answered {reply.status_code}")
    return reply


def echo_json(value: Any) -> None:
    click.echo(json.dumps(value, ensure_ascii=False, indent=2))


def one_line(text: str, limit: int = 200) -> str:
    """Stored text for a terminal, which must not be able to move its cursor."""
    text = _CONTROL.sub(" ", text)
    return text if len(text) <= limit else f"{text[: limit - 1]}…"
