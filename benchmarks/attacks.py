"""Every attack on three data sets: ours against the peers and the oracle.

python -m benchmarks.attacks DATA [--teachers 50] [--no-peers]
"""

import argparse
import warnings
from collections import Counter

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from stream_svm.simulation.baselines import PLAIN, fit, oracle
from stream_svm.simulation.feeds import ATTACKS

from . import peers
from .datasets import LOADERS
from .timing import table
from .trials import SEEDS, trial

SVM_COSTS, LOGISTIC_COSTS, EPSILONS = (0.3, 1, 3), (3, 10, 30), (0.5, 2)


def best_costs(data):
    """Return the C of each peer that does best on a clean feed's test rows."""
    case = trial(data, "clean", SEEDS[0])
    (X, test), y, teacher = (
        peers.prepared(case.feed.data.X, case.test.X),
        case.feed.y,
        case.feed.teacher,
    )
    svm = min(SVM_COSTS, key=lambda C: case.loss(test @ peers.liblinear(X, y, C)))
    return svm, min(LOGISTIC_COSTS, key=lambda C: case.loss(test @ peers.raykar(X, y, teacher, C)))


def peer_losses(case, costs):
    feed = case.feed
    X, test = peers.prepared(feed.data.X, case.test.X)
    balance = "balanced" if "click" in case.attack else None
    return {
        "plain SVM": case.loss_of(fit(feed, **PLAIN)),
        **{e: case.loss_of(fit(feed, quarantine=False, epsilon=e)) for e in EPSILONS},
        "Raykar": case.loss(test @ peers.raykar(X, feed.y, feed.teacher, costs[1])),
        "pruning": case.loss(
            test @ peers.pruned(X, feed.y, feed.teacher, costs[0], feed.evil.mean(), balance)
        ),
    }


def play(case, costs):
    model, live, ever = case.watch()
    liars, named = case.feed.liars, {teacher.id for teacher in model.suspects()}
    large = liars & {name for name, count in Counter(case.feed.ids).items() if count >= 30}
    best, ours = case.loss_of(oracle(case.feed)), case.loss_of(model)
    return {
        **(peer_losses(case, costs) if costs else {}),
        "ours": ours,
        "live": live,
        "oracle": best,
        "excess": ours - best,
        "large": len(large),
        "caught": len(large & named),
        "honest": len(set(case.feed.ids) - liars),
        "ever": len(ever - liars),
        "still": len(named - liars),
        "flipped": case.flipped(model) if case.attack == "promoters" else 0,
    }


def line(attack, runs):
    mean = {key: np.mean([run[key] for run in runs]) for key in runs[0]}
    count = {key: round(value * len(runs)) for key, value in mean.items()}
    columns = ["live", "ours", "oracle"]
    if "Raykar" in mean:
        mean["paper"] = min(mean[epsilon] for epsilon in EPSILONS)
        columns = ["plain SVM", "paper", "Raykar", "pruning", *columns]
    return {
        "feed": attack + (f" ({mean['flipped']:.0f}% flipped)" if attack == "promoters" else ""),
        **{key: f"{mean[key]:.1f}" for key in columns},
        "above oracle (worst)": f"{mean['excess']:+.2f} ({max(r['excess'] for r in runs):+.2f})",
        "liars named": f"{count['caught']}/{count['large']}" if count["large"] else "",
        "honest named, ever (at end)": f"{count['ever']} ({count['still']})/{count['honest']}",
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--teachers", type=int, default=50)
    parser.add_argument("--sets", nargs="+", default=list(LOADERS), choices=LOADERS)
    parser.add_argument("--feeds", nargs="+", default=list(ATTACKS), choices=ATTACKS)
    parser.add_argument("--no-peers", action="store_true")
    options = parser.parse_args()
    warnings.simplefilter("ignore", ConvergenceWarning)
    for name in options.sets:
        data = LOADERS[name](options.data)
        costs = None if options.no_peers else best_costs(data)
        lines = [
            line(attack, [play(trial(data, attack, s, options.teachers), costs) for s in SEEDS])
            for attack in options.feeds
        ]
        print(f"### {name}\n\n" + table(lines[0], [each.values() for each in lines]), flush=True)


if __name__ == "__main__":
    main()
