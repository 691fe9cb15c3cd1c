from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memstream.text.dates import asked_days, relative_period
from memstream.text.dates.vocabulary import LOCALES, UNSPACED, vocabulary
from memstream.text.traits import TRAITS, traits

THURSDAY = date(2026, 7, 16)

# By the first day and the number of days.
REQUESTS = {
    ("2026-07-15", 1): (
        "What did I say yesterday? | ¿Qué comí ayer? | O que eu fiz ontem? | Qu'ai-je mangé hier ? | "
        "Was habe ich gestern gesagt? | Cosa ho fatto ieri? | Wat deed ik gisteren? | Co robiłem wczoraj? | "
        "Что я говорил вчера? | Що я казав вчора? | Dün ne yaptım? | ماذا قلت أمس؟ | ماذا فعلت بالامس | "
        "मैंने कल क्या कहा था? | Apa yang saya makan di kantor kemarin? | Hôm qua tôi đã nói gì? | "
        "昨日何を食べた？ | 어제 뭐 먹었지? | 어제는 | 我昨天说了什么 | ayer por la mañana | Vad sa jag i går? | "
        "Τι είπα χθες;"
    ),
    ("2026-07-17", 1): (
        "¿Qué tengo mañana? | que tengo manana | Was mache ich morgen? | Morgen habe ich was vor | 내일 일정 | "
        "Wat doe ik morgen?"
    ),
    ("2026-07-14", 1): (
        "Was war letzten Dienstag? | ¿Qué hice el martes pasado? | el pasado martes | ¿Qué hice el martes? | "
        "mardi dernier | lo scorso martedì | na terça-feira passada | afgelopen dinsdag | w zeszły wtorek | "
        "geçen salı | в прошлый вторник | минулого вівторка | الثلاثاء الماضي | पिछले मंगलवार को | Selasa lalu | "
        "지난 화요일에 | 화요일에 뭐 했지 | Was war am Dienstag? | vorgestern | 我前天说了什么 | anteayer | "
        "avant-hier | позавчера | قبل يومين | 一昨日 | 2일 전에"
    ),
    ("2026-07-07", 1): (
        "上周二 | 上星期二 | 先週の火曜日に | 지난주 화요일에 | thứ ba tuần trước | el martes de la semana pasada | "
        "letzte Woche Dienstag"
    ),
    ("2026-07-06", 7): (
        "지난주에 뭐 했지? | 지난 주에 | la semana pasada | na semana passada | la semaine dernière | "
        "in der letzten Woche | la settimana scorsa | la scorsa settimana | vorige week | w zeszłym tygodniu | "
        "на прошлой неделе | за прошлую неделю | минулого тижня | на минулому тижні | geçen hafta | "
        "geçen haftaki toplantı | الأسبوع الماضي | पिछले सप्ताह | minggu lalu | tuần trước | 先週は | 上周 | "
        "上个星期 | 上週 | 上周一直下雨 | неделю назад | hace una semana | vor einer Woche | il y a une semaine"
    ),
    ("2026-06-29", 7): (
        "hace dos semanas | há duas semanas | il y a deux semaines | vor zwei Wochen | due settimane fa | "
        "twee weken geleden | dwa tygodnie temu | две недели назад | два тижні тому | iki hafta önce | "
        "قبل أسبوعين | दो सप्ताह पहले | dua minggu yang lalu | 2 minggu lalu | hai tuần trước | 2週間前に | "
        "2주 전에 | 两周前 | 两个星期前 | two weeks ago"
    ),
    ("2026-06-01", 30): (
        "上个月 | 先月 | 지난달에 | el mes pasado | le mois dernier | letzten Monat | в прошлом месяце | geçen ay | "
        "पिछले महीने | bulan lalu | ¿Qué hice en junio? | Was war im Juni? | Cosa ho fatto a giugno? | "
        "Что было в июне? | у червні | Co robiłem w czerwcu? | Haziran'da ne yaptım? | Haziran ayında | "
        "bulan Juni | tháng 6 | 6月に | 6월에 | 六月 | जून में | في يونيو | at the end of June"
    ),
    ("2026-06-15", 1): (
        "Jun 15 | on jun. 15th | 15 Jun | June the 15th | el 15 de junio | 15 de junho | le 15 juin | am 15. Juni | "
        "il 15 giugno | op 15 juni | 15 czerwca | 15 июня | 15 червня | 15 Haziran'da | ١٥ يونيو | 15 जून को | "
        "tanggal 15 Juni | ngày 15 tháng 6 | 6月15日に | 6월 15일에 | 六月十五日 | 6月15号 | el quince de junio"
    ),
    ("2026-03-05", 1): ("3月5日 | el 5 de mar | Mar 5"),
    ("2024-11-03", 1): (
        "am 3. November 2024 | 3 de noviembre de 2024 | 2024年11月3日 | 2024년 11월 3일 | 3 ноября 2024 года | "
        "Nov 3, 2024 | ngày 3 tháng 11 năm 2024 | ¿Qué pasó el 2024-11-03?"
    ),
    ("2025-03-01", 31): ("去年3月 | 작년 3월에 | en marzo del año pasado | en marzo de 2025"),
    ("2024-01-01", 366): ("¿Qué hice en 2024? | 2024年 | 2024년에 | в 2024 году | hace dos años"),
    ("2026-07-09", 8): (
        "the past 7 days | in the last seven days | over the past week | in den letzten 7 Tagen | 지난 7일 동안 | "
        "les 7 derniers jours | de afgelopen 7 dagen"
    ),
    ("2026-07-11", 2): (
        "last weekend | this past weekend | What did I do this weekend? | What did I do over the weekend? | "
        "letztes Wochenende | le week-end dernier | lo scorso weekend"
    ),
    ("2026-07-18", 2): ("What are my plans this weekend?"),
    (None, 0): (
        "May I ask what we said? | This may help | Option 2 may work | Is the sun out? | Who is a friend of June? | "
        "What grows in April's garden? | What did Jan say? | the last two weeks of term | Was ist hier los? | "
        "Restaurants hier? | Me gusta el mar | ¿Quién es Julio? | Pienso en Julio | que le gusta a julio | "
        "Guten Morgen! | guten morgen | Morgen! | Was esse ich am Morgen? | Corro por la mañana | "
        "¿Dónde está esta mesa? | ¿Qué hago los martes? | Was mache ich jeden Dienstag? | Wer ist August? | "
        "Kto to Maja? | Что любит Марта? | Что я ем на завтрак? | Non ci vado mai | Dünya nasıl? | 目前天气怎么样 | "
        "每周二做什么 | 看一下周围 | 我学了3个月 | 去月球 | 내 일은 뭐야? | 매주 화요일에 | 毎週火曜日 | "
        "I gave it 5 out of 10 | top 10 set pieces | I visited Hoy with Domingo | Tôi thích tháng lương | "
        "el 31 de febrero"
    ),
}


@pytest.mark.parametrize(
    ("query", "expected"), [(query.strip(), days) for days, queries in REQUESTS.items() for query in queries.split("|")]
)
def test_a_request_names_its_days_in_any_language(query, expected):
    asked = asked_days(query, THURSDAY)
    assert ((str(date.fromordinal(asked.start)), len(asked)) if asked else (None, 0)) == expected


TOLD = [
    ("Me mudé a Madrid la semana pasada.", "2026-W28"),
    ("Mi examen es pasado mañana.", "2026-07-18"),
    ("Ich fliege nächsten Montag nach Rom.", "2026-07-20"),
    ("Ich bin vor drei Tagen umgezogen.", "2026-07-13"),
    ("Я переехал три года назад.", "2023"),
    ("다음 달에 이사해요.", "2026-08"),
    ("我三天前到了北京。", "2026-07-13"),
    ("明日は試験です。", "2026-07-17"),
    ("Geçen ay taşındım.", "2026-06"),
    ("Saya pindah kemarin.", "2026-07-15"),
]
UNCLEAR = [
    "Ich habe das Buch in zwei Wochen geschrieben.",
    "मेरी परीक्षा कल है",
    "Hace 2,5 años que vivo aquí.",
    "四十五天前",
    "сорок пять дней назад",
    "C'était la dernière semaine de mai.",
]


@pytest.mark.parametrize(("text", "iso"), [*TOLD, *((text, None) for text in UNCLEAR)])
def test_a_turn_speaks_of_a_period_in_any_language(text, iso):
    period = relative_period(text, THURSDAY)
    assert (period and period.iso) == iso


@pytest.mark.parametrize("code", sorted({*LOCALES.values(), *UNSPACED, "id", "vi"} - {"en"}))
def test_the_libraries_give_each_locale_its_words(code):
    words = vocabulary(code)
    assert set(words.months.values()) == set(range(1, 13))
    assert set(words.modifiers.values()) >= {-1, 1}
    assert any(way < 0 for *_, way in words.counted)
    assert set(words.numbers.values()) >= set(range(1, 32))


PARTS = [part for queries in REQUESTS.values() for part in queries.replace("|", " ").split()]


@given(
    st.lists(st.sampled_from([*PARTS, "999", "0", "²", "İ", "-"]), max_size=6), st.sampled_from([" ", ""]), st.dates()
)
def test_no_mix_of_words_fails_on_any_day(parts, gap, today):
    text = gap.join(parts)
    assert asked_days(text, today) != range(0)
    relative_period(text, today)
    assert len(traits(text)) == len(TRAITS)


def found(text):
    return {name for name, has in zip(TRAITS, traits(text), strict=True) if has}


@pytest.mark.parametrize("text", [text for text, _ in TOLD])
def test_a_turn_with_a_period_has_the_time_trait(text):
    assert "time" in found(text)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("I met Anna twice last week?", set(TRAITS)),
        ("It is due once the sun is on the hill.", set()),
        ("Tengo siete gatos.", {"number"}),
        ("Я живу в Киеве.", {"names"}),
        ("ich bin hier", set()),
        ("我有三只猫", {"number"}),
        ("عندي ٣ قطط", {"number"}),
        ("이 책이 좋아요", set()),
        ("أين أسكن؟", {"question"}),
        ("Πού μένω;", {"question"}),
        ("let x = y;", set()),
    ],
)
def test_traits_are_found_in_any_language(text, expected):
    assert found(text) == expected
