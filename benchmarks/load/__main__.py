"""Lag, drain rate, recovery and memory on real Kafka and Weaviate, each against its target. Linux only."""

import argparse
import tempfile
from collections.abc import Sequence
from pathlib import Path

from chaos.cluster import run_to_the_end, start_servers
from load.bench import Bench
from load.report import ROWS
from memstream.errors import Misconfigured
from memstream.evaluation.dataset import load
from memstream.memory.turns import Turn


async def measure(turns: Sequence[Turn], rows: Sequence[str], scale: float, plots: Path | None) -> None:
    with tempfile.TemporaryDirectory(prefix="memstream-load-") as folder:
        async with start_servers(Path(folder)) as servers:
            bench = Bench(servers, Path(folder), turns, scale)
            for row in rows:
                await ROWS[row](bench, plots)


def main() -> None:
    parser = argparse.ArgumentParser("python -m load", description=__doc__)
    parser.add_argument("data", type=Path, help="a folder that `memstream convert` made")
    parser.add_argument("--only", nargs="+", choices=ROWS, default=list(ROWS), help="measure only these")
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies every duration and backlog")
    parser.add_argument("--plots", type=Path, help="a folder to draw into")
    given = parser.parse_args()
    if given.scale < 0.05 or (given.plots and not given.plots.is_dir()):
        parser.error("--scale must be at least 0.05, and --plots a folder")
    try:
        turns = [turn for turn in load(given.data).turns if turn.content.strip()]
    except Misconfigured as error:
        parser.error(str(error))
    run_to_the_end(measure(turns, given.only, given.scale, given.plots))


if __name__ == "__main__":
    main()
