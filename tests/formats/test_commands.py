import csv
import io
import json
import math
import random
import select
import subprocess

import numpy as np
import pytest

from stream_svm.simulation.clicks import CANDIDATES, ndcg, simulate_clicks
from tests.service.feeds import lines, records
from tests.support import COMMAND

OPTIONS = ("--teacher", "worker", "--label", "answer", "--positive", "ok", "--item", "task")


def parsed(output):
    return [json.loads(line) for line in output.splitlines()]


@pytest.fixture(scope="module")
def crowd(cli, tmp_path_factory):
    """An export in which each task has three votes, and `=liar` flips every one of his."""
    rng, folder = random.Random(0), tmp_path_factory.mktemp("crowd")
    rows = [("task", "worker", "Size", "note", "gold", "answer")]
    for task in range(1000):
        size = rng.gauss(500, 100)
        truth = size + rng.gauss(0, 40) > 500
        for worker in rng.sample(["=liar", *"abcdefg"], 3):
            vote = truth != (worker == "=liar" or rng.random() < 0.1)
            rows.append((task, worker, round(size), "=1+1", int(truth), "ok" if vote else "bad"))
    with (folder / "export.csv").open("w", newline="") as file:
        csv.writer(file, delimiter=";").writerows(rows)
    cli("run", folder / "export.csv", "--state", folder / "state", *OPTIONS)
    return folder / "export.csv", folder / "state"


def test_predict_gives_one_line_per_record_even_for_bad_ones(cli, crowd):
    records = b'{"features": {"Size": 900}}\n\nnonsense\n{"size": 100, "answer": "x"}\n{"si'
    done = cli("predict", "-", "--state", crowd[1], stdin=records)
    answers = parsed(done.stdout)
    assert [answer["label"] for answer in answers] == [True, None, False, None]
    assert answers[0]["probability"] > 0.5 > answers[2]["probability"]
    assert answers[1]["error"].startswith("not_json")
    assert "2 of 4 records" in done.stderr


def test_predict_needs_no_labels_but_does_need_the_columns(cli, crowd):
    done = cli("predict", "-", "--state", crowd[1], stdin="SIZE\n900\n100\n")
    assert [answer["label"] for answer in parsed(done.stdout)] == [True, False]
    done = cli("predict", "-", "--state", crowd[1], stdin="a,b\n1,2\n", check=False)
    assert done.returncode == 1
    assert "none of the model's columns (Size)" in done.stderr


def test_predict_answers_a_pipe_at_once(crowd):
    command = [*COMMAND, "predict", "-", "--state", crowd[1], "--format", "jsonl"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(b'{"size": 900}\n')
        process.stdin.flush()
        assert select.select([process.stdout], [], [], 120)[0]
        assert json.loads(process.stdout.readline())["label"] is True


def test_audit_repeats_the_table_and_beats_both_the_vote_and_the_model(cli, crowd):
    export, state = crowd
    output = cli("audit", export, "--state", state).stdout
    rows = list(csv.DictReader(io.StringIO(output), delimiter=";"))
    assert [row["task"] for row in rows] == [str(task // 3) for task in range(3000)]
    assert {row["note"] for row in rows} == {"'=1+1"}
    assert {row["worker"] for row in rows if row["teacher_status"] == "suspect"} == {"'=liar"}
    truth, votes = (np.array([r[c] in ("1", "ok") for r in rows]) for c in ("gold", "answer"))
    audited = np.array([float(row["probability"]) > 0.5 for row in rows])
    assert [row["contradicted"] == "true" for row in rows] == list(audited != votes)
    majority = votes.reshape(-1, 3).sum(axis=1).repeat(3) > 1
    model = np.array([a["label"] for a in parsed(cli("predict", export, "--state", state).stdout)])
    assert np.mean(audited == truth) > max(np.mean(majority == truth), np.mean(model == truth))


def test_audit_adds_to_json_records(cli, crowd):
    record = {"worker": "new", "size": 900, "answer": "bad", "x": {"y": [1]}}
    given = lines([record, {}]) + b"nonsense\n"
    first, empty, bad = parsed(cli("audit", "-", "--state", crowd[1], stdin=given).stdout)
    assert first.pop("probability") > 0.5
    assert first == record | {"teacher_status": "unjudged", "contradicted": True}
    assert empty["contradicted"] is None
    assert (bad["record"], bad["error"], bad["probability"]) == ("nonsense", "not_json", None)


def test_weights_in_raw_units_give_the_models_probability(cli, crowd):
    done = cli("weights", "--state", crowd[1], "--json")
    found = json.loads(done.stdout)
    (answer,) = parsed(cli("predict", "-", "--state", crowd[1], stdin='{"size": 530}').stdout)
    log_odds = found["intercept"] + 530 * found["weights"]["Size"]
    assert 1 / (1 + math.exp(-log_odds)) == pytest.approx(answer["probability"], abs=1e-3)
    assert "only part" not in done.stderr


@pytest.fixture(scope="module")
def shop(cli, tmp_path_factory):
    log, folder = simulate_clicks(2500, seed=5), tmp_path_factory.mktemp("shop")
    (folder / "all.jsonl").write_bytes(lines(log.records()))
    summary = json.loads(
        cli("run", folder / "all.jsonl", "--state", folder / "all", "--json").stdout
    )
    honest = lines(log.records(honest_only=True))
    cli("run", "-", "--format", "ubi", "--state", folder / "honest", stdin=honest)
    return log, folder, summary


def test_bad_clicks_cost_no_ranking_quality(cli, shop):
    log, folder, summary = shop
    asked = lines(candidate for query in log.queries for candidate in query.candidates)

    def quality(state):
        answers = parsed(cli("predict", "-", "--state", folder / state, stdin=asked).stdout)
        scores = np.reshape([answer["probability"] for answer in answers], (-1, CANDIDATES))
        return np.mean([ndcg(q.grades, row) for q, row in zip(log.queries, scores, strict=True)])

    assert quality("all") > max(quality("honest") - 0.01, 0.85)
    assert set() < set(summary["suspects"]) <= log.liars


def test_weights_for_opensearch_reward_relevance_and_not_what_was_ranked_high(cli, shop):
    done = cli("weights", "--state", shop[1] / "all", "--opensearch")
    model = json.loads(done.stdout)["model"]["model"]
    weights = json.loads(model["definition"])
    assert done.stderr == ""  # brands are left out, but they hardly matter
    assert model["type"] == "model/linear"
    assert set(weights) == {"bm25", "title_match", "rating", "sales", "price"}
    # The engine ranks by sales, which say nothing of relevance. Both are per standard deviation.
    assert abs(weights["sales"] * 120) < 0.25 * weights["bm25"] * 3


def test_a_model_for_opensearch_never_scores_below_zero_and_has_a_name_of_its_own(cli, tmp_path):
    def export(name, records):
        cli("run", "-", "--state", tmp_path / name, stdin=lines(records))
        done = cli("weights", "--state", tmp_path / name, "--opensearch")
        return json.loads(done.stdout)["model"], done.stderr

    feed = records(600)  # its features are as often negative as not, and one has a negative weight
    (first, notice), (second, _) = export("a", feed), export("b", feed[:500])
    weights, norms = json.loads(first["model"]["definition"]), first["model"]["feature_normalizers"]
    for features in (record["features"] for record in records(200, seed=1)):
        assert sum(w * (features[n] - norms[n]["standard"]["mean"]) for n, w in weights.items()) > 0
    assert (first["name"] != second["name"], notice) == (True, "")

    def with_kind(kind):
        return [r | {"features": r["features"] | {"kind": kind(r)}} for r in feed]

    assert export("constant", with_kind(lambda record: "book"))[1] == ""
    assert "only part" in export("telling", with_kind(lambda record: str(record["label"])))[1]


def test_predict_explains_numbers_categories_and_words(cli, tmp_path):
    feed = [r | {"text": "very good" if r["label"] else "not good"} for r in records(600)]
    cli("run", "-", "--state", tmp_path, stdin=lines(feed))
    asked = lines([{"features": {"x0": 9, "x5": 0.1, "new": "a"}, "text": "Not good"}, b"{"])
    answers = cli("predict", "-", "--state", tmp_path, "--explain", stdin=asked).stdout
    because, nothing = (json.loads(line).get("because") for line in answers.splitlines())
    assert (len(because), nothing) == (5, None)
    assert because["x0"] > 0 > because['"not good"']
    assert list(because.values()) == sorted(because.values(), key=abs, reverse=True)
