"""Other ways to solve the dual, or to learn from a crowd."""

import clarabel
import numpy as np
from scipy import optimize, sparse, special
from sklearn.svm import LinearSVC


def clarabel_dual(X, y, teacher, lam, epsilon):
    """Return α from a general solver. Its variables are a = m·α, Σ a y x, and the mean of a."""
    Z = sparse.csr_array(sparse.csr_array(X).multiply(y[:, None]))
    Z = Z[:, np.unique(Z.indices)]
    (m, d), n = Z.shape, np.bincount(teacher)
    members = sparse.csr_array((np.ones(m), (teacher, np.arange(m))))
    P = sparse.diags(np.r_[np.zeros(m), np.full(d, 1 / (lam * m)), 0]).tocsc()
    A = sparse.bmat(
        [
            [Z.T, -sparse.eye(d), None],
            [np.ones((1, m)) / m, None, -np.ones((1, 1))],
            [-sparse.eye(m), None, None],
            [sparse.eye(m), None, None],
            [members, None, -1.0 * n[:, None]],
        ]
    ).tocsc()
    b = np.r_[np.zeros(d + 1 + m), np.ones(m), epsilon * np.sqrt(n)]
    cones = [clarabel.ZeroConeT(d + 1), clarabel.NonnegativeConeT(2 * m + len(n))]
    settings = clarabel.DefaultSettings()
    settings.verbose = False
    q = np.r_[-np.ones(m), np.zeros(d + 1)]
    return np.array(clarabel.DefaultSolver(P, q, A, b, cones, settings).solve().x[:m]) / m


def raykar(X, y, teacher, C, rounds=15):
    """Return weights from EM over a logistic model and each teacher's two error rates."""
    truth, w = y * 1.0, np.zeros(X.shape[1])

    def loss(w):
        scores = X @ w
        value = np.sum(np.logaddexp(0, scores) - truth * scores) + w @ w / (2 * C)
        return value, X.T @ (special.expit(scores) - truth) + w / C

    for round_ in range(rounds):
        w = optimize.minimize(loss, w, jac=True, method="L-BFGS-B", options={"maxiter": 12}).x
        log_odds = X @ w
        # One label an item makes "everyone is right" a fixed point, so start from the model.
        truth = truth if round_ else special.expit(log_odds)
        for sign, members, right in (1, truth, y), (-1, 1 - truth, ~y):
            rate = (np.bincount(teacher, members * right) + 2) / (np.bincount(teacher, members) + 3)
            log_odds = log_odds + sign * np.log(np.where(right, rate[teacher], 1 - rate[teacher]))
        truth = special.expit(log_odds)
    return w


def pruned(X, y, teacher, C, evil_share, balance, rounds=4):
    """Return weights after dropping, bit by bit, the worst teachers. It is told how many lie."""
    keep, counts = np.ones(len(y), bool), np.bincount(teacher)
    for round_ in range(1, rounds + 1):
        w = liblinear(X[keep], y[keep], C, balance)
        if not evil_share:
            return w
        losses = np.maximum(0, 1 - np.where(y, 1, -1) * (X @ w))
        worst = np.argsort(-np.bincount(teacher, losses) / np.maximum(counts, 1))
        dropped = np.cumsum(counts[worst]) <= evil_share * len(y) * round_ / rounds + 0.5
        keep = ~np.isin(teacher, worst[dropped])
    return liblinear(X[keep], y[keep], C, balance)


def liblinear(X, y, C, balance=None):
    return LinearSVC(C=C, class_weight=balance, fit_intercept=False, tol=1e-2).fit(X, y).coef_[0]


def prepared(train, *others):
    """Return matrices as those peers like them: large columns standardised, and a bias column."""
    large = np.flatnonzero(abs(train).max(axis=0).toarray().ravel() > 1.5)
    rest = np.setdiff1d(np.arange(train.shape[1]), large)
    columns = train[:, large].toarray()
    mean, spread = columns.mean(axis=0), columns.std(axis=0)
    matrices = []
    for X in train, *others:
        standard = (X[:, large].toarray() - mean) / spread
        X = sparse.csr_matrix(sparse.hstack([X[:, rest], standard, np.ones((X.shape[0], 1))]))
        matrices.append(X)
    return matrices
