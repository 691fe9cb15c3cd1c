import asyncio
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from support.node import npm_install

ROOT = Path(__file__).parents[2]
# The first reply to each call is lost after the service has acted on it.
LOSING_REPLIES = """
import { Memstream } from "memstream-client";
let calls = 0;
const lossy = async (...request) => {
  const response = await fetch(...request);
  if (calls++ % 2 === 0) throw new TypeError("the connection was reset");
  return response;
};
const memory = new Memstream({ url: process.env.MEMSTREAM_URL, apiKey: "key", fetch: lossy });
await memory.publish({ wait: "searchable", turns: [{ user_id: "a&b", content: "Once." }] });
const { turns } = await memory.listTurns({ user_id: "a&b" });
const lines = await memory.export({ user_id: "a&b" });
const { imported } = await memory.importLines({ user_id: "copy", body: lines });
const erasure = await memory.eraseUser({ user_id: "a&b" }).catch((error) => error.outcomeUnknown);
console.log(JSON.stringify({ turns: turns.length, imported, erasure }));
"""


def run(folder, *command, **variables):
    done = subprocess.run(command, cwd=folder, env=os.environ | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    root = tmp_path_factory.mktemp("typescript")
    for part in ("clients/typescript", "examples/typescript"):
        shutil.copytree(ROOT / part, root / part, ignore=shutil.ignore_patterns("node_modules", "dist"))
        npm_install(root / part)
        if part.startswith("clients"):
            run(root / part, "npm", "run", "--silent", "prepare")
    return root / "examples/typescript"


async def test_the_example_compiles_and_runs_and_a_retry_stores_nothing_twice(example, start):
    api = await start(api_keys="key")
    variables = {"MEMSTREAM_URL": api.url, "MEMSTREAM_API_KEY": "key"}
    output = await asyncio.to_thread(run, example, "npm", "start", "--silent", **variables)
    assert "(from team-7)" in output and "Thai place" in output
    assert output.splitlines()[-2] == "user: I am allergic to peanuts." and output.splitlines()[-1].startswith("404: ")

    output = await asyncio.to_thread(run, example, "node", "--input-type=module", "-e", LOSING_REPLIES, **variables)
    assert json.loads(output) == {"turns": 1, "imported": 0, "erasure": True}
