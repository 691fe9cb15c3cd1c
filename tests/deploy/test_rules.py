import re
import subprocess
import sys

import yaml
from deployed import DASHBOARDS, ROOT, RULES

CASES = RULES.with_name("rules.test.yaml")
ALL = [rule for group in yaml.safe_load(RULES.read_text())["groups"] for rule in group["rules"]]
ALERTS = {rule["alert"]: rule for rule in ALL if "alert" in rule}


def test_the_rules_pass_their_cases(run):
    assert f"{len(ALL)} rules found" in run("promtool", "check", "config", RULES.with_name("prometheus.yaml"))
    assert "SUCCESS" in run("promtool", "test", "rules", CASES)


def test_every_alert_has_a_case_where_it_fires_and_one_where_it_is_quiet():
    checks = [check for case in yaml.safe_load(CASES.read_text())["tests"] for check in case["alert_rule_test"]]
    assert {check["alertname"] for check in checks if check["exp_alerts"]} == ALERTS.keys()
    assert {check["alertname"] for check in checks if not check["exp_alerts"]} == ALERTS.keys()


def test_every_alert_links_to_its_entry_in_the_runbook():
    assert set(re.findall(r"^### (\w+)$", (ROOT / "docs" / "runbook.md").read_text(), re.MULTILINE)) == ALERTS.keys()
    for name, rule in ALERTS.items():
        assert rule["annotations"]["runbook_url"] == f"docs/runbook.md#{name.lower()}"


def test_every_selector_names_the_job_so_that_deployments_stay_apart():
    for rule in ALL:
        selectors = re.findall(r"\b(?:[\w:]*memstream_[\w:]+|up)\b(\{[^}]*\})?", rule["expr"])
        assert selectors and all(each.startswith('{job="memstream"') for each in selectors), rule


def test_the_committed_dashboards_are_what_the_generator_writes(tmp_path):
    subprocess.run([sys.executable, ROOT / "dashboards" / "generate.py", tmp_path], check=True)
    written = {path.name: path.read_text() for path in tmp_path.iterdir()}
    assert written == {name: (ROOT / "dashboards" / name).read_text() for name in DASHBOARDS}, "run `make format`"
