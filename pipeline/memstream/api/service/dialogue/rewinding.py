"""Cutting a session back, when an answer is regenerated or an earlier message is rewritten."""

from memstream.api import schema
from memstream.api.errors import NotFound
from memstream.api.service.base import Service, now
from memstream.concurrency.batching import chunks
from memstream.errors import Unavailable
from memstream.memory.ids import rewind_id
from memstream.memory.ledger.rewinds import abandoned, branch_to
from memstream.memory.records import RewindDraft, RewindRecord, TurnRecord, only
from memstream.store.reader import Reader

_TURNS_PER_COMMAND = 24  # it also has to hold a withdrawal for each of their facts


async def rewind_session(service: Service, request: schema.Rewind) -> schema.Rewound:
    """End a session with this turn. Later ones are concealed and their facts withdrawn, until a call names one."""
    if not await service.flush(request.user_id, schema.DEFAULT_WAIT_SECONDS):
        raise Unavailable("this user's latest turns are still queued; nothing was changed")
    done = schema.Rewound(abandoned=[], restored=[])
    while True:
        reader = await service.reader(request.user_id)
        last = (await reader.turns([request.event_id], with_index=False)).get(request.event_id)
        if not last or request.session_id not in (None, last.session_id):
            raise NotFound("event_id", "this session has no such turn")
        if await _rewind(service, reader, last, done):
            return done


async def _rewind(service: Service, reader: Reader, last: TurnRecord, done: schema.Rewound) -> bool:
    """False if another call came between. The turn that is named is restored last, so a second try finds its branch."""
    id, in_order = rewind_id(last.session_id), await _in_order(reader, last.session_id)
    stored = await reader.by_id([id])
    rewinds, version = only(RewindRecord, stored), max((record.version for record in stored), default=0)
    kept, left = branch_to(last.sources[0], in_order, rewinds), abandoned(rewinds)
    leaving = [each for each in in_order if each not in kept and each not in left]
    returning = [each for each in in_order if each in kept and each in left]
    for chunk in chunks([*leaving, *returning], _TURNS_PER_COMMAND):
        draft = RewindDraft(
            kind="rewind",
            id=id,
            version=(version := version + 1),
            actor="api",
            timestamp=now(),
            session_id=last.session_id,
            abandons=tuple(each for each in chunk if each not in kept),
            restores=tuple(each for each in chunk if each in kept),
        )
        if (await service.write(last.user_id, [draft], {id: version - 1} | reader.reads)).outcome != "applied":
            return False
        done.abandoned += draft.abandons
        done.restored += draft.restores
    return True


async def _in_order(reader: Reader, session_id: str | None) -> list[str]:
    """The event ids of a session's turns, in the order that they were said."""
    places: dict[str, tuple[float, int]] = {}
    async for page in reader.pages(reader.tags.dialogue(session_id), reader.tags.session(session_id)):
        for turn in only(TurnRecord, page):
            places.setdefault(turn.sources[0], (turn.timestamp.timestamp(), turn.seq))
    return sorted(places, key=places.__getitem__)
