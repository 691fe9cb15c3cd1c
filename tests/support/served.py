"""Counting what a store serves, which shows a cost without timing it."""

from collections import Counter
from contextvars import ContextVar

from memstream.memory.wire import encode

_is_nested = ContextVar("is_nested", default=False)


def count_served(store, monkeypatch):
    """A counter of the calls that read records, of those records, and of the bytes of the `largest` reply."""
    served = Counter()

    def counting(read):
        async def counted(*arguments, **options):
            if _is_nested.get():
                return await read(*arguments, **options)
            token = _is_nested.set(True)
            try:
                reply = await read(*arguments, **options)
            finally:
                _is_nested.reset(token)
            records = getattr(reply, "records", reply)
            served.update(calls=1, records=len(records))
            served["largest"] = max(served["largest"], sum(len(encode(record)) for record in records))
            return reply

        return counted

    for name in ("find", "page"):
        monkeypatch.setattr(store, name, counting(getattr(store, name)))
    return served
