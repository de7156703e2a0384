"""The equal-contribution SVM of Dekel and Shamir, on a fixed set of labels."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from .._native.arrays import Array
from .._native.sparse import square_norms
from ..data.classes import signs_of
from ..data.distinct import numbered
from ..data.labels import teacher_id
from ..data.matrices import checked_csr
from ..data.rows import Rows
from ..data.tables import ids_of
from .dual import Problem, solve


@dataclass(frozen=True)
class Solution:
    """The answer of `solve_dual`."""

    weights: Array  # (1/λ) Σ α_i y_i x_i, one for each column
    alpha: Array  # in [0, 1/m], one for each row
    gap: float  # (primal − dual) / primal
    violation: float  # the largest excess of a teacher's mean α, over the mean α: 0 unless ε = 0
    converged: bool  # whether both are within `tol`


def solve_dual(
    X: Any,
    y: Any,
    teacher: Any,
    lam: float = 1e-4,
    epsilon: float = 0.5,
    tol: float = 1e-3,
    *,
    warm_start: Solution | Array | None = None,
    max_epochs: int = 10_000,
    seed: int = 0,
) -> Solution:
    """Solve the SVM dual in which no teacher may supply much more than its share.

        maximise    Σ α_i − ‖Σ α_i y_i x_i‖² / 2λ
        subject to  0 ≤ α_i ≤ 1/m
                    mean of α over teacher t ≤ mean of α + ε / (m √n_t)

    X is a dense or sparse matrix of m rows, used as it is: unscaled and with no bias term.
    `warm_start` is an earlier solution or its `alpha`. `max_epochs` caps the work, counted in
    passes over the rows.

    >>> X, y = [[1.0], [1.0], [-1.0], [1.0]], [1, 1, 0, 0]
    >>> solution = solve_dual(X, y, ["ann", "bo", "ann", "eve"], lam=0.1)
    >>> solution.converged, bool(solution.weights[0] > 0)
    (True, True)
    """
    if not (0 < lam < math.inf and epsilon >= 0 and tol > 0):
        raise ValueError(f"Need lam > 0, epsilon >= 0 and tol > 0, not {lam}, {epsilon}, {tol}.")
    problem = _problem(X, y, teacher, lam, float(epsilon))
    m = problem.X.count
    alpha = warm_start.alpha if isinstance(warm_start, Solution) else warm_start
    start = np.zeros(m) if alpha is None else np.asarray(alpha, np.float64) * m
    if start.shape != (m,) or not np.isfinite(start).all():
        raise ValueError(f"warm_start must hold one finite number for each of the {m} rows.")
    result = solve(problem, start, tol=tol, max_visits=max_epochs * max(m, 1000), seed=seed)
    weights = result.w * result.shrink
    return Solution(weights, result.a / m, result.gap, result.violation, result.converged)


def _problem(X: Any, y: Any, teacher: Any, lam: float, epsilon: float) -> Problem:
    matrix = sparse.csr_array(
        checked_csr(X) if sparse.issparse(X) else np.asarray(X, np.float64), dtype=float
    )
    if matrix.ndim != 2 or not matrix.shape[0]:
        raise ValueError(f"X must be a matrix with at least one row, not of shape {matrix.shape}.")
    m, width = matrix.shape
    if width >= 2**31:
        raise ValueError(f"X must have fewer than 2**31 columns, not {width:,}.")
    rows = Rows(matrix.indptr.astype(np.int64), np.asarray(matrix.indices, np.int32), matrix.data)
    squares = np.empty(m)
    square_norms(*rows, np.zeros(width), squares)
    if not np.isfinite(squares).all():
        row = np.argmin(np.isfinite(squares))
        raise ValueError(f"Row {row} holds NaN, infinity, or a number too large to square.")
    return Problem(
        X=rows,
        square_norms=squares,
        y=signs_of(y, m),
        c=np.zeros(m, np.int8),
        teacher=numbered(ids_of(teacher, m, teacher_id, "teacher"))[1].astype(np.int32),
        u=np.ones(m),
        anchor=np.zeros(width),
        C=1 / (lam * m),
        epsilon=epsilon,
    )
