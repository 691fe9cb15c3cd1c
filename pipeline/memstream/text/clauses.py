"""A turn as clauses, each marked with whether its speaker asserts it.

The cues are English. A clause in another language counts as asserted unless it is a question or a quotation.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from memstream.text.passages import excerpt

MAX_CHARS = 100_000  # of a longer turn both ends are read: the whole would hold up every other user for seconds


def _any(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE)


_CODE_BLOCK = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)
_QUOTATION = re.compile(r'"[^"]{1,2000}"|“[^“”]{1,2000}”')
_SPEECH = re.compile(r"\w[.!?]|\b(?:I|[Mm]y) |I'")  # unlike a title, which stays in its sentence
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\b(?:St|Dr|Mr|Ms|Mt)\.)(?<!\bMrs\.)(?<!\b[A-Z]\.)\s+|(?<=[。！？])|\n+")
_CLAUSE_END = _any(
    r"; | [-–—] |,? (?:and|but|so|because|though) (?=(?:i|we|my|he|she|they)\b)|, (?=(?:i|we|my)\b)"
    r"|,? (?:and |so |but )?(?=(?:can|could|would|will|do) you\b)|, (?:and |so |but )?(?=(?:what|how|any|should)\b)"
)
_SECOND_VERB = _any(r",? and (?=(?:am|have|live|work|love|hate) )")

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


@dataclass(frozen=True)
class Clause:
    text: str
    asserted: bool  # not a question, a supposition, a quotation or a figure of speech
    conditional: bool  # under an "if": no fact, though it can be a standing instruction


def clauses(text: str) -> list[Clause]:
    text = excerpt(_CODE_BLOCK.sub("\n", text), MAX_CHARS).replace("’", "'")
    quotations = dict.fromkeys(filter(_SPEECH.search, _QUOTATION.findall(text)))
    text = _QUOTATION.sub(lambda found: "…" if found[0] in quotations else found[0], text) if quotations else text
    found = [Clause(quotation, asserted=False, conditional=False) for quotation in quotations]
    framed = bool(_RETRACTION.search(text))
    for sentence in filter(None, (" ".join(part.split()) for part in _SENTENCE_END.split(text))):
        framed = framed or bool(_FRAME.search(sentence))
        disowned = framed or sentence.startswith(">") or bool(_ORDER_TO_FORGET.match(sentence))
        conditional = False
        for part in _parts(sentence):
            question = part.rstrip("!").endswith(("?", "？")) and not _REQUEST_TO_REMEMBER.search(part)
            disowned = disowned or bool(_COUNTERFACTUAL.search(part))
            conditional = conditional or bool(_CONDITION.search(part))
            found.append(Clause(part, not (disowned or question or _FIGURE_OF_SPEECH.search(part)), conditional))
            disowned = disowned or bool(_REPORT.search(part))
    return found


def _parts(sentence: str) -> Iterator[str]:
    for part in filter(None, _CLAUSE_END.split(sentence)):
        if re.match(r"I\b", part):  # "I live in Oslo and work at Acme" is two facts that can change apart
            first, *rest = _SECOND_VERB.split(part)
            yield from [first, *(f"I {verb_phrase}" for verb_phrase in rest)]
        else:
            yield part


def is_negative(text: str) -> bool:
    return bool(_NEGATION.search(text.replace("’", "'")))


def someone_else(clause: str) -> str | None:
    """Whom the clause is about ("sister", "she", "Tom"), if plainly not its speaker."""
    match = _SOMEONE_ELSE.match(clause)
    return match and (match["relation"] or match["pronoun"] or match["name"])
