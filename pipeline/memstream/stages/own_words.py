"""Turns without the preambles of their user's client, for the stages that quote or retell them."""

from collections.abc import Sequence

from memstream.memory.preambles import is_users_turn, message_of, without_preambles
from memstream.memory.records import TurnRecord
from memstream.store.reader import Reader
from memstream.text.preambles.blocks import set_apart, tells_time, with_headings
from memstream.text.preambles.census import Census

_RECENT_RECORDS = 40


async def own_words(reader: Reader, turns: Sequence[TurnRecord], *, keeps_data: bool = True) -> list[TurnRecord]:
    """The user's latest turns tell what repeats. They are read only if one of these has a block."""
    messages = {turn.seq: message_of(turn) for turn in turns if is_users_turn(turn)}
    if not any(message.parts for message in messages.values()):
        return list(turns)
    recent = await reader.find([reader.tags.memory()], limit=_RECENT_RECORDS, newest_first=True)
    counted = {turn.seq: message_of(turn) for turn in recent if is_users_turn(turn) and turn.version == 1} | messages
    preambles = Census([counted[seq] for seq in sorted(counted)]).preambles()

    def own(turn: TurnRecord) -> TurnRecord:
        if not (message := messages.get(turn.seq)):
            return turn
        # A user's first turns cannot wait for more.
        sure = [block for block in message.blocks if tells_time(turn.text, block, turn.timestamp)]
        if not keeps_data:  # a pasted mail's headers stay, since they show that its words are somebody else's
            sure += [block for block in set_apart(turn.text, message.blocks) if block.kind != "fields"]
        spans = [block.span for block in with_headings(turn.text, message.blocks, sure)]
        return without_preambles(turn, [*preambles.spans_in(message), *spans])

    return [turn for turn in map(own, turns) if turn.text]
