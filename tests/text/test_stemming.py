import sqlite3
import unicodedata
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from memstream.stages.forgetting.verdicts import MOST
from memstream.text.key_words import comparable, key_words, share, spelled_out
from memstream.text.language_detection import of_passage
from memstream.text.languages import TAG_MARK
from memstream.text.terms import index_terms, query_terms, terms, word_count, wording

INFLECTED = [
    ("Tengo dos perros.", "perro"),
    ("Hola. Tengo perros.", "¿Cómo se llama mi perro?"),
    ("Me encantan las canciones.", "cancion"),
    ("Tengo una canción.", "canciones"),
    ("Minhas viagens foram incríveis.", "viagem"),
    ("As reuniões começam cedo.", "reuniao"),
    ("J'ai des chevaux.", "cheval"),
    ("Ho due gatti neri.", "gatto"),
    ("Wir haben ein Haus.", "Häuser"),
    ("Wir haben zwei Häuser.", "Haus"),
    ("De huizen zijn duur.", "huis"),
    ("Jag har två hundar.", "hund"),
    ("Vi købte æbler i går.", "æble"),
    ("Jeg har to katter.", "katten"),
    ("Minulla on kaksi koiraa.", "koirani"),
    ("Mam dwa koty.", "kot"),
    ("Mám dvě kočky.", "kočka"),
    ("Két kutyám van.", "kutya"),
    ("Am două pisici.", "pisica"),
    ("Köpeğim çok tatlı.", "kopek"),
    ("Bu benim arabam.", "araba"),
    ("Я гуляю с собаками.", "собака"),
    ("We moved to Москву last year.", "Москва"),
    ("Έχω δύο σκύλους.", "ΣΚΥΛΟΣ"),
    ("اشتريت سَيَّارَة جديدة", "سيارتي"),
    ("من کتابها را دارم", "کتاب"),
    ("मेरे पास दो कुत्ते हैं", "कुत्ता"),
    ("Я гуляю зі своїми собаками.", "собака"),
    ("У мене є кіт.", "Як звати мого кота?"),
    ("Ми купили квитки до Львова.", "Де мій квиток?"),
    ("Аз чета книгите.", "книга"),
    ("Я жыву ў Мінску.", "Мінск"),
    ("Ја живим у Београду.", "Београд"),
    ("Мен кітаптарды оқимын.", "кітап"),
    ("माझ्या कुत्र्याला भूक लागली आहे", "कुत्रा"),
    ("मेरो घरमा किताबहरू छन्", "किताब"),
    ("میرے پاس کتابیں ہیں", "کتاب"),
]


def finds(query: str, indexed: list[str]) -> bool:
    return any(term in indexed for alternatives in query_terms(query) for term in alternatives)


@pytest.mark.parametrize(("passage", "query"), INFLECTED)
def test_another_form_of_a_word_finds_the_passage(passage: str, query: str) -> None:
    assert finds(query, index_terms(passage))
    assert finds(query, index_terms(unicodedata.normalize("NFD", passage)))


@pytest.mark.parametrize(("passage", "query"), INFLECTED)
def test_a_passage_stored_without_stems_is_found_by_its_exact_words(passage: str, query: str) -> None:
    assert finds(passage, terms(passage))
    for word in passage.split():
        assert not terms(word) or finds(word, terms(passage))


@pytest.mark.parametrize(
    "text",
    [
        "Take care!",
        "Hi Maria!",
        "Makes sense.",
        "José loves pizza",
        "Los Angeles trip",
        "Dancing helps me de-stress.",
        "My son works at MIT and loves a café con leche.",
        "import os; os.path.join(de, el)",
        "Let α be the angle.",
    ],
)
def test_english_keeps_its_terms(text: str) -> None:
    assert index_terms(text) == terms(text)
    assert [alternatives[0] for alternatives in query_terms(text)] == list(dict.fromkeys(terms(text)))


def test_an_english_question_offers_no_stems() -> None:
    assert query_terms("Where are the dogs?") == [("dog",)]


def test_function_words_are_not_keywords() -> None:
    assert not finds("¿Dónde está la casa de mi madre?", index_terms("La oficina de mi jefe está lejos."))
    assert len(query_terms("Wo ist mein Haus?")) == 1


@pytest.mark.parametrize(
    ("passage", "query"),
    [
        ("Vivo en Los Ángeles con mi hermana.", "Who lives in Los Angeles?"),
        ("Hans är min bror och han bor här.", "Who is Hans?"),
        ("Ich habe am MIT studiert.", "Who went to MIT?"),
        ("My sister is called Mia.", "Dove abita la mia amica Mia?"),
        ("Carlos is my brother.", "¿Quién es Carlos?"),
    ],
)
def test_names_match_across_languages(passage: str, query: str) -> None:
    assert finds(query, index_terms(passage))


def test_similar_names_stay_apart() -> None:
    assert not finds("Julia", index_terms("Mi hermano se llama Julio."))


def test_a_word_that_folds_to_an_english_stopword_is_found() -> None:
    assert finds("thé", index_terms("Je bois du thé."))


def test_stems_do_not_add_to_the_length() -> None:
    assert word_count(index_terms("Tengo un perro negro.")) == 2
    assert word_count(index_terms("I have a black dog.")) == 2


def test_a_stem_is_one_token_in_sqlite() -> None:
    indexed = index_terms(" ".join(passage for passage, _ in INFLECTED))
    db = sqlite3.connect(":memory:")
    db.execute("CREATE VIRTUAL TABLE terms USING fts5(words, tokenize = 'ascii')")
    db.execute("CREATE VIRTUAL TABLE tokens USING fts5vocab(terms, 'row')")
    db.execute("INSERT INTO terms VALUES (?)", (" ".join(indexed),))
    assert {term for (term,) in db.execute("SELECT term FROM tokens")} == set(indexed)
    db.close()


@given(st.text(), st.sampled_from(["", "Tengo un perro y ", "собаками ", "في المدرسة "]))
def test_any_text_gives_single_tokens(text: str, lead: str) -> None:
    offered = [term for alternatives in query_terms(lead + text) for term in alternatives]
    assert all(term.split() == [term] for term in index_terms(lead + text) + offered)
    assert TAG_MARK not in "".join(terms(text))


def test_threads_get_the_same_terms() -> None:
    passages = [passage for passage, _ in INFLECTED] * 10
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(index_terms, passages)) == list(map(index_terms, passages))


NAMES = ["C", "C++", "C#", "F#", "v2.1", "v1.2", "3.11", "3.1", "1.3"]


@pytest.mark.parametrize(
    "frame", ["I use {}.", "({}), mostly", "Uso {} en el trabajo.", "저는 {}를 써요", "我用{}写代码"]
)
@pytest.mark.parametrize("name", NAMES)
def test_names_that_differ_in_a_sign_or_a_number_stay_apart(name: str, frame: str) -> None:
    indexed = index_terms(frame.format(name))
    assert [other for other in NAMES if finds(other, indexed)] == [name]
    assert finds(f"{name}.", indexed)


@pytest.mark.parametrize(
    ("query", "meant", "other"),
    [
        (".NET", "We use .NET.", "a fishing net"),
        ("GPT-4", "GPT-4 is slow", "GPT-3 took 4 days"),
        ("Node.js", "Node.js.", "js node"),
    ],
)
def test_a_joined_name_matches_more_than_its_parts(query: str, meant: str, other: str) -> None:
    def matched(indexed: list[str]) -> int:
        return sum(not set(word).isdisjoint(indexed) for word in query_terms(query))

    assert matched(index_terms(meant)) > matched(index_terms(other))
    assert matched(terms(meant))  # as it was indexed before


@pytest.mark.parametrize(
    ("query", "passage"),
    [
        ("node js", "Node.js"),
        ("nodejs", "Node.js"),
        ("gpt4", "GPT-4"),
        ("3.11", "Python 3.11.7"),
        ("2.1", "v2.1"),
        ("C++", "C++17"),
        ("C", "C/C++"),
        ("LGBTQ", "LGBTQ+"),
        ("n", "n+1"),
    ],
)
def test_another_spelling_of_a_name_finds_it(query: str, passage: str) -> None:
    assert finds(query, index_terms(passage))


@pytest.mark.parametrize(("one", "other"), [("The user uses C", "I use C#. The user uses C#"), ("I use C#", "I use C")])
def test_a_statement_about_one_language_does_not_state_the_other(one: str, other: str) -> None:
    assert wording(one) != wording(other)
    assert not set(terms(one)) <= set(terms(other))
    assert share(key_words(one), comparable(other)) < MOST
    assert share(key_words(one), comparable(f"Yes, {one}.")) == 1
    assert all(word.needle.strip()[:-1] in spelled_out(one) for word in key_words(one))


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("Я живу в Москве и работаю врачом.", "russian"),
        ("Я живу в Києві.", "ukrainian"),
        ("Що ти робиш?", "ukrainian"),
        ("Аз съм лекар и имам две кучета.", "bulgarian"),
        ("Я жыву ў Мінску.", "belarusian"),
        ("Ја живим у Београду.", "serbian"),
        ("Мен Алматыда тұрамын.", "central asian"),
        ("मैं दिल्ली में रहता हूँ", "hindi"),
        ("मी पुण्यात राहतो आणि माझा कुत्रा आहे", "marathi"),
        ("मेरो घर काठमाडौंमा छ", "nepali"),
        ("أنا أسكن في القاهرة", "arabic"),
        ("من در تهران زندگی می کنم", "persian"),
        ("میں لاہور میں رہتا ہوں", "urdu"),
    ],
)
def test_languages_of_one_script_are_told_apart(text: str, language: str) -> None:
    assert [guess.language.name for guess in of_passage(text)] == [language]


@pytest.mark.parametrize(
    ("text", "word"), [("Қыста ат мінуді ұнатамын, от жағамын", "от"), ("माझा पर खूप मोठा आहे", "पर")]
)
def test_a_word_is_not_lost_to_another_languages_function_words(text: str, word: str) -> None:
    assert word in index_terms(text)


def test_a_korean_request_does_not_match_by_its_endings() -> None:
    request = "제가 좋아하는 음식을 알려 주세요"
    assert not finds(request, index_terms("우리는 책을 읽으세요"))
    assert finds(request, index_terms("매운 음식은 싫어"))
    assert finds("김민수는 어디에 살아요?", index_terms("민수"))


@given(st.lists(st.sampled_from([*"aB é'’,(*_-\n漢", ". ", "n't", "can", "The", "dogs", "\u0301"])).map("".join))
def test_remembering_words_changes_no_terms(text: str) -> None:
    text = f"It is the {text}"
    assume(not of_passage(text))
    assert index_terms(text) == terms(text)
