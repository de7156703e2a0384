"""The command line against plain scripts, each timed as a whole process, start-up included."""

import argparse
import csv
import gzip
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

import msgspec
import numpy as np

from benchmarks.timing import table
from stream_svm.simulation.clicks import SHOWN, simulate_clicks

OURS = [sys.executable, "-m", "stream_svm.connectors"]
PLAIN = [sys.executable, "-m", "benchmarks.plain_scripts"]
VW = "Vowpal Wabbit, own format"
TEACHERS = 200
HELD_OUT = 2000
SMALL = 5000
LARGE = {"jsonl": 500_000, "csv": 200_000, "text": 200_000, "ubi": 200_000}
KINDS = {"jsonl": "JSON lines, 50 features", "csv": "CSV", "text": "text", "ubi": "UBI"}
JOBS = {"jsonl": ("run", "predict", "audit"), "csv": ("run", "predict", "audit")}


def sparse_records(count, seed):
    """Yield records of 50 out of 5,000 named features, labelled by one noisy linear rule."""
    names = np.array([f"f{i}" for i in range(5000)], object)
    truth = np.random.default_rng(0).normal(size=len(names))
    rng = np.random.default_rng(seed)
    for start in range(0, count, 10_000):
        size = min(10_000, count - start)
        columns = rng.integers(100, size=(size, 50)) + 100 * np.arange(50)
        values = (rng.random((size, 50)) / 4).round(4)
        labels = (truth[columns] * values).sum(axis=1) + rng.normal(0, 0.1, size) > 0
        for label, keys, row in zip(labels, names[columns].tolist(), values.tolist(), strict=True):
            yield {"label": int(label), "features": dict(zip(keys, row, strict=True))}


def real_records(path, count):
    """Return training records, repeated as often as needed, and others that are held out."""
    with gzip.open(path) as file:
        records = [json.loads(line) for line in file]
    return islice(cycle(records[HELD_OUT:]), count), records[:HELD_OUT]


def signed(records):
    rng = np.random.default_rng(1)
    return ({"teacher": f"t{int(rng.random() * TEACHERS)}", **record} for record in records)


def write_json(path, records):
    with path.open("wb") as file:
        file.writelines(msgspec.json.encode(record) + b"\n" for record in records)


def write_csv(path, records):
    """Adult's one-hot names, such as sex=Female, become cells again."""
    rows = (
        {"teacher": record["teacher"], "label": record["label"]}
        | dict(k.split("=", 1) if "=" in k else (k, v) for k, v in record["features"].items())
        for record in records
    )
    first = list(islice(rows, 100))
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list({name: None for row in first for name in row}))
        writer.writeheader()
        writer.writerows(first)
        writer.writerows(rows)


def write_vw(path, source):
    with source.open("rb") as lines, path.open("w") as file:
        for record in map(msgspec.json.decode, lines):
            features = msgspec.json.encode(record["features"]).decode()[1:-1]
            features = features.replace('"', "").replace(",", " ")
            file.write(f"{2 * record['label'] - 1} | {features}\n")


def prepare(kind, count, data, folder):
    """Write the input and a held-out file. Return their paths and the held-out labels."""
    suffix, write = (".csv", write_csv) if kind == "csv" else (".jsonl", write_json)
    source, held_out = folder / f"input{suffix}", folder / f"held-out{suffix}"
    if kind == "ubi":
        write(source, simulate_clicks(count // SHOWN).records())
        return source, None, None
    if kind == "jsonl":
        train, test = sparse_records(count, seed=1), list(sparse_records(HELD_OUT, seed=2))
    else:
        name = "adult" if kind == "csv" else "sentence_polarity"
        train, test = real_records(data / f"{name}.jsonl.gz", count)
    write(source, signed(train))
    write(held_out, signed(test))
    return source, held_out, [bool(record["label"]) for record in test]


def measure(command, out):
    """Return a process's wall seconds, CPU seconds and peak megabytes."""
    with out.open("wb") as stdout, out.with_suffix(".log").open("wb") as stderr:
        start = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), stdout=stdout, stderr=stderr)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise SystemExit(out.with_suffix(".log").read_text())
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def commands(job, kind, source, folder):
    return {
        "stream-svm": [*OURS, job, source, "--state", folder / "state"],
        "plain script": [*PLAIN, job, kind, source, folder / "model.pickle"],
    }


def errors(kind, held_out, truth, folder):
    found = {}
    for name, command in commands("predict", kind, held_out, folder).items():
        measure(command, folder / "out")
        answers = [json.loads(line)["label"] for line in (folder / "out").read_text().splitlines()]
        found[name] = f"{np.mean(np.array(answers) != truth):.1%}"
    return found


def vw_error(held_out, truth, folder):
    from vowpalwabbit import Workspace

    write_vw(folder / "held-out.vw", held_out)
    model = Workspace(f"--quiet -t -i {folder / 'model.vw'}")
    answers = [
        model.predict(line) > 0 for line in (folder / "held-out.vw").read_text().splitlines()
    ]
    return f"{np.mean(np.array(answers) != truth):.1%}"


def race_processes(contestants, folder, rounds, *, fresh):
    runs = {name: [] for name in contestants}
    for _ in range(rounds):
        if fresh:
            shutil.rmtree(folder / "state", ignore_errors=True)
        for name, command in contestants.items():
            runs[name].append(measure(command, folder / "out"))
    return {name: list(map(statistics.median, zip(*runs[name], strict=True))) for name in runs}


def compare(kind, count, data, folder, rounds):
    """Yield a row of the table for each job and contestant."""
    source, held_out, truth = prepare(kind, count, data, folder)
    for job in JOBS.get(kind, ("run",)):
        contestants = commands(job, kind, source, folder)
        if (job, kind) == ("run", "jsonl"):
            write_vw(folder / "input.vw", source)
            files = folder / "input.vw", folder / "model.vw"
            contestants[VW] = [*PLAIN, "vowpal_wabbit", kind, *files]
        results = race_processes(contestants, folder, rounds, fresh=job == "run")
        error = errors(kind, held_out, truth, folder) if job == "run" and truth else {}
        if VW in contestants:
            error[VW] = vw_error(held_out, truth, folder)
        our_wall, our_cpu, _ = results["stream-svm"]
        for name, (wall, cpu, peak) in results.items():
            lead = "" if name == "stream-svm" else f"{wall / our_wall:.2f}× ({cpu / our_cpu:.2f}×)"
            figures = [f"{wall:.2f}", f"{cpu:.2f}", f"{peak:.0f}", error.get(name, ""), lead]
            yield [f"`{job}`, {KINDS[kind]}", f"{count:,}", name, *figures]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--labels", type=int, nargs="+", help="default: a small and a large size")
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=list(KINDS))
    parser.add_argument("--rounds", type=int, default=1)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:  # so that no timed run has to compile
        list(compare("text", SMALL, arguments.data, Path(scratch), rounds=1))
    rows = []
    for kind in arguments.kinds:
        for count in arguments.labels or (SMALL, LARGE[kind]):
            with tempfile.TemporaryDirectory() as scratch:
                rows += compare(kind, count, arguments.data, Path(scratch), arguments.rounds)
    header = ["work", "labels", "by", "wall s", "CPU s", "peak MB", "error", "our speed (by CPU)"]
    print(table(header, rows))
