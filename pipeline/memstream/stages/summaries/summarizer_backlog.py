"""Turns that are stored but have not reached the summarizer yet, because its queue is full or it is behind.

A refresh takes them in, so that they cost no more model calls than if they had all been queued.
"""

from collections import OrderedDict
from collections.abc import Awaitable, Callable, Iterable, Sequence
from datetime import datetime
from itertools import takewhile

from memstream.errors import Unprocessable
from memstream.memory.messages import Outcome
from memstream.memory.records import TurnRecord, only
from memstream.stages import transcript
from memstream.stages.summaries.episodes_prompt import IN_FULL
from memstream.store.queries import unfinished_turns
from memstream.store.reader import Reader

MAX_REMEMBERED = 50_000


async def with_turns_ahead(
    reader: Reader, due: Sequence[TurnRecord], write: Callable[[Sequence[TurnRecord]], Awaitable[Outcome]]
) -> Outcome:
    """Has `write` summarize the turns that follow these as well."""
    ahead = await _turns_ahead(reader, due) if due else []
    try:
        outcome = await write(ahead)
    except Unprocessable:
        if not ahead:
            raise
        return await write([])  # the model may have refused one of those, which must not fail these messages
    TAKEN.add(ahead if outcome == "applied" else ())
    return outcome


async def _turns_ahead(reader: Reader, due: Sequence[TurnRecord]) -> list[TurnRecord]:
    """The session's next unsummarized turns that fit into one model call with these. An edit is left to its message."""
    if not transcript.fits(due, due[-1], IN_FULL):
        return []
    dialogue, room = reader.tags.dialogue(due[-1].session_id), transcript.MAX_BATCH_TURNS - len(due)
    stored = only(TurnRecord, await reader.find([dialogue], after=max(turn.seq for turn in due), limit=room))
    if not (ahead := list(takewhile(lambda turn: not turn.edited_at, stored))):
        return []
    refs = await unfinished_turns(reader.store, reader.owner, "summarizer", [turn.ref for turn in ahead])
    return next(transcript.batches([*due, *(turn for turn in ahead if turn.ref in refs)], IN_FULL))[len(due) :]


class TakenTurns:
    """The turns that this process has summarized before their messages came.

    Queued, such a message would start its lane's wait early, and the turns after it would get a smaller batch. That is
    all that forgetting one costs, since its receipt is stored.
    """

    def __init__(self) -> None:
        self._keys: OrderedDict[tuple[str, datetime], bool] = OrderedDict()

    def add(self, turns: Iterable[TurnRecord]) -> None:
        self._keys.update(((turn.id, turn.recorded_at), True) for turn in turns)
        while len(self._keys) > MAX_REMEMBERED:
            self._keys.popitem(last=False)

    def pop(self, turn: TurnRecord) -> bool:
        """Forgets the turn. True if it was taken."""
        return not turn.edited_at and self._keys.pop((turn.id, turn.recorded_at), False)


TAKEN = TakenTurns()
