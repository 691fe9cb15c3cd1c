"""What the fact lane keeps when it has no model."""

import pytest

from memstream.text.clauses import clauses
from memstream.text.statements import statement


def kept(text):
    return [found for clause in clauses(text) if (found := statement(clause))]


@pytest.mark.parametrize(
    ("text", "attribute", "value"),
    [
        ("I live in Oslo.", "home", "oslo"),
        ("We moved to Busan last week.", "home", "busan"),
        ("By the way, I've just moved from Lyon to São Paulo!", "home", "sao paulo"),
        ("Last month I moved to St. Louis.", "home", "st loui"),
        ("i live in berlin now", "home", "berlin"),
        ("I don’t live in Oslo any more.", "home", "not oslo"),
        ("I work at Acme as a welder.", "employer", "acm"),
        ("I now work for Globex.", "employer", "globex"),
        ("My name is Ines.", "name", "ine"),
        ("I'm vegan, what should I cook tonight?", "diet", "vegan"),
        ("I'm allergic to peanuts.", "allergy:peanut", "so"),
        ("I enjoy night trains", "likes:night train", "so"),
        ("I can't stand night trains any more", "likes:night train", "not so"),
        ("My favourite colour is green.", "favourite:colour", "green"),
        ("My favorite color is green.", "favourite:color", "green"),
        ("I have two cats.", None, None),
        ("I'm a marine biologist.", None, None),
        ("My recital is tomorrow.", None, None),
        ("I also work at Initech.", None, None),
    ],
)
def test_plain_statements_are_kept(text, attribute, value):
    assert [(found.attribute, found.value) for found in kept(text)] == [(attribute, value)]


@pytest.mark.parametrize(
    "text",
    [
        "Do I live in Paris?",
        "I live in Paris?",
        "If I moved to Paris, would I need a visa?",
        "If I win, I move to Paris.",
        "I wish I lived in Paris.",
        "Imagine this. I live in Paris.",
        "Let's say I live in Paris and I work at Acme.",
        "Translate into French: I live in Paris.",
        "Maybe I like jazz.",
        "I live in Paris. Just kidding!",
        "I live in fear of Mondays.",
        "i live in constant denial",
        "I live in the moment.",
        "I practically live in Excel.",
        "I'm allergic to Mondays.",
        "I have a million things to do.",
        "I have a bone to pick with the landlord.",
        "I'm a total disaster.",
        "I work at a snail's pace.",
        "I moved to Tuesday.",
        "My sister lives in Porto.",
        "My sister's wedding is tomorrow.",
        'Tom said "I live in Paris. I love jazz."',
        "He thinks I'm rich and I live in Monaco.",
        "> I live in Paris.",
        "```\nI live in Paris.\n```",
        "I love it!",
        "I like your idea.",
        "I have a question.",
        "Thanks, that helps.",
        "Ich wohne in Berlin.",
    ],
)
def test_anything_else_is_left_to_the_turn_lane(text):
    assert kept(text) == []


def test_two_facts_in_one_sentence_can_change_apart():
    assert [found.text for found in kept("I live in Oslo and work at Acme.")] == ["I live in Oslo", "I work at Acme."]
