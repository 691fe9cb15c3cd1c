"""The `memstream` command, as separate processes.

Each is forked from one that has only imported the code, which takes longer than most commands do. The tests of the
README, of packaging and of faults start the installed command itself.
"""

import asyncio
import multiprocessing
import os
import re
import sys
import tempfile
from pathlib import Path

from memstream.cli.main import main
from support.client import eventually

COMMAND = str(Path(sys.executable).with_name("memstream"))
PRELOADED = [
    "cli.main",
    "api.http.app",
    "api.http.routes",
    "api.grpc.server",
    "log.kafka",
    "store.weaviate",
    "models.chat",
]

forking = multiprocessing.get_context("forkserver")
forking.set_forkserver_preload(["__main__", "pytest", *(f"memstream.{name}" for name in PRELOADED)])


def environment_of(settings):
    return {f"MEMSTREAM_{name.upper()}": str(value) for name, value in settings.items() if name != "timing"}


def environment(settings):
    return os.environ | {"MEMSTREAM_GRPC_PORT": "0"} | environment_of(settings)


def run_command(arguments, variables, folder, output, errors):
    os.environ.clear()
    os.environ.update(variables)
    os.chdir(folder)
    for descriptor, file in ((1, output), (2, errors)):
        os.dup2(os.open(file, os.O_WRONLY | os.O_APPEND), descriptor)
    main(arguments, prog_name="memstream")


class Process:
    async def fork(self, arguments, settings, folder, output, errors):
        output.write_bytes(b"")
        errors.write_bytes(b"")
        given = (list(map(str, arguments)), environment(settings), folder, output, errors)
        self._process = forking.Process(target=run_command, args=given, daemon=True)
        await asyncio.to_thread(self._process.start)

    async def start(self, arguments, settings, log):
        self._log = log
        await self.fork(arguments, settings, log.parent, log, log)
        await eventually(lambda: "ready: " in self.output or self._process.exitcode is not None, 120)
        assert self._process.exitcode is None, self.output
        self.url = next(iter(re.findall(r"ready: (http://[^;]+)", self.output)), None)

    @property
    def niceness(self):
        return os.getpriority(os.PRIO_PROCESS, self._process.pid)

    @property
    def output(self):
        return self._log.read_text()

    async def wait(self):
        while self._process.exitcode is None:
            await asyncio.sleep(0.01)
        return self._process.exitcode

    async def stop(self):
        self._process.terminate()
        return await self.wait()

    async def kill(self):
        self._process.kill()
        await self.wait()


async def memstream(*arguments, **settings):
    """Runs to its end, and returns the exit code, the output and the errors."""
    with tempfile.TemporaryDirectory() as folder:
        output, errors, process = Path(folder, "output"), Path(folder, "errors"), Process()
        await process.fork(arguments, settings, Path.cwd(), output, errors)
        try:
            return await process.wait(), output.read_bytes().decode(), errors.read_bytes().decode()
        finally:
            await process.kill()
