"""Listing, replaying and discarding a tenant's dead letters."""

import base64
from contextlib import suppress

from memstream.api import schema
from memstream.api.errors import NotFound
from memstream.api.service.base import Service
from memstream.errors import Unprocessable
from memstream.log import dead_letters
from memstream.log.topics import INPUTS
from memstream.memory.input.turns import read_json
from memstream.memory.messages import DeadLetter
from memstream.memory.source_topics import is_source
from memstream.stages.commit.scrubber import letter_is_erased, tenant_and_owner
from memstream.store.reader import open_reader
from memstream.text.redaction.rules import redact

_PAGE_WITH_TEXT = 100
_REDACTED_CHARS = 100_000  # far more than is shown, so that no secret is cut in two before it is recognized


async def list_letters(service: Service, request: schema.LetterQuery) -> schema.Letters:
    """Messages that a stage gave up on, oldest first."""
    letters = sorted((each for each in await _letters(service) if request.user_id in (None, each.user_id)), key=_place)
    after = request.cursor.split(".")
    left = [each for each in letters if not request.cursor or _place(each) > (int(after[0]), int(after[1]), after[2])]
    page = left[: request.limit or (_PAGE_WITH_TEXT if request.include_text else None)]
    replies = [_reply(letter) for letter in page]
    for letter, reply in zip(page, replies, strict=True) if request.include_text else ():
        try:
            reply.text = redact((await _text(service, letter))[:_REDACTED_CHARS])[: schema.MAX_LETTER_CHARS]
        except Unprocessable as error:
            reply.text_withheld = str(error)
    cursor = ".".join(map(str, _place(page[-1]))) if len(left) > len(page) else None
    return schema.Letters(dead_letters=replies, total=len(letters), next_cursor=cursor)


async def settle_letters(service: Service, request: schema.SettleLetters) -> schema.Letters:
    """Replay or discard the dead letters with these `ids`, or `all`."""
    node = service.node
    letters = [letter for letter in await _letters(service) if request.all or letter.id in request.ids]
    if unknown := set(request.ids) - {letter.id for letter in letters}:
        raise NotFound("ids", f"no unsettled dead letter has the id {min(unknown)!r}")
    for letter in letters:
        if request.action == "discard":
            await dead_letters.settle(node.log, letter, "discarded")
        elif is_source(letter.position.topic):
            await node.sources.replay(letter, node.resources)
        else:
            await dead_letters.replay(node.log, letter)
    return schema.Letters(dead_letters=[_reply(letter) for letter in letters])


async def _text(service: Service, letter: DeadLetter) -> str:
    """What the letter's turns say. Raises `Unprocessable` with the reason if that cannot be shown."""
    if is_source(letter.position.topic):
        raise Unprocessable("the record stays on the platform's topic, and no copy is kept")
    if letter.position.topic not in INPUTS:
        if owner := tenant_and_owner(letter)[1]:
            stored = await (await open_reader(service.node.store, owner)).turns(letter.event_ids, with_index=False)
            if turns := [stored[id].searched_text for id in letter.event_ids if id in stored]:
                return "\n".join(turns)
        raise Unprocessable("none of its turns is stored")
    if letter.value is None:
        value = (await dead_letters.fetch(service.node.log, letter.position)).value
    else:
        value = base64.b64decode(letter.value)
    with suppress(Unprocessable):
        if isinstance(fields := read_json(value), dict) and isinstance(content := fields.get("content"), str):
            return content
    return value.decode(errors="replace")


def _place(letter: DeadLetter) -> tuple[int, int, str]:
    return int(letter.position.time.timestamp() * 1000), letter.position.offset, letter.id[:32]


def _reply(letter: DeadLetter) -> schema.Letter:
    return schema.Letter(**dict(letter) | {"position": str(letter.position), "time": letter.position.time})


async def _letters(service: Service) -> list[DeadLetter]:
    """The tenant's unsettled dead letters. Kafka cannot delete one message, so each read filters out erased ones."""
    service.caller.require_user(None)
    own = (
        letter
        for letter in await dead_letters.unsettled(service.node.log)
        if tenant_and_owner(letter)[0] == service.caller.tenant
    )
    return [letter for letter in own if not await letter_is_erased(service.node.store, letter)]
