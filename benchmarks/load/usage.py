"""What processes use, from Linux's /proc, and where one spends its time."""

import os
import shutil
import signal
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path


def cpu_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


class CpuMeter:
    """Processor seconds by name, summed over the blocks that it has measured."""

    def __init__(self, pids: Mapping[str, int]) -> None:
        self._pids = pids
        self.seconds: defaultdict[str, float] = defaultdict(float)

    @contextmanager
    def measuring(self) -> Iterator[None]:
        before = {name: cpu_seconds(pid) for name, pid in self._pids.items()}
        yield
        for name, pid in self._pids.items():
            self.seconds[name] += cpu_seconds(pid) - before[name]


def find_py_spy() -> str | None:
    return shutil.which("py-spy") or shutil.which("py-spy", path=Path(sys.executable).parent)


@contextmanager
def profiled(pid: int, file: Path) -> Iterator[None]:
    """Samples the process with py-spy, without pausing it, and writes its stacks in the folded format."""
    options = ["--pid", str(pid), "--output", str(file), "--format", "raw", "--threads", "--nonblocking"]
    with subprocess.Popen([str(find_py_spy()), "record", *options], stdout=subprocess.DEVNULL) as spy:
        try:
            yield
        finally:
            spy.send_signal(signal.SIGINT)
