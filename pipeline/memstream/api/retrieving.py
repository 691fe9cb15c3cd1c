"""Search, context and profile: from a request to a ranking, and from that to the reply."""

from dataclasses import replace

from memstream.api import replies, requests
from memstream.api.desk import Desk, now
from memstream.api.traces import record_trace
from memstream.memory.records import Cite
from memstream.retrieval.context import Block, pack, pack_profile
from memstream.retrieval.conversation import Said
from memstream.retrieval.profile import profile
from memstream.retrieval.ranking import Ranking
from memstream.retrieval.reference import reference_of
from memstream.retrieval.view import Filters
from memstream.retrieval.working_set import KINDS, WorkingSet


async def search(desk: Desk, request: requests.Search) -> replies.Results:
    ranking = await _rank(desk, request)
    kept = (each for each in ranking.results if each.relevance >= (request.min_relevance or 0))
    return replies.Results(results=[replies.result_of(ranking, each, request.explain) for each in kept])


async def context(desk: Desk, request: requests.Context) -> replies.Context:
    ranking = await _rank(desk, request)
    opening = (await _profile(desk, request, request.max_tokens, ranking.view.memory)).lines if request.profile else []
    block = pack(ranking, request.max_tokens, desk.count_tokens, opening, request.min_relevance)
    cites = [Cite(id=line.item.id, version=line.item.version) for line in block.lines]
    trace_id = record_trace(desk, desk.owner(request.user_id, "read"), cites)
    return replies.context_of(ranking, block, request.explain, trace_id)


async def get_profile(desk: Desk, request: requests.Profile) -> replies.Profile:
    memory = await desk.searcher.working_set(await desk.readable(request.user_id))
    return replies.profile_of(await _profile(desk, request, request.max_tokens, memory))


async def _profile(desk: Desk, request: requests.Filtered, max_tokens: int, memory: WorkingSet | None) -> Block:
    """After a search of a whole working set this waits for nothing, so that search's ranking stays good."""
    filters, reference = _filters(desk, request), await reference_of(desk.node.embedder)
    if not memory or not memory.whole:
        memory = await desk.searcher.sample_profile(desk.owner(request.user_id, "read"), filters)
    return pack_profile(*profile(memory, filters, reference), max_tokens, desk.count_tokens)


async def _rank(desk: Desk, request: requests.Search) -> Ranking:
    filters = replace(
        _filters(desk, request),
        session_id=request.session_id,
        exclude_session_id=request.exclude_session_id,
        features=desk.features if request.features is None else request.features,
        overview="levels" in (request.features or ()) if request.kinds else None,
    )
    asked = request.query or [Said(message.role, message.content) for message in request.dialogue]
    owner = await desk.readable(request.user_id)
    return await desk.searcher.search(owner, asked, filters, request.limit, desk.caller.tenant)


def _filters(desk: Desk, request: requests.Filtered) -> Filters:
    return Filters(
        now=request.now or request.as_of or request.known_at or now(),
        kinds=request.kinds or KINDS,
        types=request.types,
        agent_id=request.agent_id,
        metadata=request.metadata,
        as_of=request.as_of,
        known_at=request.known_at,
        sensitive=desk.caller.sees_sensitive,
    )
