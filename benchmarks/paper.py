"""Dekel and Shamir's experiment on RCV1, and their claim that honest budgets do not bind.

python -m benchmarks.paper DATA PLOT.png
"""

import math
import sys

import numpy as np
from matplotlib.figure import Figure

from stream_svm import solve_dual
from stream_svm.simulation.baselines import fit
from stream_svm.simulation.feeds import simulate

from .datasets import rcv1, split
from .timing import table
from .trials import SEEDS

SHARES = (0, 0.1, 0.2, 0.3, 0.4)
SPLITS = {"flip": "rows dealt at random", "lying-specialists": "rows dealt by subtopic"}
STYLES = {
    "plain SVM": {"color": "#b0413e"},
    "the paper's constraint": {"color": "#d9922e"},
    "stream-svm": {"color": "#1f6fb2", "linewidth": 3},
    "oracle": {"color": "black", "linestyle": ":"},
}


def solve(feed, epsilon, rows=slice(None), tol=1e-3):
    y = feed.y[rows]
    return solve_dual(feed.data.X[rows], y, feed.teacher[rows], 1 / len(y), epsilon, tol)


def errors(feed, test):
    def error(solution):
        return 100 * np.mean((test.X @ solution.weights > 0) != test.y)

    ours = 100 * np.mean(fit(feed).predict_many(test.X) != test.y)
    oracle = solve(feed, math.inf, feed.honest)
    return error(solve(feed, math.inf)), error(solve(feed, 0.5)), ours, error(oracle)


def honest_budgets(feed):
    """Return how many honest budgets bind, and of how many, at the least ε that is claimed."""
    n, honest = np.bincount(feed.teacher), np.bincount(feed.teacher, feed.evil) == 0
    epsilon = 1.01 * feed.evil.mean() * np.sqrt(n[honest].max())
    a = solve(feed, epsilon, tol=1e-6).alpha * len(feed.y)
    used = np.bincount(feed.teacher, a) / (n * a.mean() + epsilon * np.sqrt(n))
    return np.sum(used[honest] > 0.995), honest.sum()


def main(folder, plot):
    data, figure, lines = rcv1(folder), Figure((9, 3.4), dpi=110, layout="constrained"), []
    panels = figure.subplots(1, 2, sharey=True)
    for axes, (attack, title) in zip(panels, SPLITS.items(), strict=True):
        curves = []
        for share in SHARES:
            runs, binding = [], np.zeros(2, int)
            for seed in SEEDS:
                train, test = split(data, seed)
                feed = simulate(attack, teachers=100, evil_share=share, seed=seed, data=train)
                runs.append(errors(feed, test))
                binding += honest_budgets(feed) if share else 0
            curves.append(np.mean(runs, axis=0))
            bound = "{} of {}".format(*binding) if share else ""
            lines.append([title, f"{share:.0%}", *curves[-1].round(1), bound])
        for curve, (name, style) in zip(np.transpose(curves), STYLES.items(), strict=True):
            axes.plot(np.multiply(SHARES, 100), curve, label=name, **style)
        axes.set(title=f"RCV1, {title}", xlabel="teachers who flip their labels, %")
        axes.spines[["top", "right"]].set_visible(False)
    panels[0].set(ylabel="test error, %", ylim=(0, None))
    panels[0].legend(frameon=False)
    figure.savefig(plot)
    print(table(["split", "evil", *STYLES, "honest budgets that bind"], lines))


if __name__ == "__main__":
    main(*sys.argv[1:])
