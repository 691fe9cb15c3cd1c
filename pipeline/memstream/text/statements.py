"""Plain first-person English statements: what the fact lane keeps when it has no language model.

Everything here is an allow-list. A statement that it misses is still found through its turn.
"""

import re
from dataclasses import dataclass, field
from typing import Literal

from memstream.text.clauses import Clause, clauses, someone_else
from memstream.text.cues import any_case
from memstream.text.dates import MONTH, WEEKDAY
from memstream.text.pasted import OWN_LABEL
from memstream.text.terms import terms

MAX_STATEMENT_CHARS = 300
NOT = "not "  # prefixes a value that the speaker denies; it can supersede that one value only

# How people ask for an attribute. "We moved to Busan" answers "Where do I live?" without sharing a word with it.
ATTRIBUTE_WORDS = {
    "home": "live home",
    "employer": "work employer",
    "job": "work job",
    "name": "name",
    "age": "age old",
}

StatementType = Literal["profile", "preference", "project", "event"]


@dataclass(frozen=True)
class Statement:
    text: str
    type: StatementType
    attribute: str | None = None  # something that has one value at a time, such as "home" or "likes:night train"
    value: str | None = None
    named: str | None = field(default=None, compare=False)  # the value or the thing, as it was written


_LEAD_IN = any_case(
    r"(?:(?:hi|hello|hey|well|oh|ok|okay|yes|yeah|no|so|and|but|also|actually|anyway|honestly|btw|by the way|fyi"
    rf"|sorry|(?:please )?(?:remember|note)(?: that)?|{OWN_LABEL}(?=[,:!])|update|correction|(?:good |big )?news)"
    r"[,:!]? )+"
)
_WHEN_FIRST = r"(?:(?:now|these days|yesterday|today|tomorrow|(?:last|next|this) \w+|(?:in|since) \d{4}),? )?"
_ADVERB = r"(?:(?:now|just|also|recently|finally|currently|still|really|actually|absolutely|do) )*"
_I = rf"{_WHEN_FIRST}(?:i|we)(?:'ve| have)? {_ADVERB}"
_I_AM = rf"{_WHEN_FIRST}(?:i'm|i am|we're|we are) {_ADVERB}"
_NO_LONGER = r"(?:no longer|don't|do not)(?: really)? "
_AS_A = r" as an?(?: (?!(?:and|but|who|that|to)\b)[\w-]+){1,4}?"
_VALUE = r"(?P<value>.+)"
_THING = r"(?P<thing>.+)"
_VALUE_END = any_case(
    r"[,;:(!]|\.$| (?:now|nowadays|these days|any ?more|again|too|so much|a lot|very much|at all|since|because|but"
    r"|last|this|yesterday|today|recently|as an?|\w+ \w+ ago|in \d{4})\b"
)
_PROPER_NAME = re.compile(r"(?:the )?([A-ZÀ-ÞĀ-Ž][\w&.'-]*(?: (?:(?:of|de|del|da|am|upon|&) )?[A-ZÀ-ÞĀ-Ž][\w&.'-]*)*)")
_LOWER_CASE_NAME = re.compile(r"(?!(?:a|an|the|my|our|home|night|bed|when|later|back|if|crazy)\b)([\w-]+(?: [\w-]+)?)$")
_NOT_A_NAME = any_case(rf"(?:{WEEKDAY}|{MONTH}|tomorrow|\d+\w*)$")
# Words that refer to the conversation, so that a statement with one makes no sense alone.
_DEPENDENT = any_case(
    r"\b(?:you|your|it|that|those|them|him|her|there|here|how|what|idea|question|problem|feeling|doubt"
    r"|(?:this|these)(?! (?:days|morning|afternoon|evening|week|month|year)))\b"
)
_CUT_OUT = " …"  # where a quotation was
# Idioms that look like a preference or a job, and are neither.
_IDIOM = any_case(
    r"\b(?:hate to (?:ask|say|admit|bother|interrupt|complain)|(?:like|love|enjoy|hate) (?:neither|nothing|no|none)"
    r"|work as an? (?:team|group|unit|pair))\b"
)
_DIET = r"(?:an? )?(?P<value>vegan|vegetarian|pescatarian)(?![\w'-])"
_ONE_OF_SEVERAL = any_case(r"\b(?:also|too|as well|part-time|on weekends|sometimes)\b")

# The attribute, the form that it takes, and whether that form denies the value. The value is a proper name.
_NAMED: list[tuple[str, re.Pattern[str], bool]] = [
    ("home", any_case(rf"(?:{_I}(?:live in|(?:moved|relocated)(?: back| from .+?)? to)) {_VALUE}"), False),
    ("home", any_case(rf"{_I_AM}(?:living|based) in {_VALUE}"), False),
    ("home", any_case(rf"{_I}{_NO_LONGER}live in {_VALUE}"), True),
    ("employer", any_case(rf"(?:{_I}work|{_I_AM}working)(?:{_AS_A})? (?:at|for) {_VALUE}"), False),
    ("employer", any_case(rf"{_I}(?:started|got|took) (?:working|work|a (?:new )?job) (?:at|for) {_VALUE}"), False),
    ("employer", any_case(rf"{_I}(?:{_NO_LONGER}work|(?:quit|left|lost) my job) (?:at|for) {_VALUE}"), True),
    ("name", any_case(rf"(?:my name is(?: now)?|(?:please )?call me|i go by|i changed my name to) {_VALUE}"), False),
]
# Like `_NAMED`, but the value is any words, and `thing` says which of a family of attributes is meant.
_WORDED: list[tuple[str, StatementType, re.Pattern[str], bool]] = [
    ("job", "profile", any_case(rf"{_I}work as an? {_VALUE}"), False),
    ("age", "profile", any_case(rf"{_I_AM}(?P<value>\d{{1,3}}) years old"), False),
    ("favourite", "preference", any_case(rf"my favou?rite (?P<thing>[\w ]+?) (?:is|are) (?:now )?{_VALUE}"), False),
    ("allergy", "profile", any_case(rf"{_I_AM}(?:severely )?allergic to {_THING}"), False),
    ("allergy", "profile", any_case(rf"{_I_AM}(?:not|no longer) allergic to {_THING}"), True),
    ("diet", "profile", any_case(rf"{_I_AM}{_DIET}"), False),
    ("diet", "profile", any_case(rf"{_I_AM}(?:not|no longer) {_DIET}"), True),
    ("likes", "preference", any_case(rf"{_I}(?:like|love|enjoy|adore) {_THING}"), False),
    (
        "likes",
        "preference",
        any_case(rf"{_I}(?:hate|dislike|detest|can(?:'t|not) stand|{_NO_LONGER}(?:like|love|enjoy)) {_THING}"),
        True,
    ),
]
_PLAIN: list[tuple[StatementType, re.Pattern[str]]] = [
    ("preference", any_case(rf"{_I}(?:prefer|(?:always|usually|never|don't|do not) (?:eat|drink|take|use|drive)) ")),
    ("profile", any_case(rf"{_I}(?:own|speak|play|study|teach|drive|use|collect|practi[cs]e|volunteer) ")),
    ("profile", any_case(rf"{_I}have (?:an?|one|two|three|four|five|\d+) (?!lot|few|bit|hard time|\w+ to\b)")),
    ("profile", any_case(rf"{_I}(?:grew up|was born|graduated|studied) ")),
    (
        "profile",
        any_case(rf"{_I_AM}(?:from \w|married|engaged|divorced|retired|pregnant|diabetic|lactose|left-handed)"),
    ),
    ("profile", any_case(rf"{_I_AM}an? (?:[\w-]+ ){{0,2}}(?:\w{{3,}}(?:er|or|ist|ian|ant|ent)|nurse|chef|pilot)\b")),
    ("project", any_case(rf"{_I_AM}(?:working on|building|learning|studying|training for|writing an?|moving to) ")),
    (
        "event",
        any_case(
            rf"{_I}(?:adopted|bought|sold|joined|started|finished|visited|attended|won|ran an?|went to|flew to"
            r"|signed up|booked|got (?:married|engaged|promoted|an?)) "
        ),
    ),
    (
        "event",
        any_case(
            r"(?:my|our) (?:[\w'-]+ ){1,3}(?:is|was|starts) (?:due )?(?:on |in )?(?:the )?"
            rf"(?:today|tonight|tomorrow|yesterday|day after|(?:next|last|this) \w|{WEEKDAY}|{MONTH}|\d"
            r"|\w+ (?:day|week)s)"
        ),
    ),
]


def statements(text: str) -> list[Statement]:
    """Returns the statements outside pasted text. The search for that is skipped if there are none, as is usual."""
    if not any(map(statement, clauses(text, find_pasted=False))):
        return []
    return [found for clause in clauses(text) if (found := statement(clause))]


def statement(clause: Clause) -> Statement | None:
    """Returns the clause as a statement about its speaker, or None unless it plainly is one."""
    lead_in = _LEAD_IN.match(clause.text)
    text = clause.text[lead_in.end() if lead_in else 0 :].strip(" ,")
    if not clause.asserted or clause.conditional or clause.doubtful or len(text) > MAX_STATEMENT_CHARS:
        return None
    if someone_else(text) or _CUT_OUT in text or _IDIOM.search(text):
        return None
    if named := _named(text):
        return named
    if _DEPENDENT.search(text):
        return None
    return _worded(text) or next((Statement(text, type_) for type_, form in _PLAIN if form.match(text)), None)


def _named(text: str) -> Statement | None:
    for attribute, form, denied in _NAMED:
        if not (match := form.match(text)):
            continue
        # Capitals distinguish "Oslo" from "a small flat", unless the whole clause is in lower case.
        name = (_LOWER_CASE_NAME if text.islower() else _PROPER_NAME).match(_trimmed(match["value"]))
        if not name or _NOT_A_NAME.match(name[1]):
            return None
        if _ONE_OF_SEVERAL.search(text):
            return Statement(text, "profile")
        return Statement(text, "profile", attribute, NOT * denied + _key(name[1]), name[1])
    return None


def _worded(text: str) -> Statement | None:
    for attribute, type_, form, denied in _WORDED:
        if match := form.match(text):
            parts = {part: _key(_trimmed(words)) for part, words in match.groupdict().items()}
            if not all(parts.values()):
                return None
            if "thing" in parts:
                attribute = f"{attribute}:{parts['thing']}"
            named = _trimmed(match["value" if "value" in parts else "thing"])
            return Statement(text, type_, attribute, NOT * denied + parts.get("value", "so"), named)
    return None


def _trimmed(words: str) -> str:
    return _VALUE_END.split(words, maxsplit=1)[0].strip()


def _key(words: str) -> str:
    return " ".join(terms(words)) or words.casefold()
