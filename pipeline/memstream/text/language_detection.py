"""Which languages a text may be in, from its scripts, function words and accented letters.

Each script is judged by itself, so a Russian word in an English sentence is still stemmed. Latin script is English
unless the evidence says otherwise.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from functools import partial
from itertools import filterfalse
from typing import NamedTuple

from memstream.text.folding import normalize
from memstream.text.function_words import ALSO_ENGLISH, ENGLISH, ENGLISH_HINTS, NAMES, NUMERALS, PARTICLES
from memstream.text.languages import LANGUAGES, LATIN, SCRIPTS, Language, lower

_SURE, _DOUBTFUL, _FAINT = 3, 2, 1  # what one word is worth as evidence against English
_WORDS_PER_SURE = 12  # a longer text needs more evidence, or a stray variable name would decide
_MAX_TIED = 3  # bounds the stems stored for one word
_MAX_OPEN_WORDS = 6  # a longer query with no sign of a language is a list of English keywords
_SAMPLE_CHARS = 1200  # more would rarely change the answer

_IN_SCRIPT = {script: [each for each in LANGUAGES if each.script == script] for script in SCRIPTS}
# A single Greek letter is more often a symbol than a word.
_OTHER_SCRIPTS = {script: re.compile(f"[{letters}]{{3}}") for script, letters in SCRIPTS.items() if script != LATIN}
_RUN = {script: re.compile(f"[{letters}]+") for script, letters in SCRIPTS.items()}
_LACKING = {
    language: {letter for other in _IN_SCRIPT[language.script] for letter in other.letters} - set(language.letters)
    for language in LANGUAGES
}
_ANY_OTHER_SCRIPT = re.compile("[{}]".format("".join(SCRIPTS[script] for script in _OTHER_SCRIPTS)))
_WORD = re.compile(r"[^\W\d_]+|[¿¡.!?]")
_ELISION = re.compile(r"\b(?:[jcnlm]|qu)['’][aeéêiouyh]", re.IGNORECASE)  # as in "j'ai"
# Tokens whose parts look like foreign words: "os.path", "de-stress", "we've".
_MISLEADING = re.compile(r"[_/=<>\[\]{}@\\`\d]|\w[.(]\w|^\W*[Dd]e-|['’](?:s|t|m|d|re|ve|ll)\b")
_LOANWORD_LETTERS = frozenset("éèñïûâ")  # café, crème, jalapeño, naïve
_NAME_LETTERS = frozenset("áéíóúëöüñ")  # María, Zoë, Jürgen


def _latin_languages_by(items: Callable[[Language], Iterable[str]]) -> dict[str, list[Language]]:
    found: dict[str, list[Language]] = {}
    for language in _IN_SCRIPT[LATIN]:
        for item in items(language):
            found.setdefault(item, []).append(language)
    return found


_BY_WORD = _latin_languages_by(lambda language: language.function_words | NUMERALS[language.name])
_BY_LETTER = _latin_languages_by(lambda language: language.letters)
_ENGLISH = ENGLISH | ENGLISH_HINTS
ONLY_ENGLISH = _ENGLISH.difference(_BY_WORD)
_NOT_ENGLISH = frozenset(_BY_WORD) - _ENGLISH


class Guess(NamedTuple):
    language: Language
    is_likely: bool  # otherwise it is only possible, and its function words are kept


class _Evidence(NamedTuple):
    fit: Counter[Language]  # for choosing among the languages
    is_foreign: bool
    is_open: bool  # short, and with no sign of English


_PLAINLY_ENGLISH = _Evidence(Counter(), is_foreign=False, is_open=False)


def of_passage(text: str) -> list[Guess]:
    """The likeliest languages in each script of the text. Empty for English."""
    found = [Guess(languages[0], True) for languages in in_other_scripts(text)]
    evidence = _weigh(text)
    if evidence.is_foreign:
        found += [Guess(language, True) for language in _best(evidence.fit)[:_MAX_TIED]]
    return found


def of_query(text: str) -> list[Guess]:
    """Every language that the query may be in. Empty if it is plainly English."""
    found = [Guess(each, each is languages[0]) for languages in in_other_scripts(text) for each in languages]
    fit, is_foreign, is_open = _weigh(text)
    best = _best(fit) if is_foreign else []
    if best:
        # The passage may have been indexed as a similar language, and one word is too little to rule a language out.
        least = fit[best[0]] - _SURE
        found += [Guess(each, each in best) for each in _IN_SCRIPT[LATIN] if fit[each] >= max(least, 1)]
    elif is_open:
        found += [Guess(each, False) for each in _IN_SCRIPT[LATIN]]
    return found


def function_word_counts(words: Iterable[str]) -> Counter[str]:
    """For English and each language in Latin script, by name, how many of these lower-case words are its own."""
    counts: Counter[str] = Counter()
    for word in words:
        if word in _ENGLISH:
            counts["english"] += 1
        for language in _BY_WORD.get(word, ()):
            counts[language.name] += 1
    return counts


def _best(fit: Counter[Language]) -> list[Language]:
    most = max(fit.values())
    return [language for language in _IN_SCRIPT[LATIN] if fit[language] == most]


def in_other_scripts(text: str) -> list[list[Language]]:
    """The languages of each script in the text besides Latin, likeliest first."""
    if text.isascii() or not _ANY_OTHER_SCRIPT.search(text):
        return []
    found = []
    for script, pattern in _OTHER_SCRIPTS.items():
        if first := pattern.search(text):
            sample = text[max(0, first.start() - _SAMPLE_CHARS // 10) :][:_SAMPLE_CHARS].lower()
            found.append(sorted(_IN_SCRIPT[script], key=partial(_misfit, sample, set(_RUN[script].findall(sample)))))
    return found


def _misfit(sample: str, words: set[str], language: Language) -> int:
    """A letter that the language lacks outweighs a function word that it has, since relatives share those."""
    lacking = sum(letter in sample for letter in _LACKING[language])
    return _SURE * lacking - len(words & language.function_words)


def _weigh(text: str) -> _Evidence:
    """Returns the evidence for each language from the words in Latin script."""
    sample = text[:_SAMPLE_CHARS]
    chunks = sample.lower().split()
    english = len(list(filter(ONLY_ENGLISH.__contains__, chunks)))
    if english and english >= len(list(filter(_NOT_ENGLISH.__contains__, chunks))):
        return _PLAINLY_ENGLISH  # a fast path that most text takes

    lines = normalize("NFC", sample).splitlines()
    prose = " . ".join(" ".join(filterfalse(_MISLEADING.search, line.split())) for line in lines)
    words = _WORD.findall(prose)
    fit: Counter[Language] = Counter()
    against_english: Counter[Language] = Counter()
    english = 0
    for before, typed, following in zip([".", *words], words, [*words[1:], ""], strict=False):
        word, is_first = lower(typed), before in "¿¡.!?"
        english += word in ONLY_ENGLISH
        if word in _BY_WORD:
            languages, worth = _BY_WORD[word], _function_word_worth(typed, following, is_first=is_first)
            fits = _SURE
        elif not word.isascii() and (letters := _BY_LETTER.keys() & word):
            languages = [each for each in _BY_LETTER[min(letters)] if letters.issubset(each.letters)]
            is_name = typed[0].isupper() and (not is_first or letters <= _NAME_LETTERS)
            worth = _DOUBTFUL if is_name or letters <= _LOANWORD_LETTERS else _SURE
            fits = _DOUBTFUL
        else:
            continue
        for language in languages:
            fit[language] += fits
            against_english[language] += worth
    needed = max(_SURE * (english + 1), _SURE * len(chunks) // _WORDS_PER_SURE)
    elided = _FAINT if _ELISION.search(prose) else 0
    is_foreign = max(against_english.values(), default=0) + elided >= needed
    return _Evidence(fit, is_foreign, is_open=not english and len(chunks) <= _MAX_OPEN_WORDS)


def _function_word_worth(typed: str, following: str, *, is_first: bool) -> int:
    word = lower(typed)
    if word in _ENGLISH:
        return 0
    is_name = typed[0].isupper() and (not is_first or word in NAMES or (typed.isupper() and len(typed) > 1))
    if is_name or (len(word) == 1 and word.isascii()):
        return _FAINT
    if word in PARTICLES:
        return _SURE if following.islower() else _FAINT
    if word in ALSO_ENGLISH:
        return _DOUBTFUL if is_first else _FAINT
    return _SURE
