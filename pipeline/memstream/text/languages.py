"""The languages besides English that are stemmed, and how."""

import re
import threading
from dataclasses import dataclass

import Stemmer

from memstream.text import function_words as words
from memstream.text.folding import fold

# `terms` never gives this character, and both stores take it for part of a token.
TAG_MARK = "·"

_ROMANCE, _GERMANIC, _SLAVIC = "r", "g", "s"

LATIN = "latin"
SCRIPTS = {
    LATIN: "a-z\u00df-\u00f6\u00f8-\u024f",
    "cyrillic": "\u0400-\u04ff",
    "greek": "\u0386-\u03ce",
    "arabic": "\u0620-\u065f\u066e-\u06d3",
    "armenian": "\u0531-\u0587",
    "devanagari": "\u0900-\u0963",
    "tamil": "\u0b80-\u0bd7",
}
_SCRIPT = re.compile("|".join(f"(?P<{name}>[{letters}]+)" for name, letters in SCRIPTS.items()))
_per_thread = threading.local()  # a stemmer has state, so threads cannot share one


@dataclass(frozen=True, eq=False)
class Language:
    name: str  # PyStemmer's name for it, if it has a stemmer there
    tag: str  # shared by close relatives, so that confusing them in a short text costs little
    function_words: frozenset[str]
    letters: str = ""  # the letters that distinguish it from other languages in its script
    script: str = LATIN
    endings: tuple[tuple[re.Pattern[str], str], ...] = ()  # rewritten first, where a stemmer would miss them
    passes: int = 1  # 2 where an inflected form stems to the base form, and the base form to something shorter

    @property
    def inflects_capitalised(self) -> bool:
        """False if a capitalised word is a name that never inflects. Stemming would only confuse Julia with Julio."""
        return self.tag != _ROMANCE

    def can_spell(self, word: str) -> bool:
        """False if the word has an accented Latin letter that this language lacks."""
        return word.isascii() or self.script != LATIN or all(each.isascii() or each in self.letters for each in word)

    def stem(self, word: str) -> str:
        """The tagged stem of a lower-case word. Accents are folded last, because the stemmers read them."""
        stemmers = _per_thread.__dict__
        if self.name not in stemmers:
            stemmers[self.name] = Stemmer.Stemmer(self.name, 0) if self.name in Stemmer.algorithms() else None
        for pattern, replacement in self.endings:
            word = pattern.sub(replacement, word)
        for _ in range(self.passes if stemmers[self.name] else 0):
            word = stemmers[self.name].stemWord(word) or word
        return f"{self.tag}{TAG_MARK}{fold(word)}"


def lower(text: str) -> str:
    """Lower case with its accents. Python would make two characters of a Turkish dotted capital."""
    return text.replace("İ", "i").lower()


def script_of(word: str) -> str | None:
    """None if the lower-case word has digits, mixes scripts, or is in a script without a stemmer."""
    match = _SCRIPT.fullmatch(word)
    return match.lastgroup if match else None


def _endings(*rules: tuple[str, str]) -> tuple[tuple[re.Pattern[str], str], ...]:
    return tuple((re.compile(pattern), replacement) for pattern, replacement in rules)


# These restore accents that were not typed, and undo plurals and affixes that the stemmers leave.
_PORTUGUESE = _endings(("[cç](?:ao|[oõ]es)$", "ção"), ("(?:ao|[aãoõ]es)$", "ão"), ("ns$", "m"), ("ais$", "al"))
_FRENCH = _endings(("ees?$", "ée"))
_GERMAN = _endings(("(?<=...)innen$", "in"))
_TURKISH = _endings(("(?<=[aeiou])g(?=[iu][mn]?$)", "ğ"))
_ARABIC = _endings(("[\u064b-\u065f]", ""), ("^و(?=ال...)", ""), ("(?<=...)تي$", "ة"))
# These stand in for a stemmer. They take off the endings of nouns and adjectives.
_UKRAINIAN = _endings(
    (
        "(?<=...)(?:[аяиі]ми|[оь]?ого|[оь]?ому|[оеє]ві|[аяиі]х|[аяоеєиі]м|[оеє][юї]|[иіе]й|[ії]в)$|(?<=..)[аяуюоеєиіїьй]$",
        "",
    ),
    ("(?<=..)[ео](?=[кнц]$)", ""),  # the vowel that comes and goes: квиток, квитка
    ("(?<=.)і(?=[^аяуюоеєиії]$)", "о"),  # кіт, кота
)
_BELARUSIAN = _endings(("(?<=...)(?:[аяыі]мі|ага|аму|[аяыі][хм]|[аяое][ўйю]|ая|ыя)$|(?<=..)[аяуюоеыіь]$", ""))
_BULGARIAN = _endings(("(?<=...)(?:[ъя]т|т[аое])$", ""), ("(?<=...)(?:ове|и[яи]|[аяоеиъ])$", ""))
_MARATHI = _endings(("(?<=..)ं?(?:च्या|च[ाीे]|ला|न[ाीे]|मध्ये|साठी|वर|त)$", ""), ("(?<=..)(?:्या|[ािीुूे])ं?$", ""))
_URDU = _endings(("(?<=..)(?:ی[او]ں|[وی]ں|[ےیاہ])$", ""))
_FIRST_LETTERS = _endings(("(?<=^.{4}).+", ""))  # serves languages that add suffixes to an unchanging root

# Where the evidence is equal, the earlier language is taken.
LANGUAGES = (
    Language("spanish", _ROMANCE, words.SPANISH, "áéíóúñü¿¡"),
    Language("portuguese", _ROMANCE, words.PORTUGUESE, "áàâãçéêíóôõú", endings=_PORTUGUESE),
    Language("french", _ROMANCE, words.FRENCH, "àâçéèêëîïôùûœ", endings=_FRENCH),
    Language("german", _GERMANIC, words.GERMAN, "äöüß", endings=_GERMAN),
    Language("italian", _ROMANCE, words.ITALIAN, "àèéìòù"),
    Language("dutch", _GERMANIC, words.DUTCH, "ëï"),
    # One pass takes "arabam" to "araba", but "araba" to "arap".
    Language("turkish", "tr", words.TURKISH, "çğıöşüâ", endings=_TURKISH, passes=2),
    Language("swedish", _GERMANIC, words.SWEDISH, "åäö"),
    Language("danish", _GERMANIC, words.DANISH, "åæø"),
    Language("norwegian", _GERMANIC, words.NORWEGIAN, "åæø"),
    Language("finnish", "fi", words.FINNISH, "äö"),
    Language("polish", _SLAVIC, words.POLISH, "ąćęłńóśźż"),
    Language("czech", _SLAVIC, words.CZECH, "áčďéěíňóřšťúůýž"),
    Language("romanian", _ROMANCE, words.ROMANIAN, "ăâîșțşţ"),
    Language("hungarian", "hu", words.HUNGARIAN, "áéíóöőúüű", passes=2),
    Language("catalan", _ROMANCE, words.CATALAN, "àçèéíïòóú"),
    Language("russian", "ru", words.RUSSIAN, "ыэёъщйья", "cyrillic"),
    Language("ukrainian", "ru", words.UKRAINIAN, "іїєґщйья", "cyrillic", _UKRAINIAN),
    Language("bulgarian", "ru", words.BULGARIAN, "ъщйя", "cyrillic", _BULGARIAN),
    Language("belarusian", "ru", words.BELARUSIAN, "іўыэёйья", "cyrillic", _BELARUSIAN),
    Language("serbian", "ru", words.SERBIAN, "ђјљњћџ", "cyrillic"),
    Language("macedonian", "ru", frozenset(), "ѓќѕјљњџ", "cyrillic", _BULGARIAN),
    # Kazakh, Kyrgyz, Tatar, Uzbek, Tajik and Mongolian.
    Language("central asian", "kk", frozenset(), "әғқңөұүһҗҳҷӣӯіўыэёъщйья", "cyrillic", _FIRST_LETTERS),
    Language("greek", "el", words.GREEK, script="greek"),
    Language("arabic", "ar", words.ARABIC, "ةيكىإأ", "arabic", _ARABIC),
    Language("persian", "ar", words.PERSIAN, "پچژگکیأ", "arabic"),
    Language("urdu", "ar", words.URDU, "پچژگکیٹڈڑںےھہ", "arabic", _URDU),
    Language("pashto, kurdish or uyghur", "ps", frozenset(), "پچژگکیيىټډړږښځڅڼېۍڕڵێۆەۇۈۋڭ", "arabic", _FIRST_LETTERS),
    Language("armenian", "hy", words.ARMENIAN, script="armenian"),
    Language("hindi", "hi", words.HINDI, script="devanagari"),
    Language("marathi", "hi", words.MARATHI, "ळ", "devanagari", _MARATHI),
    Language("nepali", "hi", words.NEPALI, script="devanagari"),
    Language("tamil", "ta", words.TAMIL, script="tamil"),
)
