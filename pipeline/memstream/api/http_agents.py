"""The HTTP face of the graph, insights, working memory, compaction, tools and notes."""

from typing import Annotated

from fastapi import APIRouter, Path, Query

from memstream.api import blocks, compaction, graph, notes, replies, requests, tools
from memstream.api.http_parts import Acting, ForUser, whole

router = APIRouter()

Name = Annotated[str, Path(pattern=requests.BLOCK_NAME)]
UserAt = Annotated[requests.UserAt, Query()]


@router.get("/graph")
async def get_graph(service: Acting, query: Annotated[requests.GraphQuery, Query()]) -> replies.Edges:
    return await graph.graph(service, query)


@router.get("/memories/{id}/links")
async def links(service: Acting, id: str, query: UserAt) -> replies.Links:
    return await graph.links(service, whole(requests.MemoryAt, query, id=id))


@router.get("/reflections")
async def reflections(service: Acting, query: Annotated[requests.ReflectionQuery, Query()]) -> replies.Reflections:
    return await graph.reflections(service, query)


@router.get("/blocks")
async def list_blocks(service: Acting, query: UserAt) -> replies.Blocks:
    return await blocks.list_blocks(service, query)


@router.put("/blocks/{name}")
async def put_block(service: Acting, name: Name, query: ForUser, body: requests.BlockText) -> replies.Document:
    return await blocks.put_block(service, whole(requests.PutBlock, query, body, name=name))


@router.get("/blocks/{name}")
async def get_block(service: Acting, name: Name, query: UserAt) -> replies.Document:
    return await blocks.get_block(service, whole(requests.BlockAt, query, name=name))


@router.delete("/blocks/{name}")
async def delete_block(service: Acting, name: Name, query: ForUser) -> replies.Document:
    return await blocks.delete_block(service, whole(requests.OneBlock, query, name=name))


@router.get("/blocks/{name}/history")
async def block_history(service: Acting, name: Name, query: ForUser) -> replies.Documents:
    return await blocks.block_history(service, whole(requests.OneBlock, query, name=name))


@router.post("/blocks/{name}/erase")
async def erase_block(service: Acting, name: Name, query: ForUser) -> replies.Erased:
    return await blocks.erase_block(service, whole(requests.OneBlock, query, name=name))


@router.post("/sessions/compact")
async def compact(service: Acting, body: requests.Compaction) -> replies.Compacted:
    return await compaction.compact(service, body)


@router.get("/tools")
async def list_tools() -> replies.Tools:
    return await tools.list_tools()


@router.post("/tools/call")
async def call_tool(service: Acting, body: requests.ToolCall) -> replies.ToolResult:
    return await tools.call_tool(service, body)


@router.post("/notes")
async def note_command(service: Acting, body: requests.NoteCommand) -> replies.ToolResult:
    return await notes.run_command(service, body)


@router.get("/notes")
async def list_notes(service: Acting, query: UserAt) -> replies.Notes:
    return await notes.list_notes(service, query)


@router.get("/notes/history")
async def note_history(service: Acting, query: Annotated[requests.OneNote, Query()]) -> replies.Documents:
    return await notes.note_history(service, query)


@router.post("/notes/erase")
async def erase_note(service: Acting, query: Annotated[requests.OneNote, Query()]) -> replies.Erased:
    return await notes.erase_note(service, query)
