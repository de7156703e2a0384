import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.svm import LinearSVC

from benchmarks.peers import clarabel_dual
from stream_svm import solve_dual

LAM = 0.02


def problem(rows=120, teachers=6, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 8))
    y = np.sign(X @ rng.normal(size=8) + 0.3 * rng.normal(size=rows))
    teacher = np.arange(rows) % teachers
    return X, np.where(teacher % 3 == 1, -y, y), teacher


def objective(X, y, alpha, lam=LAM):
    return alpha.sum() - np.sum((X.T @ (alpha * y)) ** 2) / (2 * lam)


def excess(alpha, teacher, epsilon):
    a, n = alpha * len(alpha), np.bincount(teacher)
    return np.bincount(teacher, a) - n * a.mean() - epsilon * np.sqrt(n)


@pytest.mark.parametrize("epsilon", [0, 0.1, 0.5])
@pytest.mark.parametrize("teachers", [1, 6, 120])
@pytest.mark.parametrize("degenerate", [False, True])
def test_agrees_with_clarabel(epsilon, teachers, degenerate):
    X, y, teacher = problem(teachers=teachers)
    if degenerate:
        X[:5], X[5:15] = 0, X[15]
    solution = solve_dual(X, y, teacher, lam=LAM, epsilon=epsilon)
    best = objective(X, y, clarabel_dual(X, y, teacher, LAM, epsilon))
    assert solution.converged
    assert objective(X, y, solution.alpha) == pytest.approx(best, rel=1e-3)


def test_without_budgets_it_is_liblinear():
    X, y, teacher = problem()
    peer = LinearSVC(
        C=1 / (LAM * len(y)), loss="hinge", fit_intercept=False, tol=1e-9, max_iter=10**6
    ).fit(X, y)
    solution = solve_dual(X, y, teacher, lam=LAM, epsilon=math.inf, tol=1e-9)
    np.testing.assert_allclose(solution.weights, peer.coef_[0], atol=1e-4)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 999), st.integers(1, 30), st.sampled_from([0.05, 0.5, 3]), st.booleans())
def test_the_answer_is_feasible_and_its_gap_is_a_true_bound(seed, teachers, epsilon, finished):
    X, y, teacher = problem(60, teachers, seed)
    tol = 1e-3 if finished else 0.3
    solution = solve_dual(X, y, teacher, lam=LAM, epsilon=epsilon, tol=tol)
    best = objective(X, y, clarabel_dual(X, y, teacher, LAM, epsilon))
    assert 0 <= solution.alpha.min() <= solution.alpha.max() <= 1 / len(y)
    assert excess(solution.alpha, teacher, epsilon).max() <= 1e-9
    assert 1 - objective(X, y, solution.alpha) / best <= solution.gap + 1e-6
    np.testing.assert_allclose(solution.weights, X.T @ (solution.alpha * y) / LAM, atol=1e-9)


def test_sparse_and_dense_input_give_one_answer():
    X, y, teacher = problem()
    dense = solve_dual(X, y, teacher, lam=LAM)
    other = solve_dual(sparse.coo_matrix(X), y > 0, [f"t{t}" for t in teacher], lam=LAM)
    np.testing.assert_array_equal(dense.alpha, other.alpha)


def test_a_warm_start_needs_less_work():
    X, y, teacher = problem(rows=3000)
    options = {"lam": 1e-3, "epsilon": math.inf}
    solved = solve_dual(X, y, teacher, **options)
    assert not solve_dual(X, y, teacher, max_epochs=2, **options).converged
    assert solve_dual(X, y, teacher, max_epochs=2, warm_start=solved, **options).converged


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"X": [[1.0], [math.nan]]}, "Row 1"),
        ({"y": [1, 2]}, r"not \[1, 2\]"),
        ({"y": [1]}, "2 rows"),
        ({"teacher": ["a"]}, "1 teachers"),
        ({"lam": 0}, "lam > 0"),
        ({"epsilon": -1}, "epsilon >= 0"),
        ({"warm_start": [0.1]}, "warm_start"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(ValueError, match=message):
        solve_dual(**{"X": [[1.0], [2.0]], "y": [1, 0], "teacher": ["a", "b"]} | change)
