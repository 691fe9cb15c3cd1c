"""`memstream ingest`."""

import hashlib
import itertools
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TextIO

import click
from tqdm import tqdm

from memstream.cli.client import call, client_options, echo_json, one_line
from memstream.cli.options import option
from memstream.errors import NewerFormat, Unprocessable
from memstream.memory.turns import Turn, read_json_line
from memstream.memory.wire import validate

BATCH_TURNS = 100
BATCH_CHARS = 4_000_000


@dataclass(frozen=True)
class Line:
    number: int
    chars: int
    turn: Turn | None = None
    fault: str | None = None


@click.command()
@click.argument("file", type=click.File(encoding="utf-8-sig"))
@option(
    "wait",
    "How far each batch must get before the next is sent.",
    default="searchable",
    type=click.Choice(["durable", "searchable", "resolved"]),
)
@client_options
def ingest(file: TextIO, wait: str, url: str, as_json: bool) -> None:
    """Send a file of turn events, one JSON object a line (- for standard input). Sending it again doubles nothing."""
    params = {} if wait == "durable" else {"wait": wait, "timeout": 120}
    sent, late, faults = 0, 0, list[Line]()
    with tqdm(total=_size(file), unit="B", unit_scale=True, desc="ingest") as progress:
        for batch in _batches(read_lines(file)):
            turns = {line.number: line.turn for line in batch if line.turn}
            body = {"turns": [turn.model_dump(mode="json", exclude_defaults=True) for turn in turns.values()]}
            reply = call(url, "POST", "/v1/turns", body, **params)
            numbers = {(turn.user_id, turn.event_id): number for number, turn in turns.items()}
            failed = [Line(numbers[f["user_id"], f["event_id"]], 0, fault=f["reason"]) for f in reply.json()["failed"]]
            for line in [*(line for line in batch if line.fault), *failed]:
                faults.append(line)
                progress.write(one_line(f"line {line.number}: {line.fault}", 400), click.get_text_stream("stderr"))
            sent += len(turns) - len(failed)
            late += bool(params and reply.status_code == 202 and not failed)
            progress.update(sum(line.chars for line in batch))
            progress.set_postfix_str(f"{sent:,} turns", refresh=False)
        progress.total = progress.n
    state = "durable" if late else wait
    if as_json:
        echo_json({"turns": sent, "state": state, "refused": [{"line": f.number, "reason": f.fault} for f in faults]})
    else:
        click.echo(f"{sent:,} turns are {state}" + (f"; {len(faults):,} refused" if faults else ""))
    if faults:
        raise SystemExit(1)


def read_lines(file: Iterable[str]) -> Iterator[Line]:
    """A turn without an id gets a hash of the turns up to it: the same each run, yet new for a repeated "ok"."""
    so_far = hashlib.sha256()
    try:
        for number, text in enumerate(file, start=1):
            if not text.strip():
                continue
            if number == 1 and text.strip()[0] == "[":
                raise click.ClickException("this looks like a JSON array; give one turn a line, as `jq -c '.[]'` does")
            try:
                turn = validate(Turn, read_json_line(text))
            except (Unprocessable, NewerFormat) as error:
                yield Line(number, len(text), fault=str(error))
                continue
            so_far.update(repr((turn.user_id, turn.session_id, turn.role, turn.name, turn.content)).encode())
            so_far.update(str(turn.timestamp and turn.timestamp.timestamp()).encode())
            yield Line(
                number, len(text), turn.model_copy(update={"event_id": turn.event_id or so_far.hexdigest()[:32]})
            )
    except UnicodeDecodeError:
        raise click.ClickException("the file is not UTF-8; save it as UTF-8 and send it again") from None


def _batches(lines: Iterator[Line]) -> Iterator[list[Line]]:
    for first in lines:
        batch, chars = [first], first.chars
        for line in itertools.islice(lines, BATCH_TURNS - 1):
            batch.append(line)
            if (chars := chars + line.chars) > BATCH_CHARS:
                break
        yield batch


def _size(file: TextIO) -> int | None:
    return os.fstat(file.fileno()).st_size if file.name != "<stdin>" else None
