import asyncio
import json
import shutil
import subprocess
from pathlib import Path

from support.node import npm_install


async def test_mem0s_typescript_client_adds_searches_pages_and_deletes(start, tmp_path):
    await asyncio.to_thread(npm_install, tmp_path, "mem0ai@3.3.1")
    api = await start(api_keys="key")
    command = ["node", shutil.copy(Path(__file__).with_name("mem0_client.js"), tmp_path), f"{api.url}/mem0"]
    done = await asyncio.to_thread(subprocess.run, command, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert json.loads(done.stdout) == {
        "found": ["I live in Oslo."],
        "listed": ["I live in Busan."],
        "history": ["ADD", "UPDATE"],
        "pages": [[["a", "b"], True], [["c"], False]],
        "left": 2,
    }
