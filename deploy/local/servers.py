"""A real Kafka and a real Weaviate as plain processes, without Docker. `make services` and the tests both use this."""

import os
import random
import secrets
import shutil
import socket
import ssl
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path

KAFKA_VERSION = "4.3.1"  # as in pom.xml
WEAVIATE_VERSION = "1.38.11"  # builds before 1.38.0 probe cloud metadata addresses even with telemetry off
GRPCURL_VERSION = "1.9.3"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "memstream")
START_SECONDS = 120
PORTS = range(15_000, 30_000)  # below those that outgoing connections take


class MissingTool(Exception):
    """Says what to install."""


def _require(tool: str, package: str, server: str) -> None:
    if not shutil.which(tool):
        raise MissingTool(f"{server} needs {package}, and `{tool}` is not on the PATH")


def _build_once(target: Path, what: str, build: Callable[[Path], object]) -> Path:
    """Into the user's cache, where other clones find it. An interrupted build leaves nothing behind."""
    if not target.exists():
        print(f"Building {what} into {target}", file=sys.stderr, flush=True)
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            try:
                build(Path(scratch, "built"))
            except subprocess.CalledProcessError as error:
                raise MissingTool(f"{what} did not build: `{error.cmd[0]}` failed, as it says above") from None
            Path(scratch, "built").rename(target)
    return target


def kafka_libraries() -> Path:
    def build(folder: Path) -> None:
        _require("mvn", "Maven", "Kafka")
        pom = Path(__file__).with_name("pom.xml")
        command = ["mvn", "-q", "-B", "-f", str(pom), "dependency:copy-dependencies", f"-DoutputDirectory={folder}"]
        subprocess.run(command, check=True)

    _require("java", "Java 17 or later", "Kafka")
    return _build_once(CACHE / f"kafka-{KAFKA_VERSION}", "Kafka", build)


def _go_install(package: str, go: str, program: str) -> Callable[[Path], None]:
    def build(folder: Path) -> None:
        _require("go", go, program)
        subprocess.run(["go", "install", package], env=os.environ | {"GOBIN": str(folder)}, check=True)

    return build


def weaviate_binary() -> Path:
    package = f"github.com/weaviate/weaviate/cmd/weaviate-server@v{WEAVIATE_VERSION}"
    build = _go_install(package, "Go 1.26 or later", "Weaviate")
    return _build_once(CACHE / f"weaviate-{WEAVIATE_VERSION}", "Weaviate (about 5 minutes)", build) / "weaviate-server"


def grpcurl_binary() -> Path:
    build = _go_install(f"github.com/fullstorydev/grpcurl/cmd/grpcurl@v{GRPCURL_VERSION}", "Go", "grpcurl")
    return Path(
        shutil.which("grpcurl") or _build_once(CACHE / f"grpcurl-{GRPCURL_VERSION}", "grpcurl", build) / "grpcurl"
    )


def free_ports(count: int) -> list[int]:
    """Consecutive ports that are free now. Weaviate expects its pairs to be adjacent."""
    while True:
        ports = list(range(first := random.SystemRandom().choice(PORTS[:-count]), first + count))
        with suppress(OSError), ExitStack() as stack:
            for port in ports:
                stack.enter_context(socket.create_server(("127.0.0.1", port)))
            return ports


@dataclass
class Server:
    """`settings` are Memstream's, for connecting to it."""

    command: Sequence[str]
    folder: Path
    is_ready: Callable[[], bool]
    settings: dict[str, str | int]
    environment: Mapping[str, str] = field(default_factory=dict)
    process: subprocess.Popen[bytes] | None = None

    def start(self, *, detached: bool = False) -> None:
        log = self.folder / "server.log"
        with log.open("wb") as output:
            self.process = subprocess.Popen(
                self.command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env={**os.environ, **self.environment},
                cwd=self.folder,
                start_new_session=detached,
            )
        deadline = time.monotonic() + START_SECONDS
        while not self.is_ready():
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.stop()
                raise RuntimeError(f"{self.folder.name} did not start:\n{log.read_text(errors='replace')[-2000:]}")
            time.sleep(0.1)

    def stop(self, *, grace: float = 20) -> None:
        if self.process:
            if grace:
                self.process.terminate()
                with suppress(subprocess.TimeoutExpired):
                    self.process.wait(grace)
            self.process.kill()
            self.process.wait()


def kafka(folder: Path, port: int, controller_port: int, overrides: Mapping[str, str] | None = None) -> Server:
    java = ["java", "-Xmx1g", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", f"{kafka_libraries()}/*"]
    listeners = f"PLAINTEXT://127.0.0.1:{port},CONTROLLER://127.0.0.1:{controller_port}"
    properties = {
        "process.roles": "broker,controller",
        "node.id": "1",
        "controller.quorum.bootstrap.servers": f"127.0.0.1:{controller_port}",
        "controller.listener.names": "CONTROLLER",
        "listeners": listeners,
        "log.dirs": str(folder / "data"),
        "offsets.topic.replication.factor": "1",
        "offsets.topic.num.partitions": "4",
        "transaction.state.log.replication.factor": "1",
        "transaction.state.log.min.isr": "1",
        "transaction.state.log.num.partitions": "1",
        "group.initial.rebalance.delay.ms": "0",
        "group.min.session.timeout.ms": "1000",
        "auto.create.topics.enable": "false",
        **(overrides or {}),
    }
    properties["advertised.listeners"] = properties["listeners"]
    folder.mkdir(parents=True, exist_ok=True)
    file = folder / "server.properties"
    file.write_text("".join(f"{key}={value}\n" for key, value in properties.items()))
    if not (folder / "data" / "meta.properties").exists():
        cluster = f"--cluster-id=m{secrets.token_hex(10)}A"
        command = [*java, "kafka.tools.StorageTool", "format", "--standalone", cluster, "-c", str(file)]
        subprocess.run(command, check=True, capture_output=True)

    def is_ready() -> bool:
        return b"Kafka Server started" in (folder / "server.log").read_bytes()

    return Server([*java, "kafka.Kafka", str(file)], folder, is_ready, {"kafka": f"127.0.0.1:{port}"})


def weaviate(folder: Path, ports: Sequence[int], tls: tuple[Path, Path, Path] | None = None) -> Server:
    """`ports` are six: HTTP, gRPC, and two adjacent pairs. `tls` is a certificate, its key and its CA."""
    http, grpc, gossip, data, raft, raft_rpc = ports
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    key_file = folder / "key"
    if not key_file.exists():  # the gRPC and data ports listen on every interface, whatever is set
        key_file.write_text(secrets.token_hex(24))
    key = key_file.read_text()
    environment = {
        "DISABLE_TELEMETRY": "true",
        "GO_PROFILING_DISABLE": "true",
        "API_BASED_MODULES_DISABLED": "true",
        "AUTOSCHEMA_ENABLED": "false",
        "DEFAULT_VECTORIZER_MODULE": "none",
        "PERSISTENCE_DATA_PATH": folder / "data",
        "DISK_USE_READONLY_PERCENTAGE": 99,  # a developer's disk is often past the default of 90
        "GRPC_PORT": grpc,
        "AUTHENTICATION_APIKEY_ENABLED": "true",
        "AUTHENTICATION_APIKEY_USERS": "local",
        "AUTHENTICATION_APIKEY_ALLOWED_KEYS": key,
        "CLUSTER_BASIC_AUTH_USERNAME": "local",
        "CLUSTER_BASIC_AUTH_PASSWORD": key,
        "CLUSTER_HOSTNAME": "node1",
        "CLUSTER_BIND_ADDR": "127.0.0.1",
        "CLUSTER_ADVERTISE_ADDR": "127.0.0.1",
        "CLUSTER_IN_LOCALHOST": "true",
        "CLUSTER_GOSSIP_BIND_PORT": gossip,
        "CLUSTER_DATA_BIND_PORT": data,
        "RAFT_PORT": raft,
        "RAFT_INTERNAL_RPC_PORT": raft_rpc,
        "RAFT_BOOTSTRAP_EXPECT": 1,
        "RAFT_JOIN": f"node1:{raft}",
        "RAFT_TIMEOUTS_MULTIPLIER": 1,
    }
    flags = ["--scheme", "http", "--host", "127.0.0.1", "--port", str(http)]
    if tls:
        environment |= {"GRPC_CERT_FILE": tls[0], "GRPC_KEY_FILE": tls[1]}
        flags = ["--scheme", "https", "--tls-host", "127.0.0.1", "--tls-port", str(http)]
        flags += ["--tls-certificate", str(tls[0]), "--tls-key", str(tls[1])]
    url = f"{flags[1]}://127.0.0.1:{http}"

    def is_ready() -> bool:
        """The first path waits for stored collections to open. The second needs the key, so it is this server."""
        trust = urllib.request.HTTPSHandler(context=ssl.create_default_context(cafile=tls[2] if tls else None))
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), trust)
        opener.addheaders = [("Authorization", f"Bearer {key}")]
        with suppress(OSError):
            for path in (".well-known/ready", "schema"):
                opener.open(f"{url}/v1/{path}", timeout=5).close()
            return True
        return False

    return Server(
        [str(weaviate_binary()), *flags],
        folder,
        is_ready,
        {"weaviate": url, "weaviate_grpc_port": grpc, "weaviate_api_key": key},
        {name: str(value) for name, value in environment.items()},
    )
