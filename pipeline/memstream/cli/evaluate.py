"""`memstream eval` and `memstream convert`."""

import json
import logging
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from memstream.cli.client import echo_json, json_option, one_line
from memstream.cli.options import option, run, settings_options
from memstream.errors import Misconfigured
from memstream.evaluation.convert import CONVERTERS
from memstream.evaluation.dataset import Dataset, load
from memstream.settings import Settings, flag

_FOR_RETRIEVAL = ("max_tokens", "reader", "judge", "no_reader", "compare_features", "category", "plot", "eval_data")
_FOR_FACTS = ("language", "first")


@click.command("eval")
@click.argument("path", required=False, type=click.Path(exists=True, path_type=Path))
@click.option("--facts", is_flag=True, help="Score the facts that --llm-model keeps, in place of retrieval.")
@click.option("--language", multiple=True, help="With --facts: only this language, such as en. May be repeated.")
@click.option("--first", type=click.IntRange(1), help="With --facts: only this many conversations.")
@option(
    "max_tokens", "Size of the contexts that are reported on and answered from.", default=2000, type=click.IntRange(1)
)
@option("reader", "A model that answers each question. The default is --llm-model, which also extracts facts.")
@option("judge", "A model that marks the answers. The default is the reader.")
@option("no_reader", "Answer nothing, even with --llm-model.", is_flag=True)
@option("compare_features", "Compare each retrieval feature with none, in place of the baselines.", is_flag=True)
@option("category", "Count only this category. May be repeated.", multiple=True)
@option(
    "plot",
    "Where to draw recall against tokens.",
    default="recall.svg",
    type=click.Path(dir_okay=False, path_type=Path),
)
@option("eval_data", "Keep the ingested turns in this folder, for the next run.", type=click.Path(path_type=Path))
@json_option
@settings_options("embedder", "llm", "reranker", "tokenizer", "cache", "features", "reflect", "summary")
def evaluate(path: Path | None, facts: bool, **options: Any) -> None:
    """Measure retrieval on turns.jsonl and questions.jsonl in the folder PATH, beside three baselines.

    With --facts, find out whether a language model is good enough, on the bundled conversations or the file PATH.

    It runs a pipeline of its own, and touches no running service or its data.
    """
    context = click.get_current_context()
    for name in _FOR_RETRIEVAL if facts else _FOR_FACTS:
        if context.get_parameter_source(name) is ParameterSource.COMMANDLINE:
            raise click.UsageError(f"{flag(name)} {'does not go with' if facts else 'needs'} --facts")
        del options[name]
    with tempfile.TemporaryDirectory(prefix="memstream-eval-") as scratch:
        if facts:
            run(_evaluate_facts(path, data=Path(scratch), **options))
        elif path and path.is_dir():
            run(_evaluate(path, data=options.pop("eval_data") or Path(scratch), **options))
        else:
            raise click.UsageError("give a folder of turns.jsonl and questions.jsonl, or --facts")


async def _evaluate_facts(
    file: Path | None, language: Sequence[str], first: int | None, as_json: bool, **options: Any
) -> None:
    from memstream.evaluation import fact_cases, fact_report, fact_run

    cases, wanted = fact_cases.load_cases(file or fact_cases.BUNDLED), {each.lower() for each in language}
    if unknown := wanted - {case.language for case in cases}:
        raise Misconfigured(f"no conversation has the language {min(unknown)!r}")
    cases = [case for case in cases if not wanted or case.language in wanted][:first]
    # The report lists dead-lettered turns by their text, which says more than a position on a temporary log.
    logging.getLogger("memstream.runtime.runner").addFilter(lambda record: record.levelno < logging.ERROR)
    result = await fact_run.evaluate_facts(cases, Settings(**options))
    echo_json(result) if as_json else click.echo(fact_report.describe(result, one_line))


async def _evaluate(
    folder: Path,
    max_tokens: int,
    reader: str | None,
    judge: str | None,
    category: Sequence[str],
    plot: Path,
    as_json: bool,
    no_reader: bool,
    compare_features: bool,
    **options: Any,
) -> None:
    from memstream.evaluation import report
    from memstream.evaluation.run import Plan, evaluate

    dataset, reader = load(folder), None if no_reader else reader or options["llm_model"]
    if unknown := set(category) - {question.category for question in dataset.questions}:
        raise Misconfigured(f"no question has the category {min(unknown)!r}")
    if judge and not reader:
        raise Misconfigured("--judge needs a --reader")
    if not plot.parent.is_dir():
        raise Misconfigured(f"--plot: there is no folder {plot.parent}")
    counted = [question for question in dataset.questions if not category or question.category in category]
    result = await evaluate(
        Dataset(dataset.turns, counted),
        Settings(**options),
        Plan(max_tokens, reader, judge or reader, compare_features),
    )
    echo_json(result) if as_json else click.echo(report.tables(result))
    plot.write_text(report.recall_svg(result), encoding="utf-8")
    click.echo(f"Recall against tokens is drawn in {plot}", err=True)


@click.command()
@click.argument("form", type=click.Choice(list(CONVERTERS), case_sensitive=False))
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
def convert(form: str, file: Path, folder: Path) -> None:
    """Turn a published LoCoMo or LongMemEval FILE into a FOLDER for `memstream eval`."""
    try:
        users = list(CONVERTERS[form](json.loads(file.read_bytes())))
    except (KeyError, TypeError, ValueError, AttributeError, RecursionError) as error:
        raise click.ClickException(
            f"{file.name} is not in {form}'s published form: {type(error).__name__}: {error}"
        ) from None
    files = {
        "turns": [row for turns, _ in users for row in turns],
        "questions": [row for _, asked in users for row in asked],
    }
    if existing := [name for name in files if (folder / f"{name}.jsonl").exists()]:
        raise click.ClickException(f"{folder / existing[0]}.jsonl exists; choose another folder")
    folder.mkdir(parents=True, exist_ok=True)
    for name, rows in files.items():
        with (folder / f"{name}.jsonl").open("w", encoding="utf-8") as output:
            output.writelines(json.dumps(row) + "\n" for row in rows)
    click.echo(f"{len(files['turns']):,} turns and {len(files['questions']):,} questions are in {folder}")
