"""Faults on real Kafka and Weaviate, then a check that nothing was lost, doubled, reordered or brought back."""

import argparse
import logging
import shutil
import sys
import tempfile
from dataclasses import fields, replace
from pathlib import Path

from chaos.cluster import run_to_the_end
from chaos.findings import report
from chaos.run import SHORT, Plan, Run


def main() -> int:
    parser = argparse.ArgumentParser("python -m chaos", description=__doc__)
    parser.add_argument("--short", action="store_true", help=f"every fault once, on {SHORT.turns} turns")
    parser.add_argument("--replicated", action="store_true", help="three brokers and three Weaviate nodes")
    for each in (each for each in fields(Plan) if each.type is not bool):
        parser.add_argument(f"--{each.name}", type=int if each.type is int else float, help=f"default {each.default}")
    given = {name: value for name, value in vars(parser.parse_args()).items() if value is not None}
    plan = replace(SHORT if given.pop("short") else Plan(), **given)
    if min(plan.turns, plan.users, plan.rounds) < 1:
        parser.error("--turns, --users and --rounds must be at least 1")
    logging.getLogger("aiokafka").setLevel(logging.CRITICAL)  # it reports a missing broker a hundred times a second
    folder = Path(tempfile.mkdtemp(prefix="memstream-chaos-"))
    print(f"{plan}\nLogs and data are in {folder}, and stay there if the run fails.", flush=True)
    if not (code := report(run_to_the_end(Run(plan, folder).findings()))):
        shutil.rmtree(folder)
    return code


if __name__ == "__main__":
    sys.exit(main())
