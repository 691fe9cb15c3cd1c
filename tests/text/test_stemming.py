import sqlite3
import unicodedata
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memstream.text.languages import TAG_MARK
from memstream.text.terms import index_terms, query_terms, terms, word_count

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
