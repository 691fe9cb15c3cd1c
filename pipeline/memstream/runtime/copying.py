"""Copying a store while it serves: to a backup and back, or to a second store under another embedder.

A copy is not a snapshot. It is exact once `commands` is replayed over it from the position noted before it began.
"""

import gzip
import zlib
from collections.abc import AsyncIterator, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from memstream.errors import Misconfigured, NewerFormat, Unprocessable
from memstream.log.base import Log
from memstream.log.topics import COMMANDS
from memstream.memory.ids import epoch_id
from memstream.memory.records import RECORD, Record
from memstream.memory.tags import EVERY_OWNER
from memstream.memory.wire import decode, encode
from memstream.models.indexing import reembedded
from memstream.runtime.backends import Backends
from memstream.runtime.replay import check_retained, replay
from memstream.runtime.stamp import Stamp, check_stamp, read_stamp
from memstream.store.base import END, Store
from memstream.store.queries import roster
from memstream.store.reader import open_reader

_BATCH = 500


async def back_up(log: Log, store: Store, name: str | None, file: Path) -> int:
    """Returns how many records it holds. The file has its name only once it is whole."""
    stamp, count = await _stamp_of_a_copy(log, store, name), 0
    partial = file.with_name(f"{file.name}.partial")
    try:
        partial.touch(mode=0o600)
        with gzip.open(partial, "wb", compresslevel=1) as output:
            output.write(encode(stamp) + b"\n")
            async for page in _records(store):
                output.writelines(encode(record) + b"\n" for record in page)
                count += len(page)
        partial.replace(file)
    except OSError as error:
        raise Misconfigured(f"cannot write {file}: {error.strerror}") from None
    finally:
        partial.unlink(missing_ok=True)
    return count


async def restore(backends: Backends, file: Path) -> tuple[int, int]:
    """Returns how many records were restored and how many commands replayed. Nothing is served until both are done."""
    existing = await read_stamp(backends.store)
    if existing and not existing.copying:
        raise Misconfigured("the store is not empty. Remove it first, or restore beside it with a new --collection.")
    lines = _lines(file)
    stamp, count = _read(Stamp, next(lines, b""), file), 0
    check_stamp(stamp, backends.stamp)
    if not (beside := stamp.succeeds != (backends.settings.collection or "")):
        stamp = stamp.model_copy(update={"succeeds": None})
    await check_retained(backends.log, stamp.position)
    await backends.store.write_stamp(encode(stamp.model_copy(update={"copying": True, "replaying": True})))
    while page := [_read(RECORD, line, file) for _, line in zip(range(_BATCH), lines, strict=False)]:
        await backends.store.write(page)
        count += len(page)
    return count, await replay(backends.log, backends.store, stamp, backends.embedder, keep_position=beside)


async def reembed(source: Store, source_name: str | None, target: Backends) -> int:
    """Returns how many records were copied. Run again, it only catches up with the log."""
    stamp, count = await read_stamp(target.store), 0
    if stamp:
        check_stamp(stamp, target.stamp)
        if stamp.succeeds is None:
            raise Misconfigured("that store is in use; choose another name for --into")
    if not stamp or stamp.copying:
        old = await _stamp_of_a_copy(target.log, source, source_name)
        check_stamp(old, target.stamp.model_copy(update={"embedder": old.embedder}))
        inherited = {"succeeds": old.succeeds, "earlier_embedders": (*old.earlier_embedders, old.embedder)}
        # What an interrupted run copied may have been erased since, so the replay begins at that run's position.
        stamp = target.stamp.model_copy(update=inherited | {"position": (stamp or old).position})
        await target.store.write_stamp(encode(stamp.model_copy(update={"copying": True})))
        async for page in _records(source):
            await target.store.write(await reembedded(target.embedder, page))
            count += len(page)
    await replay(target.log, target.store, stamp, target.embedder, keep_position=True)
    return count


async def _stamp_of_a_copy(log: Log, store: Store, name: str | None) -> Stamp:
    stamp = await read_stamp(store)
    if not stamp or stamp.replaying or stamp.copying or stamp.retired or stamp.position or not stamp.has_roster:
        raise Misconfigured(
            "that store is empty, or not the one in service. Check --data and --collection, and start it."
        )
    first, _ = await log.bounds(COMMANDS)
    finished = await log.committed("committer", COMMANDS)
    position = {partition: max(offset, finished.get(partition, 0)) for partition, offset in first.items()}
    return stamp.model_copy(update={"position": position, "succeeds": name or ""})


async def _records(store: Store) -> AsyncIterator[list[Record]]:
    """Each user's records in log order, so that a concurrent erasure is copied as done or not done, never as a gap."""
    async for user in roster(store, EVERY_OWNER):
        reader = replace(await open_reader(store, user.owner), ceiling=END)
        yield await store.find([reader.tags.id(epoch_id(user.owner))], before=reader.floor + 1)
        async for page in reader.pages(reader.tags.everything()):
            yield page


def _lines(file: Path) -> Iterator[bytes]:
    try:
        with gzip.open(file) as lines:
            yield from lines
    except (OSError, EOFError, zlib.error) as error:
        raise Misconfigured(f"{file} is not a whole backup: {error}") from None


def _read(model: Any, line: bytes, file: Path) -> Any:
    try:
        return decode(model, line)
    except (Unprocessable, NewerFormat) as error:
        raise Misconfigured(f"{file} cannot be restored: {error}") from None
