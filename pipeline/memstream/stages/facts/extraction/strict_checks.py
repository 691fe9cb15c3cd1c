"""English checks on a proposed fact, for `--strict-facts` and for a reply that gives no quote.

They stop what a weak model makes of greetings and suppositions, at the price of many right facts.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from memstream.memory.records import TurnRecord
from memstream.stages.facts.extraction.prompt import ExtractedFact
from memstream.telemetry.metrics import Guard
from memstream.text.english.clauses import Clause, clauses, is_negative, someone_else
from memstream.text.terms import fold, terms

MIN_SUPPORT = 0.5  # more than this share of a fact's terms must be the speaker's
SHORT_ANSWER_WORDS = 6

FRAMING = frozenset(terms("user speaker likes prefers dislikes wants named called currently now"))
NAME_OR_NUMBER = re.compile(r"(?<=\s)[A-Z]\w+|\b[A-Za-z]*\d[A-Za-z\d]*|\d+")
_POINTS_BACK = re.compile(r"\b(?:it|its|there|that|this|one|he|she|they|him|her|his|them|their)\b", re.IGNORECASE)
_AGREEMENT = re.compile(r"\W*(?:yes|yeah|yep|correct|exactly|that's right)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Citable:
    """A turn that may be cited, and the two messages before it."""

    turn: TurnRecord
    before: Sequence[TurnRecord]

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
        """The terms that a rule may use. "Yes" must not turn an assistant's or a tool's text into a rule."""
        return {term for clause, _ in self.said if clause.asserted for term in terms(clause.text)}

    def vocabulary(self, clause: Clause) -> set[str]:
        """The words that a fact drawn from this clause may use."""
        words = {term for other, own in self.said if other.asserted for term in own}
        if len(clause.text.split()) <= SHORT_ANSWER_WORDS:
            words.update(terms(self.question))
        if _POINTS_BACK.search(clause.text):
            words.update(term for message in self.before for term in terms(message.text))
        return words


@dataclass(frozen=True)
class Support:
    """The clause that best supports a fact."""

    clause: Clause
    turn: TurnRecord
    sources: list[TurnRecord]
    subject: str | None
    vocabulary: set[str]
    is_faithful: bool


def support_for(extracted: ExtractedFact, subject: str | None, cited: Sequence[Citable]) -> Support | Guard:
    names = {term for each in cited for term in terms(each.turn.name or "")}
    claimed = set(terms(extracted.text)) - FRAMING - names or set(terms(extracted.text))
    matches = [(len(claimed & own), clause, each) for each in cited for clause, own in each.said]
    overlap, clause, best = max(matches, key=lambda m: (m[0], m[1].asserted), default=(0, None, None))
    if not overlap or not clause or not best:
        return "ungrounded"
    if not clause.asserted or (clause.conditional and extracted.type != "rule"):
        return "not_asserted"
    if not subject and (other := someone_else(clause.text)):
        if not re.search(rf"\b{re.escape(fold(other))}", fold(extracted.text)):
            return "someone_else"
        subject = fold(other)
    vocabulary = best.own_words if extracted.type == "rule" else best.vocabulary(clause)
    stating = {each.turn.id for shared, said, each in matches if shared and said.asserted}
    sources = [each.turn for each in cited if each.turn.id in stating and each.turn.speaker == best.turn.speaker]
    is_faithful = _is_faithful(extracted.text, claimed, clause, vocabulary | names | FRAMING)
    return Support(clause, best.turn, sources, subject, vocabulary, is_faithful)


def _is_faithful(text: str, claimed: set[str], clause: Clause, vocabulary: set[str]) -> bool:
    return (
        len(claimed & vocabulary) > MIN_SUPPORT * len(claimed)
        and set(terms(" ".join(NAME_OR_NUMBER.findall(text)))) <= vocabulary
        and is_negative(text) == is_negative(clause.text)
    )
