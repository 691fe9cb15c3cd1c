"""With no model, a fact is retired only when that is sure, and a change ends only what it changes."""

import json

import pytest


async def held(api):
    return set(await api.facts())


async def test_a_new_diet_leaves_the_allergy_that_was_told_with_the_old_one(api):
    await api.say_each("I am vegetarian and allergic to peanuts.", "I am vegan now.")
    assert await held(api) == {"I am vegan now.", "I am allergic to peanuts."}


async def test_of_three_allergies_only_the_withdrawn_one_ends(api):
    await api.say_each("I am allergic to peanuts, shellfish and eggs.", "I am no longer allergic to shellfish.")
    assert await held(api) == {
        "I am allergic to peanuts",
        "I am no longer allergic to shellfish.",
        "I am allergic to eggs.",
    }


async def test_a_part_of_a_list_is_quoted_where_the_list_has_it(api):
    text = "Cats are lovely, cats. I am allergic to dust and cats."
    await api.say(text)
    records = map(json.loads, (await api.export()).splitlines())
    [quote] = [each["quoted"] for each in records if each.get("text") == "I am allergic to cats."]
    assert (quote["start"], quote["end"]) == (text.rindex("cats."), len(text))


@pytest.mark.parametrize("later", ["We moved to Postgres last week.", "We moved to AWS.", "I live in Excel."])
async def test_what_is_no_place_does_not_replace_the_home(api, later):
    await api.say_each("I live in Oslo.", later)
    assert "I live in Oslo." in await held(api)


@pytest.mark.parametrize("home", ["I live in Oslo.", "I live in Smallville."])
async def test_a_real_move_replaces_the_home_even_if_that_was_unknown(api, home):
    await api.say_each(home, "I moved to Bergen.")
    assert await held(api) == {"I moved to Bergen."}


async def test_an_unknown_home_can_be_denied(api):
    await api.say_each("I live in Smallville.", "I no longer live in Smallville.")
    assert await held(api) == {"I no longer live in Smallville."}


async def test_a_real_move_leaves_a_move_to_a_product(api):
    await api.say_each("We moved to AWS.", "I moved to Bergen.")
    assert await held(api) == {"We moved to AWS.", "I moved to Bergen."}


async def test_a_real_move_ends_both_a_sure_home_and_an_unsure_one(api):
    await api.say_each("I live in Oslo.", "I live in Smallville.", "I moved to Bergen.")
    assert await held(api) == {"I moved to Bergen."}


async def test_asking_for_a_call_does_not_replace_the_name(api):
    await api.say_each("My name is Ines.", "Call me ASAP.")
    assert await held(api) == {"My name is Ines."}


async def test_one_sentence_can_end_a_taste_and_begin_another(api):
    await api.say_each("I like drinking cocoa", "I do not like cocoa anymore, I like mate now")
    assert await held(api) == {"I do not like cocoa anymore", "I like mate now"}


@pytest.mark.parametrize(("country", "stays"), [("Norway", True), ("Spain", False)])
async def test_a_country_does_not_replace_one_of_its_towns(api, country, stays):
    await api.say_each("I live in Oslo.", f"I live in {country}.")
    assert ("I live in Oslo." in await held(api)) == stays
