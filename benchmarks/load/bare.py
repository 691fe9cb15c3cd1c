"""The bare pipeline, which is the yardstick: the turn lane's hops, embedder, read and insert, and none of its logic."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from aiokafka.admin import AIOKafkaAdminClient, NewTopic

from load.driver import Codec, Driver, open_driver
from load.passages import index_turn
from memstream.memory.input.turns import Turn
from servers import CACHE, MissingTool

COMMIT = "213e434"  # so that tuning Memstream's embedder or inserter does not move the yardstick
_NAMESPACE = "bare"
_PARTITIONS = 12


async def _encode(turn: Turn) -> bytes:
    """The turn, with the texts that Memstream would embed of it."""
    _, pieces = await index_turn(turn)
    return json.dumps({"id": turn.event_id, "text": turn.content, "pieces": pieces}, ensure_ascii=False).encode()


CODEC = Codec(_encode, lambda value: [("searchable", json.loads(value)["id"])])


def source() -> Path:
    """The source root of `COMMIT`, unpacked once into the user's cache."""
    if not (target := CACHE / f"source-{COMMIT}").exists():
        command = ["git", "-C", str(Path(__file__).parents[2]), "archive", COMMIT, "pipeline"]
        if (archive := subprocess.run(command, capture_output=True)).returncode:
            raise MissingTool(
                f"the bare pipeline needs a clone with commit {COMMIT}: {archive.stderr.decode().strip()}"
            )
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            subprocess.run(["tar", "-x", "-C", scratch], input=archive.stdout, check=True)
            Path(scratch, "pipeline").rename(target)
    return target


@asynccontextmanager
async def run_bare(settings: Mapping[str, Any]) -> AsyncIterator[tuple[Driver, subprocess.Popen[bytes]]]:
    """Creates its topics and starts its worker, on servers that have had neither."""
    await _create_topics(settings["kafka"])
    command = [sys.executable, "-P", str(Path(__file__).with_name("bare_worker.py")), _NAMESPACE]
    environment = os.environ | {"PYTHONPATH": str(source()), "ORT_DISABLE_TELEMETRY": "1"}
    with subprocess.Popen(command, stdin=subprocess.PIPE, env=environment) as worker:
        try:
            assert worker.stdin
            worker.stdin.write(json.dumps(settings).encode())
            worker.stdin.close()
            async with open_driver(settings["kafka"], _NAMESPACE, CODEC) as driver:
                yield driver, worker
        finally:
            worker.kill()


async def _create_topics(broker: str) -> None:
    admin = AIOKafkaAdminClient(bootstrap_servers=broker)
    await admin.start()
    try:
        topics = ("turns", "commands", "changes")
        await admin.create_topics([NewTopic(f"{_NAMESPACE}.{topic}", _PARTITIONS, 1) for topic in topics])
    finally:
        await admin.close()
