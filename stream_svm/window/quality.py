"""How good the model is, by the forecast that it made for each label before learning it."""

from typing import NamedTuple

import numpy as np

from .._native.arrays import Array
from .._native.sparse import row_scores
from ..data.rows import Rows
from .recent import Window

RECENT = 10_000  # labels
_DISCOUNTS = np.append(1 / np.log2(np.arange(2, 12)), 0)  # for the first ten places, and the rest
_LEAST_COMPARED = 200  # rows
_SKILL, _OPPOSITE = 0.1, -0.3  # correlations, well beyond chance on that many


class Quality(NamedTuple):
    """A figure is None until there are labels to measure it on."""

    auc: float | None
    log_loss: float | None
    ndcg: float | None  # at 10, over the searches that had a click


def measure(rows: Array) -> Quality:
    c, forecast = rows["side"].astype(np.float64), rows["forecast"].astype(np.float64)
    loss = float(np.mean(np.logaddexp(0, (1 - 2 * c) * forecast))) if len(c) else None
    return Quality(_auc(forecast, c), loss, _ndcg(rows[rows["search"] > 0]))


def _auc(scores: Array, c: Array) -> float | None:
    if not 0 < c.sum() < len(c):
        return None
    negatives, positives = np.sort(scores[c == 0]), scores[c == 1]
    below = np.searchsorted(negatives, positives) + np.searchsorted(negatives, positives, "right")
    return float(below.mean() / 2 / len(negatives))


def _ndcg(rows: Array) -> float | None:
    if not rows["c"].any():
        return None
    # Ties are scrambled: their order on the page would pass the engine's skill off as ours.
    rows = rows[np.lexsort((rows["item"] * 0.6180339887 % 1, -rows["forecast"], rows["search"]))]
    search = np.unique(rows["search"], return_inverse=True)[1]
    place = np.arange(len(rows)) - np.searchsorted(search, search)
    gains = np.bincount(search, rows["c"] * _DISCOUNTS[np.minimum(place, 10)])
    clicks = np.bincount(search, rows["c"]).astype(np.intp)
    best = np.cumsum(_DISCOUNTS)[np.minimum(clicks[clicks > 0], 10) - 1]
    return float(np.mean(gains[clicks > 0] / best))


def count_reversal(window: Window, X: Rows, w: Array) -> None:
    """Count it if `w` scores the window's older rows against forecasts that were good then."""
    head = window.head
    first = max(0, head["rows"] - (head["labels"] - head["reversed_at"]))
    older = np.arange(first, (first + head["rows"]) // 2)
    older = older[:: 1 + len(older) // 2000]
    if len(older) < _LEAST_COMPARED:
        return
    scores = np.empty(len(older))
    row_scores(*X, older, w, scores)
    then = np.tanh(window.rows["forecast"][older].astype(np.float64) / 2)
    if (
        _correlation(then, window.rows["c"][older]) > _SKILL
        and _correlation(then, scores) < _OPPOSITE
    ):
        head["reversals"] += 1
        head["reversed_at"] = head["labels"]


def _correlation(a: Array, b: Array) -> float:
    return float(np.mean((a - a.mean()) * (b - b.mean())) / (a.std() * b.std() + 1e-30))
