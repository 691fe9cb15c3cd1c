"""Reading a user's concealments. For most users that is one query, which finds nothing."""

import asyncio
from collections.abc import Sequence

from memstream.memory.erasure.concealments import Concealments
from memstream.memory.ids import SETTINGS_ID
from memstream.memory.records import ConcealmentRecord, SettingsRecord, TurnRecord, only
from memstream.memory.sizes import without_content
from memstream.store.reader import Reader


async def load_concealments(reader: Reader) -> Concealments:
    concealing = await reader.find([reader.tags.concealing()])
    if not concealing:
        return Concealments()
    facts = await reader.by_id({record.id for record in concealing if record.is_of_a_fact})
    records = sorted({record.seq: record for record in [*concealing, *facts]}.values(), key=lambda record: record.seq)
    latest = {record.id: record for record in only(ConcealmentRecord, records)}
    asking = {id: each.named[0].event_id for id, each in latest.items() if each.takes_reply and each.op != "delete"}
    stored = await reader.turns(asking.values(), with_index=False)
    turns = {id: stored[event_id] for id, event_id in asking.items() if event_id in stored}
    following = await asyncio.gather(*(_next_turn(reader, turn) for turn in turns.values()))
    return Concealments(records, dict(zip(turns, zip(turns.values(), following, strict=True), strict=True)))


async def _next_turn(reader: Reader, turn: TurnRecord) -> TurnRecord | None:
    found = await reader.find([reader.tags.dialogue(turn.session_id)], after=turn.seq, limit=1)
    return next(iter(only(TurnRecord, map(without_content, found))), None)


async def as_stored(reader: Reader, turns: Sequence[TurnRecord]) -> list[TurnRecord]:
    """Turns from `changes`, without any sentence that an erasure has taken since they were announced."""
    earlier = [turn for turn in turns if turn.seq < reader.ceiling]
    found = await reader.find({reader.tags.replacing(turn.seq) for turn in earlier})
    cut = {turn.seq: turn for turn in only(TurnRecord, found)}
    return [
        cut[turn.seq].model_copy(update={"infer": turn.infer, "actor": turn.actor}) if turn.seq in cut else turn
        for turn in turns
    ]


async def user_settings(reader: Reader) -> SettingsRecord | None:
    return next(iter(only(SettingsRecord, await reader.by_id([SETTINGS_ID]))[-1:]), None)
