"""How a score becomes a probability."""

import math
from collections.abc import Sequence

import numpy as np

from .._native.arrays import Array
from .._native.compiling import kernel
from .._native.sparse import entries
from ..data.rows import Rows
from .dual import Problem, Result
from .scoring import by_class

_MOST_ROWS = 4000
_STIFFNESS = 0.5  # how far a feature's other support vectors make up for one that is left out


def fit_slope(problems: Sequence[Problem], results: Sequence[Result], c: Array) -> float:
    """Return the slope that turns the planes' scores into logits.

    This is Platt's scaling without its offset, which would move the SVM's own boundary. It looks
    only at today's solution, so labels that were unlearned leave no trace in it.
    """
    u = problems[0].u
    chosen = np.flatnonzero(u > 0)
    chosen = chosen[:: 1 + len(chosen) // _MOST_ROWS]
    by_plane = [_left_out_scores(*each, chosen) for each in zip(problems, results, strict=True)]
    scores = by_class(np.column_stack(by_plane))
    # Two made-up labels, one right and one wrong, keep the slope finite and positive.
    scores = np.vstack([scores, np.eye(scores.shape[1])[[0, 0]]])
    wanted = scores[np.arange(len(scores)), np.append(c[chosen], [0, 1])]
    weights = np.append(u[chosen] * len(chosen) / max(u[chosen].sum(), 1e-9), [2, 0.5])
    return max(0.05, best_slope(scores, np.zeros(scores.shape[1]), wanted, weights, 0.5))


@kernel
def best_slope(scores: Array, offsets: Array, wanted: Array, weights: Array, slope: float) -> float:
    """Improve a slope, until softmax(slope · scores + offsets) expects the `wanted` scores."""
    for _ in range(8):  # Newton's method, with steps that cannot overshoot far
        gradient, curvature = 0.0, 1e-9
        for i in range(len(scores)):
            top, total, mean, square = -np.inf, 0.0, 0.0, 0.0
            for c in range(len(offsets)):
                top = max(top, slope * scores[i, c] + offsets[c])
            for c in range(len(offsets)):
                odds = math.exp(slope * scores[i, c] + offsets[c] - top)
                total, mean = total + odds, mean + odds * scores[i, c]
                square += odds * scores[i, c] ** 2
            gradient += weights[i] * (wanted[i] - mean / total)
            curvature += weights[i] * (square / total - (mean / total) ** 2)
        before, slope = slope, max(slope / 2, min(slope + gradient / curvature, 2 * slope + 1, 30))
        if abs(slope - before) < 1e-3 * slope:
            break
    return slope


def _left_out_scores(problem: Problem, result: Result, rows: Array) -> Array:
    X, y, C = problem.X, problem.y, problem.C
    stiffness, margins = np.zeros(len(result.w)), np.empty(len(rows))
    _add_squares(X, np.flatnonzero(result.a), C * _STIFFNESS, stiffness)
    _left_out_margins(X, rows, y, C * result.a, result.w, C * _STIFFNESS, stiffness, margins)
    scores: Array = np.clip(margins, -4, 4) * y[rows]
    return scores


@kernel
def _add_squares(X: Rows, rows: Array, C: float, stiffness: Array) -> None:
    for i in rows:
        for k in entries(X.indptr[i], X.indptr[i + 1]):
            stiffness[np.uint32(X.indices[k])] += C * X.values[k] ** 2


@kernel
def _left_out_margins(
    X: Rows, rows: Array, y: Array, steps: Array, w: Array, C: float, stiffness: Array, out: Array
) -> None:
    """Estimate the margin that each row would have had, had it been left out.

    Its own step is taken back, except where other support vectors would have made up for it.
    """
    for position, i in enumerate(rows):
        margin = 0.0
        for k in entries(X.indptr[i], X.indptr[i + 1]):
            x, slot = X.values[k], X.indices[k]
            others = max(0.0, stiffness[slot] - C * x * x)
            margin += y[i] * w[slot] * x - steps[i] * x * x / (1 + others)
        out[position] = margin
