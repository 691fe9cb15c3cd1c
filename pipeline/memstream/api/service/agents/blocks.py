"""Working memory: a few named texts that an agent edits and every context includes."""

from collections.abc import Callable

from memstream.api import schema
from memstream.api.errors import NotFound
from memstream.api.service.agents import documents
from memstream.api.service.base import Service, now
from memstream.errors import Conflict, Unprocessable
from memstream.memory.ledger.documents import DocumentSet, held
from memstream.memory.records import Draft

DEFAULT_LIMIT = 2000
MAX_BLOCKS = 32


async def put_block(service: Service, request: schema.PutBlock) -> schema.Document:
    """Set a block's text. `version` is the one that was read, or 0 for a new block."""
    return await rewrite_block(service, request, lambda _: request.text, request.limit, request.version)


async def rewrite_block(
    service: Service,
    request: schema.OneBlock,
    edit: Callable[[str], str],
    limit: int | None = None,
    expected: int | None = None,
) -> schema.Document:
    """Sets a block to `edit` of its current text, which is empty for a new block."""
    name = request.name

    def make(stored: DocumentSet) -> list[Draft]:
        block = stored.current.get(name)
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
            else [stored.put(name, text, now(), max_chars=size)]
        )

    reader = await service.reader(request.user_id)
    is_new = not (await documents.load_documents(reader, "block", [name])).current
    others = (await documents.load_documents(reader, "block")).current if is_new else {}
    written = await documents.change(service, request.user_id, "block", [name], make)
    return (
        documents.reply(written[0])
        if written
        else await get_block(service, schema.BlockAt(user_id=request.user_id, name=name))
    )


async def get_block(service: Service, request: schema.BlockAt) -> schema.Document:
    """A block as it stands, or as it once stood."""
    versions = await documents.versions(service, request.user_id, "block", request.name)
    for block in held([versions], request.as_of, request.known_at):
        return documents.reply(block)
    raise NotFound("name", "this block is deleted, or was not there then; its history remains")


async def list_blocks(service: Service, request: schema.UserAt) -> schema.Blocks:
    """The user's working memory."""
    return schema.Blocks(blocks=map(documents.reply, await documents.listing(service, request, "block")))


async def block_history(service: Service, request: schema.OneBlock) -> schema.Documents:
    """A block's versions, oldest first."""
    versions = await documents.versions(service, request.user_id, "block", request.name)
    return schema.Documents(versions=map(documents.reply, versions))


async def delete_block(service: Service, request: schema.OneBlock) -> schema.Document:
    """Take a block out of working memory and keep its history."""

    def make(stored: DocumentSet) -> list[Draft]:
        return [stored.put(request.name, None, now())] if stored.current else []

    await documents.change(service, request.user_id, "block", [request.name], make)
    return (await block_history(service, request)).versions[-1]


async def erase_block(service: Service, request: schema.OneBlock) -> schema.Erased:
    """Remove a block and its history, for good."""
    return await documents.erase(service, request.user_id, "block", request.name)
