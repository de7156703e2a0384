"""Finds features that a few teachers push.

If only its promoters label a feature, nobody contradicts them, and the judges learn it from the
other promoters. So a feature may overrule the rest of its rows only if it is as broadly backed
as features usually are.
"""

from typing import Any

import numpy as np

from .._native.arrays import Array
from .._native.compiling import kernel
from .._native.lanes import LANES
from .._native.sparse import entries
from ..data.rows import Rows
from ..svm.planes import signs
from . import constants
from .beliefs import TRUSTED
from .hypothesis import Hypothesis


def mute_promoted(standing: Hypothesis) -> Hypothesis:
    sample, judges, window = standing.sample, standing.judges, standing.sample.window
    if not sample.has_enough_teachers:
        return standing
    # A person's word for a teacher makes its labels count as everyone's.
    vouched = standing.beliefs.teachers["ruling"][window.teacher] == TRUSTED
    voice = np.where(vouched, np.arange(len(vouched)), sample.rank[window.teacher])
    weights = np.einsum("jkp->pj", judges.weights) / LANES * window.can_be_muted
    influence, sizes = sample.influence(judges.honesty), np.zeros((weights.shape[1], 2), np.float32)
    X, muted = window.X, sample.muted[:0]
    _measure(X.indices[X.indptr[0] :], X.values[X.indptr[0] :], sizes)
    for plane, scores in enumerate(np.ascontiguousarray(judges.opinions.T)):
        side = (signs(window.c, plane, len(weights)) > 0).astype(np.intp)
        error = float(np.average((scores > 0) != side, weights=influence))
        # The distrusted count too, or a feature would pass as soon as its promoters were caught.
        found = _promoted(X, side, voice, sample.votes, weights[plane], sizes, scores, error)
        muted = np.union1d(muted, found)
    if not len(muted):
        return standing
    sample = sample._replace(muted=muted)
    return standing._replace(sample=sample, judges=sample.judges_of(judges.weights, judges.honesty))


def _promoted(
    X: Rows, c: Array, voice: Array, votes: Array, weights: Array, sizes: Array, scores: Array,
    error: float,
) -> Array:  # fmt: skip
    """Return the promoted slots. `voice` numbers each row's teacher, the largest first."""
    counts, importance = sizes[:, 0], np.abs(weights) * sizes[:, 1]
    pulls = importance > constants.LEAST_PULL * counts
    pulling = _largest(importance * pulls, constants.MOST_SURVEYED)
    if not len(pulling):
        return pulling
    usual = _largest(importance, constants.MOST_USUAL)
    step = 1 + len(c) // constants.SURVEYED_ROWS | 1
    slots = np.union1d(pulling, usual)
    is_common = counts[slots] > constants.ENOUGH_SIGHTINGS * step
    backers, sums = np.zeros((len(slots), constants.BACKER_GROUPS)), np.zeros((len(slots), 3))
    by_row = c, voice % constants.BACKER_GROUPS, votes, scores
    for chosen, stride in (np.flatnonzero(is_common), step), (np.flatnonzero(~is_common), 1):
        place = np.full((2, len(weights)), -1, np.int16)  # only labels that agree with it back it
        place[(weights[slots[chosen]] > 0).astype(np.intp), slots[chosen]] = chosen
        _count_backers(X, stride, by_row, weights, place, backers, sums)

    total, squares = backers.sum(axis=1) + 1e-9, sums[:, 0] + 1e-12
    same = np.sum(backers**2, axis=1) - squares
    # The chance that two of a feature's backing labels have one teacher is 1 / its breadth.
    chance = same / np.maximum(total**2 - squares, 1e-9)
    usual_chance = np.median(chance[np.isin(slots, usual)])
    narrow = chance > max(1 / constants.FEW_BACKERS, constants.NARROWER * usual_chance)
    clear = same * total**2 / squares**2 > 2 * constants.LEAST_PAIRS  # as if votes were equal
    # The rest of a row contradicts an honest label at the judges' error rate, and a promoter's
    # at least half the time.
    contradicted = sums[:, 1] / total > (error + 0.5) / 2
    base = np.where(weights[slots] > 0, c.mean(), 1 - c.mean())
    one_sided = sums[:, 2] / counts[slots] > base + constants.ONE_SIDED * (1 - base)
    return np.intersect1d(slots[narrow & clear & contradicted & one_sided], pulling)


def pushers(X: Rows, teacher: Array, slots: Array) -> Array:
    """Return the teachers who put these features into many of their rows."""
    if not len(slots):
        return slots
    places = np.flatnonzero(np.isin(X.indices, slots, kind="table"))
    rows = np.unique(np.searchsorted(X.indptr, places[places >= X.indptr[0]], "right") - 1)
    labels = np.bincount(teacher)
    least = np.maximum(constants.LEAST_PUSHED, labels * constants.PUSHED_SHARE)
    return np.flatnonzero(np.bincount(teacher[rows], None, len(labels)) >= least)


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
    X: Rows, step: int, by_row: Any, weights: Array, place: Array, backers: Array, sums: Array
) -> None:
    """Add the backers' votes to `backers`, and to `sums` its squares, denials and count."""
    (indptr, slots, values), (c, group, votes, scores) = X, by_row
    for i in range(0, len(c), step):
        places = place[c[i]]
        for k in entries(indptr[i], indptr[i + 1]):
            j = places[np.uint32(slots[k])]
            if j >= 0:
                backers[j, group[i]] += votes[i]
                sums[j, 2] += step
                sums[j, 0] += votes[i] ** 2
                without = scores[i] - weights[slots[k]] * values[k]
                sums[j, 1] += votes[i] * ((without > 0) != c[i])
