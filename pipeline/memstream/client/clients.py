"""The two clients. They differ only in how they wait."""

import asyncio
import os
import re
import ssl
import time
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from dataclasses import replace
from typing import Generic, Self, TypeVar

import httpx

from memstream.client.calls import Methods
from memstream.client.methods import Awaiting, Blocking, Page, T
from memstream.client.retries import Attempts
from memstream.client.wire import Call, Paging, R

DEFAULT_URL = "http://127.0.0.1:8480"
_CONNECT_SECONDS = 5.0

Http = TypeVar("Http", httpx.Client, httpx.AsyncClient)


class _Base(Methods, Generic[Http]):
    _http_class: type[Http]

    def __init__(
        self,
        url: str | None = None,
        *,
        api_key: str | None = None,
        ca_file: str | os.PathLike[str] | None = None,
        timeout: float | None = 60.0,
        retries: int = 5,
    ) -> None:
        """The first three default to MEMSTREAM_URL, MEMSTREAM_API_KEY and MEMSTREAM_CA_FILE, as the command's do."""
        url = (os.environ.get("MEMSTREAM_URL") or DEFAULT_URL) if url is None else url
        key = (os.environ.get("MEMSTREAM_API_KEY", "") if api_key is None else api_key).strip()
        ca_file = ca_file or os.environ.get("MEMSTREAM_CA_FILE")
        if not re.match(r"https?://[^/\s]", url):
            raise ValueError("url must start with http:// or https://")
        if not re.fullmatch(r"[!-~]*", key):  # httpx's own error would quote the key
            raise ValueError("api_key must be printable ASCII with no spaces")
        self._retries = retries
        self._http: Http = self._http_class(
            base_url=url,
            headers={"Authorization": f"Bearer {key}"} if key else None,
            verify=ssl.create_default_context(cafile=ca_file) if ca_file else True,
            timeout=httpx.Timeout(timeout, connect=min(timeout or _CONNECT_SECONDS, _CONNECT_SECONDS)),
        )


class Client(_Base[httpx.Client], Blocking):
    """Keeps its connections open, and may be shared between threads."""

    _http_class = httpx.Client

    def send(self, call: Call[R]) -> R:
        """What every method does. It also takes the `call` of an error, whose ids are already fixed."""
        request, attempts = call.request(self._http), Attempts(call, self._retries)
        while isinstance(result := attempts.after(self._attempt(request)), float):
            time.sleep(result)
        return result

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _attempt(self, request: httpx.Request) -> httpx.Response | httpx.RequestError:
        try:
            return self._http.send(request)
        except httpx.RequestError as error:
            return error

    def _walk(self, call: Paging[Page], items: Callable[[Page], Iterable[T]]) -> Iterator[T]:
        while True:
            yield from items(page := self.send(call))
            if not page.next_cursor:
                return
            call = replace(call, cursor=page.next_cursor)


class AsyncClient(_Base[httpx.AsyncClient], Awaiting):
    """The same calls for asyncio."""

    _http_class = httpx.AsyncClient

    async def send(self, call: Call[R]) -> R:
        request, attempts = call.request(self._http), Attempts(call, self._retries)
        while isinstance(result := attempts.after(await self._attempt(request)), float):
            await asyncio.sleep(result)
        return result

    async def aclose(self) -> None:
        await self._http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *error: object) -> None:
        await self.aclose()

    async def _attempt(self, request: httpx.Request) -> httpx.Response | httpx.RequestError:
        try:
            return await self._http.send(request)
        except httpx.RequestError as error:
            return error

    async def _walk(self, call: Paging[Page], items: Callable[[Page], Iterable[T]]) -> AsyncIterator[T]:
        while True:
            for item in items(page := await self.send(call)):
                yield item
            if not page.next_cursor:
                return
            call = replace(call, cursor=page.next_cursor)
