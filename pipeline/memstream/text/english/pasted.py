"""Finding pasted, forwarded or drafted text in a turn, by English cues. A language model does not need this."""

import re

from memstream.text.english.cues import PERSON, any_case, at_a_word

_TEXT = (
    r"(?:letter|e-?mail|mail|message|text|sms|dm|note|postcard|review|bio|biography|profile|cv|r[eé]sum[eé]|post|tweet"
    r"|comment|draft|essay|article|paragraph|passage|excerpt|quote|transcript|chat|thread|reply|speech|poem|lyrics"
    r"|script|statement|testimonial|intro|introduction|application|entry|voicemail|template|blurb|ad|monologue)"
)
_WRITES = r"(?:wrote|writes|written|said|says|reads|sent|sends|texted|e?mailed|messaged|posted|replied|forwarded)"
_WORDS = r"(?:[\w'-]+ ){0,4}"
_BARE_THIS = r"this(?=\W*$|[:,]| (?:from|to|for|in|on|into|please|today|yesterday)\b)"
# Phrases that introduce a pasted text: what follows them is not the speaker's own statement.
_ANNOUNCEMENT = at_a_word(
    rf"\b(?:here(?:'?s| is| are| comes)|(?:this|below|attached|following) is|these are) {_WORDS}{_TEXT}s?\b"
    rf"|\b(?:here(?:'?s| is)|this is|look(?: at)?|see|read) (?:what|how) (?!you\b){_WORDS}{_WRITES}\b"
    rf"|\b(?:this|following) (?:[\w'-]+ )?{_TEXT}\b(?=\W*$| (?:from|by|for|to|i|that|my|came|arrived)\b)"
    rf"|\b{_TEXT} {_WORDS}(?:below|follows|reads|(?:goes|went) like)\b"
    rf"|\b(?:{_WRITES}|received|got(?= this (?:from|today|yesterday))|found) "
    rf"(?:(?:to )?(?:me|us) )?(?:{_BARE_THIS}|the following)"
    rf"|\b(?:{PERSON}|s?he|they|it|{_TEXT}) (?:wrote|writes|said|says|replied)(?: back| to me)?\W*$"
    r"|\b(?:pasting|pasted|copied|forwarding|forwarded|quoting) (?:it|this|from|below|here|the following)\b"
    rf"|\b(?:paste|pasting|forwarding|quoting) {_WORDS}{_TEXT}\b"
    rf"|\b(?:rewrite|reword|edit|polish|proofread|translate|summari[sz]e|correct|shorten|post|reply to) {_BARE_THIS}"
    rf"|\b(?:writ(?:e|ing)|wrote|draft(?:ed|ing)?) {_WORDS}{_TEXT} (?:for|as|from) "
    rf"(?:(?:my|an?|our) (?:\w+ )?(?:{PERSON}|character)|him|her|them|(?-i:[A-Z][a-z]+)\W*$)"
    rf"|\b(?:writ(?:e|ing)|draft(?:ing)?|reply|answer) {_WORDS}(?:on behalf of|in the voice of|as if)\b"
    rf"|^\W*(?:(?:an?|the|(?:my |our )?\w+'s) )?(?:\w+ )?{_TEXT}(?: (?:from|by) {_WORDS}\w+)\W*$"
    rf"|^(?:my |our )?(?!(?:that|it|let|what)'s)\w+'s (?:\w+ )?{_TEXT}\W*$"
    r"|^[\W_]*(?:(?:from|to|cc|subject|fwd?):|(?:begin )?(?:forwarded|original) message|dear \w|to whom it may)"
)
_POINTS_AT_A_TEXT = any_case(r"\b(?:this|that|these)\b")
_DISOWNING = at_a_word(
    rf"\b(?:that|the above|all of that|above)(?:'s| is| was) (?:all |just )?(?:(?:from|by|written by) (?:my|an?|the)\b"
    rf"|(?:from|by) (?-i:[A-Z][a-z]+)\W*$|{_WORDS}{_TEXT} {_WORDS}{_WRITES}\b|{_WORDS}\w+, not me\b"
    rf"|(?:what|how) (?!(?:i|you)\b){_WORDS}{_WRITES}\b|{_WORDS}{_TEXT} (?:from|by|of|for|i)\b"
    rf"|(?:(?:my |our )?(?:\w+ )?\w+'s|his|her|their) (?:\w+ )?(?:{_TEXT}|words)\b|not (?:me|mine|about me)\W*$)"
    rf"|\b(?:{PERSON}|s?he|they|someone|(?-i:[A-Z][a-z]+)) {_WRITES} (?:me )?(?:that|all that|the above)(?=\W*$|,| to)"
    rf"|\b{_TEXT} above\b|\bnot my (?:own )?words\b|\b(?:did not|didn't) write (?:that|this)\b|\bnone of that is true"
    r"|^\W*(?:copied|pasted|forwarded|quoted|taken) from\b"
)

# A label by which people introduce their own words, as in "Quick update: I moved."
OWN_LABEL = (
    r"(?:(?:a|an|one|some|just|quick|small|little|big|good|bad|great|exciting|fun|life|side|more|another|important) )"
    r"{0,3}(?:update|news|fact|note|thing|correction|reminder|context|background|question|heads[ -]up|fyi|btw|p\.?s\.?"
    r"|edit|about me|by the way|for (?:context|the record|reference)|guess what|here's the thing|remember(?: this)?)"
)
_OWN_LEAD_IN = any_case(
    rf"(?:\w+[,!] |and |also |please )?(?:{OWN_LABEL}|hi|hello|hey|ok|okay|yes|no|so|also|actually|anyway|sorry)"
)
_COLON = re.compile(r"(?<!\d):(?![/:()]|-[()]|[DP]\b)|(?<=\d):(?!\d)|：")  # not a time, an address or a smiley
_NAMES_A_TEXT = any_case(rf"\b(?:{_TEXT}|{_WRITES})\b")
_STANDING = any_case(r"\b(?:every|each|any|always|never|when\w*|as i|like i)\b")  # "In every reply: be brief" is a rule
_OWN_LIST = any_case(r"(?:(?:i|we)\b|my favou?rite)(?!.*\b(?:this|these|following|from|found|saw|read)\b)")
_SALUTATION = any_case(
    r"(?:^\W*|, )(?:hi|hello|hiya|greetings|dear|good (?:morning|afternoon|evening)"
    r"|hey (?:all|team|there|(?-i:[A-Z])\w+))\b"
)
_PLEASANTRY = any_case(
    r"\W*(?:hi|hello|hey|good|thanks?|oh|ok|okay|well|wow|yes|yeah|sorry|great|um)\b(?:\W+\w+){0,2}\W*$"
)
_MENTIONS_A_TEXT = at_a_word(  # "My cousin wrote me a letter." Its words may follow.
    rf"(?<!\bi )(?<!\bwe ){_WRITES} (?:me|us) {_WORDS}{_TEXT}\W*$"
    r"|^(?:please )?(?:fix|check|correct) (?:the|my) (?:grammar|spelling|typos)\W*$"
)
_OPEN_QUOTATION = re.compile(
    r"""(?:^| )["“„«'‘](?:I|[Mm]y|We|Hi|Hello|Dear)\b(?![^"”»]{0,60}["”»'](?!\w))|^["“„«][^"”»]*$|^[-=_*]{3,}$"""
)
SIGN_OFF = re.compile(
    r"(?:^|(?<=[.!?] ))(?:(?i:(?:(?:best|kind|warm) )?regards|(?:yours )?sincerely|yours(?: truly| faithfully)?"
    r"|best(?: wishes)?|(?:lots of |with )?love|cheers)(?:,\s{1,4}|\n)"
    r"|(?i:thanks|thank you),\n|[-–—]{1,2} ?(?=\w+\s*\Z))"
    r"(?:[A-Z]\w*(?: [A-Z]\w*){0,2}|(?<=\s)[a-z]+(?=\.?\s*\Z))\.?(?:$|(?<=\.) )|^Sent from my ",
    re.MULTILINE,
)


def pasted_clauses(parts: list[str], *, signed: bool, fenced: bool) -> tuple[range, range]:
    """Returns the indexes of the clauses that belong to a pasted or drafted text, and of those that may.

    Nothing marks the end of such a text reliably, so one that has begun runs to the end of the turn. One that is only
    noticed at its end is taken to begin with the turn. `fenced` says that a quotation or code was already taken out.
    """
    end = len(parts)
    announced = next((at for at, part in enumerate(parts) if _announces(part)), end)
    opened = min(announced, _first_sign_of_a_text(parts))
    disowned = max((at for at, part in enumerate(parts) if _DISOWNING.search(part)), default=None)
    if disowned is not None:
        start = opened if opened < disowned else 0
        return range(start, end if announced < end else disowned), range(start, end if opened < end else disowned)
    points_back = (  # "... My cousin sent me this. What should I say?"
        opened == announced < end
        and not fenced
        and _POINTS_AT_A_TEXT.search(parts[announced])
        and not _COLON.search(parts[announced])
        and all(part.endswith("?") for part in parts[announced + 1 :])
    )
    return range(announced, end), range(0 if points_back or (signed and opened == end) else opened, end)


def _announces(part: str) -> bool:
    lead_in = _lead_in(part)
    return bool(_ANNOUNCEMENT.search(part) or (_NAMES_A_TEXT.search(lead_in) and not _STANDING.search(lead_in)))


def _lead_in(part: str) -> str:
    """Returns the words before a colon, or "" if they only introduce the speaker's own words."""
    *before, _ = _COLON.split(part, maxsplit=2)
    return next((words for words in map(str.strip, before) if not _OWN_LEAD_IN.fullmatch(words)), "")


def _first_sign_of_a_text(parts: list[str]) -> int:
    """Returns the index at which a lead-in, late greeting, open quotation or mention starts a text, or `len(parts)`."""
    begun = False
    for at, part in enumerate(parts):
        lead_in = _lead_in(part)
        if lead_in and (part.endswith(":") or not _OWN_LIST.match(lead_in)):
            return at + bool(_OWN_LIST.match(lead_in))
        greeting = _SALUTATION.search(part)
        if greeting and (begun or (greeting.start() and not _PLEASANTRY.match(part[: greeting.start()]))):
            return at
        if _OPEN_QUOTATION.search(part):
            return at
        if _MENTIONS_A_TEXT.search(part):
            return at + 1
        begun = begun or not _PLEASANTRY.match(part)
    return len(parts)
