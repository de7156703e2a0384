"""What a release stored must open whole in every later one. Never regenerate these files."""

import json
import shutil
import zlib
from dataclasses import replace
from pathlib import Path
from unittest.mock import ANY

import numpy as np
import pytest
from stream_svm.connectors.errors import UserError
from stream_svm.connectors.storage.contents import State

from stream_svm import StreamSVM
from stream_svm.storage.archive import read_arrays
from tests.formats.reading import Learned, read
from tests.service.feeds import click, learn, lines, records, write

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
        "quality": ANY,
        "labels": 2000,
        "rejected": 1,
        "teachers": 12,
        "suspects": ["t1"],
    }


@each_format
def test_teachers_stand_as_they_did(folder, cli, tmp_path):
    state = shutil.copytree(folder / "state", tmp_path / "state")
    listed = json.loads(cli("teachers", "--state", state, "--json").stdout)
    before = json.loads((folder / "expected.json").read_text())["teachers"]
    listed = [{name: teacher[name] for name in before[0]} for teacher in listed]
    assert listed[0]["id"] == before[0]["id"]
    listed, before = (sorted(each, key=lambda teacher: teacher["id"]) for each in (listed, before))
    assert listed == [pytest.approx(teacher, abs=1e-6) for teacher in before]


@each_format
def test_votes_can_be_counted_with_what_it_learned(folder, cli, tmp_path):
    state = shutil.copytree(folder / "state", tmp_path / "state")
    votes = [{"teacher": f"t{t}", "item": i, "label": i % 2} for i in range(20) for t in (2, 3, 4)]
    items = json.loads(cli("items", "-", "--state", state, "--json", stdin=lines(votes)).stdout)
    assert {item["item"]: item["label"] for item in items} == {str(i): i % 2 for i in range(20)}


@each_format
def test_a_file_that_has_grown_gives_only_its_new_records(folder, tmp_path):
    state = shutil.copytree(folder / "half-read", tmp_path / "state")  # it has the first 200
    assert learn(write(tmp_path / "labels.jsonl", records(300)), state)["labels"] == 300


@each_format
def test_open_searches_still_take_their_clicks(folder, tmp_path):
    state = shutil.copytree(folder / "open-searches", tmp_path / "state")  # 60, with 59 clicks
    summary = learn("-", state, stdin=lines([click(59)]))
    assert summary["search"] == {"click joined to a hit list": 60, "queries": 60}
    assert summary["labels"] == 180


def test_a_half_learned_export_resumes_in_the_order_of_format_1(tmp_path):
    rows = "".join(
        f"w{i % 3},{i % 2},{i % 7 / 10},{i % 2 * 3},{'ab'[i % 5 > 2]}\n" for i in range(12)
    )
    order = [22, 7, 14, 11, 17, 2, 13, 18, 21, 19, 23, 15, 16, 4, 12, 9, 24, 3, 6, 5, 20, 25, 10, 8]
    table = "teacher,label,x,z,c\n" + rows * 2
    assert read(tmp_path / "a.csv", table, feature=("*",)).positions == order


def format_1_checkpoint(**changes):
    arrays = read_arrays(next((FORMATS[0] / "state").glob("checkpoint-*")))
    plain = json.dumps(json.loads(arrays["service"].tobytes()) | changes)
    return State.from_arrays(arrays | {"service": np.frombuffer(plain.encode(), np.uint8)})


def test_format_1_keeps_its_excerpts_unless_they_may_hold_ignored_fields():
    whole, scrubbed = (
        format_1_checkpoint(schema=s).learner.snapshot() for s in ({}, {"ignore": ["email"]})
    )
    assert [bool(each.excerpt) for each in whole.evidence("t1")] == [True] * 5
    assert scrubbed.evidence("t1") == [replace(each, excerpt="") for each in whole.evidence("t1")]


def test_format_1_keeps_its_place_in_a_file(tmp_path):
    path, old = tmp_path / "feed.jsonl", lines(records(3))
    place, ends = (
        [len(old), zlib.crc32(old), 3],
        [zlib.crc32(line) for line in old.splitlines()[::2]],
    )
    mark = {"path": ascii(str(path)), "head": place[:2], "learned": place, "read": place}
    cursor = format_1_checkpoint(
        cursor={"file:0": mark | {"mixed": 0, "witnesses": ends, "time": None}}
    ).cursor
    path.write_bytes(lines(records(5)))
    assert Learned(cursor=dict(cursor)).run(path).positions == [4, 5]
    path.write_bytes(lines(records(5)[1:]))
    with pytest.raises(UserError, match="counted twice"):
        Learned(cursor=cursor).run(path)
