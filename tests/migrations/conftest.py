import sqlite3
import uuid
from contextlib import closing

import orjson
import pytest

from memstream.memory import tags
from memstream.memory.records import RECORD
from memstream.memory.wire import decode
from memstream.recovery.backends import open_store
from memstream.settings import Settings
from support.reindexing import with_old_files


@pytest.fixture
def old(request, embedded):
    """The data folder of the format that the test's module names."""
    return with_old_files(embedded, request.module.FORMAT)


@pytest.fixture(params=["sqlite", "weaviate", "rebuilt from its log"])
async def upgraded(request, old, start, monkeypatch):
    file = old["data"] / "memstream.store.sqlite3"
    if request.param == "weaviate":  # the same records and manifest, under the same tags
        old |= request.getfixturevalue("weaviate").settings | {"collection": f"c{uuid.uuid4().hex[:12]}"}
        with closing(sqlite3.connect(file)) as db:
            records = [decode(RECORD, body) for (body,) in db.execute("SELECT body FROM records")]
            (manifest,) = db.execute("SELECT body FROM stamp").fetchone()
        assert orjson.loads(manifest)["format_version"] == request.module.FORMAT
        with monkeypatch.context() as patched:
            patched.setattr(tags, "proposals_of", lambda _: "not listed before format 3")
            async with open_store(Settings(**old)) as store:
                await store.write(records)
                await store.write_manifest(manifest)
    if request.param != "sqlite":
        file.unlink()
    return await start(**old)
