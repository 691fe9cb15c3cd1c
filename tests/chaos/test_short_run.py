"""`make chaos ARGS=--short`."""

import re

import pytest

from chaos.findings import report
from chaos.run import SHORT, Run


@pytest.mark.timeout(SHORT.deadline + 120)
@pytest.mark.alone
@pytest.mark.usefixtures("server_builds")
async def test_every_fault_once_loses_nothing_and_brings_nothing_back(tmp_path, capsys):
    run = Run(SHORT, tmp_path)
    findings = await run.findings()

    printed = capsys.readouterr().out
    assert report(findings) == 0, printed
    assert f"'add': {SHORT.turns}" in printed
    assert len({fault for fault, in_flight in run.struck if in_flight}) == 8, run.struck
    assert re.search(r"announced again: [1-9]|'skipped'", printed), "no work was done twice, so no fault hit anything"
