"""The extractor's guards: a model's fact is kept only if a turn that it cites really says so."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from memstream import metrics
from memstream.memory.graph import SPEAKER
from memstream.memory.records import Draft, Entity, Record, Relation
from memstream.stages.extractor_prompt import Proposal
from memstream.stages.facts import candidate, in_own_words
from memstream.text.clauses import Clause, clauses, is_negative, someone_else
from memstream.text.dates import Period, absolute_period, relative_period
from memstream.text.statements import statement
from memstream.text.terms import fold, terms

MIN_SUPPORT = 0.5  # more than this share of a fact's terms must be the speaker's
MAX_FACT_CHARS = 400
MAX_SUBJECT_CHARS = 60
MAX_RELATIONS = 4
SHORT_ANSWER_WORDS = 6

_SELF = frozenset(["", "self", "i", "me", "user", "the user", "speaker", "the speaker"])
_FRAMING = frozenset(terms("user speaker likes prefers dislikes wants named called currently now"))
NAME_OR_NUMBER = re.compile(r"(?<=\s)[A-Z]\w+|\b[A-Za-z]*\d[A-Za-z\d]*|\d+")
_POINTS_BACK = re.compile(r"\b(?:it|its|there|that|this|one|he|she|they|him|her|his|them|their)\b", re.IGNORECASE)
_AGREEMENT = re.compile(r"\W*(?:yes|yeah|yep|correct|exactly|that's right)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Witness:
    """A turn that may be cited, and the two messages before it."""

    turn: Record
    before: Sequence[Record]

    @cached_property
    def said(self) -> list[tuple[Clause, set[str]]]:
        """Each clause with its terms. A "yes" says what the question before it asked."""
        return [
            (clause, set(terms(f"{clause.text} {self.question if _AGREEMENT.match(clause.text) else ''}")))
            for clause in clauses(self.turn.text)
        ]

    @cached_property
    def question(self) -> str:
        last = clauses(self.before[-1].text[-500:])[-1:] if self.before else []
        return next((clause.text for clause in last if clause.text.endswith(("?", "？"))), "")

    @cached_property
    def own_words(self) -> set[str]:
        """All that a rule may use: "yes" or "do that" must not make one of an assistant's or a tool's text."""
        return {term for clause, _ in self.said if clause.asserted for term in terms(clause.text)}

    def vocabulary(self, clause: Clause) -> set[str]:
        """The words that a fact drawn from this clause may use."""
        words = {term for other, own in self.said if other.asserted for term in own}
        if len(clause.text.split()) <= SHORT_ANSWER_WORDS:
            words.update(terms(self.question))
        if _POINTS_BACK.search(clause.text):
            words.update(term for message in self.before for term in terms(message.text))
        return words


def ground(proposal: Proposal, witnesses: dict[int, Witness], model: str) -> Draft | None:
    cited = [witnesses[number] for number in dict.fromkeys(proposal.sources) if number in witnesses]
    names = {term for witness in cited for term in terms(witness.turn.name or "")}
    text = " ".join(proposal.text.split())
    claimed = set(terms(text)) - _FRAMING - names or set(terms(text))
    matches = [(len(claimed & own), clause, witness) for witness in cited for clause, own in witness.said]
    overlap, clause, witness = max(matches, key=lambda m: (m[0], m[1].asserted), default=(0, None, None))
    if not overlap or not clause or not witness:
        return _refuse("ungrounded")
    if not clause.asserted or (clause.conditional and proposal.type != "rule"):
        return _refuse("not_asserted")

    subject = _subject(proposal, witness.turn)
    if not subject and (other := someone_else(clause.text)):
        if not re.search(rf"\b{re.escape(fold(other))}", fold(text)):
            return _refuse("someone_else")
        subject = fold(other)

    plain = statement(clause)
    vocabulary = witness.own_words if proposal.type == "rule" else witness.vocabulary(clause)
    if not _is_faithful(text, claimed, clause, vocabulary | names | _FRAMING):
        _refuse("unfaithful")
        return in_own_words(plain, witness.turn) if plain else None  # a real fact, in words that are not safe

    sources = dict.fromkeys(
        w.turn.id for shared, c, w in matches if shared and c.asserted and w.turn.speaker == witness.turn.speaker
    )
    return candidate(
        text,
        [w.turn for w in cited if w.turn.id in sources],
        _period(proposal, clause, witness.turn),
        type=proposal.type,
        subject=None if plain and plain.attribute else subject,
        attribute=plain and plain.attribute,
        value=plain and plain.value,
        applies_when=_applies_when(proposal, witness),
        relations=_relations(proposal, vocabulary, witness.turn),
        importance=_share(proposal.importance / 10),
        confidence=_share(proposal.confidence),
        model=model,
    )


def _is_faithful(text: str, claimed: set[str], clause: Clause, vocabulary: set[str]) -> bool:
    return (
        len(text) <= MAX_FACT_CHARS
        and len(claimed & vocabulary) > MIN_SUPPORT * len(claimed)
        and set(terms(" ".join(NAME_OR_NUMBER.findall(text)))) <= vocabulary
        and is_negative(text) == is_negative(clause.text)
    )


def _subject(proposal: Proposal, turn: Record) -> str | None:
    subject = re.sub(r"^my | \(\d+\)$", "", fold(proposal.subject).strip())[:MAX_SUBJECT_CHARS]
    return None if subject in _SELF or subject == fold(turn.name or "") else subject


def _relations(proposal: Proposal, vocabulary: set[str], turn: Record) -> tuple[Relation, ...]:
    """Only between what the speaker named."""

    def is_said(name: str) -> bool:
        return len(name) <= MAX_SUBJECT_CHARS and bool(words := terms(name)) and vocabulary.issuperset(words)

    def entity(name: str, type_: str, alias: str) -> Entity | None:
        name, alias = " ".join(name.split()), " ".join(alias.split())
        if name and (fold(name) in _SELF or fold(name) == fold(turn.name or "")):
            return SPEAKER
        return Entity(name=name, type=type_, aliases=(alias,) if is_said(alias) else ()) if is_said(name) else None

    found = []
    for link in proposal.relations[:MAX_RELATIONS]:
        subject = entity(link.subject, link.subject_type, link.subject_alias)
        object_ = entity(link.object, link.object_type, link.object_alias)
        verb = "_".join(re.findall(r"[^\W_]+", link.relation.lower()))[:MAX_SUBJECT_CHARS]
        if subject and object_ and verb and subject != object_:
            found.append(Relation(subject=subject, relation=verb, object=object_))
        else:
            _refuse("ungrounded_relation")
    return tuple(dict.fromkeys(found))


def _applies_when(proposal: Proposal, witness: Witness) -> str | None:
    words = " ".join(proposal.applies_when.split())
    said = set(terms(words)) <= set(terms(witness.turn.text)) and len(words) <= MAX_FACT_CHARS
    return words if words and said and proposal.type == "reference" else None


def _period(proposal: Proposal, clause: Clause, turn: Record) -> Period | None:
    """Code does the calendar arithmetic where it can. The model's date counts only for words that the turn has."""
    today = turn.timestamp.date()
    if period := relative_period(clause.text, today):
        return period
    if not proposal.when.strip() or fold(proposal.when) not in fold(turn.text) or absolute_period(clause.text):
        return None
    return relative_period(proposal.when, today) or absolute_period(proposal.date)


def _share(value: float) -> float:
    return round(min(1.0, max(0.0, value)), 2)


def _refuse(guard: metrics.Guard) -> Draft | None:
    metrics.count_refusal(guard)
    return None
