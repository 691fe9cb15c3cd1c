"""Adding, editing, retracting and reverting facts. Each appends a version."""

import uuid
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from pydantic import TypeAdapter, ValidationError

from memstream.api import schema
from memstream.api.errors import NotFound
from memstream.api.service import replies
from memstream.api.service.base import Service, now
from memstream.api.service.facts.memories import find_memory, visible
from memstream.api.service.facts.quotes import add_quotes
from memstream.errors import Conflict, Unprocessable
from memstream.memory.clock import credible
from memstream.memory.ids import digest
from memstream.memory.input.fields import Metadata
from memstream.memory.ledger.announcements import cancellations, is_pending
from memstream.memory.ledger.fold import Memory, fold, ordering_time
from memstream.memory.ledger.graph import relations_of
from memstream.memory.ledger.lifecycle import with_lifetime
from memstream.memory.ledger.rewording import reworded_relations
from memstream.memory.records import Draft, FactDraft, MarkerDraft
from memstream.memory.values import Echoes, says_sensitive
from memstream.memory.wire import describe
from memstream.models.embedding.indexing import with_passages
from memstream.stages.forgetting.search import find_echoes
from memstream.stages.forgetting.subjects import of_memory
from memstream.store.reader import Reader
from memstream.text.english.notes import attribute_of

_Change = schema.EditMemory | schema.RetractMemory | schema.RevertMemory
_METADATA: TypeAdapter[dict[str, Any]] = TypeAdapter(Metadata)


async def add_memory(service: Service, request: schema.NewMemory) -> schema.Fact:
    """Store a fact as it is given."""
    owner = service.owner(request.user_id)
    given = request.model_dump(exclude={"user_id", "idempotency_key", "timestamp", "labels", "sensitive", "confirmed"})
    draft = FactDraft(
        kind="fact",
        id=digest("memory", owner, request.idempotency_key) if request.idempotency_key else uuid.uuid4().hex,
        actor="api",
        timestamp=credible(request.timestamp or now(), now()),
        confidence=1.0,
        confirmed=_confirms(service, request.confirmed if "confirmed" in request.model_fields_set else None),
        labels=tuple(dict.fromkeys(request.labels)),
        sensitive=request.sensitive or says_sensitive(request.labels),
        **given,
    )
    draft = draft.model_copy(update={"relations": relations_of(draft)} | _meaning(draft))
    with service.unerased(owner, [draft]):
        drafts = await with_passages(service.node.embedder, [with_lifetime(draft, service.node.settings.project_days)])
    change = await service.write(request.user_id, drafts, {draft.id: 0})
    if change.outcome == "applied":
        return _reply(fold(change.records)[draft.id], 1)
    try:
        memory = await find_memory(service, await service.reader(request.user_id), draft.id)
    except NotFound:
        raise Conflict("idempotency_key: the memory that was added with this key has been erased") from None
    if 1 not in memory.versions or memory.versions[1].text != draft.text:
        raise Conflict("idempotency_key: this key was used for another memory")
    return _reply(memory, 1)


async def edit_memory(service: Service, request: schema.EditMemory) -> schema.Fact:
    """Change what is given. Null clears `expires_at` or `applies_when`. `version` is the one that was read."""

    def edited(memory: Memory) -> FactDraft | None:
        if memory.has_ended(now()):
            raise Conflict("this memory is retracted or withdrawn; revert it to a version before editing it")
        expiry = {"expires_at": memory.expiry(memory.last_stated.version)}
        held = FactDraft(**vars(memory.last_stated)).model_copy(update=replies.marks(memory) | expiry)
        changes = _changes(held, request)
        if all(getattr(held, name) == value for name, value in changes.items()):
            return None
        is_fixed = "expires_at" in changes or memory.last_stated.has_fixed_expiry
        draft = held.model_copy(update=changes | {"auto_expiry": not is_fixed})
        is_retyped = draft.type != held.type and "expires_at" not in changes and held.type == "project"
        if is_retyped or (not is_fixed and (draft.type != held.type or (draft.text != held.text and held.expires_at))):
            draft = _with_new_lifetime(service, draft)
        if draft.text == held.text:
            return draft.model_copy(update={"amends": memory.statement(held.version)})
        # New text is the editor's own statement: the old turns become outdated, and are no longer its sources.
        own = {
            "sources": (),
            "quoted": None,
            "from_other_text": False,
            "role": None,
            "relations": reworded_relations(held, draft.text),
            "telltales": (),
            "date": held.date if is_pending(held, now()) else None,
            "model": None,
            "confidence": 1.0,
            "rest_of": (),
            "denies": None,
            "confirmed": _confirms(service, request.confirmed),
        }
        return restated(draft, memory).model_copy(update=own | _meaning(draft))

    return await _append(service, request, request.version, edited)


async def retract_memory(service: Service, request: schema.RetractMemory) -> schema.Fact:
    """Take a fact and its words out of searches, and keep its history. `version` is the one that was read."""
    return await _append(
        service, request, request.version, lambda memory: None if memory.deletion else _deletion(memory)
    )


async def revert_memory(service: Service, request: schema.RevertMemory) -> schema.Fact:
    """Go back to `version`. `expected_version` is the one that was read."""

    def reverted(memory: Memory) -> FactDraft:
        if not (earlier := memory.versions.get(request.version)):
            raise NotFound("version", f"this memory has no version {request.version}")
        reason = {"reason": f"revert to version {request.version}"}
        if earlier.op == "delete":
            return _deletion(memory).model_copy(update=reason | {"sources": earlier.sources, "quoted": earlier.quoted})
        kept = {
            "sources": tuple(memory.sources(earlier.version) or earlier.sources),
            "confirmed": _confirms(service, None),
            "expires_at": (expiry := memory.expiry(earlier.version)),
            "auto_expiry": not earlier.has_fixed_expiry,
        }
        draft = restated(FactDraft(**vars(earlier)), memory).model_copy(update=replies.marks(memory) | kept | reason)
        return _with_new_lifetime(service, draft) if expiry and expiry <= now() else draft

    return await _append(service, request, request.expected_version, reverted)


async def restore(service: Service, user_id: str, memory: Memory) -> None:
    """Undoes a deletion. Unlike a revert it confirms nothing, and a fact that had ended before stays so."""

    def restored(memory: Memory) -> FactDraft | None:
        if not memory.deletion or len(memory.spans) < 2:
            return None
        before = memory.spans[-2].version
        kept = {
            "sources": tuple(memory.sources(before.version)),
            "timestamp": memory.deletion.timestamp,
            "amends": None,
            "expires_at": memory.expiry(before.version),
            "auto_expiry": not before.has_fixed_expiry,
        }
        return FactDraft(**vars(before)).model_copy(update=replies.marks(memory) | kept)

    await _append(service, schema.RetractMemory(user_id=user_id, id=memory.id, reason="undone"), None, restored)


def _meaning(draft: FactDraft) -> dict[str, Any]:
    """The attribute that a person's text sets, so that a later change finds it even without a model."""
    plain = None if draft.subject or draft.type == "rule" else attribute_of(draft.text)
    return {"attribute": plain and plain.attribute, "value": plain and plain.value}


def _confirms(service: Service, asked: bool | None) -> bool:
    """What a user writes with their own key is one more thing that they said, so their next word replaces it."""
    return not service.caller.user_id if asked is None else asked


def _with_new_lifetime(service: Service, draft: FactDraft) -> FactDraft:
    fresh = draft.model_copy(update={"timestamp": now(), "expires_at": None})
    lifetime = with_lifetime(fresh, service.node.settings.project_days)
    return draft.model_copy(update={"expires_at": lifetime.expires_at, "auto_expiry": True})


def restated(draft: FactDraft, memory: Memory) -> FactDraft:
    """The draft dated after all of the memory's statements: now, or later if a turn's clock was a little ahead."""
    said = map(ordering_time, memory.statements)
    return draft.model_copy(update={"timestamp": max(now(), *said), "valid_from": None, "amends": None, "reason": None})


async def _append(
    service: Service, request: _Change, expected: int | None, make: Callable[[Memory], FactDraft | None]
) -> schema.Fact:
    """Appends the version that `make` returns. It retries after a race, unless the caller named a version."""
    async with service.edits.turn(service.owner(request.user_id), request.id) as queue:
        known, queue.last = queue.last, None
        # The committer checks a write. Any other answer would rest on a memory that another replica may have changed.
        if known and expected is None and visible(service, [known[1]]):
            with suppress(Conflict, NotFound):
                if draft := make(known[1]):
                    queue.last = await _written(service, request, *known, draft)
        while not queue.last:
            reader = await service.reader(request.user_id)
            memory = await find_memory(service, reader, request.id)
            current = memory.spans[-1].version.version if memory.spans else memory.last_stated.version
            if expected not in (None, current, memory.head):
                raise Conflict(f"version: the memory is at version {current}, not {expected}")
            if not (draft := make(memory)):
                queue.last = reader, memory
                return await _quoted_reply(service, reader, memory, current)
            queue.last = await _written(service, request, reader, memory, draft)
        reader, memory = queue.last
    return await _quoted_reply(service, reader, memory, memory.head)


async def _written(
    service: Service, request: _Change, reader: Reader, memory: Memory, draft: FactDraft
) -> tuple[Reader, Memory] | None:
    """The memory with the draft as its next version, or None if it has moved on."""
    reason = request.reason or (draft.reason if isinstance(request, schema.RevertMemory) else None)
    numbering = {"version": memory.head + 1, "actor": "api", "reason": reason}
    draft = draft.model_copy(update=numbering | {"op": "delete" if draft.op == "delete" else "update"})
    with service.unerased(reader.owner, [draft]):
        echoes = await _echoes(service, reader, memory, draft)
        draft = draft.model_copy(update={"relations": relations_of(draft), "echoes": echoes})
        drafts = await with_passages(service.node.embedder, [draft])
    written: list[Draft] = [*drafts, *_cancellations(request, memory, draft)]
    change = await service.write(request.user_id, written, {memory.id: memory.head} | reader.reads)
    return (reader, fold([*memory.records, *change.records])[memory.id]) if change.outcome == "applied" else None


def _cancellations(request: _Change, memory: Memory, draft: FactDraft) -> list[MarkerDraft]:
    """Deleting an announcement before its date calls it off, and bringing it back renews it.

    A revert to what holds anyway calls off the changes that would end it.
    """
    fields = {"actor": "api", "timestamp": max(now(), draft.timestamp)}
    if draft.op == "delete":
        return cancellations(memory.id, memory.last_stated.ends, **fields) * is_pending(memory.last_stated, now())
    if memory.retracted:
        return cancellations(memory.id, draft.ends, op="delete", **fields)
    if not isinstance(request, schema.RevertMemory) or draft.text != memory.last_stated.text:
        return []
    announcements = dict.fromkeys(each.announced_by for each in memory.endings)
    return [marker for id in announcements if id for marker in cancellations(id, [memory.id], **fields)]


async def _echoes(service: Service, reader: Reader, memory: Memory, draft: FactDraft) -> Echoes | None:
    """Where else the memory is told, if this version conceals it further, or gives a concealed one new words."""
    was = memory.latest
    is_marked = draft.hidden > was.hidden or draft.sensitive > was.sensitive
    is_reworded = (draft.hidden or draft.sensitive) and draft.text not in ("", memory.last_stated.text)
    if not (draft.is_deletion or is_marked or is_reworded):
        return None
    subject = of_memory(Memory[FactDraft]((*memory.records, draft)))
    return (await find_echoes(reader, service.node.embedder, [subject], going={memory.id})).echoes()


async def _quoted_reply(service: Service, reader: Reader, memory: Memory, version: int) -> schema.Fact:
    await add_quotes(service, reader, [reply := _reply(memory, version)], [memory])
    return reply


def _reply(memory: Memory, version: int) -> schema.Fact:
    return schema.Fact(**dict(replies.version_of(memory, version)))


def _changes(held: FactDraft, request: schema.EditMemory) -> dict[str, Any]:
    given = request.model_dump(include=set(request.model_fields_set), exclude={"user_id", "id", "version", "reason"})
    changes = {name: value for name, value in given.items() if value is not None or name in request.clearable}
    if "metadata" in changes:
        merged = held.metadata | changes["metadata"]
        try:
            kept = {key: value for key, value in merged.items() if changes["metadata"].get(key, True) is not None}
            changes["metadata"] = _METADATA.validate_python(kept)
        except ValidationError as error:
            raise Unprocessable(f"metadata, with what it already has, {describe(error)}") from None
    if "labels" in changes:
        changes["labels"] = tuple(dict.fromkeys(changes["labels"]))
        if says_sensitive(changes["labels"]) or says_sensitive(held.labels):
            changes["sensitive"] = says_sensitive(changes["labels"]) or bool(request.sensitive)
    elif request.sensitive is False:
        changes["labels"] = tuple(label for label in held.labels if not says_sensitive([label]))
    return changes


def _deletion(memory: Memory) -> FactDraft:
    return restated(memory.next_deletion(), memory)
