"""The README's examples, run as they are written, and the manual's links."""

import asyncio
import os
import re
import signal
import subprocess
import sys
from contextlib import asynccontextmanager
from pathlib import Path

import pytest

import servers
from support.client import Client, eventually
from support.processes import environment_of

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCED = re.compile(r"^```\w*\n(.*?)^```$", re.MULTILINE | re.DOTALL)
# An example that is added to the README stops this module until it has a test.
START, CALLS, PYTHON, WITH_A_MODEL, ON_A_CLUSTER = FENCED.findall(PAGES[0].read_text())


class Terminal:
    """A shell in the checkout. Only the ports and the data folder differ from a reader's."""

    def __init__(self, folder):
        port, grpc_port = servers.free_ports(2)
        self.url, self._log = f"http://127.0.0.1:{port}", folder / "output"
        own = {"PORT": port, "GRPC_PORT": grpc_port, "URL": self.url, "DATA": folder / "data"}
        self.variables = {name: value for name, value in os.environ.items() if not name.startswith(("MAKE", "ARGS"))}
        self.variables |= {f"MEMSTREAM_{name}": str(value) for name, value in own.items()}

    async def run(self, text, program=("bash", "-ec")):
        command = [*program, text.replace("http://127.0.0.1:8480", self.url)]
        done = await asyncio.to_thread(
            subprocess.run, command, cwd=ROOT, env=self.variables, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    @asynccontextmanager
    async def serving(self, text):
        with self._log.open("wb") as log:
            shell = await asyncio.create_subprocess_exec(
                "bash", "-ec", text, cwd=ROOT, env=self.variables, stdout=log, stderr=log, start_new_session=True
            )
        api = Client(self.url)
        try:
            await eventually(lambda: "ready: " in self._log.read_text() or shell.returncode is not None, 120)
            assert shell.returncode is None, self._log.read_text()
            yield api
        finally:
            await api.http.aclose()
            if shell.returncode is None:
                os.killpg(shell.pid, signal.SIGKILL)
            await shell.wait()


@pytest.fixture
def terminal(tmp_path):
    return Terminal(tmp_path)


async def test_the_first_screen_gets_a_reader_to_a_fact_a_context_and_an_erasure(terminal):
    demo, run = START.splitlines()
    assert "superseded" in await terminal.run(demo)
    async with terminal.serving(run) as api:
        printed = await terminal.run(CALLS)
        assert printed.index("Busan") < printed.index("Oslo")
        assert "<title>Memstream" in (await api.http.get("/")).text
        assert "(outdated) user: I live in Oslo." in await terminal.run(PYTHON, (sys.executable, "-c"))
        assert await api.search("Where do I live?", "u1") == []


@pytest.mark.parametrize("line", WITH_A_MODEL.splitlines())
async def test_a_model_that_is_named_as_shown_is_asked(terminal, endpoint, line):
    terminal.variables["MEMSTREAM_LLM_BASE_URL"] = endpoint.url
    async with terminal.serving(line.replace("http://127.0.0.1:11434/v1", endpoint.url)):
        await terminal.run(CALLS)
    assert {request["model"] for request in endpoint.requests} == {"MODEL"}


async def test_the_same_calls_work_on_a_cluster(terminal, cluster, tmp_path):
    """The test run's own servers stand in for those of `make services`, whose fixed ports may be taken."""
    own = tmp_path / "env"
    own.write_text("".join(f"export {name}={value}\n" for name, value in environment_of(cluster).items()))
    line = ON_A_CLUSTER.replace("make services", "make --dry-run services").replace(".services/env", str(own))
    async with terminal.serving(line):
        assert "Busan" in await terminal.run(CALLS)
    assert not list(tmp_path.rglob("*.sqlite3"))


def anchors(page):
    headings = re.findall(r"^#+ (.+)$", FENCED.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    prose = re.sub(r"(?s)```.*?```", "", page.read_text())
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose):
        path, _, anchor = link.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere_and_the_readme_leads_to_every_page(page):
    assert [link for link in links(page) if not link[0].exists() or (link[1] and link[1] not in anchors(link[0]))] == []
    assert page in {PAGES[0], *(target for target, _ in links(PAGES[0]))}
