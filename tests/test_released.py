"""What a release stored must open whole in every later one. Never regenerate these files."""

import json
import shutil
from pathlib import Path

import pytest

from stream_svm import StreamSVM
from tests.service.feeds import lines, records

FORMATS = sorted((Path(__file__).parent / "released").iterdir())
each_format = pytest.mark.parametrize("folder", FORMATS, ids=lambda folder: folder.name)


def expected(folder, name):
    return pytest.approx(json.loads((folder / "expected.json").read_text())[name], abs=1e-6)


@each_format
def test_a_saved_model_predicts_as_it_did_and_learns_on(folder):
    model = StreamSVM.load(folder / "model.npz")
    probes = map(json.loads, (folder / "probes.jsonl").read_text().splitlines())
    assert [model.predict_proba_one(r["features"])[True] for r in probes] == expected(
        folder, "model"
    )
    for record in records(900, seed=1):
        model.learn_one(record["features"], record["label"], record["teacher"])
    assert sum(teacher.labels for teacher in model.teachers()) == 2000
    assert [teacher.id for teacher in model.suspects()] == ["t1"]  # t0 is banned


@each_format
def test_a_state_folder_predicts_as_it_did_and_runs_on(folder, cli, tmp_path):
    state = shutil.copytree(folder / "state", tmp_path / "state")
    answers = cli("predict", folder / "probes.jsonl", "--state", state).stdout.splitlines()
    assert [json.loads(line)["probability"] for line in answers] == expected(folder, "state")
    summary = cli("run", "-", "--state", state, "--json", stdin=lines(records(900, seed=1)))
    assert json.loads(summary.stdout) == {
        "labels": 2000,
        "rejected": 1,
        "teachers": 12,
        "suspects": ["t1"],
    }
