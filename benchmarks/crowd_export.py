"""A real crowd export: whom it names in any order, held-out error, and `audit` against a vote."""

import argparse
import csv
import gzip
import json
import random
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import mean

from benchmarks.files_support import command, learn, read_lines, write_lines
from benchmarks.timing import table

OPTIONS = (
    *("--teacher", "annotator_id", "--label", "answer", "--positive", "0"),
    *("--text", "task", "--item", "task_id", "--ignore", "ground_truth"),
)


def read_gzip(path, parse):
    with gzip.open(path, "rt", encoding="utf-8", newline="") as file:
        return list(parse(file))


def write_table(path, rows):
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return path


def orders(rows, teacher, label):
    return {
        "as published": rows,
        "shuffled": random.Random(0).sample(rows, len(rows)),
        "by worker": sorted(rows, key=lambda row: row[teacher]),
        "by answer": sorted(rows, key=lambda row: row[label]),
    }


def held_out_error(data, state):
    source = data / "crowd_sentiment_heldout.jsonl.gz"
    answers = read_lines(
        command("predict", source, "--state", state, out=state.with_suffix(".out"))
    )
    truth = read_gzip(source, lambda file: map(json.loads, file))
    return mean(a["label"] != bool(t["label"]) for a, t in zip(answers, truth, strict=True))


def compare_orders(data, folder, title, files, options):
    rows, first = [], None
    for number, (order, path) in enumerate(files.items()):
        state = folder / f"{path.suffix[1:]}{number}"
        named = {name.removeprefix("w") for name in learn(path, state, *options)["suspects"]}
        first = named if first is None else first
        error = f"{held_out_error(data, state):.2%}"
        rows.append([order, error, len(named), "193" in named, len(named ^ first)])
    header = [title, "held-out error", "suspects", "193 named", "differences from the first"]
    print(table(header, rows))


def compare_audit(source, state):
    out = command("audit", source, "--state", state, out=state.with_suffix(".audit"))
    by_item = defaultdict(list)
    with out.open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            by_item[row["task_id"]].append(row)
    vote, audit = [], []
    for rows in by_item.values():
        truth, share = rows[0]["ground_truth"] == "0", mean(row["answer"] == "0" for row in rows)
        vote.append(0.5 if share == 0.5 else (share > 0.5) == truth)  # a tie is a coin's toss
        audit.append((float(rows[0]["probability"]) > 0.5) == truth)
    results = [["majority vote", f"{mean(vote):.2%}"], ["audit", f"{mean(audit):.2%}"]]
    print(table([f"of {len(by_item):,} items", "right"], results))


def main(data, folder):
    rows = read_gzip(data / "crowd_sentiment_export.csv.gz", csv.DictReader)
    tables = {
        order: write_table(folder / f"{order}.csv", ordered)
        for order, ordered in orders(rows, "annotator_id", "answer").items()
    }
    compare_orders(data, folder, "CSV export", tables, OPTIONS)
    compare_audit(tables["as published"], folder / "csv0")
    records = read_gzip(data / "crowd_sentiment.jsonl.gz", lambda file: map(json.loads, file))
    natives = {
        order: write_lines(folder / f"{order}.jsonl", ordered)
        for order, ordered in orders(records, "teacher", "label").items()
    }
    compare_orders(data, folder, "native records, no options", natives, ())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    with tempfile.TemporaryDirectory() as scratch:
        main(parser.parse_args().data, Path(scratch))
