"""The Python interfaces beside their peers, on default settings with the window full.

python -m benchmarks.speed_python DATA [--parts one many growth trust pauses]

Every model first learns a lap of labels. Then the contestants take turns for three more laps.
"""

import argparse
import multiprocessing
import resource
import time
from functools import partial
from itertools import cycle
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import vowpalwabbit
from river import linear_model, preprocessing
from sklearn.linear_model import SGDClassifier

from stream_svm import StreamSVM, review
from stream_svm._native.arrays import edited
from stream_svm.simulation.data import make_dataset
from stream_svm.trust.assessment import Assessment
from stream_svm.trust.hypothesis import JUDGED

from .datasets import rcv1, split
from .timing import race, table

LAP = 200_000
HEADER = ["work", "by", "wall, µs", "CPU, µs", "our speed", "peak MB", "error, %"]
RNG = np.random.default_rng(0)


class Wabbit:
    """Vowpal Wabbit behind river's two methods."""

    def __init__(self):
        self.vw = vowpalwabbit.Workspace("--quiet --loss_function logistic --link logistic")

    def learn_one(self, x, y):
        example = self.vw.example({"f": x})
        example.set_label_string("1" if y else "-1")
        self.vw.learn(example)
        self.vw.finish_example(example)

    def predict_proba_one(self, x):
        example = self.vw.example({"f": x})
        p = self.vw.predict(example)
        self.vw.finish_example(example)
        return {False: 1 - p, True: p}


def scaled_regression():
    return preprocessing.StandardScaler() | linear_model.LogisticRegression()


def teachers(count=100, labels=LAP):
    return [f"t{number}" for number in RNG.integers(count, size=labels)]


def dense(count):
    """Ten raw columns of different sizes, and labels with some noise."""
    standard = RNG.normal(size=(count, 10))
    y = standard @ np.linspace(-1, 1, 10) + RNG.normal(size=count) > 0
    return pd.DataFrame(standard * np.arange(1, 11) + 3).add_prefix("x"), y


def peak_megabytes(make, lap):
    """Return how far memory grows while a forked copy of this process learns three laps."""

    def measure():
        before = int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()
        model = make()
        for _ in range(3):
            lap(model)
        results.put(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 - before)

    context = multiprocessing.get_context("fork")
    results = context.SimpleQueue()
    child = context.Process(target=measure)
    child.start()
    child.join()
    return f"{max(results.get(), 0) / 1e6:.0f}"


def lines(work, timings, count, memory=None, errors=None):
    return [
        [
            work, name, f"{t.wall / count * 1e6:.2f}", f"{t.cpu / count * 1e6:.2f}",
            "" if name == "ours" else f"{t.wall / timings['ours'].wall:.2f}×",
            (memory or {}).get(name, ""), f"{100 * errors[name]:.1f}" if errors else "",
        ]
        for name, t in timings.items()
    ]  # fmt: skip


def contest(names, makers, lap, predict, mistakes):
    """Time learning and then predicting. `lap` and `predict` each handle LAP rows."""
    models = {name: make() for name, make in makers.items()}
    for model in models.values():
        lap(model)
    learning = race({name: partial(lap, model) for name, model in models.items()})
    predicting = race({name: partial(predict, model) for name, model in models.items()})
    memory = {name: peak_megabytes(make, lap) for name, make in makers.items()}
    errors = {name: mistakes(model) for name, model in models.items()}
    return lines(names[0], learning, LAP, memory, errors) + lines(names[1], predicting, LAP)


def one_by_one(kind, makers, rows, y, test_rows, test_y):
    y, ids = y.tolist(), teachers()

    def lap(model):
        if isinstance(model, StreamSVM):
            for x, label, teacher in zip(rows, y, ids, strict=True):
                model.learn_one(x, label, teacher=teacher)
        else:
            for x, label in zip(rows, y, strict=True):
                model.learn_one(x, label)

    def predict(model):
        for x in rows:
            model.predict_proba_one(x)

    def mistakes(model):
        return np.mean([model.predict_proba_one(x)[True] > 0.5 for x in test_rows] != test_y)

    names = f"`learn_one`, {kind}", f"`predict_proba_one`, {kind}"
    return contest(names, {"ours": StreamSVM, **makers}, lap, predict, mistakes)


def one(train, test):
    distinct, again = list(train.dicts()), np.arange(LAP) % len(train.y)
    peers = {"river": linear_model.LogisticRegression, "Vowpal Wabbit": Wabbit}
    rows = [distinct[i] for i in again]
    found = one_by_one("RCV1", peers, rows, train.y[again], list(test.dicts()), test.y)
    (X, y), (test_X, test_y) = dense(LAP), dense(10_000)
    rows, test_rows = X.to_dict("records"), test_X.to_dict("records")
    return found + one_by_one("dense", {"river": scaled_regression}, rows, y, test_rows, test_y)


def in_batches(kind, peer, X, y, size, test_X, test_y):
    ids, labels = teachers(), pd.Series(y) if isinstance(X, pd.DataFrame) else y
    batches = [
        (X[i : i + size], labels[i : i + size], ids[i : i + size]) for i in range(0, LAP, size)
    ]

    def lap(model):
        for X, y, teacher in batches:
            if isinstance(model, StreamSVM):
                model.learn_many(X, y, teacher=teacher)
            elif isinstance(model, SGDClassifier):
                model.partial_fit(X, y, classes=[False, True])
            else:
                model.learn_many(X, y)

    def classify(model, X):
        return model.predict(X) if isinstance(model, SGDClassifier) else model.predict_many(X)

    return contest(
        (f"`learn_many`, {kind} of {size:,}", f"`predict_many`, {kind} of {size:,}"),
        {"ours": StreamSVM, **peer},
        lap,
        lambda model: [classify(model, X) for X, _, _ in batches],
        lambda model: np.mean(np.asarray(classify(model, test_X)) != test_y),
    )


def many(train, test):
    found, frames, again = (
        [],
        (*dense(LAP), *dense(10_000)),
        train.take(np.arange(LAP) % len(train.y)),
    )
    for size in 100, 1000, 20_000:
        found += in_batches(
            "DataFrame", {"river": scaled_regression}, *frames[:2], size, *frames[2:]
        )
    for size in 1000, 20_000:
        found += in_batches("CSR", {"SGD": SGDClassifier}, again.X, again.y, size, test.X, test.y)
    return found


def growth(*_):
    """The cost of a label as teachers and the window grow."""
    labels = 1_000_000
    data = make_dataset(labels)
    rows, y = list(data.dicts()), data.y.tolist()
    few, crowd = teachers(100, labels), teachers(1_000_000, labels)
    cases = {
        "ours": (StreamSVM(), few),
        "a million teachers": (StreamSVM(), crowd),
        "a window of a million": (StreamSVM(window=labels), few),
    }

    def lap(model, ids):
        for x, label, teacher in zip(rows, y, ids, strict=True):
            model.learn_one(x, label, teacher=teacher)

    for case in cases.values():
        lap(*case)
    timings = race({name: partial(lap, *case) for name, case in cases.items()})
    return lines("`learn_one`, 25 words", timings, labels)


def trust(train, _):
    """The cost of a label when reviews assess the teachers, and when they trust everyone."""
    again, ids = train.take(np.arange(LAP) % len(train.y)), teachers()
    distinct, y = list(train.dicts()), again.y.tolist()

    def trusting(window, beliefs):
        labels = edited(np.zeros(len(window.c), JUDGED), honesty=1, trust=1, side=window.side)
        return Assessment(beliefs, 0, labels, np.ones(len(labels)), np.zeros(0, int), 0.5, 1)

    def singly(model):
        for x, label, teacher in zip(cycle(distinct), y, ids):
            model.learn_one(x, label, teacher=teacher)

    def unassessed(lap, model):
        with mock.patch.object(review, "assess", trusting):
            lap(model)

    found = []
    laps = {"`learn_one`": singly, "`learn_many`": lambda m: m.learn_many(again.X, again.y, ids)}
    for work, lap in laps.items():
        turns = {
            "ours": partial(lap, StreamSVM()),
            "no assessment": partial(unassessed, lap, StreamSVM()),
        }
        race(turns, rounds=1)
        found += lines(f"{work}, RCV1", race(turns), LAP)
    return found


def pauses(train, _):
    rows, y, model = list(train.dicts()), train.y.tolist(), StreamSVM()
    seconds = np.empty(4 * LAP)
    for i, teacher in enumerate(teachers(labels=len(seconds))):
        x, label, start = rows[i % len(rows)], y[i % len(rows)], time.perf_counter()
        model.learn_one(x, label, teacher=teacher)
        seconds[i] = time.perf_counter() - start
    quantiles = zip(
        ("p50", "p99.9", "maximum"), np.quantile(seconds[LAP:], [0.5, 0.999, 1]), strict=True
    )
    return [["`learn_one`, RCV1", name, f"{s * 1e6:,.1f}", "", "", "", ""] for name, s in quantiles]


def main():
    parts = {part.__name__: part for part in (one, many, growth, trust, pauses)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--parts", nargs="+", default=list(parts), choices=parts)
    options = parser.parse_args()
    train, test = split(rcv1(options.data), 0)
    for name in options.parts:
        print(table(HEADER, parts[name](train, test)), flush=True)


if __name__ == "__main__":
    main()
