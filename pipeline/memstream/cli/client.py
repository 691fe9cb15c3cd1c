"""Talking to a running service, for the commands that do."""

import json
import re
import ssl
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache, wraps
from typing import Any
from urllib.parse import quote

import click
import httpx

from memstream.cli.options import option
from memstream.settings import DEFAULT_PORT

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]+")

user_option = option("user", "Whose memory.", required=True)
json_option = click.option("--json", "as_json", is_flag=True, envvar="MEMSTREAM_JSON", help="Print JSON.")


@dataclass(frozen=True)
class Api:
    """A command's connection to the HTTP API, and its output format."""

    url: str
    api_key: str | None = field(repr=False)
    ca_file: str | None
    as_json: bool

    def call(self, method: str, path: str, body: Any = None, **params: Any) -> Any:
        """Returns the reply's JSON."""
        return self.request(method, path, body, **params).json()

    def request(self, method: str, path: str, body: Any = None, **params: Any) -> httpx.Response:
        with self.stream(method, path, body, **params) as reply:
            reply.read()
            return reply

    @contextmanager
    def stream(
        self, method: str, path: str, body: Any = None, *, accept: Any = (), **params: Any
    ) -> Iterator[httpx.Response]:
        """A bytes body is sent as it is. `accept` lists error statuses to return, not raise. A 429 is retried."""
        url, address = self.url, self.url.rstrip("/") + path
        authorization = {"Authorization": f"Bearer {self.api_key.strip()}"} if self.api_key else {}
        request: dict[str, Any] = {
            "params": without_none(params),
            "content": body if body is None or isinstance(body, bytes) else json.dumps(body),
            "headers": {"Content-Type": "application/json"} | authorization,
            "timeout": httpx.Timeout(700, connect=10),
        }
        try:
            while True:
                with httpx.stream(method, address, **request, verify=_ssl_context(self.ca_file)) as reply:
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

    def paginate(self, path: str, key: str, **params: Any) -> Iterator[Any]:
        """Yields the items under `key` of every page."""
        cursor: str | None = ""
        while cursor is not None:
            page = self.call("GET", path, **params, cursor=cursor)
            yield from page[key]
            cursor = page.get("next_cursor")

    def show(self, value: Any, lines: Callable[[Any], Iterable[str]], otherwise: str = "nothing found") -> None:
        """Prints `value` with --json, or else `lines(value)`, or `otherwise` if there are none."""
        echo_json(value) if self.as_json else click.echo("\n".join(lines(value)) or otherwise)


def pass_api(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the connection options and --json to a command, and passes them as an `Api` in its first argument."""

    @option("url", "The service.", default=f"http://127.0.0.1:{DEFAULT_PORT}")
    @option("api_key", "If the service has keys.")
    @option("ca_file", "CA certificates, if its own is not a public one.", type=click.Path(exists=True))
    @json_option
    @wraps(command)
    def callback(url: str, api_key: str | None, ca_file: str | None, as_json: bool, **options: Any) -> None:
        command(Api(url, api_key, ca_file, as_json), **options)

    return callback


@cache
def _ssl_context(ca_file: str | None) -> ssl.SSLContext:
    return ssl.create_default_context(cafile=ca_file) if ca_file else httpx.create_ssl_context()


def without_none(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def segment(id: str) -> str:
    if not id.strip("./"):
        raise click.UsageError("an id cannot be empty")
    return quote(id, safe="")


def echo_json(value: Any) -> None:
    click.echo(json.dumps(value, ensure_ascii=False, indent=2))


def one_line(text: str, limit: int = 200) -> str:
    """Truncates text and replaces its control characters, so that stored text cannot move a terminal's cursor."""
    text = _CONTROL.sub(" ", text)
    return text if len(text) <= limit else f"{text[: limit - 1]}…"
