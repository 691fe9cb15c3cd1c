"""Carrying out a request to forget: the model names what it is about, and all of that is concealed with its echoes."""

from collections.abc import Sequence
from dataclasses import replace

from memstream.memory.erasure.concealments import Concealments, stated_in
from memstream.memory.erasure.cuts import overlaps, sentences_at, sentences_of
from memstream.memory.ledger.fold import Memory, said_at
from memstream.memory.records import ConcealmentDraft, Draft, FactDraft, TurnRecord
from memstream.memory.values import Echoes, Place
from memstream.models.base import Embedder, LanguageModel
from memstream.stages.facts.resolution.deciding import decisions
from memstream.stages.facts.resolution.forgetting_prompt import forgetting_prompt
from memstream.stages.facts.resolution.guards import may_change
from memstream.stages.forgetting import subjects
from memstream.stages.forgetting.search import Found, find_echoes
from memstream.stages.forgetting.subjects import Sentence, Subject, places_of
from memstream.stages.forgetting.verdicts import STATES
from memstream.store.reader import Reader
from memstream.text.key_words import comparable, key_words, share

MAX_SENTENCES = 60  # shown to the model
REASON = "the speaker asked to have it forgotten"
_LATEST_SENTENCES = 12  # "Forget that" has no word in common with what it means


async def forget(
    request: FactDraft,
    id: str,
    near: Sequence[Memory],
    reader: Reader,
    concealments: Concealments,
    embedder: Embedder,
    model: LanguageModel | None,
) -> list[Draft]:
    """A deletion of each memory that the request is about, and a concealment of the rest."""
    if not (turn := (await reader.turns(request.sources, with_index=False)).get(request.sources[0])):
        return []
    memories = [memory for memory in near if _may_reach(request, memory)]
    asked = subjects.of_facts([request], stated_in(Memory((request,))))
    found = await find_echoes(reader, embedder, [asked], going={memory.id for memory in memories})
    sentences = _to_show(found, request, turn, concealments)
    targets: set[int] = set()
    if model and (memories or sentences):
        lines = [(each.turn.role, each.text) for each in sentences]
        prompt = forgetting_prompt(request.text, [memory.last_stated.text for memory in memories], lines)
        targets = {
            each.target for each in await decisions(model, prompt.of(turn.tenant)) if each.op not in ("ADD", "REVEAL")
        }
    named = [each for number, each in enumerate(sentences, start=len(memories)) if number in targets]
    memories = [memory for number, memory in enumerate(memories) if number in targets]
    # What the model has read and passed over stays, unless it named nothing at all.
    cleared = {(each.turn.seq, each.span) for each in sentences if named and each not in named}

    said = replace(asked, stated=[*asked.stated, *places_of(named)])
    wanted: list[Subject] = [said, *map(subjects.of_memory, memories)]
    found = await find_echoes(reader, embedder, wanted, going={memory.id for memory in memories})
    echoes = [_within_reach(found, number, turn, request, cleared) for number in range(len(wanted))]
    author = {name: getattr(request, name) for name in ("timestamp", "name", "speaker_id")}
    concealment = ConcealmentDraft(
        kind="concealment",
        id=id,
        actor="resolver",
        cause="request",
        text=request.text,
        telltales=request.telltales,
        sources=tuple(dict.fromkeys(place.event_id for place in said.stated)),
        cites=tuple(memory.last_stated.cite for memory in memories),
        named=tuple(said.stated),
        echoes=echoes[0],
        takes_reply=_is_all_of(turn, said.stated),
        **author,
    )
    return [concealment, *(_deletion(each, request, own) for each, own in zip(memories, echoes[1:], strict=True))]


def is_forgotten(fact: FactDraft, draft: Draft) -> bool:
    """True if a fact from a request's own turn rests on words that it conceals, and does not correct them."""
    if draft.kind != "concealment" or not (ref := fact.quoted):
        return False
    request, *named = (place for place in draft.named if place.event_id == ref.event_id or place is draft.named[0])
    spans = [span for place in named for span in place.spans]
    is_inside = request.event_id == ref.event_id and any(a <= ref.start and ref.end <= b for a, b in request.spans)
    return overlaps((ref.start, ref.end), spans) or (
        is_inside and share(key_words(draft.text), comparable(fact.text)) >= STATES
    )


def _may_reach(request: FactDraft, memory: Memory) -> bool:
    """True for what its speaker said before it. A rule that no turn has stated is the operator's."""
    stated = memory.last_stated
    is_theirs = may_change(request, stated) and (stated.type != "rule" or bool(memory.sources()))
    return is_theirs and not memory.deletion and all(said_at(each) <= request.timestamp for each in memory.said)


def _is_before(sentence: Sentence, turn: TurnRecord, request: FactDraft) -> bool:
    if sentence.turn.id == turn.id:
        return request.quoted is not None and sentence.span[1] <= request.quoted.start
    return (sentence.turn.said_at, sentence.turn.seq) < (turn.said_at, turn.seq)


def _to_show(found: Found, request: FactDraft, turn: TurnRecord, concealments: Concealments) -> list[Sentence]:
    """The likeliest of the sentences that a model may see, in the order that they were said."""
    every, verdict = found.corpus.sentences, found.verdicts[0]
    withheld = found.corpus.at(place for each in concealments.chosen for place in each.places)

    def may_show(number: int) -> bool:
        said = every[number].turn
        is_theirs = said.speaker == request.speaker if said.role == "user" else said.role == "assistant"
        is_dialogue = is_theirs and said.infer and not every[number].is_of_a_tool
        return is_dialogue and number not in withheld and _is_before(every[number], turn, request)

    latest = [number for number in reversed(range(len(every))) if may_show(number)]
    here = [number for number in latest if every[number].turn.session_id == turn.session_id][:_LATEST_SENTENCES]
    by_words = verdict.likeliest[: MAX_SENTENCES // 3]
    ranked = dict.fromkeys([*here, *sorted(verdict.stating), *sorted(verdict.doubtful), *by_words, *found.nearest])
    chosen = list(dict.fromkeys([*filter(may_show, ranked), *latest]))[:MAX_SENTENCES]
    return sorted((every[number] for number in chosen), key=lambda each: (each.turn.seq, each.span))


def _within_reach(
    found: Found, number: int, turn: TurnRecord, request: FactDraft, cleared: set[tuple[int, tuple[int, int]]]
) -> Echoes:
    """One subject's echoes, without what the speaker has said since the request."""

    def stays(sentence: Sentence) -> bool:
        is_later = sentence.by_user and not _is_before(sentence, turn, request)
        return is_later or (sentence.turn.seq, sentence.span) in cleared

    return found.echoes(number, stays)


def _is_all_of(turn: TurnRecord, places: Sequence[Place]) -> bool:
    own = sentences_at(turn, (span for place in places if place.event_id == turn.sources[0] for span in place.spans))
    return all(overlaps(sentence, own) for sentence in sentences_of(turn))


def _deletion(memory: Memory, request: FactDraft, echoes: Echoes) -> FactDraft:
    fields = {"actor": "resolver", "timestamp": request.timestamp, "model": request.model, "reason": REASON}
    return memory.next_deletion().model_copy(update=fields | {"echoes": echoes})
