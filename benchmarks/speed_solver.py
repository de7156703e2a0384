"""`solve_dual` beside liblinear, which has no constraint, and beside Clarabel, which has.

python -m benchmarks.speed_solver DATA
"""

import math
import sys
import warnings
from functools import partial

import numpy as np
from sklearn.svm import LinearSVC

from stream_svm import solve_dual
from stream_svm.simulation.feeds import simulate

from . import peers
from .datasets import LOADERS
from .timing import race, table

GAP = 1e-3


def liblinear(X, y, tol):
    return LinearSVC(loss="hinge", fit_intercept=False, tol=tol, max_iter=10**5).fit(X, y).coef_[0]


def loosest_tolerance(X, y):
    """Return the loosest tolerance at which liblinear's primal is within GAP of the optimum."""
    signs = np.where(y, 1, -1)

    def primal(w):
        return w @ w / 2 + np.maximum(0, 1 - signs * (X @ w)).sum()

    best = primal(solve_dual(X, y, "all", 1 / len(y), math.inf, tol=GAP / 50).weights)
    tolerances = (2, 1, 0.5, 0.3, 0.2, 0.1, 0.05, 0.02, 0.01)
    return next(tol for tol in tolerances if primal(liblinear(X, y, tol)) <= best / (1 - GAP))


def line(title, peer, timings):
    ours, theirs = timings["ours"].wall, timings["peer"].wall
    return [title, f"{ours * 1e3:.1f}", peer, f"{theirs * 1e3:.1f}", f"{theirs / ours:.1f}×"]


def main(folder):
    warnings.simplefilter("ignore")
    lines = []
    for name, load in LOADERS.items():
        data = load(folder)
        X = peers.prepared(data.X)[0] if name == "Adult" else data.X
        for attack, epsilon in ("clean", math.inf), ("clean", 0.5), ("flip", 0.5):
            feed = simulate(attack, evil_share=0.2, data=data)
            ours = partial(solve_dual, X, feed.y, feed.teacher, 1 / len(feed.y), epsilon, GAP)
            peer = partial(liblinear, X, feed.y, loosest_tolerance(X, feed.y))
            assert ours().converged
            timings = race({"ours": ours, "peer": peer}, rounds=5)
            lines.append(line(f"{name}, {attack}, ε = {epsilon}", "liblinear", timings))
        if name == "RCV1":
            small = X[:2000], np.where(feed.y[:2000], 1, -1), feed.teacher[:2000], 1 / 2000, 0.5
            solvers = {"ours": solve_dual, "peer": peers.clarabel_dual}
            timings = race({by: partial(solver, *small) for by, solver in solvers.items()})
            lines.append(line("RCV1, 2,000 rows, flip, ε = 0.5", "Clarabel", timings))
    print(table(["problem", "ours, ms", "peer", "peer, ms", "our speed"], lines))


if __name__ == "__main__":
    main(sys.argv[1])
