"""Named, versioned texts. Working-memory blocks and notes are both kept this way."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal

from memstream.api import replies, requests
from memstream.api.desk import Desk
from memstream.api.erasing import erase_ids
from memstream.api.refusals import NotFound
from memstream.memory.documents import Shelf, document_id, held
from memstream.memory.records import Draft, Record
from memstream.store.reader import Reader

Kind = Literal["block", "note"]


async def open_shelf(reader: Reader, kind: Kind, paths: Iterable[str] | None = None) -> Shelf:
    """The latest version of these, or of all."""
    if paths is not None:
        ids = [document_id(reader.owner, kind, path) for path in paths]
        return Shelf(reader.owner, kind, filter(None, [await reader.latest(id) for id in ids]))
    latest = {record.id: record async for page in reader.pages(reader.tags.kind(kind)) for record in page}
    return Shelf(reader.owner, kind, latest.values())


async def change(
    desk: Desk, user_id: str, kind: Kind, paths: Sequence[str] | None, make: Callable[[Shelf], list[Draft]]
) -> list[Record]:
    """`make` is asked again if another change gets in first."""
    while True:
        reader = await desk.reader(user_id, "write")
        if not (drafts := make(await open_shelf(reader, kind, paths))):
            return []
        reads = {draft.id: draft.version - 1 for draft in drafts} | reader.reads
        if (outcome := await desk.write(user_id, drafts, reads)).outcome == "applied":
            return list(outcome.records[: len(drafts)])


async def versions(desk: Desk, user_id: str, kind: Kind, path: str) -> list[Record]:
    reader = await desk.reader(user_id)
    found = [record for record in await reader.by_id([document_id(reader.owner, kind, path)]) if record.kind == kind]
    if not found:
        raise NotFound("name" if kind == "block" else "path", f"this user has no such {kind}")
    return found


async def listing(desk: Desk, request: requests.UserAt, kind: Kind) -> list[Record]:
    reader = await desk.reader(request.user_id)
    grouped: defaultdict[str, list[Record]] = defaultdict(list)
    async for page in reader.pages(reader.tags.kind(kind)):
        for record in page:
            grouped[record.id].append(record)
    return held(grouped.values(), request.as_of, request.known_at)


async def erase(desk: Desk, user_id: str, kind: Kind, path: str) -> replies.Erased:
    owner = desk.owner(user_id, "admin")
    return await erase_ids(desk, owner, [document_id(owner, kind, path)])


def reply(record: Record) -> replies.Document:
    fields: dict[str, Any] = {"name": record.path, "limit": record.max_chars, "deleted": record.op == "delete"}
    return replies.Document(**vars(record) | fields)
