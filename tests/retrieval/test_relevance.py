"""What a real request finds, and when a context stays silent."""

import numpy as np
import pytest

from memstream.models.base import unit
from memstream.models.embedding.reference import reference_of
from memstream.models.open import local_embedder
from support.chat import SMALL_TALK

IN_PASSING = (
    "Thanks, the spreadsheet works now. I can't stand open-plan hotels with thin walls, so I only ever book"
    " self-catering cabins. Anyway, how do I freeze the top row?"
)
REQUESTS = [f"Where should I stay in {city}?" for city in ("Lyon", "Graz", "Cork", "Turku", "Split", "Ghent", "Bari")]
PAGE = "\n".join(f"{n}. The supplier shall invoice the purchaser within {n} days of each delivery." for n in range(80))
OFFER = [
    {"role": "user", "content": "I have to be in Vienna on Monday."},
    {
        "role": "assistant",
        "content": "There is a direct flight at seven in the morning. Or you can take the night train.",
    },
]


def user(content):
    return {"role": "user", "content": content}


async def context(api, *messages, **options):
    return await api.context(None, messages=list(messages), **options)


async def test_a_statement_in_passing_comes_before_earlier_requests_and_is_quoted_by_itself(api):
    await api.say(*SMALL_TALK, *REQUESTS)
    [told] = await api.say(IN_PASSING, session_id="sheets")
    best = (await api.search("Can you recommend a hotel for my week in Tallinn?", kinds=["turn"]))[0]
    assert best["sources"] == [told]
    assert best["passage"].startswith("I can't stand") and best["passage"].endswith("cabins.")
    text = (await api.context("Can you recommend a hotel for my week in Tallinn?"))["text"]
    assert "user: … I can't stand open-plan hotels" in text
    assert "top row" not in text
    assert "top row" in (await api.context("When did I ask how to freeze the top row?"))["text"]


async def test_a_quoted_statement_keeps_the_sentence_that_it_refers_to(api):
    await api.say(
        *SMALL_TALK,
        "Good morning to you. The hotel serves oysters. I never eat them, they make me ill. When is checkout?",
    )
    text = (await api.context("Suggest something for me to eat tonight."))["text"]
    assert "The hotel serves oysters. I never eat them" in text


async def test_several_passages_of_one_long_turn_are_quoted(api):
    filler = "The committee went through the accounts line by line. " * 60
    await api.say(
        *SMALL_TALK, f"The spare key is under the flowerpot. {filler}The other spare key is in the shed. {filler}"
    )
    text = (await api.context("Where did I say the spare keys are?"))["text"]
    assert "under the flowerpot" in text and "in the shed" in text
    assert len(text) < 2500


@pytest.mark.parametrize("said", [SMALL_TALK[:2], SMALL_TALK], ids=["two turns", "sixteen"])
async def test_relevance_is_comparable_between_replies_and_cuts_only_when_asked(api, said):
    await api.say(*said, "My sister Ana keeps bees on her roof in Porto.")
    bees, off_topic = await api.search("Who keeps bees?"), await api.search("What is the capital of Peru?")
    assert bees[0]["relevance"] > 0.5 > 0.05 > max(result["relevance"] for result in [*bees[1:], *off_topic])
    assert len(off_topic) == min(len(said) + 1, 10)
    assert await api.texts("What is the capital of Peru?", min_relevance=0) == await api.texts(
        "What is the capital of Peru?"
    )
    assert await api.texts("Who keeps bees?", min_relevance=0.3) == [bees[0]["text"]]


@pytest.mark.parametrize(
    "query", ["thanks!", "Thank you, that's perfect", "hello again", "What is the capital of Peru?"]
)
async def test_a_context_is_silent_when_nothing_bears_on_the_request(api, query):
    await api.say(*SMALL_TALK, "Thanks so much!", "Hello!")
    assert (await api.context(query))["text"] == ""
    assert len((await api.context(query, min_relevance=0))["items"]) > 10


async def test_a_request_that_was_stored_first_does_not_make_the_rest_relevant(api):
    await api.say(*SMALL_TALK)
    [own] = await api.say("What is the capital of Peru?")
    assert [item["sources"] for item in (await api.context("What is the capital of Peru?"))["items"]] == [[own]]
    assert (await context(api, user("What is the capital of Peru?")))["items"] == []


@pytest.mark.parametrize(
    "query", ["What do you know about me?", "What did we discuss yesterday?", "What did you suggest?"]
)
async def test_a_question_about_the_chat_itself_is_answered_though_it_names_no_subject(api, query):
    await api.say(*SMALL_TALK)
    assert (await api.context(query, now="2024-01-06T12:00:00Z"))["items"]


@pytest.mark.parametrize("follow_up", ["go on", "ok, what do you suggest then", "und das günstigste?"])
async def test_a_follow_up_needs_the_preference_that_its_request_did(api, follow_up):
    await api.say(*SMALL_TALK, *REQUESTS)
    await api.say(IN_PASSING, session_id="sheets", infer=False)
    asked = [user("Can you recommend a hotel for my week in Tallinn?"), {"role": "assistant", "content": "Gladly."}]
    assert "open-plan hotels" in (await context(api, *asked, user(follow_up), limit=2))["text"]


async def test_a_follow_up_finds_what_bears_on_the_choices_before_it(api):
    await api.say(*SMALL_TALK, "Sorry for the late reply. I am terrified of flying. What is the time in Lima?")
    assert "flying" not in (await api.context("which would you pick?"))["text"]
    assert "terrified of flying" in (await context(api, *OFFER, user("which would you pick?")))["text"]
    assert (await context(api, *OFFER, user("thank you!")))["text"] == ""
    changed_subject = await api.search(None, messages=[*OFFER, user("Is the printer on the third floor working?")])
    assert "printer" in changed_subject[0]["text"]


@pytest.mark.parametrize("form", ["{page}\n\n{question}", "{page} {question}", "{question}\n\n{page}"])
async def test_a_pasted_page_does_not_drown_the_question(api, form):
    await api.say(*SMALL_TALK, "The supplier sent an invoice for the delivery.", "My sister Ana keeps bees in Porto.")
    message = form.format(page=PAGE, question="By the way, who did I say keeps bees?")
    assert "Ana" in (await api.search(None, messages=[user(message)]))[0]["text"]
    assert "Ana" in (await api.search(message))[0]["text"]


async def test_the_session_in_the_prompt_can_be_left_out_except_for_facts_also_said_elsewhere(api):
    await api.say("I own a canoe.", session_id="now")
    await api.say("I own a kayak.", session_id="now")
    await api.say("I own a kayak.", session_id="before")
    found = await api.search("boats", exclude_session_id="now", kinds=["turn", "fact"])
    assert sorted((each["kind"], each["text"]) for each in found) == [
        ("fact", "I own a kayak."),
        ("turn", "I own a kayak."),
    ]


@pytest.mark.parametrize("features", [[], ["graph", "links"]])
async def test_a_hidden_memorys_words_move_no_other_result(api, features):
    secrets = {"a": "I live in Reykjavik.", "b": "I am allergic to penicillin."}
    for user_id, secret in secrets.items():
        turns = [*SMALL_TALK[:6], {**SMALL_TALK[6], "content": secret}, *SMALL_TALK[7:]]
        await api.say(*({**turn, "event_id": str(n)} for n, turn in enumerate(turns)), user_id=user_id)
        await api.say(
            {"content": "I visited Reykjavik.", "timestamp": "2024-02-01", "event_id": "last"}, user_id=user_id
        )
        [memory] = [each for each in await api.memories(user_id) if each["sources"] == ["6"]]
        await api.call("PATCH", f"memories/{memory['id']}", {"hidden": True}, user_id=user_id)

    async def seen(user_id, query):
        options = {"limit": 50, "explain": True, "now": "2024-03-01", "kinds": ["turn", "fact"], "features": features}
        shown = ("text", "score", "relevance", "explain", "reasons")
        return [[result[name] for name in shown] for result in await api.search(query, user_id, **options)]

    for query in ("Reykjavik", "penicillin allergy", "fence paint", "Where should I live?"):
        assert await seen("a", query) == await seen("b", query) != []


async def test_reasons_are_true_of_the_result_that_they_are_given_for(api):
    await api.say(*SMALL_TALK, {"content": "I live in Oslo.", "timestamp": "2022-01-01"}, "I moved to Busan.")
    by_text = {each["text"]: each["reasons"] for each in await api.search("jammed printers", limit=50, explain=True)}
    assert by_text[SMALL_TALK[0]["content"]][:2] == [
        "Its meaning is close to the request's.",
        "It has these words of the request, or forms of them: jammed, printers.",
    ]
    assert by_text["The kettle takes ages to boil."] == ["Nothing in it matches the request well."]
    current, *rest = await api.search("Oslo", explain=True)
    assert (current["text"], current["reasons"]) == (
        "I moved to Busan.",
        ["It holds in place of an earlier statement that matched the request."],
    )
    assert "changed or retracted" in next(each for each in rest if each["outdated"])["reasons"][-1]


class Crowded:
    """The default embedder with all its vectors pushed towards one point, as many models have them."""

    def __init__(self):
        self.model = local_embedder(None, None)

    async def embed(self, texts):
        return [unit(np.append(vector, 2)) for vector in await self.model.embed(texts)]

    async def embed_query(self, text):
        return unit(np.append(await self.model.embed_query(text), 2))


async def test_closeness_does_not_depend_on_where_an_embedder_puts_unrelated_texts():
    texts, cosines, closeness = ["My sister keeps bees.", "The kettle takes ages to boil."], [], []
    for embedder in (Crowded().model, Crowded()):
        vectors, query = np.array(await embedder.embed(texts)), await embedder.embed_query("Who makes honey?")
        cosines.append(vectors[1] @ query)
        closeness.append((await reference_of(embedder)).closeness(vectors, query))
    assert cosines[0] < 0.7 and cosines[1] > 0.9
    assert closeness[1] == pytest.approx(closeness[0], abs=0.01)
