"""Records as a reader may see them. A working set is made of these, so concealed words cannot affect any score."""

import asyncio
from collections import OrderedDict
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple
from weakref import WeakKeyDictionary

from memstream.concurrency.offloading import off_loop
from memstream.errors import Unavailable, Unprocessable
from memstream.memory.erasure.concealments import Concealments
from memstream.memory.erasure.cuts import passage_key, unembedded, with_vectors
from memstream.memory.records import Record, TurnRecord, only
from memstream.memory.values import Cite, pack
from memstream.models.base import Embedder

_REMEMBERED = 10_000  # vectors; a concealed turn is read again after a change to what is concealed
_SECONDS = 10.0

_vectors: WeakKeyDictionary[Embedder, OrderedDict[str, str]] = WeakKeyDictionary()


class Shown(NamedTuple):
    records: list[Record]
    altered: dict[int, tuple[str, Cite]]  # by seq, the kind and version of those that are not shown as stored
    is_complete: bool = True  # otherwise the embedder is down, and some passages are found by their words alone


def shown(record: Record, concealments: Concealments) -> Record:
    if record.kind == "summary" and concealments.conceals(record):
        return record.model_copy(update={"text": "", "passages": (), "subjects": (), "episodes": ()})
    return concealments.shown(record) if record.kind == "turn" else record


async def shown_and_embedded(records: Sequence[Record], concealments: Concealments, embedder: Embedder | None) -> Shown:
    altered: dict[int, tuple[str, Cite]] = {}
    if concealments.chosen:
        size, stored = sum(len(turn.text) for turn in only(TurnRecord, records)), records
        records = await off_loop(size, lambda: [shown(record, concealments) for record in stored])
        altered = {old.seq: (old.kind, old.cite) for old, new in zip(stored, records, strict=True) if old is not new}
    texts = {passage_key(text): text for turn in only(TurnRecord, records) for text in unembedded(turn)}
    if not texts or not embedder:
        return Shown(list(records), altered)
    known = _vectors.setdefault(embedder, OrderedDict())
    vectors = {key: known[key] for key in texts if key in known}
    if missing := [key for key in texts if key not in vectors]:
        with suppress(Unavailable, Unprocessable, TimeoutError):
            async with asyncio.timeout(_SECONDS + len(missing) / 10):
                vectors |= zip(missing, map(pack, await embedder.embed([texts[key] for key in missing])), strict=True)
    known.update(vectors)
    while len(known) > _REMEMBERED:
        known.popitem(last=False)
    embedded = [with_vectors(record, vectors) if record.kind == "turn" else record for record in records]
    return Shown(embedded, altered, len(vectors) == len(texts))
