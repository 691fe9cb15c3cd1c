"""What other models gain and cost beside the default embedder, over HTTP, as one Markdown table.

    PYTHONPATH=deploy/local .venv/bin/python benchmarks/embedders.py --embedder NAME --users 3 PREFEVAL LOCOMO

NAME is a hub's name or a folder. Each model and data set gets a new service with an empty store. Off-topic requests
are the other folders' questions, so they need two folders. The rows for `multilingual.py` come with every run. Speeds
are ratios to the default's on the same data, so run it on an idle machine.
"""

import argparse
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path
from statistics import mean, median
from tempfile import TemporaryDirectory
from typing import Any

import multilingual
from harness import Client, one_per_user, percentiles, serve
from memstream.evaluation.dataset import Dataset, Question, load, recall
from memstream.models.embedding.files import ModelFiles
from memstream.settings import DEFAULT_EMBEDDER, Settings

OFF_TOPIC_REQUESTS = 100
COLUMNS = [
    "Data",
    "Model",
    "Recall@10",
    "Gold turns in a context",
    "Its mean tokens",
    "Off-topic median tokens",
    "Search p95 ÷ default",
    "Turns a second ÷ default",
    "File, MB",
]


@dataclass(frozen=True)
class Answer:
    category: str
    recall: float
    millis: float
    in_context: float
    tokens: int


@dataclass(frozen=True)
class Run:
    turns_per_second: float
    answers: list[Answer]
    off_topic_tokens: list[int]

    @property
    def p95(self) -> float:
        return percentiles([answer.millis for answer in self.answers])[1]


def configurations(embedders: Sequence[str], rerankers: Sequence[str]) -> dict[str, dict[str, Any]]:
    others = {name: {"embedder": name} for name in embedders}
    return {"default": {}} | others | {f"default + {name}": {"reranker": name} for name in rerankers}


def megabytes(chosen: dict[str, Any]) -> float:
    """Returns the size of the embedder's weights and the reranker's together."""
    settings = Settings(**chosen)
    models = [ModelFiles.of_embedder(settings.embedder or DEFAULT_EMBEDDER, None)]
    if settings.reranker:
        models.append(ModelFiles.find(settings.reranker, settings.reranker_file, "--reranker"))
    return sum(path.stat().st_size for files in models for path in (files.path, *files.external_data())) / 1e6


def first_users(data: Dataset, count: int | None) -> Dataset:
    users = list(dict.fromkeys(question.user_id for question in data.questions))[:count]
    return Dataset([t for t in data.turns if t.user_id in users], [q for q in data.questions if q.user_id in users])


def off_topic(data: Dataset, others: Sequence[Dataset]) -> list[Question]:
    """Questions from all over the other data sets, put to each of this one's users in turn."""
    queries = [question.query for other in others for question in other.questions]
    spread = queries[:: max(len(queries) // OFF_TOPIC_REQUESTS, 1)][:OFF_TOPIC_REQUESTS]
    users = cycle(one_per_user(data.questions))
    return [next(users).model_copy(update={"query": query}) for query in spread]


def context(client: Client, question: Question) -> tuple[int, list[list[str]]]:
    """Returns the context's token count, and each item's sources."""
    reply = client.context(question, query=question.query)
    return reply["tokens"], [item["sources"] for item in reply["items"]]


def measure(settings: dict[str, Any], data: Dataset, unrelated: Sequence[Question]) -> Run:
    with TemporaryDirectory() as folder, serve(data=folder, log_level="warning", **settings) as client:
        rate = client.ingest(data.turns)
        # Each user's first search loads their memory, and among few questions those would be the p95.
        for question in one_per_user(data.questions):
            client.search(question.model_copy(update={"query": "hello"}))
        # Searches come first, since a context writes a trace, which would slow the search after it.
        searches, answers = [client.search(question) for question in data.questions], []
        for question, (millis, found) in zip(data.questions, searches, strict=True):
            tokens, cited = context(client, question)
            answers.append(
                Answer(question.category, recall(question, found, 10), millis, recall(question, cited), tokens)
            )
        return Run(rate, answers, [context(client, question)[0] for question in unrelated])


def cells(run: Run, default: Run, category: str | None) -> list[str]:
    answers = [answer for answer in run.answers if category in (None, answer.category)]
    return [
        f"{100 * mean(answer.recall for answer in answers):.1f}",
        f"{100 * mean(answer.in_context for answer in answers):.1f}",
        f"{mean(answer.tokens for answer in answers):,.0f}",
        f"{median(run.off_topic_tokens):,.0f}" if run.off_topic_tokens else "",
        f"{run.p95 / default.p95:.2f}",
        f"{run.turns_per_second / default.turns_per_second:.2f}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, nargs="*", help="folders of turns.jsonl and questions.jsonl")
    parser.add_argument("--embedder", action="append", default=[], help="another embedder; may be repeated")
    parser.add_argument("--reranker", action="append", default=[], help="an ONNX reranker; may be repeated")
    parser.add_argument("--users", type=int, help="only this many users of each folder")
    arguments = parser.parse_args()
    if arguments.users is not None and arguments.users < 1:
        parser.error("--users must be at least 1")
    chosen = configurations(arguments.embedder, arguments.reranker)
    sizes = {name: megabytes(settings) for name, settings in chosen.items()}  # a missing file stops it at once
    whole = [load(folder) for folder in arguments.data]

    def report(data: Dataset, unrelated: Sequence[Question], categories: dict[str, str | None]) -> None:
        runs = {name: measure(settings, data, unrelated) for name, settings in chosen.items()}
        default = runs["default"]
        print(f"default: search p95 {default.p95:.1f} ms, {default.turns_per_second:.0f} turns/s", file=sys.stderr)
        for label, category in categories.items():
            for name, run in runs.items():
                print(row([label, name, *cells(run, default, category), f"{sizes[name]:.0f}"]), flush=True)

    print(row(COLUMNS), row(["---"] * len(COLUMNS)), sep="\n", flush=True)
    for folder, everyone in zip(arguments.data, whole, strict=True):
        data = first_users(everyone, arguments.users)
        report(data, off_topic(data, [other for other in whole if other is not everyone]), {folder.name: None})
    languages: dict[str, str | None] = {"Spanish": "es", "German": "de", "Chinese": "zh", "Asked in English": "across"}
    report(multilingual.dataset(), [], languages)


def row(values: Sequence[str]) -> str:
    return f"| {' | '.join(values)} |"


if __name__ == "__main__":
    main()
