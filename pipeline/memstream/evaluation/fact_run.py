"""Sending labelled conversations through the pipeline, under the default setting and then the strict one."""

import asyncio
import math
import time
from collections.abc import Sequence
from dataclasses import replace
from statistics import median
from typing import Any

from tqdm import tqdm

from memstream.api.schema import MAX_PAGE, ListMemories, Publish
from memstream.api.service.base import Service, open_service
from memstream.api.service.dialogue.turns import publish
from memstream.api.service.facts.memories import list_memories
from memstream.errors import Misconfigured, Unavailable
from memstream.evaluation.cached_model import CachedModel
from memstream.evaluation.fact_cases import Case
from memstream.evaluation.fact_report import summarize
from memstream.evaluation.fact_scoring import RULE, Outcome, Stored, TurnScore, advise, score_case
from memstream.evaluation.run import model_tokens
from memstream.memory.input.turns import Turn
from memstream.models.open import open_language_model
from memstream.recovery.backends import embedder_settings
from memstream.runtime.node import run_node
from memstream.settings import DEFAULT_EMBEDDER, Settings

_STAGES = ("indexer", "committer", "extractor", "resolver")  # a summary would enter the prompts whenever it was ready
_WHAT_TO_CHECK = "check --llm-model, --llm-base-url, --llm-api-key and --llm-timeout"


async def evaluate_facts(cases: Sequence[Case], settings: Settings) -> dict[str, Any]:
    async with open_language_model(settings) as endpoint:
        if not endpoint:
            raise Misconfigured("--facts scores a language model; give --llm-model, and --llm-base-url if not OpenAI")
        model, scores, costs = CachedModel(endpoint), {}, {}
        for name in ("default", "strict"):
            own = replace(settings, data=settings.data / name, strict_facts=name == "strict")
            turn_scores, costs[name] = await _run_setting(name, cases, own, model)
            scores[name] = summarize(turn_scores)
    return {
        "model": settings.llm_model,
        "embedder": embedder_settings(settings).embedder or DEFAULT_EMBEDDER,
        "conversations": len(cases),
        "settings": scores,
        "cost": costs["default"],
        "added_cost_of_strict": costs["strict"],
        "advice": advise(scores["default"], scores["strict"]),
        "rule": RULE,
    }


async def _run_setting(
    name: str, cases: Sequence[Case], settings: Settings, model: CachedModel
) -> tuple[list[TurnScore], dict[str, float]]:
    """Returns the scores in the file's order, and the cost of the prompts that were not cached."""
    slots = asyncio.Semaphore(settings.llm_concurrency)
    async with run_node(settings, _STAGES, model=model) as node, open_service(node) as service:
        await node.embedder.embed_query("ready")  # the indexer would wait for ever on an embedder that is down
        tokens, calls, began = model_tokens("direction"), len(model.seconds), time.monotonic()
        with tqdm(total=sum(len(case.user_turns) for case in cases), desc=name, unit="turn", disable=None) as progress:

            async def converse(number: int) -> list[TurnScore]:
                outcomes = []
                async with slots:
                    for turn in cases[number].events(f"case-{number}"):
                        outcomes.append(await _send(service, turn))
                        if model.outage:
                            raise Unavailable(f"{model.outage}; {_WHAT_TO_CHECK}")
                        progress.update(turn.role == "user")
                return score_case(cases[number], outcomes)

            # The longest go first, so that none is left to run alone at the end.
            order = sorted(range(len(cases)), key=lambda number: -len(cases[number].user_turns))
            try:
                async with asyncio.TaskGroup() as group:
                    tasks = {number: group.create_task(converse(number)) for number in order}
            except ExceptionGroup as failures:
                raise failures.exceptions[0] from None
        spent, seconds = model_tokens("direction") - tokens, model.seconds[calls:]
        cost = {
            "calls": len(seconds),
            "input_tokens": spent["input"],
            "output_tokens": spent["output"],
            "seconds": round(time.monotonic() - began, 1),
            "median_call_seconds": round(median(seconds or [0]), 2),
        }
    return [scored for number in sorted(tasks) for scored in tasks[number].result()], cost


async def _send(service: Service, turn: Turn) -> Outcome:
    turns = [turn]
    if turn.role == "assistant":
        # Nothing tells when the extractor has passed an assistant's turn, so it might batch it with the next one, which
        # changes the prompt. A batch never spans sessions, so a turn in a session of its own keeps the two apart.
        spacer = {"event_id": f"{turn.event_id} spacer", "session_id": "memstream eval spacer", "content": "Hello."}
        turns.append(turn.model_copy(update=spacer))
    # Unvalidated, to get round the maximum timeout. --llm-timeout still bounds each call.
    published = await publish(service, Publish.model_construct(turns=turns, wait="resolved", timeout=math.inf))
    failure = published.failed[0].reason if published.failed else None
    return Outcome(await _current(service, turn), failure)


async def _current(service: Service, turn: Turn) -> list[Stored]:
    """Returns what held when the turn was said, which is not what holds today once a project has expired."""
    found: list[Stored] = []
    cursor: str | None = ""
    while cursor is not None:
        asked = ListMemories(user_id=turn.user_id, as_of=turn.timestamp, cursor=cursor, limit=MAX_PAGE)
        page = await list_memories(service, asked)
        found += [Stored(each.id, each.version, each.text, each.date, each.sources) for each in page.memories]
        cursor = page.next_cursor
    return found
