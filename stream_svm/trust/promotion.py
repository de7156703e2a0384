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
_FEW = 16  # teachers
_NARROWER = 2.0  # times than the usual feature
_STRONG = 0.7  # log-odds
_OVERRULING = 0.2  # the share of its backers' rows whose verdict it turns
_MOST_STRONG = 5000
_MOST_USUAL = 100
_LEAST_PAIRS = 8  # of backing labels that share a teacher


def promoted(X: Rows, c: Array, voice: Array, say: Array, weights: Array, scores: Array) -> Array:
    """Return the promoted slots. `voice` numbers each row's teacher, the largest first."""
    sums = np.zeros((len(weights), 2), np.float32)
    _measure(X.indices[X.indptr[0] :], X.values[X.indptr[0] :], sums)
    importance = np.abs(weights) * sums[:, 1]
    strong = _largest(importance * (importance > _STRONG * sums[:, 0]), _MOST_STRONG)
    if not len(strong):
        return strong
    rows = c, voice % _GROUPS, say, scores

    def survey(slots: Array, step: int) -> tuple[Array, Array, Array]:
        place = np.full((2, len(weights)), -1, np.int16)  # only labels that agree with it back it
        place[(weights[slots] > 0).astype(np.intp), slots] = np.arange(len(slots))
        backers, sums = np.zeros((len(slots), _GROUPS)), np.zeros((len(slots), 2))
        _count_backers(*X, step, *rows, weights, place, backers, sums)
        total, squares = backers.sum(axis=1) + 1e-9, sums[:, 0] + 1e-12
        same = np.sum(backers**2, axis=1) - squares
        pairs = same * total**2 / squares**2 / 2  # as many, were their say equal
        return same / np.maximum(total**2 - squares, 1e-9), pairs, sums[:, 1] / total

    # The chance that two of a feature's backing labels have one teacher is 1 / its breadth.
    chance, pairs, turned = survey(strong, 1)
    found = (chance > 1 / _FEW) & (pairs > _LEAST_PAIRS) & (turned > _OVERRULING)
    if found.any():
        usual, _, _ = survey(_largest(importance, _MOST_USUAL), 1 + len(c) // 10_000)
        found &= chance > _NARROWER * np.median(usual)
    slots: Array = strong[found]
    return slots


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
    """Add the backing say to `backers`, and to `sums` its squares and the say of turned rows."""
    for i in range(0, len(c), step):
        places = place[c[i]]
        for k in entries(indptr[i], indptr[i + 1]):
            j = places[np.uint32(slots[k])]
            if j >= 0:
                backers[j, group[i]] += say[i]
                sums[j, 0] += say[i] ** 2
                without = scores[i] - weights[slots[k]] * values[k]
                sums[j, 1] += say[i] * ((scores[i] > 0) == c[i] != (without > 0))
