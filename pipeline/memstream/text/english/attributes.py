"""The attributes that have one value at a time, and the English forms that set them."""

import re
from dataclasses import dataclass
from typing import Literal

from memstream.text.dates import MONTH, WEEKDAY
from memstream.text.english.cues import any_case
from memstream.text.english.places import is_large_place, is_place
from memstream.text.terms import terms

NOT = "not "  # prefixes a value that the speaker denies; it can supersede that one value only
UNSURE = f"{NOT}surely "  # prefixes a home that may be no place; like a denial, it supersedes no other home

StatementType = Literal["profile", "preference", "project", "event"]


@dataclass(frozen=True)
class Setting:
    """What the first words of a statement set. It has no attribute if they only look as if they set one."""

    type: StatementType
    attribute: str | None
    value: str | None
    named: str
    start: int  # of the value or the thing
    end: int
    denied: bool = False

    @property
    def family(self) -> str:
        return (self.attribute or "").partition(":")[0]


_WHEN_FIRST = r"(?:(?:now|these days|yesterday|today|tomorrow|(?:last|next|this) \w+|(?:in|since) \d{4}),? )?"
_ADVERB = r"(?:(?:now|just|also|recently|finally|currently|still|really|actually|absolutely|do) )*"
I_DO = rf"{_WHEN_FIRST}(?:i|we)(?:'ve| have)? {_ADVERB}"
I_AM = rf"{_WHEN_FIRST}(?:i'm|i am|we're|we are) {_ADVERB}"
_DAY = r"(?:the )?\d\d?(?:st|nd|rd|th)?"
WHEN = (
    rf"(?:yesterday|today|recently|(?:last|this) (?:week(?:end)?|month|year|spring|summer|autumn|fall|winter|morning"
    rf"|{MONTH}|{WEEKDAY})|(?:a (?:few|couple of)|\w+) \w+ ago"
    rf"|(?:in|since) (?:(?:{MONTH})(?: \d{{4}})?|\d{{4}})|on (?:{WEEKDAY})"
    rf"|(?:on|since) (?:(?:{_DAY} (?:of )?(?:{MONTH})|(?:{MONTH}) {_DAY})(?:,? \d{{4}})?|\d{{4}}-\d\d-\d\d))"
)
# Words after a value that say nothing besides it.
ASIDE = (
    rf"(?:(?:since )?{WHEN}|(?:right |for )?now|nowadays|these days|from now on|any ?more|any longer|again|too|as well"
    r"|instead|so much|a lot|very much|at all|after all|actually|though|please|thanks|by the way|btw|full[- ]time)"
)
_NO_LONGER = r"(?:no longer|don't|do not)(?: really)? "
_VALUE = r"(?P<value>.+)"
_THING = r"(?P<thing>.+)"
_ENDS = rf"[,;:(!]|\.+$| (?:{ASIDE}|since|because|but|so|without|which|where|when|while|as an?)\b"
_TASTE_END = any_case(_ENDS)  # "fish and chips" is one taste
_VALUE_END = any_case(rf"{_ENDS}| (?:and|or)\b")
_JOB_END = any_case(rf"{_VALUE_END.pattern}| (?:at|for) (?!(?:an?|the|my|our)\b)")
_NAME_END = any_case(rf"{_VALUE_END.pattern}| (?:with|for|to)\b")
_PROPER = r"[A-ZÀ-ÞĀ-Ž][\w&.'-]*(?: (?:(?:of|de|del|da|am|upon|&) )?[A-ZÀ-ÞĀ-Ž][\w&.'-]*)*"
_PROPER_NAME = re.compile(rf"(?:the )?({_PROPER})")
_LOWER_CASE_NAME = re.compile(r"(?!(?:a|an|the|my|our|home|night|bed|when|later|back|if|crazy)\b)([\w-]+(?: [\w-]+)?)$")
_WITHIN = re.compile(rf"(?:,| in) (?!(?i:{MONTH})\b)((?:the )?{_PROPER})")  # "Portland, Oregon"
_NOT_A_NAME = any_case(rf"(?:{WEEKDAY}|{MONTH}|tomorrow|\d+\w*)$")
_DIET = r"(?:an? )?(?P<value>vegan|vegetarian|pescatarian)(?![\w'-])"
_ONE_OF_SEVERAL = any_case(r"\b(?:also|too|as well|part-time|on weekends|sometimes)\b")
# To like drinking cocoa is to like cocoa. Other verbs matter: one may like watching football and hate playing it.
_CONSUMING = r"(?:(?:eating|drinking|to eat|to drink) (?!(?:out|in|at|with|alone|and|on)\b))?"
_WE = any_case(r"\bwe\b")
_MOVED = rf"{I_DO}(?P<moved>moved|relocated)(?: back)?(?: from (?P<origin>.+?))? to"

# The attribute, the form that it takes, and whether that form denies the value. The value is a proper name.
_NAMED: list[tuple[str, re.Pattern[str], bool]] = [
    ("home", any_case(rf"{_MOVED} {_VALUE}"), False),
    ("home", any_case(rf"(?:{I_DO}live|{I_AM}(?:living|based)) in {_VALUE}"), False),
    ("home", any_case(rf"{I_DO}{_NO_LONGER}live in {_VALUE}"), True),
    ("employer", any_case(rf"(?:{I_DO}work|{I_AM}working) (?:at|for) {_VALUE}"), False),
    ("employer", any_case(rf"{I_DO}(?:started|got|took) (?:working|work|a (?:new )?job) (?:at|for) {_VALUE}"), False),
    ("employer", any_case(rf"{I_DO}(?:{_NO_LONGER}work|(?:quit|left|lost) my job) (?:at|for) {_VALUE}"), True),
    ("name", any_case(rf"(?:my name is(?: now)?|i go by|i changed my name to) {_VALUE}"), False),
    ("name", any_case(rf"(?:please )?(?P<call>call) me {_VALUE}"), False),
]
# Like `_NAMED`, but the value is any words, and `thing` says which of a family of attributes is meant.
_WORDED: list[tuple[str, StatementType, re.Pattern[str], bool]] = [
    ("job", "profile", any_case(rf"(?:{I_DO}work|{I_AM}working) as an? {_VALUE}"), False),
    ("age", "profile", any_case(rf"{I_AM}(?P<value>\d{{1,3}}) years old"), False),
    ("favourite", "preference", any_case(rf"my favou?rite (?P<thing>[\w ]+?) (?:is|are) (?:now )?{_VALUE}"), False),
    ("allergy", "profile", any_case(rf"{I_AM}(?:severely )?allergic to {_THING}"), False),
    ("allergy", "profile", any_case(rf"{I_AM}(?:not|no longer) allergic to {_THING}"), True),
    ("diet", "profile", any_case(rf"{I_AM}{_DIET}"), False),
    ("diet", "profile", any_case(rf"{I_AM}(?:not|no longer) {_DIET}"), True),
    ("likes", "preference", any_case(rf"{I_DO}(?:like|love|enjoy|adore) {_CONSUMING}{_THING}"), False),
    (
        "likes",
        "preference",
        any_case(
            rf"{I_DO}(?:hate|dislike|detest|can(?:'t|not) stand|{_NO_LONGER}(?:like|love|enjoy)) {_CONSUMING}{_THING}"
        ),
        True,
    ),
]
_WORDS_END = {"job": _JOB_END, "likes": _TASTE_END}


def named_setting(text: str) -> Setting | None:
    """The home, employer or name that the text begins with."""
    for attribute, form, denied in _NAMED:
        if match := form.match(text):
            return _named(attribute, match, denied)
    return None


def worded_setting(text: str) -> Setting | None:
    """The job, age, favourite, allergy, diet or taste that the text begins with."""
    for attribute, type_, form, denied in _WORDED:
        if match := form.match(text):
            return _worded(attribute, type_, match, denied)
    return None


def _named(attribute: str, match: re.Match[str], denied: bool) -> Setting | None:
    text, start = match.string, match.start("value")
    # Capitals distinguish "Oslo" from "a small flat", unless the whole clause is in lower case.
    name = (_LOWER_CASE_NAME if text.islower() else _PROPER_NAME).match(_up_to(_NAME_END, match["value"]))
    if not name or _NOT_A_NAME.match(name[1]):
        return None
    if match.groupdict().get("call") and not (name[1][0].isupper() and name[1][1:2].islower() and terms(name[1])):
        return None  # "Call me ASAP" asks for a phone call
    end = start + name.end()
    within = _WITHIN.match(text, end) if attribute != "name" else None
    end = within.end() if within else end
    value = _key(name[1])
    if _ONE_OF_SEVERAL.search(text):
        return Setting("profile", None, None, name[1], start, end)
    if attribute == "home" and not _is_home(match, name[0], within[1] if within else None):
        if match.groupdict().get("moved"):  # what moved is unknown, so a later move must not end this one
            return Setting("event", None, None, name[1], start, end)
        value = UNSURE + value
    return Setting("profile", attribute, NOT * denied + value, name[1], start, end, denied)


def _is_home(match: re.Match[str], name: str, within: str | None) -> bool:
    """True if the name is surely a place. One also moves to a product, or lives in one."""
    origin = match.groupdict().get("origin")
    if within and is_large_place(within):
        return True
    if origin:  # "from Oslo to Smallville", but not "from Postgres to Aurora"
        is_name = origin[0].isupper() or match.string.islower()
        return is_large_place(origin) or (is_place(name) and (is_place(origin.partition(",")[0]) or not is_name))
    may_be_a_team = match.groupdict().get("moved") and _WE.search(match.string, 0, match.start("moved"))
    return is_large_place(name) if may_be_a_team else is_place(name)


def _worded(attribute: str, type_: StatementType, match: re.Match[str], denied: bool) -> Setting | None:
    words = {part: _up_to(_WORDS_END.get(attribute, _VALUE_END), said) for part, said in match.groupdict().items()}
    keys = {part: _key(said) for part, said in words.items()}
    if not all(keys.values()):
        return None
    last = "value" if "value" in words else "thing"
    end = match.end() - len(match[last]) + len(words[last])
    attribute = f"{attribute}:{keys['thing']}" if "thing" in keys else attribute
    value = NOT * denied + keys.get("value", "so")
    return Setting(type_, attribute, value, words[last], match.start(last), end, denied)


def _up_to(end: re.Pattern[str], words: str) -> str:
    return end.split(words, maxsplit=1)[0].rstrip()


def _key(words: str) -> str:
    return " ".join(terms(words)) or words.casefold()
