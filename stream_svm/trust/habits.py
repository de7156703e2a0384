"""What a teacher confuses with what, and whether it gives one answer to everything."""

from typing import NamedTuple

import numpy as np

from .._native.arrays import Array, record
from ..data.classes import MAX_CLASSES, Label
from . import constants

ANSWER = record(teacher="i4", c="i2", likeliest="i2")
_FOUND = record(teacher="i4", truth="i2", c="i2", share="f8")
_MOST_SHOWN = 3


class Confusion(NamedTuple):
    truth: Label  # what items seem to be
    label: Label  # what the teacher calls them
    share: float  # of those items


def confusions(answers: Array) -> Array:
    """Return the mistakes that each teacher makes clearly more than the crowd, the worst first."""
    answers = answers[answers["likeliest"] >= 0]
    cell = answers["likeliest"].astype(np.int64) * MAX_CLASSES + answers["c"]
    crowd = np.bincount(cell, minlength=MAX_CLASSES**2).reshape(MAX_CLASSES, -1)
    keys, counts = np.unique_counts(answers["teacher"].astype(np.int64) * MAX_CLASSES**2 + cell)
    row, c = np.divmod(keys, MAX_CLASSES)
    teacher, truth = np.divmod(row, MAX_CLASSES)
    of_row = np.unique_inverse(row).inverse_indices
    seen, usual = np.bincount(of_row, counts)[of_row], crowd[truth, c] / crowd.sum(axis=1)[truth]
    excess = (counts - seen * usual) / np.sqrt(seen * usual * (1 - usual) + 1e-9)
    is_clear = (counts >= constants.CONFUSED_LABELS) & (excess > constants.CONFUSED_BEYOND)
    chosen = np.flatnonzero(is_clear & (c != truth))
    chosen = chosen[np.lexsort((-excess[chosen], teacher[chosen]))]
    rank = np.arange(len(chosen)) - np.searchsorted(teacher[chosen], teacher[chosen])
    columns = (each[chosen[rank < _MOST_SHOWN]] for each in (teacher, truth, c, counts / seen))
    return np.rec.fromarrays(list(columns), dtype=_FOUND)


def gives_one_answer(answers: Array, teachers: Array) -> Array:
    """Say which of these teachers, in order, nearly always give an answer that others do not."""
    theirs = answers[np.isin(answers["teacher"], teachers)]
    shares = np.bincount(answers["c"]) / max(len(answers), 1)
    cells = np.searchsorted(teachers, theirs["teacher"]) * len(shares) + theirs["c"]
    counts = np.bincount(cells, minlength=len(teachers) * len(shares))
    table = counts.reshape(len(teachers), len(shares))
    own = table / np.maximum(table.sum(axis=1, keepdims=True), 1)
    # Where one answer is rare, most people seldom give it.
    found: Array = np.any((own > constants.EVERYTHING) & (own > shares + 0.15), axis=1)
    return found


def guess(answers: Array, teachers: Array, lie_rates: Array, planes: int) -> Array:
    """Say which of these teachers are right about as often as chance is."""
    if planes == 1:
        return np.abs(lie_rates - 0.5) < 0.1
    # Lie rates are too coarse to tell one right in twenty from none.
    count, is_right = teachers.max(initial=0) + 1, answers["c"] == answers["likeliest"]
    judged, right = (
        np.bincount(answers["teacher"], each, count)[teachers]
        for each in (answers["likeliest"] >= 0, is_right)
    )
    found: Array = (judged < 2 * planes * right) & (right < judged * (1 / planes + 0.1))
    return found
