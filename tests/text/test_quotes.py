import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memstream.text.quotes import find_quote, sentence_around


@pytest.mark.parametrize(
    ("quote", "text", "found"),
    [
        ("i  LIVE in\nporto", "Well, I live in Porto now.", "I live in Porto"),
        ("Porto.", "porto", "porto"),
        ("I don't eat pork", "i don’t eat pork!", "i don’t eat pork"),
        ("vivo en Málaga", unicodedata.normalize("NFD", "Sí, vivo en Málaga"), "vivo en Málaga"),
        ("café", unicodedata.normalize("NFD", "un café solo"), "café"),
        ("STRASSE 5", "in der Straße 5", "Straße 5"),
        ("ABC123", "型番はＡＢＣ１２３です", "ＡＢＣ１２３"),
        ("ガス", "ｶﾞｽ代", "ｶﾞｽ"),
        ("花生过敏", "我对花生过敏，有推荐吗？", "花生过敏"),
        ("서울", "저는 서울에 살아요", "서울"),
        ("서울", unicodedata.normalize("NFD", "서울에"), "서울"),
        ("แพ้กุ้ง", "ฉันแพ้กุ้งมาก", "แพ้กุ้ง"),
        ("ساكن بالرياض", "أنا مهندس وساكن بالرياض", "ساكن بالرياض"),
        ("habite à Lyon", "j'habite à Lyon", "habite à Lyon"),
        ("nut", "one minute: no nut for me", "nut"),
    ],
)
def test_a_quote_is_found_whatever_its_case_spacing_and_unicode_form(quote, text, found):
    start, end = find_quote(quote, text)
    assert unicodedata.normalize("NFC", text[start:end]) == found


@pytest.mark.parametrize(
    ("quote", "text"),
    [
        ("nut", "Just a minute."),
        ("legal to drive", "It is illegal to drive."),
        ("I am a", "I am angry."),
        ("12", "Room 120."),
        ("кот", "который час"),
        ("शाक", "मैं शाकाहारी हूँ"),
        ("therapist", "Ask the rapists."),
    ],
)
def test_part_of_a_word_is_no_quote(quote, text):
    assert find_quote(quote, text) is None
    assert find_quote(quote, text, whole_words=False)


@pytest.mark.parametrize("quote", ["", " ", ".", "?!", "\u200b", "I live in Paris"])
def test_punctuation_or_other_words_are_no_quote(quote):
    assert find_quote(quote, "I live in Oslo. Really?!") is None


@given(st.text(max_size=30), st.text(st.characters(categories=["Lu", "Ll", "Lo", "Nd"]), min_size=1, max_size=10))
def test_any_word_that_is_there_is_found(around, word):
    assert find_quote(f"x{word}", f"{around} x{word} {around}")


@pytest.mark.parametrize(
    ("quote", "text", "sentence"),
    [
        ("eat meat", "Hi. I don't eat meat, sorry! Any tips?", "I don't eat meat, sorry!"),
        ("v2.5 daily.", "Hello\nWe use v2.5 daily. Bye.", "We use v2.5 daily."),
        ("吃素", "你好。我不吃素，谢谢。再见。", "我不吃素，谢谢。"),
        ("two. Three", "One. And two. Three too. Four.", "And two. Three too."),
    ],
)
def test_the_sentence_around_a_quote(quote, text, sentence):
    assert sentence_around(text, find_quote(quote, text)) == sentence
