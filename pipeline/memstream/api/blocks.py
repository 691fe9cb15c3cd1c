"""Working memory: a few named texts that an agent edits and every context includes."""

from collections.abc import Callable

from memstream.api import documents, replies, requests
from memstream.api.desk import Desk, now
from memstream.api.refusals import NotFound
from memstream.errors import Conflict, Unprocessable
from memstream.memory.documents import Shelf, held
from memstream.memory.records import Draft

DEFAULT_LIMIT = 2000
MAX_BLOCKS = 32


async def put_block(desk: Desk, request: requests.PutBlock) -> replies.Document:
    return await rewrite_block(desk, request, lambda _: request.text, request.limit, request.version)


async def rewrite_block(
    desk: Desk,
    request: requests.OneBlock,
    edit: Callable[[str], str],
    limit: int | None = None,
    expected: int | None = None,
) -> replies.Document:
    """`edit` is given the text as it stands, or an empty one."""
    name = request.name

    def make(shelf: Shelf) -> list[Draft]:
        block = shelf.current.get(name)
        if expected is not None and expected != (block.version if block else 0):
            raise Conflict(f"version: the block is at version {block.version if block else 0}, not {expected}")
        text, size = edit(block.text if block else ""), limit or (block and block.max_chars) or DEFAULT_LIMIT
        if len(text) > size:
            raise Unprocessable(f"text: that makes {len(text):,} characters, and this block's limit is {size:,}")
        if not block and len(others) >= MAX_BLOCKS:
            raise Unprocessable(f"name: a user can have {MAX_BLOCKS} blocks; delete one first")
        return (
            []
            if block and (block.text, block.max_chars) == (text, size)
            else [shelf.put(name, text, now(), max_chars=size)]
        )

    reader = await desk.reader(request.user_id, "write")
    is_new = not (await documents.open_shelf(reader, "block", [name])).current
    others = (await documents.open_shelf(reader, "block")).current if is_new else {}
    written = await documents.change(desk, request.user_id, "block", [name], make)
    return (
        documents.reply(written[0])
        if written
        else await get_block(desk, requests.BlockAt(user_id=request.user_id, name=name))
    )


async def get_block(desk: Desk, request: requests.BlockAt) -> replies.Document:
    versions = await documents.versions(desk, request.user_id, "block", request.name)
    for block in held([versions], request.as_of, request.known_at):
        return documents.reply(block)
    raise NotFound("name", "this block is deleted, or was not there then; its history remains")


async def list_blocks(desk: Desk, request: requests.UserAt) -> replies.Blocks:
    return replies.Blocks(blocks=map(documents.reply, await documents.listing(desk, request, "block")))


async def block_history(desk: Desk, request: requests.OneBlock) -> replies.Documents:
    versions = await documents.versions(desk, request.user_id, "block", request.name)
    return replies.Documents(versions=map(documents.reply, versions))


async def delete_block(desk: Desk, request: requests.OneBlock) -> replies.Document:
    def make(shelf: Shelf) -> list[Draft]:
        return [shelf.put(request.name, None, now())] if shelf.current else []

    await documents.change(desk, request.user_id, "block", [request.name], make)
    return (await block_history(desk, request)).versions[-1]


async def erase_block(desk: Desk, request: requests.OneBlock) -> replies.Erased:
    return await documents.erase(desk, request.user_id, "block", request.name)
