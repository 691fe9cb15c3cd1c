"""Query-independent features of a message, for ranking. A cold load computes them for every turn, so they are rough."""

import re
from functools import cache
from itertools import islice

from memstream.text.dates import MONTH, WEEKDAY
from memstream.text.dates.choice import ENGLISH, likeliest_locale
from memstream.text.dates.vocabulary import WORD, plain, vocabulary
from memstream.text.language_detection import ONLY_ENGLISH

TRAITS = ("time", "number", "names", "question")
_MAX_CHARS = 2000
_TIME_WORDS = f"yesterday|today|tonight|tomorrow|ago|recently|last|next|weekend|{WEEKDAY}|{MONTH}"
_TIME = frozenset(_TIME_WORDS.encode().split(b"|")) - {b"may"}
_NUMBER = frozenset(b"two three four five six seven eight nine ten twice second third".split())
_ONLY_ENGLISH = frozenset(word.encode() for word in ONLY_ENGLISH)
_ONLY_LETTERS = re.sub(rb"[^a-z]", b" ", bytes(range(256)).lower())  # splitting bytes is the fast way
_FEW_WORDS, _FIRST_WORDS, _CHARS_PER_WORD = 10, 60, 10
_START = 5  # the letters of a word that inflection leaves alone
_DIGIT = re.compile(r"\d")
_NAME = re.compile(r" (?<=[a-z] )[\"']?[A-Z][a-z]")
_CAPITAL = "A-ZÀ-ÖØ-ÞĆČĐİŁŚŞŠŹŻŽΆ-ΫЀ-ЯҐԱ-Ֆ"
# A capital in the middle of a sentence, also where the sentence's own script has none.
_NAME_IN_ANY_SCRIPT = re.compile(rf"[{_CAPITAL}](?:(?<=[^\W\d] .)|(?<=[\u3040-\u9fff].))[^\W\d{_CAPITAL}]")
_QUESTION_MARKS = "?？؟\u037e፧⁇⁈⁉‽﹖❓❔"
_LAST_CHARACTERS = (*_QUESTION_MARKS, ";", "]")
_ENDS_IN_QUESTION = re.compile(  # Greek is typed with a semicolon, and Armenian has its mark inside a word
    rf"(?:[{_QUESTION_MARKS}]|;(?<=[ά-ώ];)|՞[^։:.]*[։:]?)\s*(?:\[[^\]]*\]\s*)?$"  # an attachment's caption may follow
)


def traits(text: str) -> tuple[bool, ...]:
    """Returns whether the text has each trait, in the order of `TRAITS`."""
    head = text[:_MAX_CHARS]
    encoded = head.encode("ascii", "replace")
    words = encoded.translate(_ONLY_LETTERS).split()
    has_time = not _TIME.isdisjoint(words)
    has_number = len(encoded.translate(None, b"0123456789")) < len(encoded) or not _NUMBER.isdisjoint(words)
    if _is_plainly_english(head, words) or (code := likeliest_locale(head)) == ENGLISH:
        return has_time, has_number, bool(_NAME.search(head)), ends_in_question(text)
    time, number = _in_locale(plain(head).lower(), code)
    has_number = has_number or number or bool(_DIGIT.search(head))
    name = _NAME if head.isascii() else _NAME_IN_ANY_SCRIPT
    return has_time or time, has_number, bool(name.search(head)), ends_in_question(text)


def ends_in_question(text: str) -> bool:
    end = text[-300:].rstrip()
    return (end.endswith(_LAST_CHARACTERS) or "՞" in end) and bool(_ENDS_IN_QUESTION.search(end))


def _is_plainly_english(head: str, words: list[bytes]) -> bool:
    is_latin = head.isascii() or len(words) * _CHARS_PER_WORD > len(head)
    english = filter(_ONLY_ENGLISH.__contains__, words[:_FIRST_WORDS])
    needed = 1 if len(words) <= _FEW_WORDS else 2
    return is_latin and len(list(islice(english, needed))) == needed


def _in_locale(text: str, code: str) -> tuple[bool, bool]:
    """Whether the text has a word for a time, and one for a number."""
    if vocabulary(code).is_unspaced:
        time, number = _patterns(code)
        return bool(time.search(text)), bool(number.search(text))
    times, numbers = _words(code)
    words = set(WORD.findall(text))
    return not times.isdisjoint([word[:_START] for word in words]), not numbers.isdisjoint(words)


@cache
def _words(code: str) -> tuple[frozenset[str], frozenset[str]]:
    known = vocabulary(code)
    nouns = [word for word, unit in known.units.items() if unit != "day" and len(word) > 2]
    phrases = [*known.phrases, *known.bare_weekdays, *known.months, *known.plurals, *nouns]
    phrases += [word for word, way in known.modifiers.items() if way]
    times = {max(WORD.findall(phrase), key=len) for phrase in phrases} - known.function_words
    numbers = {word for word, number in known.numbers.items() if number > 1} - known.function_words
    return frozenset(word[:_START] for word in {*times, *known.unaccented(times)}), frozenset(numbers)


@cache
def _patterns(code: str) -> tuple[re.Pattern[str], re.Pattern[str]]:
    """For a script without spaces. Simplified and traditional Chinese are read together."""
    known = [vocabulary(each) for each in (("zh", "zh_Hant") if code == "zh" else (code,))]
    times = [phrase for each in known for phrase in (*each.phrases, *each.weekdays, *each.months)]
    times += [f"{unit} {after}" for each in known for unit in each.units for _, after, _ in each.counted]
    # One Hangul syllable is many other words too.
    numbers = [word for each in known for word, n in each.numbers.items() if n > 1 and (code != "ko" or len(word) > 1)]
    spaced = (" ?".join(map(re.escape, phrase.replace(" ", ""))) for phrase in times)
    return re.compile("|".join(spaced)), re.compile(f"{'(?<![가-힣])' * (code == 'ko')}(?:{'|'.join(numbers)})")
