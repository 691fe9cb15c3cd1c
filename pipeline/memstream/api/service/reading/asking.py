"""A model's answer to a question. All that it reads comes from contexts that the caller could have asked for."""

import asyncio
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from memstream.api import schema
from memstream.api.errors import TooMany
from memstream.api.service.base import Service, now
from memstream.api.service.privacy.settings import get_settings
from memstream.api.service.reading import retrieval
from memstream.errors import TextErased, Throttled, Unavailable, Unprocessable
from memstream.memory.user_settings import in_zone
from memstream.models.base import LanguageModel
from memstream.retrieval.asking import response_schema
from memstream.retrieval.asking.prompt import Task
from memstream.retrieval.asking.steps import Found, Outcome, answer
from memstream.stages.unerased import has_missed_an_erasure, stop_if_erased
from memstream.store.reader import Reader, open_reader
from memstream.text.context_block import entries

TIMEOUTS = 2  # the whole call may take this many times --llm-timeout
SEARCH_TOKENS = 1000  # for each of the model's own searches


class _Source(NamedTuple):
    id: str
    kind: str
    version: int
    sources: tuple[str, ...]
    user_id: str


async def ask(service: Service, request: schema.Question) -> schema.Answer:
    """A model's answer to `query` from the user's memory, with citations. `known` is false if the memory has none."""
    readers = {request.user_id: await service.reader(request.user_id)}
    readers |= {id: await open_reader(service.node.store, await service.readable_shared(id)) for id in request.shared}
    given = request.response_schema
    shape = None if given is None else await asyncio.to_thread(response_schema.checked, given)
    if not (model := service.node.resources.model):
        raise Unprocessable("asking needs a language model, and this service has no --llm-model")
    settings = await get_settings(service, schema.User(user_id=request.user_id))
    if settings.paused:
        return _reply(Outcome([]))
    moment = request.now or request.as_of or request.known_at or in_zone(now(), "instant", settings.time_zone)
    task, outcomes = Task(request.query, moment, shape, service.caller.tenant), []

    async def work() -> None:
        outcomes.append(await _answer(service, request, model, task, readers))

    seconds = TIMEOUTS * service.node.settings.llm_timeout
    try:
        async with asyncio.timeout(seconds):
            await service.while_connected(work())
    except TimeoutError:
        raise Unavailable(f"the model did not finish its answer within {seconds:g} s") from None
    except Throttled as error:
        raise TooMany(str(error), retry_after=error.retry_after) from None
    except TextErased:
        raise Unavailable("something was erased from this memory while the model was reading it; ask again") from None
    if not outcomes:
        raise Unavailable("the client left before the answer")
    return _reply(outcomes[0])


async def _answer(
    service: Service, request: schema.Question, model: LanguageModel, task: Task, readers: Mapping[str, Reader]
) -> Outcome[_Source]:
    scope: dict[str, Any] = {name: getattr(request, name) for name in schema.Scope.model_fields}
    if "plan" in service.features:  # the model plans its own searches
        scope["features"] = [each for each in service.features if each != "plan"]

    async def find(query: str, **options: Any) -> list[Found[_Source]]:
        asked = schema.ContextRequest.model_construct(**scope | options, query=query, trace=False)
        return await _lines_for_a_model(await retrieval.context(service, asked), readers)

    async def search(query: str) -> Sequence[Found[_Source]]:
        return await find(query, max_tokens=SEARCH_TOKENS, profile=False, min_relevance=0.0, wait_for=[])

    async def is_erased() -> bool:
        return any(await asyncio.gather(*map(has_missed_an_erasure, readers.values())))

    first = await find(request.query, max_tokens=request.max_tokens)
    with stop_if_erased(is_erased, min(each.opened_at for each in readers.values()), service.node.settings):
        outcome = await answer(model, task, first, search)
    if await is_erased():
        raise TextErased
    return outcome


async def _lines_for_a_model(context: schema.Context, readers: Mapping[str, Reader]) -> list[Found[_Source]]:
    """No model is shown a system prompt, tool traffic, or a turn that was sent with `"infer": false`."""
    allowed = set[str]()
    for user_id, reader in readers.items():
        events = [item.sources[0] for item in context.items if item.kind == "turn" and item.user_id == user_id]
        turns = (await reader.turns(events, with_index=False)).values()
        allowed.update(turn.id for turn in turns if turn.in_dialogue and not turn.tool_text)
    lines = ((context.items[n - 1], heading, text, n) for n, heading, text in entries(context.text))
    return [
        Found(_Source(item.id, item.kind, item.version, tuple(item.sources), item.user_id), heading, text, rank)
        for item, heading, text, rank in lines
        if item.kind != "turn" or item.id in allowed
    ]


def _reply(outcome: Outcome[_Source]) -> schema.Answer:
    citations = [schema.AnswerCitation(**source._asdict(), quote=quote) for source, quote in outcome.citations]
    return schema.Answer(
        known=bool(citations), answer=outcome.answer, data=outcome.data, citations=citations, searches=outcome.searches
    )
