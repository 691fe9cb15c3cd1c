"""The resolver is shown the old home, in any language and among many other facts."""

from itertools import product

import pytest

from memstream.concurrency.batching import chunks
from support.embedders import ENGLISH
from support.story import Story

# The old home, the move, and the makings of 288 other facts: the first 96 are about the speaker's circumstances.
LANGUAGES = {
    "ko": (
        "저는 대전에 살아요.",
        "지난주에 제주도로 이사했어요.",
        "제 {} {}",
        "친구는|동생은|상사는|이모는|사촌은|선배는|동료는|조카는|삼촌은|후배는|딸은|아들은",
        "은행에서 일해요.|피아노를 쳐요.|개를 키워요.|채식해요.|학생이에요.|차가 없어요.|키가 커요.|왼손잡이예요.",
    ),
    "zh": (
        "我住在成都。",
        "上周搬到厦门了。",
        "{}{}",
        "我朋友|我弟弟|我老板|我阿姨|我表哥|我学长|我同事|我侄子|我叔叔|我室友|我女儿|我儿子",
        "在银行上班。|会弹钢琴。|养了一只猫。|吃素。|在读研究生。|没有车。|个子很高。|是左撇子。",
    ),
    "es": (
        "Vivo en Madrid.",
        "Me mudé a Valencia la semana pasada.",
        "Mi {} {}",
        "amigo|hermano|jefe|tía|primo|vecino|colega|sobrino|tío|socio|hija|hijo",
        "trabaja en un banco.|toca el piano.|tiene un gato.|no come carne.|estudia derecho.|no conduce.|nada.|pinta.",
    ),
    "de": (
        "Ich wohne in Kassel.",
        "Bin letzte Woche nach Bremen gezogen.",
        "Mein {} {}",
        "Freund|Bruder|Chef|Opa|Cousin|Nachbar|Kollege|Neffe|Onkel|Partner|Vater|Sohn",
        "arbeitet bei der Bank.|spielt Klavier.|hat eine Katze.|isst vegan.|studiert.|fährt Rad.|singt.|malt gern.",
    ),
}


@pytest.mark.parametrize(
    ("language", "embedder", "of_the_profile"), [*((each, {}, 96) for each in LANGUAGES), ("ko", ENGLISH, 32)]
)
async def test_a_move_supersedes_the_old_home(start, endpoint, language, embedder, of_the_profile):
    """An embedder that cannot read the language leaves it to the profile facts that are always shown."""
    home, move, pattern, people, ways = LANGUAGES[language]
    story = Story(await start(**endpoint.as_model, **embedder, reflect_after=0), endpoint)
    await story.say(home, home)
    texts = [pattern.format(*each) for each in product(people.split("|"), ways.split("|"))]
    texts += [f"{year}: {text}" for year in (2019, 2021) for text in texts]
    others = [{"text": text, "type": "profile" if n < of_the_profile else "event"} for n, text in enumerate(texts)]
    for number, some in enumerate(chunks(others, 32)):
        await story.say(f"{some[0]['text']} ({number})", *some)

    await story.say(move, move, decide=[(move[:-1], "UPDATE", home)])
    held = await story.api.facts()
    assert (sum(move[:-1] in each for each in held), home in held, len(held)) == (1, False, len(others) + 1)
