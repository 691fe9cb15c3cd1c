"""What the fact lane keeps when it has no model."""

import pytest

from memstream.text.english.attributes import UNSURE
from memstream.text.english.clauses import clauses
from memstream.text.english.notes import attribute_of
from memstream.text.english.statements import statement, statements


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
        ("I work at Acme.", "employer", "acm"),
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


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        (
            "I am vegetarian and allergic to peanuts.",
            [
                ("I am vegetarian", "I am vegetarian", "diet"),
                ("I am allergic to peanuts.", "allergic to peanuts.", "allergy:peanut"),
            ],
        ),
        (
            "I'm allergic to eggs, tree nuts, and bee stings.",
            [
                ("I'm allergic to eggs", "I'm allergic to eggs", "allergy:egg"),
                ("I'm allergic to tree nuts", "tree nuts", "allergy:tree nut"),
                ("I'm allergic to bee stings.", "bee stings.", "allergy:bee sting"),
            ],
        ),
        (
            "I'm 34 years old, vegan and diabetic.",
            [
                ("I'm 34 years old", "I'm 34 years old", "age"),
                ("I'm vegan", "vegan", "diet"),
                ("I'm diabetic.", "diabetic.", None),
            ],
        ),
        (
            "I like tea, jazz and cats.",
            [
                ("I like tea", "I like tea", "likes:tea"),
                ("I like jazz", "jazz", "likes:jazz"),
                ("I like cats.", "cats.", "likes:cat"),
            ],
        ),
        (
            "I work at Acme as a welder.",
            [("I work at Acme", "I work at Acme", "employer"), ("I work as a welder.", "as a welder.", "job")],
        ),
        (
            "I work as a welder at Acme.",
            [("I work as a welder", "I work as a welder", "job"), ("I work at Acme.", "at Acme.", "employer")],
        ),
        (
            "I live in Smallville with my cats.",
            [("I live in Smallville", "I live in Smallville", "home"), ("I live with my cats.", "with my cats.", None)],
        ),
        (
            "I live in Oslo and work at Acme.",
            [("I live in Oslo", "I live in Oslo", "home"), ("I work at Acme.", "work at Acme.", "employer")],
        ),
        ("I moved to Bergen for work last week.", [("I moved to Bergen last week", "I moved to Bergen", "home")]),
        ("My name is Sam, a nurse from Leeds.", [("My name is Sam", "My name is Sam", "name")]),
    ],
)
def test_each_thing_in_a_sentence_is_a_statement_with_its_own_words(text, parts):
    assert [(found.text, found.quote, found.attribute) for found in kept(text)] == parts
    assert all(found.before + found.quote in text for found in kept(text))


@pytest.mark.parametrize(
    "text",
    [
        "I am vegetarian and celiac.",
        "I'm a vegan chef.",
        "I'm vegan on weekdays.",
        "I am allergic to peanuts and get hives.",
        "I'm allergic to peanuts, sadly.",
        "I'm allergic to peanuts but not almonds.",
        "I live in Oslo and Bergen.",
        "I live in Oslo in summer.",
        "I moved to Bergen for a week.",
        "I work at Acme and Globex.",
        "I like coffee without sugar.",
        "My favourite colour is green and favourite food is pizza.",
    ],
)
def test_a_statement_that_says_more_and_cannot_be_split_has_no_attribute(text):
    assert [(found.text, found.attribute) for found in kept(text)] == [(text, None)]


def test_a_clause_that_is_taken_whole_has_no_attribute_if_it_says_several_things():
    found = statement(*clauses("I am vegetarian and allergic to peanuts."))
    assert (found.text, found.attribute) == ("I am vegetarian and allergic to peanuts.", None)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("I live in Turku", "turku"),
        ("I moved to Bergen in March 2024.", "bergen"),
        ("I moved to Bergen on Friday.", "bergen"),
        ("We moved to Busan on 14 March 2025.", "busan"),
        ("We moved to Busan on March 14th, 2025.", "busan"),
        ("We moved to New York.", "new york"),
        ("We moved to Tromsø.", "tromso"),
        ("We moved to Cologne.", "cologn"),
        ("We moved to Scotland.", "scotland"),
        ("We moved to the UK.", "uk"),
        ("I moved to Ithaca.", "ithaca"),
        ("We moved to Smallville, Kansas.", "smallvill"),
        ("We moved from Oslo to Smallville.", "smallvill"),
        ("I live in Smallville.", f"{UNSURE}smallvill"),
        ("I live in Excel.", f"{UNSURE}excel"),
        ("We moved to Postgres last week.", None),
        ("We moved to AWS.", None),
        ("We moved to Java.", None),
        ("We moved to Mongo.", None),
        ("We moved from Postgres to Aurora.", None),
    ],
)
def test_a_home_is_sure_only_if_something_shows_it_to_be_a_place(text, value):
    assert [(found.text, found.value) for found in kept(text)] == [(text, value)]


@pytest.mark.parametrize(("text", "values"), [("Call me Sam.", ["sam"]), ("Call me ASAP.", []), ("call me asap", [])])
def test_call_me_gives_a_name_only_if_it_is_written_as_one(text, values):
    assert [found.value for found in kept(text)] == values


def test_liking_to_drink_a_thing_is_liking_it_but_watching_is_not_playing():
    said = kept("I like drinking cocoa. I like watching football. I hate playing football.")
    assert [found.attribute for found in said] == ["likes:cocoa", "likes:watch footbal", "likes:play footbal"]


@pytest.mark.parametrize(
    "text",
    [
        "I like the first two",
        "I really like the breakdown",
        "I can't stand the plan.",
        "I prefer option B",
        "I like Option 2 best.",
        "I like both.",
        "I like all of the names.",
        "I like the look of the second.",
        "I love the Harbour concept!",
        "I'm working on the Leeds one.",
        "It's not like I own a boat, I live in Monaco.",
    ],
)
def test_a_line_that_needs_its_conversation_is_no_fact(text):
    assert kept(text) == []


@pytest.mark.parametrize(
    "text",
    [
        "I love the Beatles",
        "I love the Lord of the Rings.",
        "I like hiking",
        "I love the smell of rain.",
        "I like fish and chips.",
        "I prefer tea to coffee.",
    ],
)
def test_a_taste_that_stands_alone_is_kept(text):
    assert texts(text) == [text]


@pytest.mark.parametrize(
    ("note", "attribute", "value"),
    [
        ("I live in Turku.", "home", "turku"),
        ("Lives in Bergen", "home", "bergen"),
        ("User lives in Bergen", "home", "bergen"),
        ("No longer lives in Oslo", "home", "not oslo"),
        ("Works at Acme", "employer", "acm"),
        ("Allergic to peanuts", "allergy:peanut", "so"),
        ("Name is Sam", "name", "sam"),
        ("The user's name is Sam.", "name", "sam"),
        ("Vegetarian", "diet", "vegetarian"),
        ("Is vegan", "diet", "vegan"),
        ("Doesn't like tea", "likes:tea", "not so"),
    ],
)
def test_a_note_written_by_hand_sets_its_attribute(note, attribute, value):
    found = attribute_of(note)
    assert (found.text, found.attribute, found.value) == (note, attribute, value)


@pytest.mark.parametrize(
    "note",
    [
        "Sister lives in Rome",
        "User's sister lives in Rome",
        "James lives in Rome",
        "Sister's name is Ana",
        "Vegetarian and allergic to nuts",
        "Lives in Bergen. Has a cat.",
        "Lives in Bergen because of her asthma",
        "Vegan restaurants",
        "",
    ],
)
def test_a_note_about_someone_else_or_about_several_things_sets_none(note):
    assert attribute_of(note) is None


@pytest.mark.parametrize("text", ["I love Formula 1.", "I like R.", "I like vitamin C."])
def test_a_name_that_ends_like_a_label_is_a_taste(text):
    assert [each.text for each in statements(text)] == [text]
