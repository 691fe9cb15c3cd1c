"""Asking the model for a resolution's decisions, in as many calls as its context makes necessary."""

from dataclasses import replace
from typing import Any

from memstream.models.base import LanguageModel, Prompt, PromptTooLong
from memstream.stages.facts.resolution.prompt import C, Decided

_Near = dict[int, list[int]]  # each candidate's number, and its neighbours'


async def decisions(model: LanguageModel, prompt: Prompt[Decided[C]]) -> list[C]:
    """Lines keep their numbers in every part, so the decisions read as if there had been one call."""
    near = {line["n"]: line["near"] for line in prompt.material["candidates"] if "near" in line}
    halves, nearest = _halves(near), [line for line in prompt.material["memories"] if line["n"] in _numbers(near)]
    has_others = len(nearest) < len(prompt.material["memories"])
    try:
        return (await model.ask(replace(prompt, is_divisible=bool(halves) or has_others))).decisions
    except PromptTooLong:
        if not halves and not has_others:
            raise
    if not halves:  # the profile goes last, since every part needs it
        return await decisions(model, replace(prompt, material=prompt.material | {"memories": nearest}))
    parts = (replace(prompt, material=_part(prompt.material, near, half)) for half in halves)
    found = [each for part in parts for each in await decisions(model, part)]
    # ADD says only that one part had no target for the candidate.
    targeted = {each.candidate for each in found if each.op not in ("ADD", "REVEAL")}
    return [each for each in found if each.op != "ADD" or len(near) > 1 or each.candidate not in targeted]


def _halves(near: _Near) -> list[_Near]:
    """Half of the candidates each or, of a lone candidate, half of its neighbours."""
    if len(items := list(near.items())) > 1:
        return [dict(items[: len(items) // 2]), dict(items[len(items) // 2 :])]
    return [
        {number: half}
        for number, others in items
        if len(others) > 1
        for half in (others[: len(others) // 2], others[len(others) // 2 :])
    ]


def _part(material: dict[str, Any], whole: _Near, part: _Near) -> dict[str, Any]:
    """The material without the lines that only the other part needs."""
    needless = _numbers(whole) - _numbers(part)
    candidates = (
        {name: value for name, value in line.items() if name != "near"}
        | ({"near": part[line["n"]]} if line["n"] in part else {})
        for line in material["candidates"]
    )
    return material | {
        "memories": [line for line in material["memories"] if line["n"] not in needless],
        "candidates": [line for line in candidates if line["n"] not in needless],
    }


def _numbers(near: _Near) -> set[int]:
    return set(near).union(*near.values())
