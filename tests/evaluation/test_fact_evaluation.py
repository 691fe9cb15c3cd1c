"""`memstream eval --facts`. The scripted models test the counting, never a real model's quality."""

import asyncio
import json
from collections import Counter

import pytest

from memstream.errors import Misconfigured
from memstream.evaluation.fact_cases import BUNDLED, Case, Label, load_cases
from memstream.evaluation.fact_run import evaluate_facts
from memstream.evaluation.fact_scoring import Outcome, Stored, advise, score_case, totals
from memstream.settings import Settings
from support.endpoint import always, completion, error, fact
from support.processes import memstream

CELLO, VIOLA, BOAT = "I play the cello.", "I play the viola.", "I own a red boat."
TEA, COFFEE = "My favourite drink is tea.", "My favourite drink is coffee."
SOLD, JOKE = "I no longer own a red boat.", "I am the king of Mars."


def said(text, **label):
    return {"content": text, "facts": [{"text": text, **label}]}


CASES = [
    {"language": "en", "kind": "change", "turns": [said(TEA, words="tea"), said(COFFEE, words="coffee", replaces=TEA)]},
    {"language": "en", "kind": "ending", "turns": [said(BOAT), said(SOLD, optional=True, replaces=BOAT)]},
    {
        "kind": "both hold",
        "turns": [
            {"role": "assistant", "content": "What do you play?"},
            said(CELLO),
            said(VIOLA),
            {"content": JOKE, "kind": "joke"},
        ],
    },
]


def extracting(*skipped):
    def extract(material):
        new = [line for line in material["new"] if line["role"] == "user" and line["text"] not in skipped]
        return {"facts": [fact(line["text"], line["n"], quote=line["text"]) for line in new]}

    return extract


def deciding(ops):
    def decide(material):
        texts = {line["n"]: line["text"] for line in material["candidates"]}
        decisions = always("ADD")(material)["decisions"]
        return {"decisions": [each | {"op": ops.get(texts[each["candidate"]], "ADD")} for each in decisions]}

    return decide


@pytest.fixture
def right(endpoint):
    endpoint.script |= {"extraction": extracting(JOKE), "resolution": deciding({COFFEE: "UPDATE", SOLD: "DELETE"})}
    return endpoint


@pytest.fixture
def file(tmp_path):
    (tmp_path / "cases.jsonl").write_text("".join(json.dumps(case) + "\n" for case in CASES))
    return tmp_path / "cases.jsonl"


@pytest.fixture
def score(right, file, embedded):
    return lambda **settings: evaluate_facts(load_cases(file), Settings(**embedded | right.as_model | settings))


def faults(report):
    return [(each["fault"], each["line"], each["turn"], each["fact"]) for each in default(report)["mistakes"]]


def default(report):
    return report["settings"]["default"]


async def test_a_right_model_makes_no_mistake_and_is_paid_once_for_each_prompt(score, right):
    report = await score()
    assert (faults(report), report["advice"]) == ([], "default")
    assert [default(report)[name] for name in ("turns", "facts", "stored", "changes")] == [7, 5, 5, 2]
    assert len({json.dumps(request) for request in right.requests}) == len(right.requests)
    assert report["cost"]["calls"] + report["added_cost_of_strict"]["calls"] == len(right.requests)
    assert report["cost"]["input_tokens"] > report["cost"]["output_tokens"] > 0
    assert [[line["role"] for line in material["new"]] for material in right.calls["extraction"]] == [["user"]] * 7
    assert set(right.calls) == {"extraction", "resolution"}
    assert "Hello." not in right.everything_sent


async def test_an_invented_fact_is_counted_under_its_turn_s_kind(score, right):
    right.script["extraction"] = extracting()
    report = await score()
    assert faults(report) == [("invented", 3, 4, JOKE)]
    assert (default(report)["by_kind"]["joke"]["invented"], default(report)["by_language"]["en"]["invented"]) == (1, 0)
    assert default(report)["over_the_limit"] == ["invented"]


async def test_a_model_that_only_adds_misses_the_changes(score, right):
    right.script["resolution"] = always("ADD")
    assert faults(await score()) == [("changes_missed", 1, 2, TEA), ("changes_missed", 2, 2, BOAT)]


async def test_a_true_fact_that_is_retired_is_missed(score, right):
    right.script["resolution"] = deciding({COFFEE: "UPDATE", SOLD: "DELETE", VIOLA: "UPDATE"})
    report = await score()
    assert faults(report) == [("missed", 3, 2, CELLO)]
    assert default(report)["mistakes"][0]["why"] == "stored, then retired by turn 3"


async def test_an_unusable_reply_is_a_miss_and_is_not_paid_for_again(score, right):
    right.script["extraction"] = lambda m: completion("Sorry?") if m["new"][0]["text"] == TEA else extracting(JOKE)(m)
    report = await score()
    assert faults(report) == [("missed", 1, 1, TEA)]
    assert [(each["line"], each["said"]) for each in default(report)["unusable_turns"]] == [(1, TEA)]
    assert (default(report)["changes"], default(report)["changes_untested"]) == (1, 1)
    assert sum(material["new"][0]["text"] == TEA for material in right.calls["extraction"]) == 4


async def test_a_project_does_not_expire_because_the_conversation_is_old(score, right, file):
    file.write_text(json.dumps({"turns": [said(BOAT) | {"timestamp": "2020-01-01T00:00:00Z"}]}))
    right.script["extraction"] = lambda _: {"facts": [fact(BOAT, quote=BOAT, type="project")]}
    assert faults(await score()) == []


async def test_conversations_run_side_by_side_and_outlast_refusals_while_one_is_answered(score, right):
    refused = []

    async def slowly(material):
        while len(refused) < 4:
            await asyncio.sleep(0.05)
        return extracting(JOKE)(material)

    right.once["extraction"].extend([slowly, *[lambda _: refused.append(1) or error(429)] * 4])
    assert faults(await score()) == []


async def test_the_command_lists_mistakes_and_ends_with_advice(right, file):
    right.script["resolution"] = always("ADD")
    code, output, errors = await memstream("eval", "--facts", file, "--language", "EN", "--first", 1, **right.as_model)
    assert code == 0, errors
    assert output.startswith(f"Line 1, turn 2: {COFFEE}\n  both    change missed: {TEA} (it is still current)\n")
    assert "scripted on 2 user turns in 1 conversations." in output
    assert output.endswith("This model is not good enough, with or without --strict-facts.\n")


async def test_the_bundled_set_runs_with_no_file_and_saying_nothing_misses_every_fact(endpoint):
    endpoint.script["extraction"] = lambda _: {"facts": []}
    code, output, errors = await memstream("eval", "--facts", "--json", **endpoint.as_model)
    assert code == 0, errors
    report = json.loads(output)
    assert default(report)["missed"] == default(report)["facts"] > 0
    assert (report["advice"], report["cost"]["calls"]) == ("neither", default(report)["turns"])
    assert report["added_cost_of_strict"]["calls"] == 0


@pytest.mark.parametrize(
    ("status", "message"),
    [
        (401, "answered 401, even to a harmless text"),
        (400, "answered 400, even to a harmless text"),
        (None, "failed: APIConnectionError"),
    ],
)
async def test_an_endpoint_that_cannot_be_used_is_named_in_one_line(endpoint, file, status, message):
    endpoint.refuse = lambda _: error(status)
    if not status:
        await endpoint.stop()
    code, output, errors = await asyncio.wait_for(memstream("eval", "--facts", file, **endpoint.as_model), 60)
    assert (code, output, len(errors.splitlines())) == (1, "", 2), errors
    assert (endpoint.url in errors.splitlines()[0], message in errors.splitlines()[1]) == (True, True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--facts"], "give --llm-model"),
        (["--facts", "--judge", "m"], "--judge does not go with --facts"),
        (["--facts", "--language", "xx"], "no conversation has the language 'xx'"),
        ([], "give a folder"),
    ],
)
async def test_wrong_arguments_are_explained(arguments, message):
    code, _, errors = await memstream("eval", *arguments)
    assert code and message in errors


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("{oops", "not JSON"),
        ({"turns": []}, "none is a user's"),
        ({"turns": [{"content": "Hi", "fact": []}]}, "turns.0.fact: Extra inputs"),
        ({"turns": [said(TEA, replaces=COFFEE)]}, "no earlier turn's fact"),
        ({"turns": [said(TEA, words=["coffee"])]}, "does not meet its `words`"),
        ({"turns": [said(TEA, words=["tea|"])]}, "needs a letter or a digit"),
        ({"turns": [said(TEA, date="Friday")]}, "turns.0.facts.0.date"),
        ({"turns": [said(TEA), said(TEA) | {"role": "assistant"}]}, "only a user's turn"),
    ],
)
def test_a_bad_line_is_named(file, line, message):
    file.write_text(f"{json.dumps(CASES[0])}\n\n{line if isinstance(line, str) else json.dumps(line)}\n")
    with pytest.raises(Misconfigured, match=f"cases.jsonl line 3: .*{message}"):
        load_cases(file)


def test_a_byte_order_mark_line_ends_and_the_case_of_keys_make_no_difference(file):
    plain, text = load_cases(file), file.read_text()
    for key in ("turns", "content", "facts", "text", "replaces", "role", "kind"):
        text = text.replace(f'"{key}"', f'"{key.title()}"')
    file.write_bytes((text + "\n").replace("\n", "\r\n").encode("utf-8-sig"))
    assert load_cases(file) == plain


@pytest.mark.parametrize(
    ("label", "stored", "matches"),
    [
        ({"text": "Soy celíaca.", "words": "celiac|gluten"}, "No tolero el GLUTEN", True),
        ({"text": "No fumo.", "words": [" no ", "fum"]}, "Fumo de noche.", False),
        ({"text": "I eat fish.", "words": "fish", "without": "n't"}, "I don’t eat fish.", False),
        ({"text": "I have 3 hens.", "words": "3"}, "I have 13 hens.", False),
        ({"text": "I have 13 hens.", "words": "13"}, "I get hens on Friday (2026-03-13)", False),
        ({"text": "息子は小4です。", "words": "4"}, "息子は小学４年生", True),
        ("I joined Northgate.", "I work at Northgate now (2026-03-13)", True),
        ("My name is Maia.", "My name is Maya.", False),
        ("I eat fish.", "I do not eat fish.", False),
        (CELLO, VIOLA, False),
    ],
)
def test_a_label_matches_rewordings_and_not_other_facts(label, stored, matches):
    assert Label.model_validate(label).matches(stored) is matches


@pytest.mark.parametrize(("date", "missed"), [("2026-03-13", 0), ("2026-03-20", 1), (None, 1)])
def test_a_wrong_date_is_a_miss_and_no_invention(date, missed):
    case = Case(turns=[said("I fly on Friday.", date="2026-03-13")])
    counts = totals(score_case(case, [Outcome([Stored("m", 1, "I fly on Friday.", date, ["1"])])]))
    assert (counts["missed"], counts["invented"]) == (missed, 0)


def test_a_change_taken_for_a_repeat_is_missed_with_its_fact():
    case = Case(turns=[said(TEA), said(COFFEE, words="drink", replaces=TEA)])
    counts = totals(
        score_case(case, [Outcome([Stored("m", 1, TEA, None, sources)]) for sources in (["1"], ["1", "2"])])
    )
    assert (counts["missed"], counts["changes_missed"]) == (1, 1)


@pytest.mark.parametrize(
    ("without", "strict", "advice"),
    [
        ({"missed": 15, "invented": 10, "changes_missed": 25}, {"missed": 16}, "default"),
        ({"missed": 4}, {"invented": 2}, "default"),
        ({"invented": 3}, {"missed": 5}, "strict"),
        ({"invented": 11}, {"missed": 15, "changes_missed": 25}, "strict"),
        ({"changes_missed": 26}, {"missed": 16}, "neither"),
    ],
)
def test_advice_follows_the_stated_rule(without, strict, advice):
    wholes = {"facts": 100, "stored": 100, "changes": 100}
    assert advise(Counter(wholes | without), Counter(wholes | strict)) == advice


def test_the_bundled_set_is_large_and_evenly_mixed():
    cases = load_cases(BUNDLED)
    turns = [turn for case in cases for turn in case.user_turns]
    assert len(turns) >= 150 and max(len(case.user_turns) for case in cases) <= 4
    assert sum(any(label.replaces for label in turn.facts) for turn in turns) >= 25
    assert [case.language for case in cases] == ["en", "es", "de", "zh", "ja"] * (len(cases) // 5)
    kinds = {(case.language, turn.kind) for case in cases for turn in case.user_turns}
    assert len(kinds) == 5 * len({turn.kind for turn in turns}) >= 5 * 15
    assert all(label.words for turn in turns for label in turn.facts)


def test_the_bundled_labels_tell_a_conversation_s_facts_apart():
    for case in load_cases(BUNDLED):
        required = [label for turn in case.turns for label in turn.facts if not label.optional]
        assert [(a.text, b.text) for a in required for b in required if a is not b and a.matches(b.text)] == []


@pytest.mark.parametrize("with_optional", [False, True])
def test_storing_just_what_the_bundled_labels_say_is_faultless(with_optional):
    for case in load_cases(BUNDLED):
        current, outcomes = [], []
        for number, turn in enumerate(case.turns, start=1):
            replaced = {text for label in turn.facts for text in label.replaces}
            labels = [label for label in turn.facts if with_optional or not label.optional]
            current = [stored for stored in current if stored.text not in replaced]
            current += [Stored(label.text, 1, label.text, label.date, [str(number)]) for label in labels]
            outcomes.append(Outcome(current))
        assert [mistake for marked in score_case(case, outcomes) for mistake in marked.mistakes] == []
