"""Watching a store of an earlier format catch up."""

import gzip
from dataclasses import replace
from pathlib import Path

from memstream.memory.records import INDEX_VERSION
from memstream.migrations.old_index import has_old_index
from memstream.migrations.reindexing import Reindexing
from memstream.store.manifest import read_manifest
from support.client import eventually
from support.remains import stored

RECORDED = Path(__file__).parents[1] / "migrations"


class Wrapped:
    """A store or an embedder with some of its methods replaced."""

    def __init__(self, real, **methods):
        vars(self).update(methods, real=real)

    def __getattr__(self, name):
        return getattr(self.real, name)


def job(api, **resources):
    return Reindexing(replace(api.node.resources, **resources), api.node.store_check.check)


def with_old_files(embedded, number):
    """Fills the data folder as the release of that format left it, and returns the settings for it."""
    embedded["data"].mkdir()
    for file in RECORDED.glob(f"{number}-*.gz"):
        (embedded["data"] / file.name[2:-3]).write_bytes(gzip.decompress(file.read_bytes()))
    return embedded | {"namespace": "memstream"}


async def is_done(store):
    return (await read_manifest(store)).index_version == INDEX_VERSION


async def finished(api):
    await eventually(lambda: is_done(api.node.store))


async def old_records(store):
    return [record for record in await stored(store) if has_old_index(record)]
