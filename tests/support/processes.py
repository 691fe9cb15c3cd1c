"""The installed `memstream` command, as separate processes."""

import asyncio
import os
import re
import sys
from pathlib import Path

from support.client import eventually

COMMAND = str(Path(sys.executable).with_name("memstream"))


def environment_of(settings):
    return {f"MEMSTREAM_{name.upper()}": str(value) for name, value in settings.items() if name != "timing"}


def environment(settings):
    return os.environ | {"MEMSTREAM_GRPC_PORT": "0"} | environment_of(settings)


async def memstream(*arguments, **settings):
    """Runs to its end, and returns the exit code, the output and the errors."""
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(
        COMMAND, *map(str, arguments), env=environment(settings), stdout=pipe, stderr=pipe
    )
    try:
        output, errors = await process.communicate()
    finally:
        if process.returncode is None:
            process.kill()
    return process.returncode, output.decode(), errors.decode()


class Process:
    async def start(self, arguments, settings, log):
        self._log = log
        with log.open("wb") as output:
            self._process = await asyncio.create_subprocess_exec(
                COMMAND, *arguments, env=environment(settings), stdout=output, stderr=output, cwd=log.parent
            )
        await eventually(lambda: "ready: " in self.output or self._process.returncode is not None, 120)
        assert self._process.returncode is None, self.output
        self.url = next(iter(re.findall(r"ready: (http://[^;]+)", self.output)), None)

    @property
    def niceness(self):
        return os.getpriority(os.PRIO_PROCESS, self._process.pid)

    @property
    def output(self):
        return self._log.read_text()

    async def stop(self):
        self._process.terminate()
        return await self._process.wait()

    async def kill(self):
        if self._process.returncode is None:
            self._process.kill()
        await self._process.wait()
