"""The files of deploy/, as far as they can be checked without running the service."""

import re
import subprocess

import pytest
import yaml

from tests.support import ROOT, require

DEPLOY = ROOT / "deploy"


def load(name):
    return yaml.safe_load((DEPLOY / name).read_text())


RULES = [rule for group in load("prometheus/alerts.yml")["groups"] for rule in group["rules"]]


@pytest.mark.parametrize(
    "command",
    [
        "promtool test rules prometheus/alerts_test.yml",
        "promtool check config prometheus/prometheus.yml",
        *(
            "amtool config routes test --config.file=alertmanager/alertmanager.yml "
            f"--verify.receivers={receiver} severity={severity}"
            for severity, receiver in (
                ("page", "pager"),
                ("ticket", "tickets"),
                ("warning", "warnings"),
            )
        ),
    ],
)
def test_the_makers_tools_agree(command):
    program, *arguments = command.split()
    done = subprocess.run([require(program), *arguments], cwd=DEPLOY, capture_output=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule["alert"])
def test_a_rule_has_both_tests_and_a_runbook_entry(rule):
    cases = load("prometheus/alerts_test.yml")["tests"]
    checks = [check for case in cases for check in case["alert_rule_test"]]
    fires = {bool(check["exp_alerts"]) for check in checks if check["alertname"] == rule["alert"]}
    assert fires == {True, False}
    page, anchor = rule["annotations"]["runbook"].split("#")
    assert anchor == rule["alert"].lower()
    assert f"\n### {rule['alert']}\n" in (ROOT / page).read_text()


def test_compose_mounts_real_files_and_publishes_on_loopback_only():
    services = load("compose.yml")["services"].values()
    mounts = [volume.split(":")[0] for service in services for volume in service["volumes"]]
    assert all((DEPLOY / mount).exists() for mount in mounts if mount.startswith("."))
    ports = [port for service in services for port in service.get("ports", [])]
    assert {port.split(":")[0] for port in ports} == {"127.0.0.1"}


def test_the_image_copies_real_files_and_does_not_run_as_root():
    dockerfile = (DEPLOY / "Dockerfile").read_text()
    sources = " ".join(re.findall(r"(?m)^COPY (?!--from)(.+) \S+$", dockerfile)).split()
    assert [source for source in sources if (ROOT / source).exists()] == sources != []
    assert int(re.findall(r"(?m)^USER (.+)", dockerfile)[-1]) > 0
