"""Lets a release fill a data folder with its default embedder, and keeps the files as `FORMAT-memstream.*.gz`.

    PYTHONPATH=tests:deploy/local .venv/bin/python tests/migrations/record_embedded.py 3

It is sent the conversations of `record_cluster.py`, and the turns below.
"""

import asyncio
import gzip
import sys
import tempfile
from pathlib import Path

from record_cluster import Release, converse, correct_and_erase, turn

SPELLINGS = [turn("plain", "I write C at work."), turn("plus", "I love C++.", 2), turn("sharp", "I love C#.", 3)]


async def record(number, folder):
    release = Release(number, folder, {"data": folder / "data", "summary_delay": 0})
    async with release.running("serve") as api:
        await api.say_each(*SPELLINGS, user_id="coder")
        await converse(api)
        await correct_and_erase(api)
        await api.summarized("Globex")
    for file in (folder / "data").glob("*.sqlite3"):
        Path(__file__).with_name(f"{number}-{file.name}.gz").write_bytes(gzip.compress(file.read_bytes(), mtime=0))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(record(int(sys.argv[1]), Path(scratch)))
