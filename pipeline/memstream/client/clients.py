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

from memstream.client import calls
from memstream.client.methods import Method, Page, Pager, T
from memstream.client.retries import Attempts
from memstream.client.wire import Call, R

DEFAULT_URL = "http://127.0.0.1:8480"
_CONNECT_SECONDS = 5.0

Http = TypeVar("Http", httpx.Client, httpx.AsyncClient)


class _Calls(Generic[Http]):
    publish = Method(calls.Publish)
    turn_status = Method(calls.TurnStatus)
    search = Method(calls.Search)
    context = Method(calls.Context)
    profile = Method(calls.Profile)
    trace = Method(calls.Trace)

    list_memories = Method(calls.ListMemories)
    iter_memories = Pager(calls.ListMemories, lambda page: page.memories)
    add_memory = Method(calls.AddMemory)
    get_memory = Method(calls.GetMemory)
    edit_memory = Method(calls.EditMemory)
    retract_memory = Method(calls.RetractMemory)
    revert_memory = Method(calls.RevertMemory)

    history = Method(calls.History)
    blame = Method(calls.Blame)
    diff_versions = Method(calls.DiffVersions)
    diff_times = Method(calls.DiffTimes)
    log = Method(calls.Log)
    iter_log = Pager(calls.Log, lambda page: page.versions)
    list_proposals = Method(calls.ListProposals)
    iter_proposals = Pager(calls.ListProposals, lambda page: page.proposals)
    approve = Method(calls.Approve)
    reject = Method(calls.Reject)

    graph = Method(calls.Graph)
    iter_graph = Pager(calls.Graph, lambda page: page.edges)
    links = Method(calls.Links)
    reflections = Method(calls.Reflections)

    list_blocks = Method(calls.ListBlocks)
    put_block = Method(calls.PutBlock)
    get_block = Method(calls.GetBlock)
    delete_block = Method(calls.DeleteBlock)
    block_history = Method(calls.BlockHistory)
    compact = Method(calls.Compact)
    list_tools = Method(calls.ListTools)
    call_tool = Method(calls.CallTool)
    note_command = Method(calls.NoteCommand)
    list_notes = Method(calls.ListNotes)
    note_history = Method(calls.NoteHistory)

    erase_user = Method(calls.EraseUser)
    erase_session = Method(calls.EraseSession)
    erase_speaker = Method(calls.EraseSpeaker)
    erase_memory = Method(calls.EraseMemory)
    erase_block = Method(calls.EraseBlock)
    erase_note = Method(calls.EraseNote)

    list_users = Method(calls.ListUsers)
    iter_users = Pager(calls.ListUsers, lambda page: page.users)
    export = Method(calls.Export)
    import_lines = Method(calls.Import)
    extract = Method(calls.Extract)
    list_dead_letters = Method(calls.ListDeadLetters)
    settle_dead_letters = Method(calls.SettleDeadLetters)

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


class Client(_Calls[httpx.Client]):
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

    def _walk(self, call: calls.Paging[Page], items: Callable[[Page], Iterable[T]]) -> Iterator[T]:
        while True:
            yield from items(page := self.send(call))
            if not page.next_cursor:
                return
            call = replace(call, cursor=page.next_cursor)


class AsyncClient(_Calls[httpx.AsyncClient]):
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

    async def _walk(self, call: calls.Paging[Page], items: Callable[[Page], Iterable[T]]) -> AsyncIterator[T]:
        while True:
            for item in items(page := await self.send(call)):
                yield item
            if not page.next_cursor:
                return
            call = replace(call, cursor=page.next_cursor)
