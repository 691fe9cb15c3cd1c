"""A connection to Weaviate, and its errors as ours."""

import os
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import grpc
import httpx
import weaviate
from weaviate.classes.init import AdditionalConfig, Auth
from weaviate.config import GrpcConfig
from weaviate.exceptions import WeaviateBaseError

from memstream.errors import Misconfigured, Unavailable
from memstream.settings import Settings

READ_DEADLINE = 10.0  # without it, the client retries a search for over a minute
_CA_VARIABLE = "SSL_CERT_FILE"


@contextmanager
def weaviate_errors() -> Iterator[None]:
    try:
        yield
    except TimeoutError as error:
        raise Unavailable(f"Weaviate's gRPC port gave no answer in {READ_DEADLINE:.0f} s") from error
    except (WeaviateBaseError, httpx.HTTPError, grpc.RpcError, OSError) as error:
        raise Unavailable(f"Weaviate: {type(error).__name__}: {' '.join(str(error).split())[:300]}") from error


def _config(ca_file: Path | None) -> AdditionalConfig:
    if not ca_file:
        return AdditionalConfig()
    if not ca_file.is_file():
        raise Misconfigured(f"--weaviate-ca-file: {ca_file} is not a file")
    credentials = grpc.ssl_channel_credentials(ca_file.read_bytes())
    return AdditionalConfig(trust_env=True, grpc_config=GrpcConfig(credentials=credentials))


@contextmanager
def _trusting(ca_file: Path | None) -> Iterator[None]:
    """Sets the CA variable, the HTTP client's only source for one, and restores it so other clients do not see it."""
    before = os.environ.get(_CA_VARIABLE)
    if ca_file:
        os.environ[_CA_VARIABLE] = str(ca_file)
    try:
        yield
    finally:
        os.environ.pop(_CA_VARIABLE, None)
        if before is not None:
            os.environ[_CA_VARIABLE] = before


@asynccontextmanager
async def connect(settings: Settings) -> AsyncIterator[weaviate.WeaviateAsyncClient]:
    url = urlsplit(settings.weaviate or "")
    secure, host = url.scheme == "https", url.hostname or ""
    client = weaviate.use_async_with_custom(
        http_host=host,
        http_port=url.port or (443 if secure else 80),
        http_secure=secure,
        grpc_host=settings.weaviate_grpc_host or host,
        grpc_port=settings.weaviate_grpc_port,
        grpc_secure=secure,
        auth_credentials=Auth.api_key(settings.weaviate_api_key) if settings.weaviate_api_key else None,
        additional_config=_config(settings.weaviate_ca_file),
        skip_init_checks=True,  # they ask the package index for the client's newest version
    )
    try:
        with weaviate_errors(), _trusting(settings.weaviate_ca_file):
            await client.connect()
        yield client
    finally:
        await client.close()
