"""Named, versioned texts. Working-memory blocks and notes are both kept this way."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, Literal

from memstream.api import schema
from memstream.api.errors import NotFound
from memstream.api.service.base import Service
from memstream.api.service.privacy.erasure import erase_ids
from memstream.concurrency.offloading import off_loop
from memstream.memory.ledger.documents import DocumentSet, document_id, held
from memstream.memory.records import DocumentRecord, Draft, grouped_by_id, only
from memstream.store.reader import Reader

Kind = Literal["block", "note"]


async def load_documents(reader: Reader, kind: Kind, paths: Iterable[str] | None = None) -> DocumentSet:
    """The latest version of the documents at these paths, or of all."""
    if paths is not None:
        ids = [document_id(reader.owner, kind, path) for path in paths]
        return DocumentSet(reader.owner, kind, filter(None, [await reader.latest(id) for id in ids]))
    latest = {record.id: record async for record in reader.scan(reader.tags.kind(kind))}
    return DocumentSet(reader.owner, kind, latest.values())


async def change(
    service: Service, user_id: str, kind: Kind, paths: Sequence[str] | None, make: Callable[[DocumentSet], list[Draft]]
) -> list[DocumentRecord]:
    """Writes the drafts that `make` returns, and calls it again if another change wins a race."""
    async with service.edits.turn(service.owner(user_id), kind):
        while True:
            reader = await service.reader(user_id)
            stored = await load_documents(reader, kind, paths)
            if not (
                drafts := await off_loop(sum(len(each.text) for each in stored.current.values()), partial(make, stored))
            ):
                return []
            reads = {draft.id: draft.version - 1 for draft in drafts} | reader.reads
            if (outcome := await service.write(user_id, drafts, reads)).outcome == "applied":
                return only(DocumentRecord, outcome.records)


async def versions(service: Service, user_id: str, kind: Kind, path: str) -> list[DocumentRecord]:
    reader = await service.reader(user_id)
    found = only(DocumentRecord, await reader.by_id([document_id(reader.owner, kind, path)]))
    if not found:
        raise NotFound("name" if kind == "block" else "path", f"this user has no such {kind}")
    return found


async def listing(service: Service, request: schema.UserAt, kind: Kind) -> list[DocumentRecord]:
    reader = await service.reader(request.user_id)
    grouped = grouped_by_id([record async for record in reader.scan(reader.tags.kind(kind))])
    return held(grouped.values(), request.as_of, request.known_at)


async def erase(service: Service, user_id: str, kind: Kind, path: str) -> schema.Erased:
    owner = service.owner(user_id)
    return await erase_ids(service, owner, [document_id(owner, kind, path)])


def reply(record: DocumentRecord) -> schema.Document:
    fields: dict[str, Any] = {"name": record.path, "limit": record.max_chars, "deleted": record.op == "delete"}
    return schema.Document(**vars(record) | fields)
