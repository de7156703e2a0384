"""A labelling team's exports, in the shapes that they come in. w0 gives the opposite answer."""

import csv
import io
import json
import random
from itertools import groupby

import openpyxl
import pandas as pd
import pytest
from stream_svm.connectors.formats.table.containers import Workbook
from stream_svm.connectors.sources.files import mixing, piles

from tests.formats.reading import Learned
from tests.service.feeds import learn

WORDS = {"yes": ["fine", "warm", "sharp"], "no": ["dull", "poor", "crude"]}


def votes(count=90):
    rng = random.Random(0)
    for task in range(count):
        truth, other = rng.sample(sorted(WORDS), 2)
        text = " ".join(rng.choices([*WORDS[truth], "film", "plot"], k=6))
        for worker in rng.sample(range(6), 4):
            label = other if worker == 0 or rng.random() < 0.04 else truth
            yield {"worker": f"w{worker}", "task": f"i{task}", "text": text, "label": label}, truth


ROWS = [row for row, _ in votes()]
TRUTH = {row["task"]: truth for row, truth in votes()}
RIGHT = {"labels": 360, "teachers": 6, "suspects": ["w0"]}


def table(path, rows, header=True, **dialect):
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list({name: 0 for row in rows for name in row}), **dialect)
        writer.writerows([dict(zip(writer.fieldnames, writer.fieldnames, strict=True))] * header)
        writer.writerows(rows)
    return path


def renamed(**names):
    return [{new: row[old] for old, new in names.items()} for row in ROWS]


def found(tmp_path, *arguments):
    summary = learn(arguments[0], tmp_path / "state", *arguments[1:])
    return {name: summary[name] for name in RIGHT}


def parsed(done):
    return list(csv.DictReader(io.StringIO(done.stdout)))


@pytest.mark.parametrize(
    "rows",
    [
        ROWS,
        renamed(worker="Annotator ID", task="question_id", label="Response"),
        [row | {"worker_email": row["worker"] + "@example.org", "user": "a"} for row in ROWS],
        [
            {"HITId": row["task"], "WorkerId": row["worker"], "Input.text": row["text"]}
            | {"Answer.form": json.dumps([{"mood": {w: w == row["label"] for w in WORDS}}])}
            for row in ROWS
        ],
    ],
    ids=["plain", "votes alone", "weaker names", "a form in a cell"],
)
def test_columns_are_found_by_their_usual_names(tmp_path, rows):
    assert found(tmp_path, table(tmp_path / "a.csv", rows)) == RIGHT


def test_fields_of_json_are_found_too(tmp_path):
    (tmp_path / "a.json").write_text(json.dumps(renamed(worker="rater", task="unit", label="vote")))
    assert found(tmp_path, tmp_path / "a.json") == RIGHT


def test_a_name_to_the_letter_wins_over_another_case(tmp_path):
    rows = [
        row | {"id": n} for n, row in enumerate(renamed(worker="worker", task="ID", label="label"))
    ]
    assert found(tmp_path, table(tmp_path / "a.csv", rows), "--item", "ID") == RIGHT


def test_a_table_with_no_header(tmp_path):
    path = table(tmp_path / "a.txt", ROWS, header=False, delimiter="\t")
    assert found(tmp_path, path, "--columns", "teacher,item,text,label") == RIGHT


def test_a_file_for_each_teacher(tmp_path):
    by_worker = {row["worker"]: [] for row in ROWS}
    for row in ROWS:
        by_worker[row["worker"]].append({name: row[name] for name in ("task", "text", "label")})
    paths = [table(tmp_path / f"{name}.csv", rows) for name, rows in by_worker.items()]
    assert found(tmp_path, *paths) == RIGHT


@pytest.mark.parametrize("kept", [("task", "text"), ("text",)])
def test_a_column_for_each_teacher(tmp_path, kept):
    wide = {row["task"]: {name: row[name] for name in kept} for row in ROWS}
    for row in ROWS:
        wide[row["task"]][row["worker"]] = row["label"]
    path = table(tmp_path / "a.csv", list(wide.values()), delimiter=";")
    assert found(tmp_path, path, "--label", "w*") == RIGHT


def test_label_studio_nests_the_votes_in_their_task(tmp_path):
    tasks = {
        r["task"]: {"id": r["task"], "data": {"text": r["text"]}, "annotations": []} for r in ROWS
    }
    for row in ROWS:
        result = {"from_name": "mood", "type": "choices", "value": {"choices": [row["label"]]}}
        given = {"completed_by": {"id": row["worker"]}, "result": [result]}
        tasks[row["task"]]["annotations"] += [given, given | {"was_cancelled": True}]
    (tmp_path / "a.json").write_text(json.dumps(list(tasks.values()), indent=1))
    assert found(tmp_path, tmp_path / "a.json") == RIGHT


def test_a_vote_in_two_exports_counts_once_and_a_repeat_in_one_counts_twice(tmp_path):
    first, second = table(tmp_path / "a.csv", ROWS[:250]), table(tmp_path / "b.csv", ROWS[:99:-1])
    assert found(tmp_path, first, second) == RIGHT
    assert found(tmp_path, table(tmp_path / "c.csv", ROWS[50:150])) == RIGHT
    assert learn(table(tmp_path / "d.csv", ROWS * 2), tmp_path / "other")["labels"] == 720


LEAKS = {
    "ref": (lambda n, row: f"R{n * 7919:x}z", "differs on every row"),
    "seconds": (lambda n, row: n % 17, "varies within an item"),
    "city": (lambda n, row: "ab"[row["worker"] < "w3"], "follows the teacher"),
    "code": (lambda n, row: f"A{len(row['label'])}", "copies the answer"),
    "Input.true_label": (lambda n, row: TRUTH[row["task"]], "copies the answer"),
}


@pytest.mark.parametrize("name", LEAKS)
def test_a_column_that_describes_no_item_is_left_out(tmp_path, cli, name):
    cell, why = LEAKS[name]
    path = table(tmp_path / "a.csv", [row | {name: cell(n, row)} for n, row in enumerate(ROWS)])
    done = cli("items", path, "--csv")
    assert f"{name} ({why})" in done.stderr
    assert done.stdout == cli("items", table(tmp_path / "clean.csv", ROWS), "--csv").stdout
    assert why not in cli("run", path, "--dry-run", "--feature", name).stdout


def test_items_needs_no_state_and_puts_the_least_sure_first(tmp_path, cli):
    names = {"yes": "=Good", "no": "Bad"}
    rows = [row | {"label": names[row["label"]]} for row in ROWS]
    paths = table(tmp_path / "a.csv", rows[:200]), table(tmp_path / "b.csv", rows[100:])
    items = json.loads(cli("items", *paths, "--json").stdout)
    assert {item["item"]: item["label"] for item in items} == {
        i: names[t] for i, t in TRUTH.items()
    }
    assert items == sorted(items, key=lambda item: item["probability"])
    assert {item["votes"] for item in items} == {4}
    assert {row["label"] for row in parsed(cli("items", *paths, "--csv"))} == {"'=Good", "Bad"}
    lines = cli("items", "-", "--format", "csv", "--limit", 2, stdin=paths[0].read_text()).stdout
    assert [len(line.split()) for line in lines.splitlines()] == [4, 4, 4]
    audited = parsed(cli("audit", *paths))
    assert len(audited) == 460
    for row in audited:
        is_wrong = row["label"] != row["best_label"]
        assert (row["contradicted"] == "true") == is_wrong == (float(row["probability"]) < 0.5)
    cli("report", *paths, "--out", tmp_path / "report.html")
    assert "1 of 6 teachers is suspect" in (tmp_path / "report.html").read_text()
    assert {path.name for path in tmp_path.iterdir()} == {"a.csv", "b.csv", "report.html"}


def test_known_answers_count_only_when_they_are_named(tmp_path, cli):
    opposite = {"yes": "no", "no": "yes"}
    rows = [r | {"gold": opposite[TRUTH[r["task"]]] * (r["task"] == "i3")} for r in ROWS]
    path = table(tmp_path / "a.csv", rows)
    plain, gold = (
        next(row for row in parsed(cli("items", path, "--csv", *more)) if row["item"] == "i3")
        for more in ((), ("--gold", "gold"))
    )
    assert plain["label"] == str(TRUTH["i3"] == "yes").lower() != gold["label"]
    assert float(gold["probability"]) == 1


def test_items_says_when_no_label_names_one(tmp_path, cli):
    path = table(tmp_path / "a.csv", renamed(worker="worker", text="text", label="label"))
    assert "--item" in cli("items", path, check=False).stderr


def as_workbook(frame, path):
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"note": ["see the other sheet"]}).to_excel(book, sheet_name="About")
        frame.to_excel(book, sheet_name="Votes", index=False, startrow=2)
        book.sheets["Votes"]["A1"] = "Votes of March"


@pytest.mark.parametrize(
    ("name", "save", "load"),
    [("a.xlsx", as_workbook, pd.read_excel), ("a.pq", pd.DataFrame.to_parquet, pd.read_parquet)],
)
def test_workbooks_and_parquet_read_as_csv_does_and_come_back_in_kind(
    tmp_path, cli, name, save, load
):
    frame, path = pd.DataFrame(ROWS), tmp_path / name
    frame["size"], frame["zone"] = frame.task.str[1:].astype(int) / 4, "0" + frame.task.str[1]
    frame["task"] = frame.task.str[1:].astype(int)
    save(frame.assign(seen_at=pd.Timestamp("2025-03-01 10:00")), path)
    frame.to_csv(tmp_path / "a.csv", index=False)
    assert found(tmp_path, path) == RIGHT
    expected = cli("items", tmp_path / "a.csv", "--json").stdout
    assert cli("items", path, "--json").stdout == expected

    def result(command):
        return load(io.BytesIO(cli(command, path).stdout.encode(errors="surrogateescape")))

    assert result("items").probability.tolist() == [i["probability"] for i in json.loads(expected)]
    audited, kept = result("audit"), ["worker", "task", "text", "label", "size"]
    assert audited[kept].to_dict("list") == frame[kept].to_dict("list")
    assert audited.contradicted[frame.worker == "w0"].all()
    path.write_bytes(path.read_bytes()[:2000])
    assert "is no whole" in cli("items", path, check=False).stderr


def test_text_in_a_workbook_is_no_formula():
    Workbook().write(["a"], [["=1+1"], ["007"]], out := io.BytesIO())
    cells = [row[0] for row in openpyxl.load_workbook(out).active][1:]
    assert [(cell.value, cell.data_type) for cell in cells] == [("=1+1", "s"), ("007", "s")]


def test_a_long_export_waits_on_disk_and_keeps_each_items_votes_together(tmp_path, monkeypatch):
    def order(rows, batches=None):
        path, learned = table(tmp_path / "a.csv", rows), Learned()
        if batches:
            learned.run(path, batches=batches)
        return learned.run(path).items, learned.labels

    in_memory = order(ROWS * 2)
    monkeypatch.setattr(piles, "HELD_BYTES", 1000)
    assert order(ROWS[::-1] * 2) == order(ROWS * 2, batches=40) == in_memory
    assert len(list(groupby(in_memory[0]))) > 600
    monkeypatch.setattr(mixing, "LONG_EXPORT", 100)
    assert order(ROWS) == order(ROWS[::-1])
    assert len(list(groupby(order(ROWS)[0]))) == 90
