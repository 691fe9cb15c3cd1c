"""`make chaos ARGS=--short`, on one node of each server and on three."""

import re
from dataclasses import replace

import pytest

from chaos.findings import report
from chaos.run import SHORT, Run


@pytest.mark.timeout(SHORT.deadline + 120)
@pytest.mark.alone
@pytest.mark.usefixtures("server_builds")
@pytest.mark.parametrize(("replicated", "faults"), [(False, 9), (True, 13)], ids=["single", "replicated"])
async def test_every_fault_once_loses_nothing_and_brings_nothing_back(tmp_path, capsys, replicated, faults):
    run = Run(replace(SHORT, replicated=replicated), tmp_path)
    findings = await run.findings()

    printed = capsys.readouterr().out
    assert report(findings) == 0, printed
    assert int(re.search(r"'add': (\d+)", printed)[1]) >= SHORT.turns
    assert len({fault for fault, in_flight in run.struck if in_flight}) >= faults, run.struck
    assert int(re.search(r"by the sentence: (\d+)", printed)[1]) >= 7 * faults
    assert re.search(r"'overtaken by an erasure': [1-9]", printed)
    assert re.search(r"announced again: [1-9]|'skipped'", printed), "no work was done twice, so no fault hit anything"
