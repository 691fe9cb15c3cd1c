"""What a reader may not see of a user's conversations, sentence by sentence. Pure.

Whoever conceals something searches the turns for its echoes, and stores their places. A turn that is recorded after
that search is compared here, by key words alone, so that every reader gets the same result, cold or warm.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Literal

from memstream.memory.erasure.cuts import chars_as_said, emptied, sentences_at, sentences_of, span_as_said, without
from memstream.memory.ids import digest, rewind_id, session_key
from memstream.memory.ledger.fold import Memory, R, fold
from memstream.memory.ledger.rewinds import abandoned
from memstream.memory.records import (
    ConcealmentRecord,
    FactDraft,
    MarkerDraft,
    Record,
    RewindRecord,
    SettingsRecord,
    SummaryDraft,
    TurnRecord,
    grouped_by_id,
    only,
)
from memstream.memory.tags import may_conceal
from memstream.memory.values import Echoes, Place
from memstream.text.key_words import KeyWord, comparable, key_words, phrase_words, share
from memstream.text.quotes import Span

# The share of the key words from which a sentence that nobody has searched is concealed. A user's own sentence with
# only some of them more likely tells something new.
LATER_ECHO, LATER_STATEMENT = 0.5, 0.8
_KEY_CHARS = 10

Cause = Literal["hidden", "sensitive", "removed", "abandoned"]


@dataclass(frozen=True)
class Concealment:
    id: str  # of a memory, or of its own record
    cause: Cause
    places: Sequence[Place]
    wordings: Sequence[Sequence[KeyWord]] = ()
    speaker: str | None = None
    searched_until: datetime | None = None
    removed_at: datetime | None = None
    unread_sessions: Collection[str] = ()
    telltales: Sequence[Sequence[KeyWord]] = ()
    revealed: Collection[str] = ()  # the ids of erased memories

    @cached_property
    def keys(self) -> dict[str, str]:
        """By session. A key changes with the places in its session, so a summary that has it was written after them."""
        by_session = defaultdict(list)
        for place in self.places:
            by_session[place.session].append(place)
        return {session: self._key(own) for session, own in by_session.items()}

    def key_for(self, summary: SummaryDraft) -> str | None:
        """Like `keys`, for the turns that a summary tells of. Until they have been searched, any of a session's may."""
        session = session_key(summary.session_id)
        if not summary.sources or session not in self.keys or (self.wordings and not self.searched_until):
            return self.keys.get(session)
        read = summary.turns_read
        return self._key(own) if (own := [place for place in self.places if place.event_id in read]) else None

    def _key(self, places: Iterable[Place]) -> str:
        return digest(self.id, *sorted({f"{each.event_id} {each.version} {each.spans}" for each in places}))[
            :_KEY_CHARS
        ]

    def is_in(self, text: str, by_user: bool = False) -> bool:
        least = LATER_STATEMENT if by_user else LATER_ECHO
        has_telltale = any(share(words, text) == 1 for words in self.telltales)
        return has_telltale or any(share(words, text) >= least for words in self.wordings)

    def may_be_in(self, turn: TurnRecord) -> bool:
        """What was removed may be told anew. Only a session whose prompt still holds it goes on echoing it."""
        if not self.wordings or self._has_searched(turn):
            return False
        is_in_force = not self.removed_at or turn.timestamp < self.removed_at
        if turn.role == "user":
            return is_in_force and self.speaker in (None, turn.speaker)
        return is_in_force or session_key(turn.session_id) in self.keys

    def was_queued(self, turn: TurnRecord) -> bool:
        """True for a reply that an erasure could not read in time."""
        if not self.unread_sessions or not self.removed_at or turn.role == "user" or self._has_searched(turn):
            return False
        return session_key(turn.session_id) in self.unread_sessions and turn.arrived_at <= self.removed_at

    def _has_searched(self, turn: TurnRecord) -> bool:
        return bool(self.searched_until and turn.recorded_at <= self.searched_until)


class Concealments:
    """Made from all the records of each id that has the tag `Tags.concealing`."""

    def __init__(
        self, records: Sequence[Record] = (), requests: Mapping[str, tuple[TurnRecord, TurnRecord | None]] | None = None
    ) -> None:
        """`requests` has, by the id of each concealment that takes a reply, its turn and the next if that has come."""
        self.records, self._requests = records, requests or {}
        self.memories = fold(records)
        self.settings = next(reversed(only(SettingsRecord, records)), None)
        self.own = {record.id: record for record in only(ConcealmentRecord, records)}  # the latest version of each
        self._ids, self._seqs = {record.id for record in records}, {record.seq for record in records}
        self._choose(self._in_force())

    def _in_force(self) -> Iterator[Concealment]:
        yield from (_of_memory(memory) for memory in self.memories.values() if memory.is_concealed())
        for record in (record for record in self.own.values() if record.op != "delete"):
            yield _of_record(record, self.reply_to(record.id))
        for id, rewinds in grouped_by_id(only(RewindRecord, self.records)).items():
            session = session_key(rewinds[0].session_id)
            yield Concealment(id, "abandoned", [Place(event_id=each, session=session) for each in abandoned(rewinds)])

    def _choose(self, chosen: Iterable[Concealment]) -> None:
        self.chosen = list(chosen)
        self.ids = {id for each in self.chosen for id in (each.id, *each.revealed)}
        self.wholes: dict[str, set[int]] = {}  # by memory id, the statements of which a concealed remainder is a part
        for memory in filter(None, (self.memories.get(each.id) for each in self.chosen)):
            for cite in (cite for version in memory.versions.values() for cite in version.rest_of):
                self.wholes.setdefault(cite.id, set()).add(cite.version)
        self._places: defaultdict[str, list[Place]] = defaultdict(list)
        for place in (place for each in self.chosen for place in each.places):
            self._places[place.event_id].append(place)

    def where(self, applies: Callable[[Concealment], bool]) -> "Concealments":
        narrower = object.__new__(Concealments)
        vars(narrower).update(vars(self))
        narrower._choose(filter(applies, self.chosen))
        return narrower

    def for_reader(self, may_see_sensitive: bool) -> "Concealments":
        """As they are, they are those of a reader who may not see what is sensitive, such as a model."""
        return self.where(lambda each: each.cause != "sensitive") if may_see_sensitive else self

    @cached_property
    def sensitive_ids(self) -> set[str]:
        return {memory.id for memory in self.memories.values() if memory.latest.sensitive}

    def sensitive(self) -> "Concealments":
        """Those of the sensitive memories, deleted or not, and of the requests to forget one."""
        asking = {record.id for record in self.records if any(c.id in self.sensitive_ids for c in record.cites)}
        return self.where(lambda each: each.id in self.sensitive_ids or each.id in asking)

    def removed(self) -> "Concealments":
        """Those of what a person deleted, erased or asked to have forgotten. No fact may be drawn from that again."""
        return self.where(lambda each: each.cause == "removed")

    def rewinds_read(self, sessions: Iterable[str | None]) -> dict[str, int]:
        """For a command's `reads`, so that it is stale if one of these sessions changes its branch meanwhile."""
        heads = {record.id: record.version for record in self.records}
        return {id: heads.get(id, 0) for id in map(rewind_id, sessions)}

    def every_place(self) -> Iterator[Place]:
        """Also those of the concealments that have ended."""
        for memory in self.memories.values():
            yield from _of_memory(memory).places
        for record in only(ConcealmentRecord, self.records):
            yield from _of_record(record, []).places
        for rewind in only(RewindRecord, self.records):
            yield from (Place(event_id=each, session=session_key(rewind.session_id)) for each in rewind.abandons)

    def reply_to(self, request_id: str) -> list[Place]:
        _, after = self._requests.get(request_id, (None, None))
        replies = [after] if after and after.role == "assistant" else []
        return [Place(event_id=turn.sources[0], session=session_key(turn.session_id)) for turn in replies]

    def has(self, id: str) -> bool:
        return id in self.ids

    def withholds(self, memory: Memory[R], version: int | None = None) -> bool:
        """True for a memory that is not concealed itself, but reveals one that is, or says it in this version."""
        return bool(self.ids) and (
            not self.ids.isdisjoint(memory.last_stated.reveals) or self.is_whole(memory, version)
        )

    def is_whole(self, memory: Memory[R], version: int | None = None) -> bool:
        statements = self.wholes.get(memory.id)
        return bool(statements and memory.statement(version or memory.last_stated.version) in statements)

    def a_model_may_see(self, memory: Memory[R]) -> bool:
        return not (memory.is_concealed() or self.withholds(memory))

    def names(self, event_id: str) -> bool:
        return event_id in self._places

    def spans_in(self, turn: TurnRecord) -> list[Span] | None:
        """The concealed sentences, in the turn as said, or None if it is concealed whole."""
        if not self.chosen:
            return []
        places = [place for place in self._places.get(turn.sources[0], ()) if place.version in (0, turn.version)]
        if any(not place.spans or place.turn_chars != chars_as_said(turn) for place in places):
            return None
        if any(each.was_queued(turn) for each in self.chosen):
            return None
        found = sentences_at(turn, (span for place in places for span in place.spans))
        if watched := [each for each in self.chosen if each.may_be_in(turn)]:
            text = turn.searched_text
            for start, end in sentences_of(turn):
                sentence = comparable(text[start:end])
                found += [(start, end)] if any(each.is_in(sentence, turn.role == "user") for each in watched) else []
        return [span_as_said(turn.cuts, span) for span in found]

    def shown(self, turn: TurnRecord) -> TurnRecord:
        """The turn itself if nothing of it is concealed, or else a copy that must not be written back."""
        spans = self.spans_in(turn)
        return emptied(turn) if spans is None else without(turn, spans)

    def keys_for(self, summary: SummaryDraft) -> tuple[str, ...]:
        """The keys of what this summary could tell. A model words it freely, so that is all that its turns tell."""
        if not self.chosen:
            return ()
        texts, keys = list(map(comparable, summary.text.splitlines() if summary.sources else [summary.text])), []
        for each in self.chosen:
            if summary.cites:
                keys += [digest(each.id, *sorted(each.keys.values()))[:_KEY_CHARS]] if each.keys else []
            elif (key := each.key_for(summary)) or any(map(each.is_in, texts)):
                keys.append(key or each.id[:_KEY_CHARS])
        return tuple(sorted(keys))

    def conceals(self, summary: SummaryDraft) -> bool:
        return not set(summary.written_without).issuperset(self.keys_for(summary))

    def is_changed_by(self, record: Record) -> bool:
        """True if these have to be read again, because of a record that they were made without."""
        if record.kind == "turn":
            open_ = (turn for turn, reply in self._requests.values() if not reply)
            return record.in_dialogue and any(
                turn.session_id == record.session_id and turn.seq < record.seq for turn in open_
            )
        return record.seq not in self._seqs and (record.id in self._ids or may_conceal(record))


def stated_in(memory: Memory[R]) -> list[Place]:
    """Where a memory's turns state it, or state a change to it. Without a quote, that is all of a turn."""
    quoted, unquoted = [], []
    for record in (each for each in memory.records if isinstance(each, FactDraft | MarkerDraft)):
        if record.announced_by:  # those words belong to the announcement
            continue
        session, ref = session_key(record.session_id), record.quoted
        if ref and ref.event_id in record.sources:
            quoted.append(Place(session=session, spans=((ref.start, ref.end),), **ref.model_dump()))
        elif record.kind != "withdrawal" and not ref:
            unquoted += [Place(event_id=source, session=session) for source in record.sources]
    known = {place.event_id for place in quoted}
    return list(dict.fromkeys([*quoted, *(place for place in unquoted if place.event_id not in known)]))


def weighed(text: str, weights: Sequence[float]) -> list[KeyWord]:
    words = key_words(text)
    if len(words) != len(weights):  # nobody has searched for it, or an erasure has reworded it since
        return words
    return [KeyWord(word.needle, weight) for word, weight in zip(words, weights, strict=True)]


def _of_memory(memory: Memory) -> Concealment:
    found = [version.echoes for version in memory.versions.values() if version.echoes]
    last, stated, deletion = found[-1] if found else Echoes(), memory.last_stated, memory.deletion
    earlier = {version.text for version in memory.versions.values() if version.op != "delete"} - {stated.text}
    return Concealment(
        memory.id,
        "removed" if deletion else "hidden" if memory.latest.hidden else "sensitive",
        [*stated_in(memory), *(place for echoes in found for place in echoes.places)],
        [weighed(stated.text, last.weights), *map(key_words, sorted(earlier))],
        stated.speaker,
        last.searched_until,
        deletion.timestamp if deletion else None,
        telltales=_rare(stated.telltales, last),
    )


def _of_record(record: ConcealmentRecord, reply: Sequence[Place]) -> Concealment:
    return Concealment(
        record.id,
        "removed",
        [*record.named, *record.echoes.places, *reply],
        [weighed(record.text, record.echoes.weights)] if record.text else [],
        record.speaker,
        record.echoes.searched_until,
        record.timestamp,
        record.unread_sessions,
        _rare(record.telltales, record.echoes),
        record.revealed,
    )


def _rare(telltales: Sequence[str], echoes: Echoes) -> list[list[KeyWord]]:
    return [phrase_words(each) for number, each in enumerate(telltales) if number not in echoes.common]
