import json
import re

from stream_svm.simulation.feeds import ATTACKS


def test_the_demo_shows_ours_beside_the_oracle(cli):
    line = next(line for line in cli("demo").stdout.splitlines() if "40% flip" in line)
    plain, ours, oracle = map(float, re.findall(r"(\d+\.\d)%", line))
    assert ours < oracle + 1 < plain
    assert "8 of 8" in line


def test_a_simulated_feed_runs_and_its_liars_are_the_suspects(cli, tmp_path):
    feed = cli("simulate", "--attack", "flip", "--labels", "3000", "--teachers", "10")
    summary = json.loads(cli("run", "-", "--state", tmp_path, "--json", stdin=feed.stdout).stdout)
    assert sorted(summary["suspects"]) == sorted(re.findall(r"t\d+", feed.stderr)) != []


def test_every_attack_is_in_the_help_and_in_the_error(cli):
    help_text = re.sub(r"-\s+", "-", cli("simulate", "--help").stdout)
    refusal = cli("simulate", "--attack", "nope", check=False)
    assert refusal.returncode == 1
    assert all(name in help_text and name in refusal.stderr for name in ATTACKS)
