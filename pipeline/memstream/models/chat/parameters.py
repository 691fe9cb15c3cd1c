"""Finding out which optional parameters an endpoint takes.

An error can quote the whole request, so its words only say what to try. A parameter is dropped once a harmless request
has succeeded without it, and has then failed with it again.
"""

import re
from collections.abc import Awaitable, Callable

from memstream.models.triage import Refused

# The words by which a refusal names each. `store` is the last to be given up, since it keeps text off the provider.
_NAMED_BY = {
    "temperature": r"temperature",
    "max_tokens": r"max_completion_tokens|(?:unsupported|unknown|unrecogni[sz]ed).{0,200}max_tokens"
    r"|max_tokens.{0,200}not support",
    "json_schema": r"response_format|json_schema",
    "json_object": r"response_format|json_object",
    "store": r"\bstore\b",
}
OPTIONAL = frozenset(_NAMED_BY)


async def negotiate(accepted: frozenset[str], send: Callable[[frozenset[str]], Awaitable[object]]) -> frozenset[str]:
    """The parameters with which `send` succeeds. If there are none, it raises the first refusal."""
    trial, first = accepted, None
    while refusal := await _refusal_of(send, trial):
        first = first or refusal
        named = (name for name in _NAMED_BY if name in trial and re.search(_NAMED_BY[name], refusal.explanation, re.I))
        if refusal.status == 200 or not (name := next(named, None)):
            raise first
        trial -= {name}
    for name in [name for name in _NAMED_BY if name in accepted - trial]:
        if not await _refusal_of(send, trial | {name}):
            trial |= {name}
    return trial


async def _refusal_of(send: Callable[[frozenset[str]], Awaitable[object]], names: frozenset[str]) -> Refused | None:
    try:
        await send(names)
    except Refused as refusal:
        return refusal
    return None
