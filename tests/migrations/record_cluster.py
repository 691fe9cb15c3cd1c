"""Lets a release write a small deployment on real Kafka and Weaviate, and keeps it as `cluster-FORMAT.json.gz`.

    PYTHONPATH=tests:deploy/local .venv/bin/python tests/migrations/record_cluster.py 2

The release runs from `git archive`, in this environment. All the conversations are invented.
"""

import asyncio
import gzip
import json
import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack, asynccontextmanager
from pathlib import Path

import servers
from support.client import Client, eventually
from support.cluster_dump import dump, queued
from support.endpoint import Endpoint
from support.processes import COMMAND, environment_of

RELEASES = {1: "154ab9d", 2: "213e434", 3: "ddcc53a"}
CHECKOUT = Path(__file__).resolve().parents[2]
UNTOUCHED_USERS = ("u", "room", "p")  # no queued work is theirs, so the service must go on saying the same of them


def turn(event_id, content, day=1, **fields):
    return {"event_id": event_id, "content": content, "timestamp": f"2024-03-{day:02}T10:00:00Z", **fields}


class Release:
    def __init__(self, number, folder, settings):
        self.number, self.settings, self._folder = number, settings, folder
        archive = subprocess.run(["git", "archive", RELEASES[number]], cwd=CHECKOUT, check=True, capture_output=True)
        subprocess.run(["tar", "-x"], cwd=folder, input=archive.stdout, check=True)
        (folder / "pipeline" / "memstream_topics").symlink_to(folder / "topics")  # where its wheel has them

    @asynccontextmanager
    async def running(self, *arguments):
        """Yields a client, which is of use if the command is `serve` or `query`."""
        port, grpc_port = servers.free_ports(2)
        variables = os.environ | environment_of(self.settings | {"port": port, "grpc_port": grpc_port})
        variables["PYTHONPATH"] = str(self._folder / "pipeline")
        log, api = self._folder / f"{port}.log", Client(f"http://127.0.0.1:{port}")
        with log.open("wb") as output:
            process = await asyncio.create_subprocess_exec(COMMAND, *arguments, env=variables, stderr=output)
        try:
            await eventually(lambda: "ready: " in log.read_text() or process.returncode is not None, 180)
            assert process.returncode is None, log.read_text()
            yield api
        finally:
            await api.http.aclose()
            if process.returncode is None:
                process.terminate()
            await process.wait()

    async def has_queued(self, group, topic, count):
        async def reached():
            return queued(await dump(self.settings), group, topic) == count

        await eventually(reached)


async def converse(api):
    """Facts with versions and a repeat, a rule, a long turn, summaries, a room, and a dead letter."""
    await api.say_each(
        turn("oslo", "I live in Oslo.", 1, session_id="s1", metadata={"channel": "web"}),
        turn("reply", "Oslo has a fine fjord.", 1, session_id="s1", role="assistant"),
        turn("kayak", "I love kayaking.", 2, session_id="s1", agent_id="support"),
        turn("busan", "We moved to Busan.", 10, session_id="s2"),
        turn("again", "I love kayaking.", 11, session_id="s2"),
        turn("korean", "저는 매일 아침 녹차를 마셔요.", 12, session_id="s2"),
        turn("long", "The valve leaks. " * 120 + "The gasket is cracked.", 13, session_id="s2", role="tool"),
    )
    await api.remember("Answer briefly.", type="rule")
    await api.say_each(
        turn("acme", "I work at Acme.", name="Speaker A", speaker_id="a"),
        turn("quince", "I love quince.", name="Speaker B", speaker_id="b"),
        user_id="room",
    )
    await api.say(turn("lyon", "I live in Lyon."), user_id="p")
    await api.say(turn("tartu", "I live in Tartu."), user_id="c")
    await api.send(turn("oslo", "The same id with another text.", session_id="s1"))
    await eventually(api.dead_letters)
    await api.summarized("Busan")


async def correct_and_erase(api):
    """What format 2 added. Each word that is erased appears nowhere else."""
    await api.say_each(
        turn("job", "I work at Initech.", 14, session_id="s3"),
        turn("job", "I work at Globex.", 15, op="edit"),
        turn("deleted", "I love marzipan.", 16, session_id="s3"),
        {"event_id": "deleted", "op": "delete"},
        turn("session", "I love tamarind.", 17, session_id="s4"),
    )
    await api.call("DELETE", "sessions", session_id="s4")
    await api.edit(await api.remember("I play the oboe."), text="I play the cello.")
    await api.call("DELETE", f"memories/{(await api.remember('I own a canoe.'))['id']}")
    await api.call("POST", f"memories/{(await api.remember('I collect samovars.'))['id']}/erase")
    await api.call("PUT", "blocks/persona", {"text": "Be kind."})
    await api.say(turn("speaker", "I love persimmons.", name="Speaker C", speaker_id="c"), user_id="room")
    await api.call("DELETE", "speakers", speaker="c", user_id=None)
    await api.say(turn("gone", "I love rhubarb."), user_id="gone")
    await api.call("DELETE", "users", user_id="gone")
    await api.call("PATCH", f"memories/{(await api.memories('p'))[0]['id']}", {"confirmed": True}, user_id="p")
    await api.say({"event_id": "nantes", "content": "I live in Nantes."}, user_id="p")
    assert (await api.call("GET", "proposals", user_id="p"))["proposals"]
    return {"trace_id": (await api.context("Where do I live?"))["trace_id"]}


async def what_it_serves(api, user_id):
    memories = await api.memories(user_id)
    return {"memories": memories, "histories": [await api.history(memory, user_id) for memory in memories]}


async def leave_work_queued(release):
    """Stages are stopped from the end of the pipeline to its start, so that each topic keeps some of the work."""
    erases = release.number >= 2
    async with release.running("query") as api:
        async with release.running("worker", "indexer", "committer", "extractor"):
            await api.say(turn("on-candidates", "We moved to Porto.", 20), user_id="c", wait="searchable")
            await release.has_queued("resolver", "candidates", 1)
            if erases:
                await api.say(turn("overtaken", "I love kumquats."), user_id="erased-first", wait="searchable")
                await release.has_queued("resolver", "candidates", 2)
                await api.call("DELETE", "users", user_id="erased-first")
        async with release.running("worker", "indexer"):
            await api.send(turn("on-commands", "I work at Hooli.", 21), user_id="c")
            await release.has_queued("committer", "commands", 1)
        await api.send(turn("on-turns", "I love fencing.", 22), user_id="c")
        if erases:
            await api.send(turn("on-commands", "I work at Vandelay.", 23, op="edit"), user_id="c")
            history = {"turns": [turn("on-backfill", "I love origami.", user_id="h")]}
            (await api.post("/v1/turns", history, backfill=True)).raise_for_status()
            await api.send(turn("waiting", "I love damsons."), user_id="erased-next")
            erasure = asyncio.create_task(api.http.delete("/v1/users", params={"user_id": "erased-next"}))
            await release.has_queued("committer", "commands", 2)
            erasure.cancel()


async def record(number, folder):
    endpoint, ports = Endpoint(), servers.free_ports(8)
    both = [servers.kafka(folder / "kafka", *ports[:2]), servers.weaviate(folder / "weaviate", ports[2:])]
    await endpoint.start()
    with ExitStack() as stack:
        for server in both:
            stack.callback(server.stop, grace=0)
            server.start()
        settings = {"namespace": "recorded", "partitions": 2, "summary_delay": 0} | endpoint.as_embedder
        release = Release(number, folder, settings | both[0].settings | both[1].settings)
        async with release.running("serve") as api:
            await converse(api)
            notes = await correct_and_erase(api) if number >= 2 else {}
            for group, topic in [("summarizer", "changes"), ("committer", "commands")]:
                await release.has_queued(group, topic, 0)
            notes["served"] = {user_id: await what_it_serves(api, user_id) for user_id in UNTOUCHED_USERS}
        await leave_work_queued(release)
        recorded = {"commit": RELEASES[number], **notes, **await dump(release.settings)}
    await endpoint.stop()
    return recorded


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        text = json.dumps(asyncio.run(record(int(sys.argv[1]), Path(scratch))), ensure_ascii=False)
    Path(__file__).with_name(f"cluster-{sys.argv[1]}.json.gz").write_bytes(gzip.compress(text.encode(), mtime=0))
