"""With default settings and no model. None of these sentences is among the embedder's reference ones."""

import pytest

OTHERS = {
    "es": ["Mañana tengo una reunión a las diez.", "¿Cómo se hace el pan?", "El tren llegó tarde otra vez."],
    "de": ["Morgen habe ich um zehn ein Meeting.", "Wie backt man Brot?", "Der Zug kam wieder zu spät."],
    "ko": ["내일 열 시에 회의가 있어요.", "빵은 어떻게 만들어요?", "기차가 또 늦게 왔어요."],
    "zh": ["明天十点有个会。", "面包怎么做？", "火车又晚点了。"],
    "ru": ["Завтра в десять совещание.", "Как испечь хлеб?", "Поезд опять опоздал."],
}
ALLERGIES = [
    "Tengo alergia a los cacahuetes.",
    "Ich bin gegen Erdnüsse allergisch.",
    "땅콩 알레르기가 있어요.",
    "我对花生过敏。",
    "ピーナッツアレルギーです。",
    "У меня аллергия на арахис.",
    "Jag är allergisk mot nötter.",
]


async def profile(api, **options):
    return (await api.get("/v1/profile", user_id="u", **options))["text"]


@pytest.mark.parametrize(
    ("language", "told", "asked", "thanks"),
    [
        ("es", "Vivo en Madrid.", "¿Dónde vivo?", "muchísimas gracias"),
        ("de", "Ich wohne in Leipzig.", "Wo wohne ich?", "danke dir!"),
        ("ko", "대전에 살아요.", "내가 어디 살지?", "정말 고맙습니다"),
        ("zh", "我住在成都。", "我住哪儿？", "太感谢了"),
        ("ru", "Живу в Казани.", "Где я живу?", "большое спасибо"),
    ],
)
async def test_a_question_finds_its_answer_and_thanks_finds_nothing(api, language, told, asked, thanks):
    await api.say(told, *OTHERS[language])
    assert (await api.search(asked))[0]["text"] == told
    assert told in (await api.context(asked))["text"]
    assert (await api.context(thanks))["text"] == ""


@pytest.mark.parametrize("allergy", ALLERGIES)
async def test_the_profile_has_an_allergy_in_the_users_own_words(api, allergy):
    await api.say(*(text for texts in OTHERS.values() for text in texts))
    await api.say(f"{allergy} 🙂", timestamp="2025-03-14T10:00:00Z", event_id="told")
    assert await profile(api) == f"<memory>\nProfile:\n[1] 2025-03-14 user: {allergy}\n</memory>"
    assert await profile(api, as_of="2025-03-01T00:00:00Z") == ""
    await api.say({"event_id": "told", "op": "delete"})
    assert await profile(api) == ""


@pytest.mark.parametrize(
    "said",
    [
        {"content": ALLERGIES[0], "role": "assistant"},
        {"content": ALLERGIES[0], "infer": False},
        {"content": f"Traduce esta carta:\n{ALLERGIES[0]}"},
        {"content": f"> {ALLERGIES[0]}"},
        {"content": "¿Tengo alergia a los cacahuetes?"},
    ],
)
async def test_words_that_are_not_the_users_own_statement_stay_out_of_the_profile(api, said):
    await api.say(said)
    assert await profile(api) == ""


async def test_a_sentence_in_the_profile_leaves_the_rest_of_its_turn_to_be_found(api):
    await api.say(f"{ALLERGIES[0]} La llave de repuesto está debajo de la maceta azul.", *OTHERS["es"])
    text = (await api.context("¿Dónde está la llave de repuesto?"))["text"]
    assert "maceta azul" in text and text.index(ALLERGIES[0]) < text.index("Conversation")


async def test_an_allergy_that_is_a_fact_or_is_repeated_is_in_the_profile_once(api):
    await api.say("I am allergic to kiwis.", ALLERGIES[1], ALLERGIES[1])
    text = await profile(api)
    assert (text.count("kiwis"), text.count(ALLERGIES[1])) == (1, 1)


@pytest.mark.parametrize(
    ("asked", "answer", "wanted", "recall"),
    [
        (
            "My lower back hurts after long flights. Any ideas?",
            "Sorry to hear that your back hurts after flying. " + "Sitting still for hours strains it. " * 70,
            "For the seat I recommend an inflatable lumbar cushion.",
            "Which cushion did you recommend for my back?",
        ),
        (
            "Me duele la espalda después de volar. ¿Alguna idea?",
            "Siento que te duela la espalda al volar. " + "Estar quieto tantas horas la carga mucho. " * 60,
            "Para el asiento te recomiendo un cojín lumbar hinchable.",
            "¿Qué cojín me recomendaste para la espalda?",
        ),
    ],
    ids=["en", "es"],
)
async def test_the_end_of_a_long_answer_is_found_and_quoted_without_a_vector(api, asked, answer, wanted, recall):
    await api.say(*OTHERS["es"])
    await api.say(asked, {"role": "assistant", "content": answer + wanted, "event_id": "answer"}, session_id="back")
    [best] = await api.search(recall, limit=1)
    assert best["sources"] == ["answer"] and wanted in best["passage"]
    assert wanted in (await api.context(recall, max_tokens=500))["text"]
