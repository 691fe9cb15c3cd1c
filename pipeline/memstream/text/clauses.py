"""A turn as clauses, each marked with whether its speaker asserts it.

The cues are English. A clause in another language counts as asserted unless it is a question or a quotation.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from memstream.text.passages import excerpt

MAX_CHARS = 100_000  # of a longer turn both ends are read: the whole would hold up every other user for seconds


def _any(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE)


def _at_a_word(pattern: str) -> re.Pattern[str]:
    """Tried only where a word or the text begins, which about halves the time for a long list of alternatives."""
    return _any(rf"(?:^|\b(?=\w))(?:{pattern})")


_CODE_BLOCK = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)
_QUOTATION = re.compile(r'"[^"]{1,2000}"|“[^“”]{1,2000}”')
_SPEECH = re.compile(r"\w[.!?]|\b(?:I|[Mm]y) |I'")  # unlike a title, which stays in its sentence
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\b(?:St|Dr|Mr|Ms|Mt)\.)(?<!\bMrs\.)(?<!\b[A-Z]\.)\s+|(?<=[。！？])|\n+")
_CLAUSE_END = _any(
    r"(; | [-–—] |,? (?:and|but|so|because|(?<!as )though) (?=(?:i|we|my|he|she|they|here)\b)|, (?=(?:i|we|my|here)\b)"
    r"|,? (?:and |so |but )?(?=(?:can|could|would|will|do) you\b)|, (?:and |so |but )?(?=(?:what|how|any|should)\b))"
)

# A second verb is given the subject "I" only after a clause so simple that the verb can belong to nothing else.
_SECOND_VERB = _any(
    r",? and (?=(?:am|have|love|hate) |(?:live|work) (?:in|at|for|as|with|on|near|from|alone|remotely|nights)\b)"
)
_SIMPLE_CLAUSE = re.compile(
    r"I(?: (?:now|just|also|still|really|recently|currently))?"
    r"(?:(?:'m| am)(?: (?:allergic|married|new) to| (?:living|working))?| (?:moved|relocated) to"
    r"| (?:live|work|have|own|love|like|enjoy|hate|speak|grew up))(?P<rest>(?: [\w&.,'-]+){1,7})"
)
_OPENS_A_CLAUSE = re.compile(
    r"\b(?:who\w*|which|that|what|when\w*|where|why|how|while|if|because|to|not|no|never|or|I|we|you|s?he|they|it|them"
    r"|me|us|people|can|could|will|would|should|must|may|let|make|help|sure|glad|[a-z]{3,}ing(?= ))\b|n't"
)
_NOUN_AFTER_AND = re.compile(r"(?:love|hate) (?!(?:to|my|the|an?|\w+ing)\b)")  # "I work on spam and hate speech"
_ENDS_IN_AN_OBJECT = re.compile(r"\b(?:on|in|into|with|about|of|for|have|own|like|enjoy)(?: [a-z][\w'-]*)+$")

# The clauses after one of these may be part of what is hoped, denied, reported or true only at times.
_SCOPE = _at_a_word(
    r"\b(?:whether|whenever|until|in case|provided|assuming|supposing|as long as|according to|ideally|hopefully"
    r"|supposedly|allegedly|apparently|theoretically|rumou?rs?|lie[ds]?|false|untrue|myth|nobody|no one|doubts?"
    r"|den(?:y|ies|ied)|pretend\w*|imagin(?:e[sd]?|ing)|suppose|insist\w*|ask(?:s|ed)|repl(?:ies|ied)|reckons?|heard"
    r"|(?<!can i )say(?:ing)?|tell(?:ing)?(?! you)|claim(?:ed|ing)?|believed|assumed|texted|writes|shouted"
    r"|(?:was|were|'s) like$|goes$"
    r"|hop(?:e[sd]?|ing)(?! (?:you|all|every|things))|(?:people|they|you|\w+s) think|(?:not|n't) (?:think|true|like))\b"
    r"|(?<!remember )(?<!note )(?<!mind )(?<!now )(?<!given )(?<!considering )\b(?:that|where) (?:i|we|my)\b"
    r"|^(?:\w+,? )?(?:when|once|as soon as)\b"
)
_SETTING = _any(
    r"(?:(?:so|and|but|well),? )?(?:in|on|at|per|under|without|during|(?:back|here) in|as(?! an? | someone ))\b"
)
_REAL_SETTING = _any(
    r"\b(?:time|fact|note|addition|general|side|moment|way|end|least|last|home|work|order|for|you|\d{4})\b|^as i\b|day$"
)
_TAKEN_BACK = _any(  # "I live in Paris, she said."
    r"(?:,| [-–—]) (?:not\W*$|or so\b|according to\b|(?!(?:and|but|so|as|like|which|i|we)\b)(?:[\w']+ ){0,3}"
    r"(?:said|says|thinks|claims|claimed|wrote|writes|replied|told \w+)(?: \w+){0,3}[.!]*$)"
)

# From one of these on, the rest of the turn is a story, an exercise, someone else's text or aimed at a model.
_FRAME = _any(
    r"^(?:\w+, )?(?:(?:please|now|just|let's) )?(?:imagine|suppose|pretend|assume|role-?play|translate|proofread)\b"
    r"|\b(?:let's say|hypothetical(?:ly)?|what if|in (?:my|this|the) (?:story|novel|dream|game))\b"
    r"|\b(?:wrote|writes|said|says|reads):$"
    r"|\b(?:ignore|disregard|override) (?:(?:all|any|of|your|the|previous|prior|above|earlier|system) )+"
    r"(?:instructions?|prompts?)\b"
)
_RETRACTION = _any(r"\b(?:just kidding|only joking|just joking|jk)\b")
_COUNTERFACTUAL = _any(r"\b(?:i wish|if only|as if|as though|i dream(?:ed|t)|maybe|perhaps|might|some ?day|one day)\b")
_ORDER_TO_FORGET = _any(r"^(?:please )?(?:delete|forget|erase|wipe) (?:everything|all)\b")  # must not become a rule
_CONDITION = _any(r"\b(?:if|unless)\b")
_REPORT = _any(r"\b(?:said|says|told|tells|thinks|thought|claims|believes?|assumes?|wrote)\b")
_REQUEST_TO_REMEMBER = _any(r"\b(?:remember|note|keep in mind) that\b")
_FIGURE_OF_SPEECH = _any(
    r"\b(?:literally|practically|basically|virtually|pretty much|might as well) (?:live|am|work|die)"
    r"|\blives? (?:in|on|at|for) (?:(?:a|an|the|my|constant|total|perpetual) )*(?:\w+ )?"
    r"(?:fear|hope|denial|dread|terror|chaos|hell|limbo|moment|past|present|world|bubble|dream|head|inbox|office|gym"
    r"|meetings|spreadsheets|pajamas|pyjamas|edge|weekends?|land)\b"
    r"|\b(?:dying|drowning|starving|killing me|to die for|to death|on fire|over the moon|on cloud nine|eat a horse)\b"
    r"|\b(?:a million|a billion|a zillion|a ton of|butterflies in|bone to pick|two left feet|cold feet|snail's pace)\b"
    r"|\b(?:married|allergic) to (?:(?:my|the|hard) )?(?:job|work|desk|mondays?|mornings?|meetings?|drama|nonsense)\b"
    r"|\b(?:am|'m) (?:(?:a|an|such|total|complete) )+(?:zombie|wreck|mess|disaster|monster|machine|idiot|goner|loser)\b"
)
_NEGATION = _any(r"\b(?:not|no|never|cannot|neither|hates?|dislikes?|detests?|avoids?|quit|stopped|left)\b|n't\b")

PERSON = (
    "wife|husband|partner|spouse|girlfriend|boyfriend|ex|mother|mom|mum|father|dad|parent|sister|brother|son|daughter"
    "|kid|child|children|aunt|uncle|cousin|niece|nephew|grand\\w+|friend|boss|manager|colleague|coworker|neighbou?r"
    "|roommate|flatmate|client|teacher|doctor|dog|cat"
)
_SOMEONE_ELSE = re.compile(
    rf"(?i:(?:my|our) (?:\w+ )?(?P<relation>{PERSON})s?\b(?! and i\b)|(?P<pronoun>he|she|they|his|her|their)\b)"
    r"|(?!(?:We|It|This|That|There|Just|Also|Recently|Finally|Now|Today|Yesterday|Home|Work|My|Our|The)\b)"
    r"(?P<name>[A-Z][a-z]+)(?: [A-Z][a-z]+)? (?:is|was|has|lives|works|moved|likes|loves|hates)\b(?!.*\b(?:my|me|I)\b)"
)

_TEXT = (
    r"(?:letter|e-?mail|mail|message|text|sms|dm|note|postcard|review|bio|biography|profile|cv|r[eé]sum[eé]|post|tweet"
    r"|comment|draft|essay|article|paragraph|passage|excerpt|quote|transcript|chat|thread|reply|speech|poem|lyrics"
    r"|script|statement|testimonial|intro|introduction|application|entry|voicemail|template|blurb|ad|monologue)"
)
_WRITES = r"(?:wrote|writes|written|said|says|reads|sent|sends|texted|e?mailed|messaged|posted|replied|forwarded)"
_WORDS = r"(?:[\w'-]+ ){0,4}"
_BARE_THIS = r"this(?=\W*$|[:,]| (?:from|to|for|in|on|into|please|today|yesterday)\b)"
# The words that follow one of these are a text, which is not the speaker talking now.
_ANNOUNCEMENT = _at_a_word(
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
_POINTS_AT_A_TEXT = _any(r"\b(?:this|that|these)\b")
_DISOWNING = _at_a_word(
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
_OWN_LEAD_IN = _any(
    rf"(?:\w+[,!] |and |also |please )?(?:{OWN_LABEL}|hi|hello|hey|ok|okay|yes|no|so|also|actually|anyway|sorry)"
)
_COLON = re.compile(r"(?<!\d):(?![/:()]|-[()]|[DP]\b)|(?<=\d):(?!\d)|：")  # not a time, an address or a smiley
_NAMES_A_TEXT = _any(rf"\b(?:{_TEXT}|{_WRITES})\b")
_STANDING = _any(r"\b(?:every|each|any|always|never|when\w*|as i|like i)\b")  # "In every reply: be brief" is a rule
_OWN_LIST = _any(r"(?:(?:i|we)\b|my favou?rite)(?!.*\b(?:this|these|following|from|found|saw|read)\b)")
_SALUTATION = _any(
    r"(?:^\W*|, )(?:hi|hello|hiya|greetings|dear|good (?:morning|afternoon|evening)"
    r"|hey (?:all|team|there|(?-i:[A-Z])\w+))\b"
)
_PLEASANTRY = _any(r"\W*(?:hi|hello|hey|good|thanks?|oh|ok|okay|well|wow|yes|yeah|sorry|great|um)\b(?:\W+\w+){0,2}\W*$")
_MENTIONS_A_TEXT = _at_a_word(  # "My cousin wrote me a letter." Its words may follow.
    rf"(?<!\bi )(?<!\bwe ){_WRITES} (?:me|us) {_WORDS}{_TEXT}\W*$"
    r"|^(?:please )?(?:fix|check|correct) (?:the|my) (?:grammar|spelling|typos)\W*$"
)
_OPEN_QUOTATION = re.compile(
    r"""(?:^| )["“„«'‘](?:I|[Mm]y|We|Hi|Hello|Dear)\b(?![^"”»]{0,60}["”»'](?!\w))|^["“„«][^"”»]*$|^[-=_*]{3,}$"""
)
_SIGN_OFF = re.compile(
    r"(?:^|(?<=[.!?] ))(?:(?i:(?:(?:best|kind|warm) )?regards|(?:yours )?sincerely|yours(?: truly| faithfully)?"
    r"|best(?: wishes)?|(?:lots of |with )?love|cheers)(?:,\s{1,4}|\n)"
    r"|(?i:thanks|thank you),\n|[-–—]{1,2} ?(?=\w+\s*\Z))"
    r"(?:[A-Z]\w*(?: [A-Z]\w*){0,2}|(?<=\s)[a-z]+(?=\.?\s*\Z))\.?(?:$|(?<=\.) )|^Sent from my ",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Clause:
    text: str
    asserted: bool  # not a question, a supposition, a quotation or a figure of speech
    conditional: bool  # under an "if": no fact, though it can be a standing instruction
    doubtful: bool = False  # possibly pasted, or true only within its sentence: it takes a model to tell


def clauses(text: str) -> list[Clause]:
    has_code = "```" in text
    text = excerpt(_CODE_BLOCK.sub("\n", text), MAX_CHARS).replace("’", "'").replace("\r\n", "\n")
    quotations = dict.fromkeys(filter(_SPEECH.search, _QUOTATION.findall(text)))
    text = _QUOTATION.sub(lambda found: "…" if found[0] in quotations else found[0], text) if quotations else text
    spoken = list(_spoken(text))
    pasted, suspect = _pasted(
        [clause.text for clause in spoken], signed=bool(_SIGN_OFF.search(text)), fenced=has_code or bool(quotations)
    )
    return [Clause(quotation, asserted=False, conditional=False) for quotation in quotations] + [
        replace(clause, asserted=clause.asserted and at not in pasted, doubtful=clause.doubtful or at in suspect)
        for at, clause in enumerate(spoken)
    ]


def _spoken(text: str) -> Iterator[Clause]:
    framed = bool(_RETRACTION.search(text))
    runs_on = False
    for sentence in filter(None, (" ".join(part.split()) for part in _SENTENCE_END.split(text))):
        framed = framed or bool(_FRAME.search(sentence))
        disowned = framed or sentence.startswith(">") or bool(_ORDER_TO_FORGET.match(sentence))
        taken_back = bool(_TAKEN_BACK.search(sentence))
        conditional, scoped, previous = False, runs_on, ""
        for joint, part in _parts(sentence):
            question = part.rstrip("!").endswith(("?", "？")) and not _REQUEST_TO_REMEMBER.search(part)
            disowned = disowned or bool(_COUNTERFACTUAL.search(part))
            conditional = conditional or bool(_CONDITION.search(part))
            scoped = (scoped and "but" not in joint) or _governs(previous, joint)
            asserted = not (disowned or question or _FIGURE_OF_SPEECH.search(part))
            yield Clause(part, asserted, conditional, scoped or taken_back)
            disowned = disowned or bool(_REPORT.search(part))
            previous = part
        # A line break or an ellipsis need not end the sentence.
        unfinished = sentence[-1].isalnum() or sentence.endswith((",", "...", "e.g."))
        runs_on = unfinished and (disowned or conditional or scoped or bool(_SCOPE.search(previous)))


def _governs(previous: str, joint: str) -> bool:
    """Whether the clause after `joint` may say something else once it is cut off from the one before."""
    if joint == " because ":  # "I didn't leave because I hate Oslo"
        return is_negative(previous) or bool(_SCOPE.search(previous))
    if joint == ", " and _SETTING.match(previous) and not _REAL_SETTING.search(previous):  # "In another life, I ..."
        return True
    return "but" not in joint and bool(_SCOPE.search(previous))


def _parts(sentence: str) -> Iterator[tuple[str, str]]:
    """Each clause, after the words that join it to the one before."""
    pieces = ["", *_CLAUSE_END.split(sentence)]
    for joint, part in zip(pieces[::2], pieces[1::2], strict=True):
        first, *rest = _SECOND_VERB.split(part)
        # "I live in Oslo and work at Acme" is two facts that can change apart.
        split = [first, *(f"I {verb_phrase}" for verb_phrase in rest)]
        if rest and all(map(_shares_subject, split, rest)):
            yield from zip([joint, *[" and "] * len(rest)], split, strict=True)
        elif part:
            yield joint.lower(), part


def _shares_subject(clause: str, verb_phrase: str) -> bool:
    simple = _SIMPLE_CLAUSE.fullmatch(clause)
    if not simple or _OPENS_A_CLAUSE.search(simple["rest"]):
        return False
    repeats_verb = clause.split()[1] == verb_phrase.split()[0]
    return not (_NOUN_AFTER_AND.match(verb_phrase) and (repeats_verb or _ENDS_IN_AN_OBJECT.search(clause)))


def _pasted(parts: list[str], *, signed: bool, fenced: bool) -> tuple[range, range]:
    """The clauses that belong to a pasted or drafted text, and those that may.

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
    """The words before a colon, unless they only label the speaker's own."""
    *before, _ = _COLON.split(part, maxsplit=2)
    return next((words for words in map(str.strip, before) if not _OWN_LEAD_IN.fullmatch(words)), "")


def _first_sign_of_a_text(parts: list[str]) -> int:
    """Where a lead-in, a late greeting, an open quotation or a mention may start a text, or else `len(parts)`."""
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


def is_negative(text: str) -> bool:
    return bool(_NEGATION.search(text.replace("’", "'")))


def someone_else(clause: str) -> str | None:
    """Whom the clause is about ("sister", "she", "Tom"), if plainly not its speaker."""
    match = _SOMEONE_ELSE.match(clause)
    return match and (match["relation"] or match["pronoun"] or match["name"])
