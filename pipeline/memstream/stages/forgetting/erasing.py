"""Completing an erasure's command with the sentences that it takes, so that the committer only has to cut them."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial
from typing import Any

from memstream.concurrency.offloading import off_loop
from memstream.memory.erasure.concealments import stated_in
from memstream.memory.erasure.cuts import passage_key, unembedded, without
from memstream.memory.ids import digest, turn_id
from memstream.memory.ledger.fold import Memory, fold
from memstream.memory.messages import Command
from memstream.memory.records import ConcealmentDraft, ConcealmentRecord, Draft, FactRecord, TurnRecord, only
from memstream.memory.values import Cut, Echoes, Erasure, Place, pack
from memstream.models.base import Embedder
from memstream.models.embedding.reference import Reference, reference_of
from memstream.stages.forgetting import subjects
from memstream.stages.forgetting.search import MAX_PLACES, find_echoes, memories_revealing, optional_embedding
from memstream.stages.forgetting.subjects import Sentence, Subject, places_of
from memstream.store.base import END
from memstream.store.concealments import load_concealments
from memstream.store.erasure_plan import plan_erasure
from memstream.store.reader import Reader
from memstream.text.quotes import Span

MAX_VECTORS = 150  # of one command, which has to fit the smallest log
MAX_SUBJECTS = 2000


@dataclass(frozen=True)
class Reach:
    """The sentences that an erasure takes out of turns that stay, and those that it only conceals."""

    stating: Sequence[Sentence] = ()
    doubtful: Sequence[Sentence] = ()
    searched_until: datetime | None = None
    revealed: tuple[str, ...] = ()  # the ids of the memories that other facts reveal
    sessions: Collection[str] = ()  # the keys of those that told it
    quoted: Collection[tuple[str, int]] = ()  # turn ids and versions; one stays even if it has lost its sentence before

    @property
    def cuts(self) -> list[Cut]:
        spans = defaultdict[tuple[str, int], list[Span]](list, {version: [] for version in sorted(self.quoted)})
        for sentence in self.stating:
            spans[sentence.turn.id, sentence.turn.version].append(sentence.span)
        return [Cut(id=id, version=version, spans=own) for (id, version), own in spans.items()]


def of_memories(ids: Iterable[str]) -> Erasure:
    return Erasure(scope="memory", targets=tuple(ids), by_sentence=True)


async def reach_of_memories(reader: Reader, embedder: Embedder, memories: Sequence[Memory]) -> Reach:
    """A request to forget one of them tells of it too, so its sentence goes with them."""
    requests = only(ConcealmentRecord, await reader.find({reader.tags.citing(memory.id) for memory in memories}))
    return await _reach(reader, embedder, memories, [place for request in requests for place in request.named[:1]])


async def reach_of_request(
    reader: Reader, embedder: Embedder, request: ConcealmentRecord, memories: Sequence[Memory]
) -> Reach:
    """What the request named, itself and its reply. An echo that is merely doubtful stays concealed."""
    reply = (await load_concealments(reader)).reply_to(request.id)
    return await _reach(reader, embedder, memories, [*request.named, *reply])


async def _reach(reader: Reader, embedder: Embedder, memories: Sequence[Memory], said: Sequence[Place]) -> Reach:
    if not (wanted := [*map(subjects.of_memory, memories), *([subjects.of_places(said)] if said else [])]):
        return Reach()
    found = await find_echoes(reader, embedder, wanted, going={memory.id for memory in memories})
    stated = [place for subject in wanted for place in subject.stated]
    quoted = {(turn_id(reader.owner, place.event_id), place.version) for place in stated if place.spans}
    sessions = {place.session for place in stated}
    return Reach(found.stating, found.doubtful, found.searched_until, found.revealed, sessions, quoted)


async def reach_of_turns(
    reader: Reader, embedder: Embedder, erasure: Erasure, deletions: Sequence[Draft] = ()
) -> Reach:
    """For an erasure of whole turns: the replies that repeat what only those turns told."""
    _, _, reached, new = await plan_erasure(reader, erasure, END, deletions)
    gone = {record.seq for record in new if record.kind == "erased"}
    told = [turn for turn in only(TurnRecord, reached) if turn.seq in gone and turn.role == "user"]
    wanted = [
        subjects.of_facts(facts, stated_in(Memory(tuple(facts))))
        for memory in fold(reached).values()
        if (facts := [fact for fact in only(FactRecord, memory.records) if fact.seq in gone and fact.text][::-1])
    ]
    ids = [each.memory_id for each in wanted]
    if not (told or wanted) or not (await _has_a_later_reply(reader, gone) or await memories_revealing(reader, ids)):
        return Reach()
    reference = None
    async with optional_embedding():
        reference = await reference_of(embedder)
    async for page in reader.pages(*{reader.tags.version(turn.id, turn.version) for turn in told}):
        turns = only(TurnRecord, page)
        wanted += await off_loop(sum(len(turn.text) for turn in turns), partial(_told_in, turns, reference))
        wanted = sorted(wanted, key=lambda subject: not subject.is_personal)[:MAX_SUBJECTS]
    if not wanted:
        return Reach()
    found = await find_echoes(reader, embedder, wanted, replaced=new, after=min(gone) - 1)
    judged = zip(wanted, found.verdicts, strict=True)
    found = replace(found, verdicts=[each for subject, each in judged if not found.corpus.is_still_told(subject)])
    return Reach(found.stating, found.doubtful, found.searched_until, found.revealed)


def _told_in(turns: Iterable[TurnRecord], reference: Reference | None) -> list[Subject]:
    return [subject for turn in turns for subject in subjects.of_turn(turn, reference)]


async def _has_a_later_reply(reader: Reader, gone: Collection[int]) -> bool:
    async for page in reader.pages(reader.tags.memory(), after=min(gone)):
        if any(turn.role != "user" and turn.seq not in gone for turn in only(TurnRecord, page)):
            return True
    return False


async def with_reach(
    command: Command, reach: Reach, reader: Reader, embedder: Embedder, *, has_read_all: bool = True
) -> Command:
    """Without `has_read_all`, replies may still be queued, and are then concealed whole."""
    drafts, unread = list(command.drafts), () if has_read_all else tuple(sorted(reach.sessions))
    if reach.doubtful or reach.revealed or unread:
        echoes = Echoes(places=places_of(reach.doubtful)[:MAX_PLACES], searched_until=reach.searched_until)
        head: dict[str, Any] = {"id": digest("doubtful", command.id), "actor": command.actor}
        drafts.append(
            ConcealmentDraft(
                kind="concealment",
                **head,
                timestamp=datetime.now(UTC),
                cause="erasure",
                echoes=echoes,
                revealed=reach.revealed,
                unread_sessions=unread,
            )
        )
    cuts = await _with_vectors(reach.cuts, reader, embedder)
    vectors = {"embedder": embedder.identity} if cuts else {}
    return command.model_copy(update={"drafts": tuple(drafts), "cuts": tuple(cuts), **vectors})


async def _with_vectors(cuts: Sequence[Cut], reader: Reader, embedder: Embedder) -> list[Cut]:
    by_version, texts = {(cut.id, cut.version): cut for cut in cuts}, dict[tuple[str, int], list[str]]()
    async for page in reader.pages(*(reader.tags.version(*version) for version in by_version)):
        for turn in only(TurnRecord, page):
            texts[turn.id, turn.version] = unembedded(without(turn, by_version[turn.id, turn.version].spans))
    wanted, packed = list(dict.fromkeys(text for own in texts.values() for text in own))[:MAX_VECTORS], {}
    async with optional_embedding():
        packed = dict(zip(wanted, map(pack, await embedder.embed(wanted)), strict=True)) if wanted else {}
    return [
        cut.model_copy(update={"vectors": {passage_key(t): packed[t] for t in texts.get(key, ()) if t in packed}})
        for key, cut in by_version.items()
    ]
