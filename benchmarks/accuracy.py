"""Defaults on clean data, the real crowd, and how soon a sleeper is named.

python -m benchmarks.accuracy DATA
"""

import random
import sys
import warnings
from collections import defaultdict

import numpy as np
from river import datasets, evaluate, linear_model, metrics, preprocessing
from sklearn.metrics import roc_auc_score
from sklearn.svm import LinearSVC

from stream_svm import StreamSVM
from stream_svm.data.encoding import encode_records
from stream_svm.data.labels import Labels
from stream_svm.learner import Learner
from stream_svm.settings import Settings
from stream_svm.simulation.baselines import fit

from . import peers
from .datasets import LOADERS, read_records
from .timing import table
from .trials import SEEDS, trial


def tuned_liblinear(case):
    """Return the least test error over both losses and five costs."""
    X, test = peers.prepared(case.feed.data.X, case.test.X)
    return min(
        case.loss(LinearSVC(C=C, loss=loss).fit(X, case.feed.y).decision_function(test))
        for C in (0.1, 0.3, 1, 3, 10)
        for loss in ("hinge", "squared_hinge")
    )


def after_a_wild_value(case):
    model, feed = StreamSVM(), case.feed
    model.learn_one(dict.fromkeys(feed.data.X[[0]].indices.tolist()[:1], 1e30), True, "t0")
    model.learn_many(feed.data.X, feed.y, teacher=feed.ids)
    model.resolve()
    return case.loss_of(model)


def clean(sets):
    lines = []
    for name, data in sets.items():
        cases = [trial(data, "clean", seed) for seed in SEEDS]
        runs = [(c.loss_of(fit(c.feed)), after_a_wild_value(c), tuned_liblinear(c)) for c in cases]
        lines.append([name, *np.mean(runs, axis=0).round(2)])
    return table(["error, %", "ours", "after a 1e30", "tuned liblinear"], lines)


def progressive():
    def accuracy(make, stream):
        return 100 * evaluate.progressive_val_score(stream, make(), metrics.Accuracy()).get()

    def peer():
        return preprocessing.StandardScaler() | linear_model.LogisticRegression()

    lines = []
    for dataset in datasets.Bananas(), datasets.Phishing():
        rows = list(dataset)
        shuffles = [random.Random(1000 + seed).sample(rows, len(rows)) for seed in range(10)]
        for order, streams in ("as bundled", [rows]), ("10 shuffles", shuffles):
            means = [np.mean([accuracy(make, s) for s in streams]) for make in (StreamSVM, peer)]
            lines.append([f"{type(dataset).__name__}, {order}", *np.round(means, 2)])
    return table(["accuracy, %", "ours", "river"], lines)


def lies_until_named(feed):
    """Return for each sleeper how many lies it had told when it was first named."""
    ids, lies = feed.ids, feed.y != feed.data.y
    model, told, found, done = StreamSVM(), defaultdict(int), {}, 0
    for row in np.flatnonzero(lies):
        rows = slice(done, row + 1)
        model.learn_many(feed.data.X[rows], feed.y[rows], teacher=ids[rows])
        done, told[ids[row]] = row + 1, told[ids[row]] + 1
        found = {teacher.id: told[teacher.id] for teacher in model.suspects()} | found
        if found.keys() >= feed.liars:
            break
    return [found.get(liar, np.inf) for liar in feed.liars]


def sleepers(data):
    lines = []
    for share, title in (0.02, "1 of 50"), (0.4, "20 of 50"):
        feeds = [trial(data, "sleepers", seed, evil_share=share).feed for seed in SEEDS]
        delays = np.concatenate([lies_until_named(feed) for feed in feeds])
        lines.append([title, np.median(delays), delays.max()])
    return table(["sleepers on RCV1", "median lies until named", "most"], lines)


def crowd(folder):
    def encode(records):
        rows, _ = encode_records([None] * len(records), [r["text"] for r in records])
        return rows, np.array([r["label"] == 1 for r in records])

    records, learner = read_records(folder, "crowd_sentiment"), Learner(Settings())
    learner.learn(Labels(*encode(records), [r["teacher"] for r in records]))
    learner.resolve()
    snapshot, right = learner.snapshot(), defaultdict(list)
    for record in records:
        right[record["teacher"]].append(record["label"] == record["gold"])
    regulars = [teacher for teacher in snapshot.teachers() if teacher.labels >= 20]
    poor = [np.mean(right[teacher.id]) < 0.65 for teacher in regulars]
    rows, gold = encode(read_records(folder, "crowd_sentiment_heldout"))
    figures = {
        "AUC of suspicion": f"{roc_auc_score(poor, [t.suspicion for t in regulars]):.3f}",
        "named": len(snapshot.suspects()),
        "w193": snapshot.teacher("w193").status,
        "best named worker": f"{max(np.mean(right[t.id]) for t in snapshot.suspects()):.1%}",
        "held-out error": f"{np.mean((snapshot.model.logits(rows)[:, 0] > 0) != gold):.2%}",
    }
    return table(figures, [figures.values()])


def main(folder):
    warnings.simplefilter("ignore")
    sets = {name: load(folder) for name, load in LOADERS.items()}
    print(crowd(folder), progressive(), sleepers(sets["RCV1"]), clean(sets), sep="\n")


if __name__ == "__main__":
    main(sys.argv[1])
