"""What an English question asks for, where its words say so more surely than its vector."""

from memstream.text.english.cues import any_case

WHEN = any_case(r"\b(?:when|what (?:date|day|time|month|year)|which (?:day|month|year)|how long)\b")
QUANTITY = any_case(r"\bhow (?:many|much|long|old|often)\b")
NAMED_THING = any_case(r"\b(?:where|who|which|names?|called|cit(?:y|ies)|countr(?:y|ies)|places?)\b")
OWN_WORDS = any_case(r"\b(?:did|have|had) i\b")
ASSISTANTS_WORDS = any_case(
    r"\b(?:(?:did|have|had) (?:you|the (?:assistant|bot|tool))"
    r"|your (?:earlier |last )?(?:answer|advice|suggestion|recommendation)s?"
    r"|(?:you|assistant|tool)(?:'ve| have| had)?(?: \w+ly| just)? (?:\w{3,}(?<!e)ed|said|told|gave|wrote|made|sent))\b"
)
