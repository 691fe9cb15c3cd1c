import asyncio
import os
import uuid

os.environ["HF_HUB_OFFLINE"] = "1"  # tests talk to loopback only; `make test` has fetched the embedder
for _name in [name for name in os.environ if name.startswith(("MEMSTREAM_", "OPENAI_"))]:
    del os.environ[_name]

import pytest  # noqa: E402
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

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
hypothesis_settings.load_profile("seeded")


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


@pytest.fixture(scope="session")
def launch(tmp_path_factory):
    """Starts a real server for the rest of the run."""
    started = []

    def start(define, *arguments):
        server = needing_tools(define, tmp_path_factory.mktemp(define.__name__), *arguments)
        started.append(server)
        server.start()
        return server

    yield start
    for server in started:
        server.stop(grace=0)


@pytest.fixture(scope="session")
def kafka(launch):
    return launch(servers.kafka, *servers.free_ports(2))


@pytest.fixture(scope="session")
def weaviate(launch):
    return launch(servers.weaviate, servers.free_ports(6))


@pytest.fixture
def embedded(tmp_path):
    """Settings for a namespace of this test's own."""
    return {"data": tmp_path / "data", "namespace": f"t{uuid.uuid4().hex[:12]}", "partitions": 2}


@pytest.fixture
def cluster(embedded, kafka, weaviate):
    return embedded | kafka.settings | weaviate.settings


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
async def start(embedded, endpoint):
    """`await start(**settings)`. It takes `endpoint` so that the endpoint outlives it."""
    running = []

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
