"""What a context holds and costs, over HTTP with default settings, and beside an earlier checkout in the same run."""

import json
import random
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from statistics import mean, median
from typing import Any

import click

from harness import BATCH, Client, one_per_user, percentiles, serve
from memstream.concurrency.batching import chunks
from memstream.evaluation.dataset import Dataset, Question, load, read_lines, recall
from memstream.memory.input.fields import Time
from memstream.text.terms import terms

BUDGETS = (500, 2000)
_REQUESTS = json.loads(Path(__file__).with_name("requests.json").read_text())
OFF_TOPIC: dict[str, list[str]] = _REQUESTS["off topic"]
SHORT_REQUESTS: list[str] = _REQUESTS["short requests"]
FOLLOW_UPS = ("which would you pick?", "go on", "and the cheapest?", "ok, what do you suggest then")
PASTED_CHARS = 5000


class Request(Question):
    """One that picks up a project has these too. Its `evidence` names the first turn of each session that it needs."""

    asked_at: Time = None
    needed: list[str] = []  # noqa: RUF012


def read_requests(folder: Path) -> list[Request]:
    return [request for _, request in read_lines(folder / "questions.jsonl", Request)]


def context_recall(question: Question, reply: Any) -> float:
    return 100 * recall(question, (item["sources"] for item in reply["items"]))


def figures(client: Client, question: Question, said: dict[str, str], by_category: bool) -> Iterator[tuple[str, float]]:
    for budget in BUDGETS:
        start = time.perf_counter()
        reply = client.context(question, query=question.query, max_tokens=budget)
        yield f"context p95 for {budget}, ms", 1000 * (time.perf_counter() - start)
        yield f"gold turns in a context of {budget}", context_recall(question, reply)
        yield f"tokens in a context of {budget}", reply["tokens"]
        if by_category:
            yield f"gold turns in {budget}, {question.category}", context_recall(question, reply)
        # A cited turn may be only partly shown. This counts it only if most of the answer's words in it are printed.
        cited = {source for item in reply["items"] for source in item["sources"]}
        answer, printed = set(terms(question.answer or "")), [set(terms(line)) for line in reply["text"].split("\n[")]
        words = [answer.intersection(terms(said[event_id])) for event_id in set(question.evidence) & cited]
        shown = sum(any(len(own & line) >= 0.75 * len(own) for line in printed) for own in words)
        yield f"the same with the answer's words, in {budget}", 100 * shown / len(set(question.evidence))


def conversations(client: Client, question: Question, pasted: str, follow_up: str) -> Iterator[tuple[str, float]]:
    asked = [("user", question.query), ("assistant", "There are a few ways to go about that."), ("user", follow_up)]
    for name, said in {"asked two messages before": asked, "asked after a pasted page": [("user", pasted)]}.items():
        messages = [{"role": role, "content": content} for role, content in said]
        reply = client.context(question, messages=messages, max_tokens=500)
        yield f"gold turns in 500 when {name}", context_recall(question, reply)


def ingest(clients: dict[str, Client], dataset: Dataset) -> dict[str, dict[str, float]]:
    """The services alternate, so that other load on the machine slows them equally."""
    seconds: defaultdict[str, float] = defaultdict(float)
    for client in clients.values():  # a search waits until the service has calibrated its embedder
        client.search(dataset.questions[0])
    before = {name: client.processor_seconds() for name, client in clients.items()}
    for turns in chunks(dataset.turns, 5 * BATCH):
        for name, client in clients.items():
            seconds[name] += len(turns) / client.ingest(turns)
    return {
        "turns a second": {name: len(dataset.turns) / spent for name, spent in seconds.items()},
        "processor seconds to ingest": {
            name: each.processor_seconds() - before[name] for name, each in clients.items()
        },
    }


def measure(
    clients: dict[str, Client], dataset: Dataset, pages: Sequence[str], by_category: bool
) -> dict[str, dict[str, float]]:
    table = defaultdict[str, dict[str, float]](dict, ingest(clients, dataset))
    values: defaultdict[tuple[str, str], list[float]] = defaultdict(list)
    said, rng = {str(turn.event_id): turn.content for turn in dataset.turns}, random.Random(0)
    for questions in chunks(dataset.questions, 50):
        for name, client in clients.items():
            for question in questions:
                millis, cited = client.search(question)
                values["search p95, ms", name].append(millis)
                values["recall@10", name].append(100 * recall(question, cited, 10))
            for question in questions:
                for figure, value in figures(client, question, said, by_category):
                    values[figure, name].append(value)
    for question in dataset.questions if pages else ():
        pasted = f"{rng.choice(pages)[:PASTED_CHARS]}\n\n{question.query}"
        for figure, value in conversations(clients["this"], question, pasted, rng.choice(FOLLOW_UPS)):
            values[figure, "this"].append(value)
    users = one_per_user(dataset.questions)
    for kind, queries in OFF_TOPIC.items():
        for name, client in clients.items():
            replies = (client.context(users[n % len(users)], query=query) for n, query in enumerate(queries))
            values[f"median tokens for {kind}", name] = [reply["tokens"] for reply in replies]
    for (figure, name), each in values.items():
        table[figure][name] = (
            percentiles(each)[1] if "p95" in figure else (median if "median" in figure else mean)(each)
        )
    return table


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, path_type=Path))
@click.option("--baseline", type=click.Path(exists=True, path_type=Path), help="A checkout to compare with.")
@click.option(
    "--paste-from",
    type=click.Path(exists=True, path_type=Path),
    help="Also ask as follow-ups, and after long turns of this folder.",
)
@click.option("--by-category", is_flag=True, help="Also give the gold turns for each category of question.")
def main(folder: Path, baseline: Path | None, paste_from: Path | None, by_category: bool) -> None:
    pages = [turn.content for turn in load(paste_from).turns if len(turn.content) > 2000] if paste_from else []
    with ExitStack() as stack:
        checkouts = {"this": Path(__file__).parents[1]} | ({"baseline": baseline} if baseline else {})
        clients = {
            name: stack.enter_context(serve(checkout, data=stack.enter_context(tempfile.TemporaryDirectory())))
            for name, checkout in checkouts.items()
        }
        table = measure(clients, load(folder), pages, by_category)
    print(f"{folder.name:<52}" + "".join(f"{name:>10}" for name in clients))
    for figure, row in table.items():
        ratio = f"{row['this'] / row['baseline']:10.2f}" if row.get("baseline") else ""
        print(f"{figure:<52}" + "".join(f"{value:10.1f}" for value in row.values()) + ratio)


if __name__ == "__main__":
    main()
