import asyncio
import gc
import os
import shutil
import tempfile
import uuid
from contextlib import ExitStack, contextmanager
from pathlib import Path

os.environ["HF_HUB_OFFLINE"] = "1"  # tests talk to loopback only; `make test` has fetched the embedder
for _name in [name for name in os.environ if name.startswith(("MEMSTREAM_", "OPENAI_", "OTEL_"))]:
    del os.environ[_name]

import pytest  # noqa: E402
import trustme  # noqa: E402
from hypothesis import settings as hypothesis_settings  # noqa: E402

import servers  # noqa: E402
import tools  # noqa: E402
from memstream.api.grpc.server import serving_grpc  # noqa: E402
from memstream.api.http.app import create_app  # noqa: E402
from memstream.api.http.server import listen, serving  # noqa: E402
from memstream.api.service.base import open_service  # noqa: E402
from memstream.runtime.node import run_node  # noqa: E402
from memstream.settings import Settings  # noqa: E402
from support.client import Client  # noqa: E402
from support.endpoint import Endpoint  # noqa: E402
from support.processes import Process  # noqa: E402
from support.shared_servers import shared, stop_all  # noqa: E402
from support.story import Story  # noqa: E402
from support.timing import SHORT_LEASE, timing  # noqa: E402

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
hypothesis_settings.load_profile("seeded")


SERVER_FIXTURES = {
    "kafka",
    "weaviate",
    "launch",
    "server_builds",
    "tool",
    "grpcurl",
    "spawn",
    "start",
    "endpoint",
    "terminal",
}
SERVER_PARAMETERS = {"cluster", "kafka", "weaviate", "sharded weaviate"}


def pytest_configure(config):
    config.is_first_process = not hasattr(config, "workerinput")
    if config.is_first_process:
        folder = os.environ["TEST_SERVERS_FOLDER"] = tempfile.mkdtemp(prefix="memstream-tests-")
        # No test needs a public CA, and loading them all costs each HTTP client 35 ms.
        trustme.CA().cert_pem.write_to_path(ca_file := Path(folder, "ca.pem"))
        os.environ["SSL_CERT_FILE"] = str(ca_file)
    else:  # a port is drawn some time before it is bound, so each process draws from a range of its own
        number, count = int(config.workerinput["workerid"][2:]), config.workerinput["workercount"]
        size = len(servers.PORTS) // count
        servers.PORTS = servers.PORTS[number % count * size :][:size]
    config.servers_folder = Path(os.environ["TEST_SERVERS_FOLDER"])


def pytest_unconfigure(config):
    if config.is_first_process:
        stop_all(config.servers_folder)
        shutil.rmtree(config.servers_folder, ignore_errors=True)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Marks the tests that need a server, by their fixtures and parameters."""
    for item in items:
        names_one = hasattr(item, "callspec") and SERVER_PARAMETERS.intersection(item.callspec.id.split("-"))
        if names_one or SERVER_FIXTURES.intersection(item.fixturenames):
            item.add_marker("server")


def pytest_collection_finish():
    """As `memstream serve` does. Otherwise each full collection walks every imported module and collected test."""
    gc.freeze()
    gc.set_threshold(20_000, 20, 50)


def needing_tools(make, *arguments):
    """A missing tool fails in CI, and elsewhere says what to install."""
    try:
        return make(*arguments)
    except servers.MissingTool as missing:
        return (pytest.fail if os.environ.get("CI") else pytest.skip)(f"left out: {missing}")


@pytest.fixture(scope="session")
def grpcurl():
    return needing_tools(servers.grpcurl_binary)


@pytest.fixture(scope="session")
def tool():
    """A program's path."""
    return lambda program: str(needing_tools(tools.find, program))


@pytest.fixture
def launch(tmp_path_factory):
    """Starts a real server for this test alone."""
    with launcher(tmp_path_factory) as start:
        yield start


@pytest.fixture(scope="module")
def launch_for_module(tmp_path_factory):
    with launcher(tmp_path_factory) as start:
        yield start


@contextmanager
def launcher(tmp_path_factory):
    with ExitStack() as stack:

        def start(define, *arguments):
            server = needing_tools(define, tmp_path_factory.mktemp(define.__name__), *arguments)
            stack.callback(server.stop, grace=0)
            server.start()
            return server

        yield start


def shared_server(request, name, define):
    assert request.node.get_closest_marker("server"), "this test needs the mark `server`"
    return needing_tools(shared, request.config.servers_folder, name, define)


@pytest.fixture
def kafka(request):
    """Shared by the whole run. A test that stops or pauses a server launches its own."""
    return shared_server(request, "kafka", lambda folder: servers.kafka(folder, *servers.free_ports(2)))


@pytest.fixture
def weaviate(request):
    return shared_server(request, "weaviate", lambda folder: servers.weaviate(folder, servers.free_ports(6)))


@pytest.fixture
def server_builds():
    """For a test that starts its servers by other means. It says what to install if they cannot be built."""
    needing_tools(servers.kafka_libraries)
    needing_tools(servers.weaviate_binary)


@pytest.fixture
def own_kafka(launch):
    return launch(servers.kafka, *servers.free_ports(2))


@pytest.fixture
def own_weaviate(launch):
    return launch(servers.weaviate, servers.free_ports(6))


@pytest.fixture
def embedded(tmp_path):
    """Settings for a namespace of this test's own."""
    return {"data": tmp_path / "data", "namespace": f"t{uuid.uuid4().hex[:12]}", "partitions": 2, "timing": timing()}


@pytest.fixture
def cluster(embedded, kafka, weaviate):
    return embedded | kafka.settings | weaviate.settings | {"timing": timing(**SHORT_LEASE)}


@pytest.fixture(params=["embedded", "cluster"])
def anywhere(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
async def endpoint():
    endpoint = Endpoint()
    await endpoint.start()
    yield endpoint
    await endpoint.stop()


class Running(Client):
    """What `memstream serve` runs, in this process."""

    async def stop(self):
        self.stopping.set()
        await self.task
        await self.http.aclose()


@pytest.fixture
async def start(embedded, endpoint, monkeypatch):
    """`await start(**settings)`. It takes `endpoint` so that the endpoint outlives it."""
    running = []
    monkeypatch.setattr("memstream.retrieval.cache.users.ALWAYS_WHOLE", 0)  # so with `cache_mb=0`, users are paged

    async def start(*, stages=None, **settings):
        ready, stopping = asyncio.Future(), asyncio.Event()

        async def serve():
            async with run_node(Settings(**embedded | settings), *([] if stages is None else [stages])) as node:
                with listen("127.0.0.1", 0) as listener:
                    async with (
                        open_service(node) as service,
                        serving(create_app(node, service), listener) as url,
                        serving_grpc(service, "127.0.0.1", 0) as address,
                    ):
                        ready.set_result((url, {"node": node, "service": service, "grpc_address": address}))
                        await stopping.wait()

        task = asyncio.create_task(serve())
        await asyncio.wait([task, ready], return_when=asyncio.FIRST_COMPLETED)
        url, parts = (ready if ready.done() else task).result()
        running.append(Running(url))
        vars(running[-1]).update(parts, task=task, stopping=stopping)
        return running[-1]

    yield start
    await asyncio.gather(*(each.stop() for each in running))


@pytest.fixture
async def api(start):
    """The default: embedded, with no language model."""
    return await start()


@pytest.fixture
async def modelled(start, endpoint):
    return await start(**endpoint.as_model)


@pytest.fixture
def story(modelled, endpoint):
    return Story(modelled, endpoint)


@pytest.fixture
async def spawn(tmp_path):
    processes = []

    async def spawn(*arguments, **settings):
        processes.append(process := Process())
        await process.start(arguments, settings, tmp_path / f"process-{len(processes)}.log")
        return process

    yield spawn
    for process in processes:
        await process.kill()
        print(process.output)
