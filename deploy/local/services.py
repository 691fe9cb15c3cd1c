"""Start or stop a local Kafka and Weaviate in the background: `services.py start|stop|build`."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import servers

STATE = Path(__file__).resolve().parents[2] / ".services"
SERVERS: dict[str, Callable[[Path], servers.Server]] = {
    "kafka": lambda folder: servers.kafka(folder, 9092, 9093),
    "weaviate": lambda folder: servers.weaviate(folder, [8080, 50051, 7946, 7947, 8300, 8301]),
}


def _identity(pid: int) -> str:
    """Start time and command. A process id alone can have been given to something else since."""
    command = ["ps", "-o", "lstart=,comm=", "-p", str(pid)]
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip()


def _running(name: str) -> int | None:
    file = STATE / name / "process"
    pid, _, identity = file.read_text().partition(" ") if file.exists() else ("", "", "")
    return int(pid) if identity and _identity(int(pid)) == identity else None


def start() -> None:
    settings: dict[str, str | int] = {}
    for name, define in SERVERS.items():
        server = define(STATE / name)
        if not _running(name):
            server.start(detached=True)
            assert server.process
            (STATE / name / "process").write_text(f"{server.process.pid} {_identity(server.process.pid)}")
        settings |= server.settings
        print(f"{name} is running at {server.settings[name]}")
    (STATE / "env").write_text("".join(f"export MEMSTREAM_{key.upper()}={value}\n" for key, value in settings.items()))
    print("To use them: . .services/env    To stop them: make services-stop")


def stop() -> None:
    for name in SERVERS:
        if pid := _running(name):
            os.kill(pid, signal.SIGTERM)
            deadline = time.monotonic() + 60
            while _running(name) and time.monotonic() < deadline:
                time.sleep(0.2)
            print(f"{name} has stopped" if not _running(name) else f"{name} (process {pid}) is still stopping")


def build() -> None:
    """For `make test`: what cannot be built is left out, except in CI."""
    for builder in (servers.kafka_libraries, servers.weaviate_binary, servers.grpcurl_binary, servers.registry_jar):
        try:
            builder()
        except servers.MissingTool as error:
            if os.environ.get("CI"):
                raise
            print(f"{error}. Its tests will be left out.")


if __name__ == "__main__":
    commands = {"start": start, "stop": stop, "build": build}
    if len(sys.argv) != 2 or sys.argv[1] not in commands:
        sys.exit(__doc__)
    try:
        commands[sys.argv[1]]()
    except (servers.MissingTool, RuntimeError) as error:
        sys.exit(str(error))
