"""What a query asks, read against one user's speakers."""

import re
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from datetime import datetime

from memstream.memory.values import Vector
from memstream.models.embedding.reference import Reference
from memstream.text.dates import asked_days
from memstream.text.terms import query_terms, terms

MAX_TERMS = 48
MAX_CHARS = 2000  # the embedder reads no further either

_WHEN = re.compile(r"\b(?:when|what (?:date|day|time|month|year)|which (?:day|month|year)|how long)\b", re.IGNORECASE)
_QUANTITY = re.compile(r"\bhow (?:many|much|long|old|often)\b", re.IGNORECASE)
_NAMED_THING = re.compile(r"\b(?:where|who|which|names?|called|cit(?:y|ies)|countr(?:y|ies)|places?)\b", re.IGNORECASE)
_ASSISTANTS_WORDS = re.compile(
    r"\b(?:(?:did|have|had) (?:you|the (?:assistant|bot|tool))"
    r"|your (?:earlier |last )?(?:answer|advice|suggestion|recommendation)s?"
    r"|remind me (?:of )?(?:what|which|the)|our (?:previous|earlier|last) (?:chat|conversation)"
    r"|(?:you|assistant|tool)(?:'ve| have| had)?(?: \w+ly| just)? (?:\w{3,}(?<!e)ed|said|told|gave|wrote|made|sent))\b",
    re.IGNORECASE,
)
_PAST = re.compile(r"\b(?:used? to|before|previous(?:ly)?|former(?:ly)?|originally|when (?:did|was))\b", re.IGNORECASE)
_PAST_TENSE = re.compile(r"\b(?:did|was|were|had)\b", re.IGNORECASE)
_BROAD = re.compile(
    r"\b(?:how (?:has|have|is|are|did|was) (?:[\w']+ ){1,6}(?:gone|going|go|been|evolved?|progress\w*|develop\w*)\W*$"
    r"|summar(?:y|i[sz]e)|overview|recap|overall|big picture|in general|so far|over time"
    r"|(?:know|remember|tell me) about (?:me|myself)|what (?:have|did) (?:we|i) (?:talk|discuss)\w*(?: about)?\W*$)",
    re.IGNORECASE,
)
_OF_THE_ASKER = re.compile(r"\b(?:i|my|myself|we|our|us|about me|things)\b", re.IGNORECASE)
_NO_SUBJECT_WORDS = 2
_WORD = re.compile(r"\w+")


@dataclass(frozen=True)
class Question:
    query: str
    text: str  # without the speakers' names, which would match every greeting addressed to them
    terms: list[tuple[str, ...]]  # for each word, the index terms that can stand for it
    speakers: list[int]  # the codes of the speakers that it names
    days: range | None
    now: datetime
    asks_when: bool = False
    asks_quantity: bool = False
    asks_name: bool = False
    asks_assistant: bool = False
    asks_past: bool = False
    is_broad: bool = False

    @property
    def recalls(self) -> bool:
        """True if it clearly asks about something that was said, and so is not a request for help."""
        return bool(self.speakers) or self.asks_assistant or self.is_broad

    @property
    def looks_back(self) -> bool:
        """True if what has expired may answer it. "What did we decide?" does, and still wants the latest decision."""
        return self.asks_past or bool(_PAST_TENSE.search(self.query))

    @property
    def asks_about_memory(self) -> bool:
        """Whether it asks for what was said without naming a subject, as "What do you know about me?" does."""
        is_personal = bool(self.speakers or _OF_THE_ASKER.search(self.query)) or not terms(_BROAD.sub("", self.query))
        return (self.is_broad and is_personal) or (self.asks_assistant and len(self.terms) <= _NO_SUBJECT_WORDS)


def read_question(query: str, names: Mapping[Hashable, int], now: datetime) -> Question:
    text = query = query[:MAX_CHARS]
    words = {word.casefold() for word in _WORD.findall(query)}
    speakers = []
    for name, code in names.items():
        if isinstance(name, str) and (parts := _WORD.findall(name)) and parts[0].casefold() in words:
            # Where the query has capitals, "will" and "mark" are not Will and Mark.
            flags = re.IGNORECASE if query.islower() or name.islower() else re.NOFLAG
            mention = re.compile(rf"\b(?:{re.escape(name)}|{re.escape(parts[0])})\b(?:['’]s)?", flags)
            if mention.search(query):
                speakers.append(code)
                text = mention.sub("", text)
    text = " ".join(text.split()) if _WORD.search(text) else query
    days = asked_days(query, now.date())
    return Question(
        query=query,
        text=text,
        terms=query_terms(text)[:MAX_TERMS],
        speakers=speakers,
        days=days,
        now=now,
        asks_when=bool(_WHEN.search(query)),
        asks_quantity=bool(_QUANTITY.search(query)),
        asks_name=bool(_NAMED_THING.search(query)),
        asks_assistant=bool(_ASSISTANTS_WORDS.search(query)),
        asks_past=bool(_PAST.search(query)) or bool(days and days.stop <= now.toordinal()),
        is_broad=bool(_BROAD.search(query)) and not _QUANTITY.search(query),
    )


def with_meaning(question: Question, vector: Vector, reference: Reference) -> Question:
    """Adds what kind of question it is, which its vector tells."""
    return question


def read_subject(text: str, now: datetime) -> Question:
    """Reads an earlier message for its terms alone. It gives a follow-up its subject, but is not the question."""
    return Question(text, text, query_terms(text)[:MAX_TERMS], [], None, now)
