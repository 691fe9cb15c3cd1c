"""Calls for whoever runs a tenant: its users, its dead letters, and extraction of stored turns."""

from typing import Literal

import orjson

from memstream.api import replies, requests
from memstream.api.desk import Desk
from memstream.api.refusals import NotFound
from memstream.log import dead_letters
from memstream.log.base import Outgoing
from memstream.log.topics import BACKFILL
from memstream.memory.messages import DeadLetter
from memstream.memory.tags import users_of
from memstream.memory.wire import FORMAT_VERSION
from memstream.stages.backfill import EXTRACT
from memstream.stages.scrubber import letter_is_erased, whose
from memstream.store.queries import roster, uncovered
from memstream.store.reader import open_reader


async def list_users(desk: Desk, request: requests.UserPage) -> replies.Users:
    """In about the order that they first spoke."""
    if desk.caller.user_id:
        return replies.Users(users=[desk.caller.user_id], next_cursor=None)
    await desk.node.gate.check()
    seq, _, owner = request.cursor.partition(".")
    last, found = (int(seq or -1), owner), list[str]()
    async for user in roster(desk.node.store, users_of(desk.caller.tenant), last[0] - 1):
        if (user.seq, user.owner) > last and user.seq > (await open_reader(desk.node.store, user.owner)).floor:
            if len(found) == request.limit:
                return replies.Users(users=found, next_cursor=f"{last[0]}.{last[1]}")
            found.append(user.user_id)
            last = (user.seq, user.owner)
    return replies.Users(users=found, next_cursor=None)


async def extract(desk: Desk, request: requests.Extraction) -> replies.Queued:
    """Through the backfill, which holds it back while the live stages are busy."""
    reader, queued = await desk.reader(request.user_id, "admin"), 0
    whose_turn = {
        "format_version": FORMAT_VERSION,
        "op": EXTRACT,
        "tenant": desk.caller.tenant,
        "user_id": request.user_id,
    }
    async for page in reader.pages(reader.tags.memory()):
        turns = [
            turn
            for turn in (each.model_copy(update={"infer": each.infer or request.uninferred}) for each in page)
            if turn.in_dialogue and (request.since or turn.timestamp) <= turn.timestamp
            if request.until is None or turn.timestamp < request.until
        ]
        stating = [turn.ref for turn in turns if turn.can_state_facts]
        due = await uncovered(desk.node.store, reader.owner, "resolver", stating)
        # An assistant's turns go along as context where the store would not offer them as such.
        sessions = {turn.session_id for turn in turns if turn.ref in due} if request.uninferred else set()
        sent = [turn for turn in turns if turn.ref in due or (turn.role == "assistant" and turn.session_id in sessions)]
        values = (orjson.dumps(whose_turn | {"event_id": turn.sources[0]}) for turn in sent)
        await desk.node.log.publish([Outgoing(BACKFILL, reader.owner.encode(), value) for value in values])
        queued += len(due)
    return replies.Queued(queued=queued)


async def list_letters(desk: Desk) -> replies.Letters:
    return replies.Letters(dead_letters=map(replies.letter_of, await _letters(desk)))


async def settle_letters(
    desk: Desk, choice: requests.LetterChoice, how: Literal["replay", "discard"]
) -> replies.Letters:
    log = desk.node.log
    letters = [letter for letter in await _letters(desk) if choice.all or letter.id in choice.ids]
    if unknown := set(choice.ids) - {letter.id for letter in letters}:
        raise NotFound("ids", f"no unsettled dead letter has the id {min(unknown)!r}")
    for letter in letters:
        await (dead_letters.replay(log, letter) if how == "replay" else dead_letters.settle(log, letter, "discarded"))
    return replies.Letters(dead_letters=map(replies.letter_of, letters))


async def _letters(desk: Desk) -> list[DeadLetter]:
    """Kafka cannot forget one, so those of anything erased are left out here, for good."""
    desk.caller.require("admin", None)
    own = (letter for letter in await dead_letters.unsettled(desk.node.log) if whose(letter)[0] == desk.caller.tenant)
    return [letter for letter in own if not await letter_is_erased(desk.node.store, letter)]
