"""Real crowds: `items` and the teachers' accuracies, beside crowd-kit and cleanlab.

python -m benchmarks.crowds DATA [votes] [features] [attacks]
"""

import gzip
import json
import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from cleanlab.multiannotator import get_label_quality_multiannotator
from crowdkit.aggregation import MACE, DawidSkene, MajorityVote
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_predict
from sklearn.preprocessing import StandardScaler

from stream_svm import StreamSVM
from stream_svm.simulation.baselines import PLAIN

from .datasets import LOADERS, split
from .timing import table

SEEDS = range(3)  # the defaults were chosen on seeds from 100
PEERS = {
    "majority": MajorityVote,
    "Dawid–Skene": lambda: DawidSkene(n_iter=100),
    "MACE": lambda: MACE(n_restarts=3, random_state=0),
}


def timed(work, *arguments):
    began = time.perf_counter()
    return work(*arguments), time.perf_counter() - began


def learned(votes, X=None, text=None, known=()):
    """`votes` has the columns task, worker and label, and `X` and `text` go by task."""
    votes, model = votes.sample(frac=1, random_state=0), StreamSVM()
    for item, label in known:
        model.know(item, label)
    item = votes.task.to_numpy()
    X, text = (None if each is None else each[item] for each in (X, text))
    model.learn_many(X, votes.label, teacher=votes.worker, item=item, text=text)
    model.resolve()
    return model


def ours(votes, X=None, text=None):
    model = learned(votes, X, text)
    return model, pd.DataFrame(map(vars, model.items())).astype({"id": int}).set_index("id")


def right(answers, truth):
    shared = truth.index.intersection(answers.index)
    return 100 * np.mean(answers[shared] == truth[shared])


def worker_aucs(votes, truth, model, peer):
    """For finding the worst fifth of those with ten votes or more that can be checked."""
    checked = votes[votes.task.isin(truth.index)]
    scores = (
        (checked.label == checked.task.map(truth)).groupby(checked.worker).agg(["mean", "size"])
    )
    true = scores["mean"][scores["size"] >= 10]
    own = pd.Series({int(teacher.id): teacher.accuracy for teacher in model.teachers()})
    chances = peer.probas_.stack().loc[list(zip(votes.task, votes.label, strict=True))]
    theirs = chances.groupby(votes.worker.to_numpy()).mean()
    return [roc_auc_score(true <= true.quantile(0.2), -each[true.index]) for each in (own, theirs)]


def votes_alone(data):
    rows, seconds = {}, []
    for path in sorted((data / "crowd_votes").glob("*_votes.csv.gz"), key=lambda p: p.name.lower()):
        votes = pd.read_csv(path).rename(columns={"item": "task"})
        truth = pd.read_csv(str(path).replace("_votes.csv", "_truth.csv"), index_col=0).iloc[:, 0]
        if not rows:
            ours(votes), ours(votes.assign(label=votes.label % 2))  # to load the kernels
        fits = [timed(peer().fit, votes) for peer in PEERS.values()]
        (model, items), own = timed(ours, votes)
        seconds.append([*(each for _, each in fits), own])
        shares = [right(each, truth) for each in (*(fit.labels_ for fit, _ in fits), items.label)]
        sure = 100 * items.probability[truth.index.intersection(items.index)].mean()
        aucs = worker_aucs(votes, truth, model, fits[1][0])
        rows[path.name.removesuffix("_votes.csv.gz")] = [*shares, sure, *aucs]
    rows["mean"] = np.mean(list(rows.values()), axis=0)
    lines = [
        [n, *(f"{x:.1f}" for x in r[:5]), *(f"{x:.3f}" for x in r[5:])] for n, r in rows.items()
    ]
    lines.append(["seconds in all", *(f"{s:.1f}" for s in np.sum(seconds, axis=0)), "", "", ""])
    print(
        table(
            ["crowd", *PEERS, "ours", "our mean probability", "AUC, ours", "AUC, Dawid–Skene"],
            lines,
        )
    )


def read_crowd(data, name):
    """Return the votes, and the first record of each task."""
    with gzip.open(data / f"{name}.jsonl.gz") as lines:
        records = pd.DataFrame(map(json.loads, lines))
    classes = pd.factorize(pd.concat([records.label, records.gold]))[0].reshape(2, -1)
    task, worker = (pd.factorize(records[name])[0] for name in ("item", "teacher"))
    records = records.assign(task=task, worker=worker, label=classes[0], gold=classes[1])
    return records[["task", "worker", "label"]], records.groupby("task").first()


def crowdlab(votes, X, costs, truth):
    """Over logistic regression, cross-validated on the majority, at the cost that does best."""
    wide = votes.pivot_table("label", "task", "worker", "last")
    if votes.task.is_unique:  # it refuses to run unless some item has a second vote
        wide.iloc[0, :2] = wide.iloc[0].max()
    majority, found = MajorityVote().fit_predict(votes)[wide.index], []
    for C in costs:
        model = LogisticRegression(C=C, max_iter=1000)
        chances = cross_val_predict(model, X, majority, method="predict_proba")
        result = get_label_quality_multiannotator(wide, chances, verbose=False)
        found.append(right(result["label_quality"].consensus_label, truth))
    return max(found)


def with_features(data):
    votes, songs = read_crowd(data, "crowd_music")
    X = pd.DataFrame(list(songs.features)).to_numpy()
    cases = {"music": (votes, songs.gold, {"X": X}, StandardScaler().fit_transform(X))}
    folds = [np.random.default_rng(seed).permutation(len(X)) % 5 for seed in SEEDS]
    unseen = [
        learned(votes[~held[votes.task]], X).predict_many(X[held]) == songs.gold[held]
        for held in (fold == k for fold in folds for k in range(5))
    ]
    votes, sentences = read_crowd(data, "crowd_sentiment")
    text, shuffled = sentences.text.to_numpy(), votes.sample(frac=1, random_state=1)
    words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True).fit_transform(text)
    for title, most in ("sentiment", 99), ("two votes an item", 2), ("one vote an item", 1):
        cases[title] = shuffled.groupby("task").head(most), sentences.gold, {"text": text}, words
    lines = []
    for title, (votes, truth, own, theirs) in cases.items():
        fits = [timed(peer().fit_predict, votes) for peer in PEERS.values()]
        cells = [(right(answers, truth), seconds) for answers, seconds in fits]
        share, seconds = timed(crowdlab, votes, theirs, (0.1, 1, 10), truth)
        (_, items), own_seconds = timed(ours, votes, own.get("X"), own.get("text"))
        cells += [(share, seconds / 3), (right(items.label, truth), own_seconds)]
        lines.append([title, *(f"{share:.1f} ({seconds:.1f} s)" for share, seconds in cells)])
    print(table(["items right, %", *PEERS, "CROWDLAB", "ours"], lines))
    print(f"Unseen songs right, over 3 × 5 folds: {np.mean(np.concatenate(unseen)):.1%}")


def named(model, liars):
    suspects = np.array([int(teacher.id) for teacher in model.suspects()])
    return np.array([np.sum(suspects < liars), np.sum(suspects >= liars)])


def tossers(each, rng):
    count, accuracy = 2000 * each, np.append([0.5] * 200, rng.uniform(0.75, 0.95, 1800))
    task, worker = np.arange(count) // 5, rng.permutation(np.arange(count) % 2000)
    label = rng.integers(2, size=count // 5)[task] ^ (rng.random(count) > accuracy[worker])
    model = learned(pd.DataFrame({"task": task, "worker": worker, "label": label}))
    return *named(model, 200), 200, np.nan, np.nan


def against_oracle(train, test, y, truth, liars, rng, classes, known_share):
    worker = rng.integers(48, size=len(y))
    label = (y + (worker < liars)) % classes
    votes = pd.DataFrame({"task": np.arange(len(y)), "worker": worker, "label": label})
    known = [(item, y[item]) for item in np.flatnonzero(rng.random(len(y)) < known_share)]
    model, oracle = learned(votes, sparse.csr_array(train), known=known), StreamSVM(**PLAIN)
    oracle.learn_many(train[worker >= liars], y[worker >= liars], teacher=worker[worker >= liars])
    oracle.resolve()
    errors = (100 * np.mean(each.predict_many(test) != truth) for each in (model, oracle))
    return *named(model, liars), liars, *errors


def attacks(data):
    news = LOADERS["RCV1"](data)
    topics = np.sort(np.argsort(-np.bincount(news.topic))[:6])

    def shifters(seed, rng):
        parts = [
            (p.X[kept], p.topic[kept])
            for p in split(news, seed)
            for kept in [np.isin(p.topic, topics)]
        ]
        classes = (np.searchsorted(topics, topic) for _, topic in parts)
        return against_oracle(parts[0][0], parts[1][0], *classes, 16, rng, 6, 0)

    def flippers(seed, rng):
        train, test = split(news, seed)
        return against_oracle(train.X, test.X, train.y * 1, test.y, 29, rng, 2, 0.02)

    feeds = {
        "coin-tossers, 60 votes each": lambda _, rng: tossers(60, rng),
        "coin-tossers, 240 votes each": lambda _, rng: tossers(240, rng),
        "six topics, a third shift by one": shifters,
        "60% flip, 2% known": flippers,
    }
    lines = []
    for title, play in feeds.items():
        caught, wronged, liars, *errors = np.sum(
            [play(s, np.random.default_rng(s)) for s in SEEDS], 0
        )
        cells = ["" if np.isnan(error) else f"{error / len(SEEDS):.1f}" for error in errors]
        lines.append([title, f"{caught:.0f} of {liars:.0f}", f"{wronged:.0f}", *cells])
    print(table(["feed", "liars named", "honest named", "error, %", "oracle"], lines))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for part in sys.argv[2:] or ["votes", "features", "attacks"]:
        {"votes": votes_alone, "features": with_features, "attacks": attacks}[part](
            Path(sys.argv[1])
        )
