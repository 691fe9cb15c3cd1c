"""What a query asks, read against one user's speakers."""

import re
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from datetime import datetime

from memstream.text.dates import asked_days
from memstream.text.terms import terms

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
_BROAD = re.compile(
    r"\b(?:how (?:has|have|is|are|did|was) (?:[\w']+ ){1,6}(?:gone|going|go|been|evolved?|progress\w*|develop\w*)\W*$"
    r"|summar(?:y|i[sz]e)|overview|recap|overall|big picture|in general|so far|over time"
    r"|(?:know|remember|tell me) about (?:me|myself)|what (?:have|did) (?:we|i) (?:talk|discuss)\w*(?: about)?\W*$)",
    re.IGNORECASE,
)
_WORD = re.compile(r"\w+")


@dataclass(frozen=True)
class Question:
    text: str  # without the speakers' names, which would match every greeting addressed to them
    terms: list[str]
    speakers: list[int]  # codes of the names in it
    days: range | None
    now: datetime
    asks_when: bool
    asks_quantity: bool
    asks_name: bool
    asks_assistant: bool
    asks_past: bool
    is_broad: bool = False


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
        text=text,
        terms=list(dict.fromkeys(terms(text)))[:MAX_TERMS],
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
