"""Watching a store of an earlier format catch up."""

from memstream.memory.records import INDEX_VERSION
from memstream.migrations.old_index import has_old_index
from memstream.store.manifest import read_manifest
from support.client import eventually
from support.remains import stored


async def is_done(store):
    return (await read_manifest(store)).index_version == INDEX_VERSION


async def finished(api):
    await eventually(lambda: is_done(api.node.store))


async def old_records(store):
    return [record for record in await stored(store) if has_old_index(record)]
