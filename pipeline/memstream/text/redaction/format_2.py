"""The finders of storage format 2: secrets by their form or by English words, and card numbers.

Their output is fixed for ever, because generated event ids are hashes of `redact_as_format_2`. Golden tests pin it.
Today's rules share no code with them, so a missed secret is mended there.
"""

import re
from collections.abc import Iterable, Iterator

REDACTED = "[redacted]"
Span = tuple[int, int]

BY_FORM = re.compile(
    r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY(?: BLOCK)?-----(?:[\w+/=\s\\:,.]|-(?!----))*(?:-----END [A-Z ]{1,50}-----)?"
    r"|(?<![\w-])(?:"
    r"sk-(?=[\w-]{0,200}[A-Z\d])[\w-]{20,}"  # OpenAI, Anthropic
    r"|[sr]k_(?:live|test)_\w{16,}|whsec_\w{24,}"  # Stripe
    r"|(?:AKIA|ASIA)[A-Z\d]{16}\b"  # AWS
    r"|gh[pousr]_\w{30,}|github_pat_\w{22,}|glpat-[\w-]{20,}"
    r"|xox[abeoprs]-[\w-]{10,}|hooks\.slack\.com/services/[\w/]{20,}"
    r"|AIza[\w-]{35}|ya29\.[\w-]{20,}"  # Google
    r"|(?:hf|npm|gsk)_[A-Za-z\d]{30,}|pypi-AgE[\w-]{30,}|SG\.[\w-]{16,32}\.[\w-]{30,}"
    r"|eyJ[\w-]{8,4000}\.[\w-]{8,8000}\.[\w-]{8,}"  # a JSON Web Token
    r")",
    re.ASCII,
)
NAME = (
    r"(?:pass(?:word|wd|phrase|code)|(?:api|access|secret|private)[ _-]?key|client[ _-]?secret"
    r"|(?:api|access|auth|bearer|refresh|bot)[ _-]?token)"
)
_VALUE = r"""(?P<secret>"[^"\n]{1,200}"|'[^'\n]{1,200}'|[^\s"']{1,500})"""
_IN_A_URL = re.compile(r"://[^\s/:@]{0,200}:(?P<secret>[^\s/]{1,200})(?=@[\w\[])")
_IN_A_HEADER = re.compile(r"\b(?:Bearer|Authorization: ?(?:Basic|Token)) (?P<secret>[\w.~+/-]{16,}=*)", re.IGNORECASE)
_INTRODUCED = re.compile(
    rf"(?:{NAME}|[_.-](?:secret|token)|\b(?:secret|token|pwd)(?=[\"']? ?[:=]))(?![a-z])[\"']?"
    rf"(?: (?:for|to|of|on|at)(?: [\w.@'-]{{1,40}}){{1,4}}?(?=: | is | was ))?"
    rf"(?P<link> ?[:=] ?| (?:is|was)(?: now)?:? | to | )(?!=)(?={_VALUE})",
    re.IGNORECASE,
)
_STEMS = ("pass", "key", "secret", "token", "pwd")  # every match of _INTRODUCED holds one
_PIN = re.compile(r"\b(?:PIN|CV[VC]2?|security code)(?: code| number)?(?: is|:| ?=)? ?(?P<secret>\d{3,8})\b")
_CODE = re.compile(r"[$<{\[(*]|\w+[.(\[][\w.]*(?:[(\[]|$)|(?:none|null|true|false|str|string)\b", re.IGNORECASE)
_DIGIT_GROUPS = re.compile(r"(?<![\w.])\d{4,19}(?:[ \u00a0.-]\d{1,7}){0,40}(?!\w)")
_ISSUED = re.compile(
    r"4(?:\d{15}|\d{18})|(?:5[1-5]|2[2-7]|35)\d{14}|3[47]\d{13}|3[068]\d{12}|6(?:011|[245]\d\d)\d{12,15}"
)


def redact_as_format_2(text: str) -> str:
    """The text as format 2 stored it, whatever kinds are switched off."""
    text = BY_FORM.sub(REDACTED, text)
    spans = [span for _, span in secrets(text)]
    spans += (span for run in _DIGIT_GROUPS.finditer(text) for span in cards_in(run))
    return replaced(text, spans)


def replaced(text: str, spans: Iterable[Span]) -> str:
    """The text with one marker for each span. Spans that overlap share a marker."""
    pieces, done = [], 0
    for start, end in sorted(spans):
        if start >= done:
            pieces += [text[done:start], REDACTED]
        done = max(done, end)
    return "".join([*pieces, text[done:]])


def secrets(text: str) -> Iterator[tuple[str, Span]]:
    """The kind and place of each secret in a URL, in a header or after English words."""
    for kind, form in (("passwords", _IN_A_URL), ("keys", _IN_A_HEADER), ("pins", _PIN)):
        for found in form.finditer(text):
            yield kind, found.span("secret")
    for found in introductions(text):
        if span := _introduced(found):
            yield "passwords" if found[0].casefold().startswith(("pass", "pwd")) else "keys", span


def introductions(text: str) -> Iterable[re.Match[str]]:
    """Each English name of a secret that a value follows. The pattern is slow, and most texts hold no such name."""
    lowered = text.casefold()
    return _INTRODUCED.finditer(text) if any(stem in lowered for stem in _STEMS) else ()


def _introduced(found: re.Match[str]) -> tuple[int, int] | None:
    """Returns the value's span if it is a secret: "password is hunter2", but not "is too short" or `= input()`."""
    start, value = found.start("secret"), found["secret"]
    if value[0] in "\"'":
        inner = value[1:-1]
        assigned = found["link"].strip() not in ("", "to") and not re.match(r"[$<{\[*]", inner)
        return (start + 1, start + len(value) - 1) if assigned else None
    value = value.rstrip(".,;:?)")
    is_code = _CODE.match(value) and not re.search(r"\d", value)
    if len(value) < 4 or is_code or REDACTED in value:
        return None
    unlike_a_word = bool(re.search(r"[\d@#$%^&*_+]|[a-z][A-Z]|!.", value))
    if found["link"].strip() in ("", "to"):
        is_secret = len(value) >= 6 and bool(re.search(r"\d", value) and re.search(r"[A-Za-z]", value))
    elif found["link"].strip() in (":", "="):
        is_secret = unlike_a_word or _ends_the_sentence(found)
    else:
        is_secret = unlike_a_word or (_ends_the_sentence(found) and not _DESCRIPTION.fullmatch(value))
    return (start, start + len(value)) if is_secret else None


_DESCRIPTION = re.compile(
    r"\w+(?:ed|ing|ble)|wrong|weak|strong|(?:in)?(?:correct|valid|secure)|safe|long|short|empty|blank|lost|gone|fine"
    r"|good|okay|private|stolen|forgotten|hidden|different|simple|here|there|optional|ready|reset|same",
    re.IGNORECASE,
)


def _ends_the_sentence(found: re.Match[str]) -> bool:
    after = found.string[found.end("secret") : found.end("secret") + 5]
    return found["secret"][-1] in ".,;" or not after.strip() or after.startswith(("\n", "\r", " and "))


def cards_in(run: re.Match[str]) -> list[Span]:
    """Returns the card numbers in a run of digit groups. Every sub-run is tried, as other numbers may adjoin one."""
    groups = list(re.finditer(r"\d+", run[0]))
    found = []
    for first, opening in enumerate(groups):
        digits = ""
        for group in groups[first : first + 5]:
            digits += group[0]
            if len(digits) >= 14 and _ISSUED.fullmatch(digits) and _passes_luhn(digits):
                found.append((run.start() + opening.start(), run.start() + group.end()))
            if len(group[0]) < 4:  # only a card's last group is shorter
                break
    return found


def _passes_luhn(digits: str) -> bool:
    return sum(sum(divmod(int(digit) * (1 + place % 2), 10)) for place, digit in enumerate(digits[::-1])) % 10 == 0
