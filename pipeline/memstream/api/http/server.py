"""Serving an app inside a process that does other things too."""

import asyncio
import socket
import ssl
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path

import uvicorn
from fastapi import FastAPI

from memstream.errors import Misconfigured
from memstream.settings import Settings


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Leaves signals to the process, which has to drain its stages too."""
        yield


def listen(host: str, port: int) -> socket.socket:
    """Binds the port. It is called before anything else starts, so that a port in use fails at once."""
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise Misconfigured(f"cannot listen on {host}:{port}: {error.strerror}") from error
    # Accepted sockets inherit it. Without it a reply's body waits 40 ms for the acknowledgement of its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def check_certificate(settings: Settings) -> tuple[Path, Path] | None:
    """The certificate and its key, if the ports are to use TLS."""
    if not (settings.tls_cert_file and settings.tls_key_file):
        return None
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(settings.tls_cert_file, settings.tls_key_file, "")
    except OSError as error:
        raise Misconfigured(f"cannot load --tls-cert-file with --tls-key-file: {error}") from None
    return settings.tls_cert_file, settings.tls_key_file


@asynccontextmanager
async def serving(app: FastAPI, listener: socket.socket, tls: tuple[Path, Path] | None = None) -> AsyncIterator[str]:
    """Serves the app within the context, and yields its URL."""
    config = uvicorn.Config(
        app,
        access_log=False,  # query strings hold user ids
        log_config=None,
        lifespan="off",
        ws="none",
        ssl_certfile=tls[0] if tls else None,
        ssl_keyfile=tls[1] if tls else None,
        timeout_keep_alive=75,
        timeout_graceful_shutdown=5,
    )
    server = _Server(config)
    host, port = listener.getsockname()[:2]
    task = asyncio.create_task(server.serve([listener]))
    try:
        yield ("https" if tls else "http") + (f"://[{host}]:{port}" if ":" in host else f"://{host}:{port}")
    finally:
        server.should_exit = True
        await task
