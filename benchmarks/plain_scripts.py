"""The plainest scripts that do the jobs of the command line, for `speed_files` to time.

Each runs as `python -m benchmarks.plain_scripts JOB KIND INPUT MODEL`, importing only what it uses.
"""

import csv
import json
import math
import pickle
import sys
from collections import defaultdict
from itertools import islice
from pathlib import Path

BATCH = 5000


def batches(records):
    records = iter(records)
    while batch := list(islice(records, BATCH)):
        yield batch


def cell_value(cell):
    """Raw numbers would wreck SGD, and a logarithm is the cheapest cure."""
    return math.log1p(float(cell)) / 5 if cell.isdigit() else cell


def table_records(file):
    for row in csv.DictReader(file):
        features = {k: cell_value(v) for k, v in row.items() if k not in ("teacher", "label")}
        yield {"label": int(row["label"]), "features": features, "row": row}


def search_records(file):
    shown, clicked = {}, set()
    for event in map(json.loads, file):
        if action := event.get("action_name"):
            attributes = event["event_attributes"]
            key = event["query_id"], attributes["object"]["object_id"]
            if action == "click":
                clicked.add(key)
            else:
                place = {"place": str(attributes["position"]["ordinal"])}
                shown[key] = attributes["object"]["object_detail"] | place
    for key, features in shown.items():
        yield {"label": int(key in clicked), "features": features}


def matrices(kind, path):
    """Yield each batch of records with its matrix."""
    if kind == "text":
        from sklearn.feature_extraction.text import HashingVectorizer

        field, hasher = "text", HashingVectorizer(ngram_range=(1, 2), binary=True)
    else:
        from sklearn.feature_extraction import FeatureHasher

        field, hasher = "features", FeatureHasher()
    read = {"csv": table_records, "ubi": search_records}.get(kind, lambda f: map(json.loads, f))
    with path.open(encoding="utf-8", newline="") as file:
        for batch in batches(read(file)):
            yield batch, hasher.transform([record[field] for record in batch])


def run(kind, path, model_path):
    from sklearn.linear_model import SGDClassifier

    model = SGDClassifier(loss="log_loss", alpha=1e-5)
    for batch, matrix in matrices(kind, path):
        model.partial_fit(matrix, [record["label"] for record in batch], classes=[0, 1])
    model_path.write_bytes(pickle.dumps(model))


def scored(kind, path, model_path):
    model = pickle.loads(model_path.read_bytes())
    for batch, matrix in matrices(kind, path):
        yield from zip(batch, model.predict_proba(matrix)[:, 1].tolist(), strict=True)


def predict(kind, path, model_path):
    for _, probability in scored(kind, path, model_path):
        print(json.dumps({"label": probability > 0.5, "probability": probability}))


def audit(kind, path, model_path):
    status = defaultdict(lambda: "good")
    writer = csv.writer(sys.stdout)
    for record, probability in scored(kind, path, model_path):
        row = record.get("row", record)
        row["probability"] = probability
        row["teacher_status"] = status[row["teacher"]]
        row["contradicted"] = (probability > 0.5) != record["label"]
        if kind == "csv":
            writer.writerow(row.values())
        else:
            print(json.dumps(row))


def vowpal_wabbit(kind, path, model_path):
    """Learn with its own parser and threads, from its own format."""
    from vowpalwabbit import Workspace

    Workspace(f"--quiet --loss_function logistic -b 20 -d {path} -f {model_path}").finish()


if __name__ == "__main__":
    job, kind, *paths = sys.argv[1:]
    {f.__name__: f for f in (run, predict, audit, vowpal_wabbit)}[job](kind, *map(Path, paths))
