"""Eight linear judges, each trained without one fold of the teachers.

A label is scored by the judge that never saw its teacher, so nobody can vouch for itself. In a
crowd the folds are of items instead, since there the other votes on an item are counted apart.
Training is one shuffled pass of AdaGrad, for all the judges at once, and a plane at a time.
"""

from typing import Any

import numpy as np

from .._native.arrays import Array
from .._native.compiling import inner_kernel, kernel
from .._native.lanes import LANES, fill, load, prefetch, sqrt, store
from .._native.sparse import dot, entries, prefetch_row, shuffle
from ..data.rows import Rows
from ..svm.planes import signs
from . import constants
from .beliefs import Beliefs

_OTHER_FOLDS = (1 - np.eye(LANES)).astype(np.float32)


def train(
    X: Rows, c: Array, fold: Array, votes: Array, width: int, planes: int, seed: int
) -> Array:
    """Return the judges' weights, by slot, fold and plane."""
    weights, most = np.empty((width, LANES, planes), np.float32), constants.MOST_OF_A_CLASS
    if planes > 1:
        most = max(constants.ENOUGH_OF_A_SIDE, min(most, len(c)) * 2 // planes)
    for plane in range(planes):
        side = (signs(c, plane, planes) > 0).astype(np.intp)
        order = np.concatenate([_sample((side == k) & (votes > 0), most, seed) for k in range(2)])
        by_side = np.bincount(side[order], votes[order], 2)
        # Equal sides make a teacher who always says yes as harmless as one who answers at random.
        pulls = votes * (np.array([-0.5, 0.5]) * len(order) / np.maximum(by_side, 1e-9))[side]
        table = np.zeros((width, 2, LANES), np.float32)  # weights, and sums of squared gradients
        passes = np.clip(constants.LEAST_VISITS // max(len(order), 1), 1, constants.MOST_PASSES)
        for epoch in range(passes):
            shuffle(order, seed + epoch)
            _train(X, order, pulls, fold, table)
        weights[..., plane] = table[:, 0]
    return weights


def _sample(eligible: Array, most: int, seed: int) -> Array:
    rows = np.flatnonzero(eligible).astype(np.int32)
    shuffle(rows, seed)
    return rows[:most]


def score(X: Rows, fold: Array, weights: Array) -> Array:
    """Return each row's scores by plane."""
    width, _, planes = weights.shape
    if planes == 1:
        scores = np.empty(X.count)
        _score(X, fold, np.ascontiguousarray(weights[..., 0].T), scores)
        return scores[:, None]
    padded = np.zeros((LANES, width, planes + -planes % LANES), np.float32)
    padded[..., :planes] = weights.swapaxes(0, 1)
    by_lane = np.empty((X.count, padded.shape[2]), np.float32)
    _score_planes(X, fold, padded, by_lane)
    return by_lane[:, :planes].astype(np.float64)


def opinions(beliefs: Beliefs, features: Array, X: Rows, teacher: Array, item: Array) -> Array:
    """Return the standing judges' scores of raw rows by slot. A stranger is teacher -1."""
    out = np.empty((X.count, beliefs.judges.shape[2]))
    _fill_opinions(beliefs, features, X, teacher.astype(np.intp), item.astype(np.intp), out)
    return out


@kernel
def _train(X: Rows, order: Array, pulls: Array, fold: Array, table: Array) -> None:
    indptr, slots, values = X
    for position in range(len(order)):
        if position + 8 < len(order):
            prefetch(indptr[order[position + 8] :])
            prefetch(pulls[order[position + 8] :])
            soon = order[position + 3]
            prefetch_row(slots, values, indptr[soon], indptr[soon + 1])
        i = order[position]
        s = fill(0)
        for k in entries(indptr[i], indptr[i + 1]):
            s = s + load(table[np.uint32(slots[k]), 0]) * values[k]
        # s / √(4 + s²) is close to the logistic loss's tanh(s / 2), and needs no exponential.
        pull = (pulls[i] - abs(pulls[i]) * s / sqrt(s * s + 4)) * load(_OTHER_FOLDS[fold[i]]) / 2
        for k in entries(indptr[i], indptr[i + 1]):
            feature, gradient = table[np.uint32(slots[k])], pull * values[k]
            squares = load(feature[1]) + gradient * gradient
            store(feature[1], squares)
            step = gradient * constants.LEARNING_RATE / sqrt(squares + constants.DAMPING)
            store(feature[0], load(feature[0]) + step)


@kernel
def _score(X: Rows, fold: Array, weights: Array, out: Array) -> None:
    for i in range(len(out)):
        out[i] = dot(X.indices, X.values, X.indptr[i], X.indptr[i + 1], weights[fold[i]])


@kernel
def _score_planes(X: Rows, fold: Array, weights: Array, out: Array) -> None:
    for i in range(len(out)):
        for first in range(0, out.shape[1], LANES):
            s = fill(0)
            for k in entries(X.indptr[i], X.indptr[i + 1]):
                s = s + load(weights[fold[i], np.uint32(X.indices[k]), first:]) * X.values[k]
            store(out[i, first:], s)


@inner_kernel
def fold_of(beliefs: Beliefs, t: int, item: int) -> Any:
    if t < 0 or (item and beliefs.heads[0]["is_crowd"]):
        return np.uint16(item % LANES)
    return np.uint16(beliefs.teachers[t]["fold"])


@inner_kernel
def score_row(
    judges: Array, fold: int, features: Array, slots: Array, values: Array, out: Array
) -> None:
    """Fill `out` with one judge's scores of a raw row. It knows only the last review's features."""
    for plane in range(judges.shape[2]):
        out[plane] = 0
    first = 0.0  # in a loop of its own, since one plane is usual
    for k in entries(0, len(slots)):
        slot = np.uint32(slots[k])
        if slot < len(judges):
            first += (values[k] - features[slot]["centre"]) * judges[slot, fold, 0]
    for k in entries(0, len(slots) * (judges.shape[2] > 1)):
        slot = np.uint32(slots[k])
        if slot < len(judges):
            x = values[k] - features[slot]["centre"]
            for plane in entries(1, judges.shape[2]):
                out[plane] += x * judges[slot, fold, plane]
    out[0] = first


@kernel
def _fill_opinions(
    beliefs: Beliefs, features: Array, X: Rows, teacher: Array, item: Array, out: Array
) -> None:
    for i in range(len(out)):
        row, fold = slice(X.indptr[i], X.indptr[i + 1]), fold_of(beliefs, teacher[i], item[i])
        score_row(beliefs.judges, fold, features, X.indices[row], X.values[row], out[i])
