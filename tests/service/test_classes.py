"""Which labels are classes. Labels of only one, and slips, do not pass in silence."""

import json
import urllib.request

import pytest

from tests.service.feeds import (
    checkpoints,
    click,
    learn,
    query,
    records,
    refusal,
    rejects,
    start_service,
    stop,
    write,
)
from tests.support import metric


def relabelled(*values):
    return [record | {"label": values[i % len(values)]} for i, record in enumerate(records(300))]


@pytest.mark.parametrize(
    ("feed", "wrong", "named", "right"),
    [
        (
            relabelled("spam", "ham"),
            ("--positive", "spma"),
            ["spam (150)", "ham (150)", "spma"],
            ("--positive", "spam"),
        ),
        (
            relabelled("spam", "ham"),
            ("--positive", "spma", "--negative", "ham"),
            ["'spam'", "ham (150)"],
            ("--positive", "spam"),
        ),
        (
            [event for i in range(100) for event in (query(i), click(i) | {"action_name": "tap"})],
            (),
            ["tap ignored", "--positive"],
            ("--positive", "tap"),
        ),
    ],
    ids=["mistyped", "mistyped, with both named", "another action"],
)
def test_the_values_are_named_and_mended_options_read_it_all(tmp_path, feed, wrong, named, right):
    path, state = write(tmp_path / "feed.jsonl", feed), tmp_path / "state"
    message = refusal(path, state, "--checkpoint-every", 0, *wrong)
    assert [text for text in named if text not in message] == []
    assert learn(path, state, *right)["labels"] == 300


def test_an_export_of_one_answer_is_refused(tmp_path):
    (tmp_path / "a.csv").write_text("teacher,label,x\n" + "a,yes,1\nb,YES,2\n")
    message = refusal(tmp_path / "a.csv", tmp_path / "state")
    assert "Every answer is the same" in message
    assert "yes (2)" in message
    assert not checkpoints(tmp_path / "state")


def predicted(cli, state):
    return json.loads(cli("predict", "-", "--state", state, stdin='{"features": {}}').stdout)


def test_a_later_file_may_hold_one_class_or_bring_a_third(tmp_path, cli):
    state = tmp_path / "state"
    learn(write(tmp_path / "a.jsonl", relabelled("Yes", "no", False)), state)
    assert learn(write(tmp_path / "b.jsonl", relabelled(1)), state)["labels"] == 600
    assert predicted(cli, state).keys() == {"label", "probability"}
    later = write(tmp_path / "c.jsonl", relabelled("YES", "unsure", True))
    assert learn(later, state)["labels"] == 900
    assert "as a class" in refusal(later, state, "--positive", "unsure")
    answer = predicted(cli, state)
    assert list(answer["probabilities"]) == ["no", "Yes", "unsure"]
    assert answer["probability"] == answer["probabilities"][answer["label"]]


def test_a_slip_among_yes_and_no_is_rejected_unless_it_is_named_as_a_class(tmp_path, cli):
    feed = write(tmp_path / "a.jsonl", [*relabelled(0, 1), {"label": 2}])
    assert learn(feed, tmp_path / "two")["rejected"] == 1
    assert type(predicted(cli, tmp_path / "two")["label"]) is bool
    assert learn(feed, tmp_path / "three", "--classes", "0,1,2")["rejected"] == 0
    assert sorted(predicted(cli, tmp_path / "three")["probabilities"]) == ["0", "1", "2"]


def test_labels_past_the_limit_of_classes_are_rejected(tmp_path):
    feed = write(tmp_path / "a.jsonl", [{"label": f"c{i}"} for i in range(130)])
    assert learn(feed, tmp_path / "state", "--resolve-every", 1000)["rejected"] == 2


def test_votes_in_three_classes_are_weighed_live(tmp_path, kafka, spawn):
    topic, names = kafka.topic(), ["cat", "dog", "owl"]
    votes = [
        {"teacher": f"w{w}", "item": i, "label": names[(i + (w == 0)) % 3], "text": names[i % 3]}
        for i in range(200)
        for w in ((i + k) % 7 for k in range(4))
    ]
    kafka.send(topic, votes)
    service = start_service(spawn, kafka.url(topic), tmp_path / "state")
    service.reaches("labels_total", 800)
    service.reaches("suspect_teachers", 1)

    def ask(path, body=None):
        with urllib.request.urlopen(f"http://127.0.0.1:{service.port}{path}", body) as response:
            return json.load(response)

    assert ask("/predict", b'{"text": "owl"}')["label"] == "owl"
    assert {each["item"]: each["label"] for each in ask("/items")} == {
        str(i): names[i % 3] for i in range(200)
    }
    assert len(ask("/items?limit=3")) == 3
    worst = ask("/teachers?limit=1")[0]
    assert (worst["id"], worst["accuracy"] < 0.1) == ("w0", True)
    assert {"truth": "cat", "label": "dog", "share": 1} in worst["confusions"]


def test_a_live_feed_outlasts_one_class_and_then_keeps_to_yes_and_no(tmp_path, kafka, spawn, cli):
    topic, state = kafka.topic(), tmp_path / "state"
    kafka.send(topic, relabelled(-1) * 34)
    service = start_service(spawn, kafka.url(topic), state, "--checkpoint-every", 0)
    service.reaches("labels_total", 10_200)
    assert metric(service.port, "class_labels_total") == 10_200
    assert "Every answer is the same" in service.log()
    assert (
        "mean no, so it can predict nothing" in cli("weights", "--state", state, check=False).stderr
    )
    kafka.send(topic, relabelled(1, 0, -1))
    service.reaches("labels_total", 10_400)
    assert stop(service)["rejected"] == 100
    assert [(r["position"], r["reason"]) for r in rejects(state)] == [
        (n, "unknown_label") for n in range(10_201, 10_500, 3)
    ]
