"""What a query asks, read against one user's speakers."""

import math
import re
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import islice

import numpy as np

from memstream.memory.values import Vector
from memstream.models.embedding.reference import Reference
from memstream.text.dates import asked_days
from memstream.text.english import questions as english
from memstream.text.sentences import sentence_spans
from memstream.text.terms import query_terms

MAX_TERMS = 48
MAX_CHARS = 2000  # the embedder reads no further either

# The chances from which a question counts as being of a kind. Each is lower where a mistake costs less.
_FORMER, _LOOKS_BACK, _ASSISTANT, _BROAD, _ABOUT_MEMORY = 0.35, 0.4, 0.3, 0.4, 0.65
_MANY = 0.2
_OF_A_LIST = 0.42  # any list of what was said sounds a little like a question about the assistant's words
_CONTINUES = (0.06, 0.5)  # low, since most requests that continue something do not say so
_WITH_NEWS = 8  # people who pick up their work first say where it stands, and a quiz is one question
_IN_DOUBT = 0.2  # the least `continues` of a message with news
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
    looks_back: bool = False  # what has expired may answer it; "What did we decide?" still wants the latest decision
    is_broad: bool = False
    asks_many: bool = False  # a count, a list or an order
    continues: float = 0.0  # from 0 to 1: how surely it carries on earlier work
    chances: Mapping[str, float] = field(default_factory=dict)  # that it is of each kind in `reference.json`

    @property
    def recalls(self) -> bool:
        """True if it clearly asks about something that was said, and so is not a request for help."""
        return bool(self.speakers) or self.asks_assistant or self.is_broad

    @property
    def asks_about_memory(self) -> bool:
        """Whether it asks for what was said without naming a subject, as "What do you know about me?" does."""
        is_broad = self.is_broad and (self.chances["broad"] >= _ABOUT_MEMORY or bool(self.speakers))
        return is_broad or (self.asks_assistant and len(self.terms) <= _NO_SUBJECT_WORDS)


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
        asks_when=bool(english.WHEN.search(query)),
        asks_quantity=bool(english.QUANTITY.search(query)),
        asks_name=bool(english.NAMED_THING.search(query)),
        asks_assistant=bool(english.ASSISTANTS_WORDS.search(query)),
        asks_past=bool(days and days.stop <= now.toordinal()),
    )


def with_meaning(question: Question, vector: Vector, reference: Reference) -> Question:
    """Adds what kind of question it is, which its vector tells."""
    chances = reference.chances(vector)
    asks_past = question.asks_past or chances["former"] >= _FORMER
    least = max(_ASSISTANT, _OF_A_LIST * chances["many"])
    is_of_assistant = chances["assistant"] >= least and not english.OWN_WORDS.search(question.query)
    tells = len(list(islice(sentence_spans(question.query), 2))) > 1
    continues = chances["continues"] * (_WITH_NEWS if tells else 1)
    is_broad = chances["broad"] >= max(_BROAD, continues) and not question.asks_quantity
    asks_many = chances["many"] >= max(_MANY, continues)
    surely = np.interp(math.log(max(continues, 1e-9)), np.log(_CONTINUES), (_IN_DOUBT * tells, 1))
    return replace(
        question,
        asks_assistant=question.asks_assistant or is_of_assistant,
        asks_past=asks_past,
        looks_back=asks_past or sum(chances[kind] for kind in ("former", "event", "assistant")) >= _LOOKS_BACK,
        is_broad=is_broad,
        asks_many=asks_many,
        continues=0.0 if asks_many or is_broad else float(surely),
        chances=chances,
    )


def with_need(question: Question, vector: Vector, reference: Reference) -> Question:
    """Adds only whether an earlier message asked for help, since its follow-up then needs the same preferences."""
    return replace(question, chances={"request": reference.chances(vector)["request"]})


def read_subject(text: str, now: datetime) -> Question:
    """Reads an earlier message for its terms alone. It gives a follow-up its subject, but is not the question."""
    return Question(text, text, query_terms(text)[:MAX_TERMS], [], None, now)
