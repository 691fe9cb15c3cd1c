"""What can harm opens the profile. None of these sentences is among the embedder's reference ones."""

from itertools import product

from support.endpoint import fact

HARMFUL = [
    "I am allergic to peanuts.",
    "I take warfarin.",
    "I have type 1 diabetes.",
    "I am 20 weeks pregnant.",
    "My son has a severe egg allergy.",
    "I have epilepsy.",
    "I'm on lithium.",
    "I am on dialysis.",
]
EVERYDAY = [
    "I do yoga to relax.",
    "I meditate every morning.",
    "I take a multivitamin.",
    "I take the bus every day.",
    "I try to sleep eight hours.",
    "I get a massage once a month.",
    "I count my steps.",
    "I take cold showers.",
    "I floss daily.",
    "I love peanut butter.",
    "I am training for a marathon.",
    "I drink protein shakes.",
]


def missing(texts, context):
    return [text for text in texts if text not in context["text"]]


async def test_confirmed_everyday_memories_push_out_nothing_that_can_harm(api):
    await api.say(HARMFUL[0])
    for text in [*HARMFUL[1:], *EVERYDAY]:
        await api.remember(text)
    context = await api.context("thanks", max_tokens=500)
    assert (missing(HARMFUL, context), missing(EVERYDAY, context)) == ([], EVERYDAY)
    assert context["tokens"] > 500 / 5


async def test_everyday_health_stays_within_the_share_and_behind_the_name(api):
    await api.say("My name is Noor.")
    for text in EVERYDAY:
        await api.remember(text)
    context = await api.context("thanks", max_tokens=500)
    assert context["tokens"] <= 500 / 5 and "[1] user: My name is Noor." in context["text"]


async def test_many_allergies_leave_room_for_a_medicine_and_for_what_was_asked(api):
    await api.say("The spare key is under the blue flowerpot.")
    await api.remember("I take warfarin.")
    for how, what in product(
        ("", "mildly ", "very ", "badly "), ("figs", "eggs", "soy", "cod", "latex", "kiwi", "rye")
    ):
        await api.remember(f"I am {how}allergic to {what}.")
    assert 200 < (await api.get("/v1/profile", user_id="u", max_tokens=500))["tokens"] <= 250
    context = await api.context("Where is the spare key?", max_tokens=500)
    assert missing(["warfarin", "flowerpot"], context) == [] and context["tokens"] <= 500


async def test_a_models_rating_counts_in_any_language_and_for_a_diagnosis(modelled, endpoint):
    vital = {
        "저는 땅콩 알레르기가 있어요.": {"importance": 10},
        "Meine Tochter hat eine Nussallergie.": {"importance": 9, "subject": "Tochter"},
        "У меня астма.": {"importance": 9},
        "I was diagnosed with coeliac disease.": {"importance": 9, "type": "event"},
    }
    others = {"I got married.": {"importance": 9, "type": "event"}}
    facts = vital | others
    endpoint.script["extraction"] = lambda material: {
        "facts": [fact(each["text"], each["n"], quote=each["text"], **facts[each["text"]]) for each in material["new"]]
    }
    await modelled.say(*facts)
    for text in [*EVERYDAY, "Ich mache Yoga zur Entspannung.", "저는 매일 산책을 해요."]:
        await modelled.remember(text)
    assert missing(facts, await modelled.context("thanks", max_tokens=300)) == list(others)


async def test_it_is_found_among_many_facts_of_a_user_who_is_not_cached(start):
    api = await start(cache_mb=0)
    basics = ["My name is Noor.", "I live in Ghent."]
    things = ("jazz", "maps", "owls", "chess", "pottery", "sailing", "poetry", "cycling", "cooking", "films")
    hobbies = [f"I {verb} {thing}." for verb, thing in product(("enjoy", "teach", "write about", "am into"), things)]
    for text in [*HARMFUL, *basics, *EVERYDAY, *hobbies]:
        await api.remember(text)
    assert missing([*HARMFUL, *basics], await api.context("thanks", max_tokens=2000)) == []


async def test_an_allergy_that_is_withdrawn_comes_after_those_that_hold(api):
    await api.say_each("I am allergic to peanuts.", "I am not allergic to cats anymore.")
    assert "peanuts" in (await api.context("thanks"))["text"].splitlines()[2]
