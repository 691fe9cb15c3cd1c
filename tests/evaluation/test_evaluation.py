"""`memstream eval` and `memstream convert`, on small conversations written for these tests."""

import json
from xml.etree import ElementTree

import pytest

from memstream.evaluation.answers import bleu1, f1
from memstream.evaluation.dataset import load
from support.chat import SMALL_TALK
from support.endpoint import error
from support.processes import memstream

TURNS = [turn | {"user_id": "u", "event_id": number} for number, turn in enumerate(SMALL_TALK)]
QUESTIONS = [
    {"user_id": "u", "query": "What is jammed?", "evidence": [0], "category": "words", "answer": "the printer"},
    {
        "user_id": "u",
        "query": "Which appliance heats water?",
        "evidence": [14],
        "category": "meaning",
        "answer": "kettle",
    },
]


@pytest.fixture
def folder(tmp_path):
    def write(questions=QUESTIONS):
        for name, rows in {"turns": TURNS, "questions": questions}.items():
            (tmp_path / f"{name}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
        return tmp_path

    return write


async def test_eval_reports_every_system_and_draws_them(folder, tmp_path):
    code, output, errors = await memstream("eval", folder(), "--json", "--max-tokens", 80, plot=tmp_path / "plot.svg")
    assert code == 0, errors
    systems = json.loads(output)["systems"]
    assert systems["memstream"]["recall@10 by category"] == {"meaning": 100, "words": 100}
    assert systems["keyword only"]["recall@10 by category"] == {"meaning": 0, "words": 100}
    assert systems["vector only"]["recall@5"] == 100
    assert systems["memstream"]["context"]["tokens"] <= 80 < systems["full context"]["context"]["tokens"]
    assert systems["memstream"]["p95_ms"] > 0
    assert len(ElementTree.parse(tmp_path / "plot.svg").findall("{*}polyline")) == 4


async def test_with_a_model_eval_answers_and_names_reader_judge_and_categories(folder, endpoint, tmp_path):
    endpoint.script["answer"] = lambda material: {
        "answer": "old printer" if "printer" in material["memory"] else "no idea"
    }
    endpoint.script["judgement"] = lambda material: {"correct": "printer" in material["answer_given"]}
    refusals = [
        error(503),
        *(error(400, "too long") for _ in range(4)),
    ]  # an outage, and then the first prompt for good
    endpoint.refuse = lambda body: refusals.pop(0) if refusals and body == endpoint.requests[0] else None
    models = {"reader": "the-reader", "judge": "the-judge", "llm_base_url": endpoint.url}
    code, output, errors = await memstream(
        "eval", folder(), "--category", "words", plot=tmp_path / "plot.svg", **models
    )
    assert code == 0, errors
    assert "Reader: the-reader. Judge: the-judge. Categories counted: words." in output
    rows = {line[:15].strip(): line.split()[-4:] for line in output.splitlines()}
    assert (rows["F1"], rows["unanswered"]) == (["0.0", "66.7", "66.7", "66.7"], ["1", "0", "0", "0"])
    assert {request["model"] for request in endpoint.requests} == {"the-reader", "the-judge"}


@pytest.mark.parametrize(
    ("question", "message"),
    [
        (QUESTIONS[0] | {"evidence": ["99"]}, "questions.jsonl line 2: this user has no turn with event_id '99'"),
        ({"user_id": "u", "query": "Why?"}, "questions.jsonl line 2: evidence: Field required"),
    ],
)
async def test_a_bad_question_is_named_before_anything_runs(folder, question, message):
    code, _, errors = await memstream("eval", folder([QUESTIONS[1], question]))
    assert (code, errors.strip()) == (1, f"Error: {message}")


def test_answers_are_scored_by_their_words():
    assert (f1("The red bicycle!", "a red bike"), f1("", "x"), bleu1("", "x")) == (0.5, 0, 0)
    assert bleu1("red red", "red bike") == 0.5
    assert bleu1("red", "red bike") == pytest.approx(0.3679, abs=1e-4)


async def converted(form, published, tmp_path):
    (tmp_path / "published.json").write_text(json.dumps(published))
    code, _, errors = await memstream("convert", form, tmp_path / "published.json", tmp_path / "out")
    assert code == 0, errors
    return load(tmp_path / "out")


async def test_locomo_is_converted(tmp_path):
    conversation = {
        "session_10": [{"speaker": "B", "dia_id": "D10:1", "text": "Look.", "blip_caption": "a kite"}],
        "session_10_date_time": "9:05 am on 3 June, 2023",
        "session_2": [{"speaker": "A", "dia_id": f"D2:{number}", "text": "Hi."} for number in (1, 2)],
        "session_2_date_time": "1:56 pm on 8 May, 2023",
        "session_11_date_time": "1:00 pm on 9 June, 2023",
    }
    qa = [
        {"question": "When?", "answer": 2023, "evidence": ["D2:02; D:10:1", "D9:9"], "category": 2},
        {"question": "Trick?", "adversarial_answer": "x", "evidence": ["D2:1"], "category": 5},
        {"question": "Unsupported?", "answer": "x", "evidence": [], "category": 3},
    ]
    dataset = await converted("locomo", [{"sample_id": "c", "conversation": conversation, "qa": qa}], tmp_path)
    assert [(turn.event_id, turn.name, turn.content, f"{turn.timestamp:%F %T}") for turn in dataset.turns] == [
        ("c/D2:1", "A", "Hi.", "2023-05-08 13:56:00"),
        ("c/D2:2", "A", "Hi.", "2023-05-08 13:56:01"),
        ("c/D10:1", "B", "Look. [photo: a kite]", "2023-06-03 09:05:00"),
    ]
    [question] = dataset.questions
    assert (question.evidence, question.category, question.answer) == (["c/D2:2", "c/D10:1"], "temporal", "2023")


async def test_longmemeval_is_converted_and_the_wrong_form_is_named(tmp_path):
    instance = {
        "question_id": "q",
        "question_type": "multi-session",
        "question": "How many?",
        "answer": 3,
        "question_date": "2023/05/30 (Tue) 23:40",
        "haystack_dates": ["2023/05/21 (Sun) 10:00", "2023/05/20 (Sat) 02:21"],
        "haystack_sessions": [
            [{"role": "user", "content": "Three.", "has_answer": True}],
            [{"role": "assistant", "content": "Hi."}],
        ],
    }
    dataset = await converted("longmemeval", [instance, instance | {"question_id": "q_abs"}], tmp_path)
    assert [(turn.user_id, turn.event_id, turn.role) for turn in dataset.turns] == [
        ("q", "0/0", "assistant"),
        ("q", "1/0", "user"),
    ]
    assert [(question.evidence, f"{question.now:%F}") for question in dataset.questions] == [(["1/0"], "2023-05-30")]
    code, _, errors = await memstream("convert", "locomo", tmp_path / "published.json", tmp_path / "other")
    assert (code, "not in locomo's published form" in errors) == (1, True)
