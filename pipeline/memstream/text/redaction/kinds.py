"""The kinds of secret, and switching them off."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

KINDS = ("cards", "keys", "passwords", "pins")
# The kinds that `redact` and `redact_json` leave alone in the current context.
UNREDACTED: ContextVar[frozenset[str]] = ContextVar("unredacted", default=frozenset())


@contextmanager
def unredacted(kinds: Iterable[str]) -> Iterator[None]:
    """Leaves exactly these kinds alone inside the block."""
    token = UNREDACTED.set(frozenset(kinds))
    try:
        yield
    finally:
        UNREDACTED.reset(token)


def kinds_named(text: str | None) -> frozenset[str]:
    """The kinds in a setting such as "cards, PINs" or "all"."""
    kinds: set[str] = set()
    for word in re.findall(r"[^\s,;]+", text or ""):
        if word.lower() == "all":
            kinds.update(KINDS)
        elif (kind := word.lower().removesuffix("s") + "s") in KINDS:
            kinds.add(kind)
        else:
            raise ValueError(f"{word!r} is not a kind of secret: use {', '.join(KINDS)} or all")
    return frozenset(kinds)
