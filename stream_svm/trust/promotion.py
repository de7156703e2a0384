"""Finds features that a few teachers push.

If only its promoters label a feature, nobody contradicts them, and the judges learn it from the
other promoters. So a feature may overrule the rest of its rows only if it is as broadly backed
as features usually are.
"""

import numpy as np

from ..compiling import kernel
from ..rows import Array, Rows
from ..sparse import entries

_GROUPS = 64  # teachers are counted in so many groups, which is plenty to tell few from many
_FEW = 25  # teachers
_NARROWER = 2.0  # times than the usual feature
_LEAST_PAIRS = 8  # of backing labels that share a teacher
_LEAST_PULL = 0.15  # log-odds
_ONE_SIDED = 0.4  # how far its labels must lie from the base rate towards all agreeing
_MOST_SURVEYED = 5000
_MOST_USUAL = 100
_ENOUGH = 100  # sightings, for which a common feature is surveyed on a sample of the rows


def promoted(
    X: Rows, c: Array, voice: Array, say: Array, weights: Array, scores: Array, error: float
) -> Array:
    """Return the promoted slots. `voice` numbers each row's teacher, the largest first."""
    sizes = np.zeros((len(weights), 2), np.float32)
    _measure(X.indices[X.indptr[0] :], X.values[X.indptr[0] :], sizes)
    counts, importance = sizes[:, 0], np.abs(weights) * sizes[:, 1]
    pulling = _largest(importance * (importance > _LEAST_PULL * counts), _MOST_SURVEYED)
    if not len(pulling):
        return pulling
    usual, step = _largest(importance, _MOST_USUAL), 1 + len(c) // 10_000 | 1
    slots = np.union1d(pulling, usual)
    is_common = counts[slots] > _ENOUGH * step
    backers, sums = np.zeros((len(slots), _GROUPS)), np.zeros((len(slots), 3))
    for chosen, stride in (np.flatnonzero(is_common), step), (np.flatnonzero(~is_common), 1):
        place = np.full((2, len(weights)), -1, np.int16)  # only labels that agree with it back it
        place[(weights[slots[chosen]] > 0).astype(np.intp), slots[chosen]] = chosen
        _count_backers(*X, stride, c, voice % _GROUPS, say, scores, weights, place, backers, sums)

    total, squares = backers.sum(axis=1) + 1e-9, sums[:, 0] + 1e-12
    same = np.sum(backers**2, axis=1) - squares
    # The chance that two of a feature's backing labels have one teacher is 1 / its breadth.
    chance = same / np.maximum(total**2 - squares, 1e-9)
    narrow = chance > max(1 / _FEW, _NARROWER * np.median(chance[np.isin(slots, usual)]))
    clear = same * total**2 / squares**2 > 2 * _LEAST_PAIRS  # counted as if their say were equal
    # The rest of a row contradicts an honest label at the judges' error rate, and a promoter's
    # at least half the time.
    contradicted = sums[:, 1] / total > (error + 0.5) / 2
    base = np.where(weights[slots] > 0, c.mean(), 1 - c.mean())
    one_sided = sums[:, 2] / counts[slots] > base + _ONE_SIDED * (1 - base)
    return np.intersect1d(slots[narrow & clear & contradicted & one_sided], pulling)


def pushers(X: Rows, teacher: Array, slots: Array) -> Array:
    """Return the teachers who put these features into a tenth of their rows, and at least five."""
    places = np.flatnonzero(np.isin(X.indices, slots, kind="table"))
    rows = np.unique(np.searchsorted(X.indptr, places[places >= X.indptr[0]], "right") - 1)
    labels = np.bincount(teacher)
    return np.flatnonzero(
        np.bincount(teacher[rows], None, len(labels)) >= np.maximum(5, labels / 10)
    )


def _largest(values: Array, count: int) -> Array:
    found = np.flatnonzero(values > 0)
    return found if len(found) <= count else found[np.argpartition(-values[found], count)[:count]]


@kernel
def _measure(slots: Array, values: Array, sums: Array) -> None:
    """Add each slot's count to sums[:, 0], and its absolute values to sums[:, 1]."""
    for k in range(len(values)):
        sums[np.uint32(slots[k]), 0] += 1
        sums[np.uint32(slots[k]), 1] += abs(values[k])


@kernel
def _count_backers(
    indptr: Array,
    slots: Array,
    values: Array,
    step: int,
    c: Array,
    group: Array,
    say: Array,
    scores: Array,
    weights: Array,
    place: Array,
    backers: Array,
    sums: Array,
) -> None:
    """Add the backing say to `backers`, and to `sums` its squares, denials and count."""
    for i in range(0, len(c), step):
        places = place[c[i]]
        for k in entries(indptr[i], indptr[i + 1]):
            j = places[np.uint32(slots[k])]
            if j >= 0:
                backers[j, group[i]] += say[i]
                sums[j, 2] += step
                sums[j, 0] += say[i] ** 2
                without = scores[i] - weights[slots[k]] * values[k]
                sums[j, 1] += say[i] * ((without > 0) != c[i])
