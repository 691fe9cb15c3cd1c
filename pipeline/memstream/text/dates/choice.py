"""Which locales a text's dates are read in. "Hier" is yesterday in French only, and "ago" is August in Spanish only."""

import re
from collections import defaultdict
from functools import cache

from memstream.text.dates.vocabulary import LOCALES, WORD, spoken_nouns
from memstream.text.folding import fold
from memstream.text.language_detection import ONLY_ENGLISH, function_word_counts, in_other_scripts
from memstream.text.languages import LANGUAGES, LATIN, lower

ENGLISH = "en"

_SAMPLE_CHARS = 400
_WORDS_PER_STRAY = 4  # a language's own function words are more than a quarter of a text, and chance hits fewer
_START = 4  # the letters of a word that inflection leaves alone
_NAMES = {code: name for name, code in LOCALES.items()}
_LATIN = [*(LOCALES[each.name] for each in LANGUAGES if each.script == LATIN), "id", "vi"]
_KANA, _HAN, _HANGUL = re.compile("[\u3040-\u30ff]"), re.compile("[\u3400-\u9fff]"), re.compile("[\uac00-\ud7af]")
_CONTRACTION = re.compile(r"['’](?:s|t|m|d|re|ve|ll)\b")  # these letters are French words
_RELATIVES = ("ru", "uk")  # a short text does not tell them apart


def locales_of(text: str) -> list[str]:
    """The locales to try, likeliest first. English is always among them, since it reads ISO dates."""
    return [*_by_script(text), *_in_latin_script(text)]


def likeliest_locale(text: str) -> str:
    """English only if the start of the text fits no other."""
    return next((code for code in locales_of(text[:_SAMPLE_CHARS]) if code != ENGLISH), ENGLISH)


def _by_script(text: str) -> list[str]:
    if text.isascii():
        return []
    found = ["ko"] if _HANGUL.search(text) else []
    if _HAN.search(text):
        found += ["ja"] if _KANA.search(text) else ["zh", "zh_Hant", "ja"]
    for languages in in_other_scripts(text):
        codes = [LOCALES.get(language.name, "") for language in languages]
        found += [code for code in codes if code and (code == codes[0] or code in _RELATIVES)]
    return found


def _in_latin_script(text: str) -> list[str]:
    """A language counts if it has nearly the most function words, and the text has a word of its calendar."""
    sample = WORD.findall(_CONTRACTION.sub("", lower(text[:_SAMPLE_CHARS])))
    counts = function_word_counts(sample)
    most = max(counts.values(), default=0)
    is_english = counts["english"] == most > 0
    if is_english and list(counts.values()).count(most) == 1 and not ONLY_ENGLISH.isdisjoint(sample):
        return [ENGLISH]
    least = most - max(len(sample) // _WORDS_PER_STRAY, 1)
    words = sample if len(text) <= _SAMPLE_CHARS else WORD.findall(lower(text))
    starts = _by_start()
    cued = {code for word in set(words) for code in starts.get(_start(word), ())}
    if not is_english:  # Babel has words that dateparser lacks
        cued.update(LOCALES[name] for name, count in counts.items() if count == most)
    count = {code: counts[_NAMES.get(code, "")] for code in (ENGLISH, *_LATIN)}
    fitting = [code for code in _LATIN if code in cued and count[code] >= least]
    return sorted([ENGLISH, *fitting], key=lambda code: -count[code])


def _start(word: str) -> str:
    return fold(word[:_START])


@cache
def _by_start() -> dict[str, set[str]]:
    found = defaultdict(set)
    for code in _LATIN:
        for word in spoken_nouns(code):
            found[_start(word)].add(code)
    return dict(found)
