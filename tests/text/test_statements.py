"""What the fact lane keeps when it has no model."""

import pytest

from memstream.text.clauses import clauses
from memstream.text.statements import statements


def kept(text):
    return statements(text)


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


def texts(text):
    return [found.text for found in kept(text)]


@pytest.mark.parametrize(
    "text",
    [
        "I am lucky to have parents who support and love me.",
        "I have two friends that cycle and live in Ghent.",
        "I have friends people admire and love dearly.",
        "I want to retire and live in Spain.",
        "I might resign and work at Initech.",
        "I don't commute and work at Initech.",
        "I watched my brother grow up and work at Initech.",
        "I work on spam and hate speech.",
        "I like war films and love stories.",
    ],
)
def test_a_second_verb_is_not_given_a_subject_that_it_may_not_have(text):
    assert texts(text) in ([], [text])


@pytest.mark.parametrize(
    "text",
    [
        "It is not true that I own a boat and I live in Monaco.",
        "There is a rumour that Tom and I got married.",
        "I hope the offer comes and I work at Initech by June.",
        "The form asks whether I smoke and I live in Wales.",
        "I didn't leave because I hate Oslo.",
        "He acts as though I live in Paris.",
        "When I retire, I live in Spain.",
        "According to the bank, I live in Leeds.",
        "In another life, I'm a doctor.",
        "She was like, I love Berlin.",
        "I live in Paris, she said.",
        "I love tax forms - said no one ever.",
        "I love tax forms, not!",
        "Everybody says\nI live in Paris.",
        "Tom keeps saying... I live in Paris.",
        "I'm a vegan's worst nightmare.",
        "I hate to ask.",
        "We work as a team.",
        "call me crazy",
        'I bought "My Lemon Tree" yesterday.',
    ],
)
def test_a_clause_is_not_taken_out_of_the_words_that_govern_it(text):
    assert texts(text) == []


PASTED = "I live in Cardiff. I work at Initech."
ANNOUNCED = [
    "here is the letter from my cousin. Hello. {}",
    "heres the email i got. {}",
    "Below is a short bio.\n\n{}",
    "My landlord sent me this. {}",
    "Look what Priya wrote. {}",
    "Can you shorten this review? {}",
    "Can you polish this? {}",
    "Write a dating profile for my brother. {}",
    "Pasting my friend's bio. {}",
    "Tom's CV\n{}",
    "A postcard from Ana. {}",
    "Her message was as follows: Good news. {}",
    "From: Tom\nSubject: news\n\n{}",
    "---------- Forwarded message ----------\n{}",
    "Dear Ms Okafor,\n{}",
]
SUSPECT = [
    "My cousin wrote me a long letter. {}",
    "Fix the grammar. {}",
    "Seen on a forum:\n{}",
    "Tom: Good news. {}",
    "This came in the morning. Hello Ana, {}",
    "something odd came today, hello, {}",
    "It began 'I am well. {}'",
    "«Good news. {}»",
]


@pytest.mark.parametrize("frame", ANNOUNCED + SUSPECT)
def test_a_pasted_text_is_not_the_speakers_but_what_comes_before_it_is(frame):
    assert texts(frame.format(PASTED)) == []
    assert texts("I live in Oslo.\n" + frame.format(PASTED)) == ["I live in Oslo."]


@pytest.mark.parametrize("frame", ANNOUNCED)
def test_an_announced_text_cannot_ground_a_models_fact_either(frame):
    assert not any(clause.asserted for clause in clauses(frame.format(PASTED)) if "Initech" in clause.text)


@pytest.mark.parametrize(
    "ending",
    [
        "That was my cousin's letter.",
        "That's what Tom wrote.",
        "The above is from a colleague.",
        "My aunt wrote that.",
        "That is from Tom.",
        "That was Tom, not me.",
        "Anyway, that's the email my boss sent.",
        "(copied from a forum)",
        "My cousin sent me this. What should I answer?",
        "Can you proofread this?",
        "\n\nKind regards,\nTom Reed",
        "Love, Mum",
        "\n- Tom",
    ],
)
def test_a_text_can_be_disowned_after_it(ending):
    assert texts(f"{PASTED} {ending}") == []


@pytest.mark.parametrize(
    ("text", "stored"),
    [
        ("Hi! I live in Oslo.", ["I live in Oslo."]),
        ("Thanks. Hi again, I moved to Busan.", ["I moved to Busan."]),
        ("Quick update: I moved to Busan.", ["I moved to Busan."]),
        ("Here's the thing: I live in Oslo. I own a bike.", ["I live in Oslo.", "I own a bike."]),
        ("You got this! I live in Oslo.", ["I live in Oslo."]),
        ("It is 10:30 :) I know. I live in Oslo.", ["I live in Oslo."]),
        ("I have two cats: Salt and Pepper. I live in Oslo.", ["I have two cats: Salt and Pepper.", "I live in Oslo."]),
        ("I'm a nurse and live in Oslo and love jazz.", ["I'm a nurse", "I live in Oslo", "I love jazz."]),
        ("I moved to Busan and work for Globex.", ["I moved to Busan", "I work for Globex."]),
        ("People assume a lot. In fact, I live in Oslo.", ["I live in Oslo."]),
        ("Nobody asked, but I live in Oslo.", ["I live in Oslo."]),
        ("Help me write a cover letter. I work at Acme.", ["I work at Acme."]),
        ("I live in Oslo, and here is Tom's note. I work at Initech.", ["I live in Oslo"]),
        ("I live in Oslo. Please proofread this: We sell boats.", ["I live in Oslo."]),
        ("I live in Oslo. Hello Ana. I work at Initech. That was my aunt's note.", ["I live in Oslo."]),
    ],
)
def test_the_speakers_own_words_are_still_kept(text, stored):
    assert texts(text) == stored
