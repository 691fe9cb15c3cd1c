"""--weaviate-ca-file reaches Weaviate's client, and nothing else in the process."""

import asyncio
import os
import ssl
from dataclasses import replace

import pytest
import trustme

from memstream.errors import Unavailable
from memstream.settings import Settings
from memstream.store.weaviate.client import connect

META = b'{"version": "1.38.11"}'


@pytest.fixture
async def server(tmp_path):
    """Settings for a stand-in under a private CA, and each request's head with the environment at that moment."""
    authority, context, seen = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH), []
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(ca_file := tmp_path / "ca.pem")

    async def answer(reader, writer):
        seen.append((await reader.readuntil(b"\r\n\r\n"), dict(os.environ)))
        writer.write(b"HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: %d\r\n\r\n%s" % (len(META), META))
        writer.close()

    async with await asyncio.start_server(answer, "127.0.0.1", 0, ssl=context) as listening:
        port = listening.sockets[0].getsockname()[1]
        url = f"https://127.0.0.1:{port}"
        yield Settings(weaviate=url, weaviate_grpc_port=1, weaviate_api_key="k", weaviate_ca_file=ca_file), seen


async def test_the_ca_is_trusted_without_touching_the_environment(server):
    (settings, seen), before = server, dict(os.environ)
    async with connect(settings) as client:
        assert (await client.get_meta())["version"] == "1.38.11"
    assert [(b"Bearer k" in head, environment == before) for head, environment in seen] == [(True, True)] * 2


async def test_another_client_in_the_process_does_not_trust_it(server):
    settings, _ = server
    async with connect(settings):
        with pytest.raises(Unavailable):
            async with connect(replace(settings, weaviate_ca_file=None)):
                pass
