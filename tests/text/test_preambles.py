"""What counts as a client's preamble, and what is a person's own."""

import json

import pytest

from memstream.text.preambles.census import Census, read_message
from support.preambles import CLIENTS, SAID


def kept(texts, threads=None):
    """What is left of each of these messages."""
    messages = [read_message(text, n, threads and threads[n]) for n, text in enumerate(texts)]
    preambles = Census(messages).preambles()
    for text, message in zip(texts, messages, strict=True):
        for start, end in reversed(preambles.spans_in(message)):
            text = text[:start] + text[end:]
        yield text.strip()


BODIES = [
    *SAID,
    "thanks",
    "Note: the gate is locked",
    "Two things.\n\nFirst this.\nThen that.",
    "```\nx = 1\n```",
    "👍",
]


@pytest.mark.parametrize("client", CLIENTS.values(), ids=CLIENTS)
@pytest.mark.parametrize("sessions", [False, True], ids=["one session", "a session each"])
def test_a_clients_block_goes_and_all_else_stays(client, sessions):
    bodies = [*BODIES, "Long story. " * 400 + "The end."]
    left = list(kept([client(text, n) for n, text in enumerate(bodies)], sessions and range(len(bodies))))
    assert left[1:] == bodies[1:]
    assert bodies[0] in left[0]


def test_a_room_has_several_senders():
    texts = [CLIENTS["json"](text, n).replace("Ana", ["Ana", "Bo", "Cy"][n % 3]) for n, text in enumerate(SAID)]
    assert list(kept(texts)) == SAID


def test_a_client_may_begin_late():
    assert list(kept([*SAID * 3, *(CLIENTS["bracket"](text, n) for n, text in enumerate(SAID))])) == SAID * 4


def order(n):
    return json.dumps({"order_id": 70 + n, "at": f"2026-03-01T10:0{n}:00Z", "item": SAID[n].split()[-1]}, indent=1)


OWN = {
    "pasted data": lambda text, n: f"Here is the order:\n```json\n{order(n)}\n```\n{text}",
    "amounts": lambda text, n: f'{{"id": {n}, "at": "2026-03-01 10:0{n}", "amount": {n * 37 % 11}}}\n{text}',
    "code": lambda text, n: f"```python\nlimit = {n}\n```\n{text}",
    "a form": lambda _, n: f"Date: 2026-03-0{n + 1}\nMood: fine\nWeight: {80 + n % 3}\nMeds: sertraline",
    "a form and a remark": lambda text, n: f"When: 2026-03-0{n + 1} 07:30\nWeight: {80 + n % 3}\n\n{text}",
    "a form of times": lambda text, n: f"Bed: 23:1{n}\nUp: 07:0{n}\n\n{text}",
    "a title": lambda text, _: f"Translate into French:\n{text}",
    "a reading": lambda _, n: f"8{n} kg\nLog my weight.",
    "a diary": lambda text, n: f"[2026-03-0{n + 1}] {text}",
    "a question": lambda text, _: f"{text}\nWhat do you think?",
    "the same message": lambda *_: "Good morning!\nI took my pill.",
    "now and then": lambda text, n: f"{text}\n\nRemember that I am vegan." if n % 2 else text,
}


@pytest.mark.parametrize("write", OWN.values(), ids=OWN)
def test_what_a_person_says_stays(write):
    texts = [write(text, n) for n, text in enumerate(SAID)]
    assert list(kept(texts)) == texts


@pytest.mark.parametrize("form", ["{}\n\nRemember that I am vegan.", "```\nretries = 3\n```\n{}", "Diet: vegan\n\n{}"])
def test_fixed_words_on_every_message_stay_in_the_first(form):
    assert list(kept([form.format(text) for text in SAID])) == [form.format(SAID[0]), *SAID[1:]]
