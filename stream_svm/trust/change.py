"""Tells a change of truth from an attack.

Both make the model's mistakes surge. But while most established teachers are honest, judges
trained only on their labels since the surge cannot beat the standing judges on those labels.
"""

import numpy as np

from .._native.arrays import Array
from . import constants
from .hypothesis import Hypothesis


def follow_change(standing: Hypothesis) -> Hypothesis:
    """Set aside the labels that follow an earlier truth, and whatever was concluded from it."""
    window, allowed = standing.sample.window, standing.sample.allowed
    count = len(window.c)
    if count < 2 * constants.LEAST_ROWS:
        return standing
    since = _find_surge(window.mistaken, _honesty_before(standing, count // 2, strangers=1))
    if not constants.LEAST_ROWS <= since <= count - constants.LEAST_ROWS:
        return standing
    is_passing = _is_passing_crowd(standing, since)
    honesty = _honesty_before(standing, since, strangers=is_passing) * allowed
    honesty[:since] = 0
    established, everyone = (_count(window.teacher[seen]) for seen in (honesty > 0.5, allowed > 0))
    if established < min(constants.LEAST_TEACHERS, everyone):
        return standing
    gain = constants.CHANGE_GAIN_AMONG_STRANGERS if is_passing else constants.CHANGE_GAIN
    if not standing.beaten_by(honesty, gain):
        return standing
    beliefs = standing.beliefs.without_names().without_origins()
    changed = Hypothesis.trained(window._replace(honesty=honesty).since(since), beliefs)
    return changed._replace(since=since)


def _honesty_before(standing: Hypothesis, row: int, strangers: float) -> Array:
    """Return for every label its teacher's mean honesty before `row`."""
    teacher, count = standing.sample.window.teacher, len(standing.beliefs.teachers)
    labels = np.bincount(teacher[:row], minlength=count)
    total = np.bincount(teacher[:row], standing.judges.honesty[:row], count)
    return np.where(labels, total / np.maximum(labels, 1), strangers)[teacher]


def _find_surge(mistakes: Array, weights: Array) -> int:
    """Return the row from which mistakes are clearly more common, or 0."""
    rate = np.average(mistakes, weights=weights + 1e-9)
    # The surge is the largest climb of the running excess of mistakes.
    excess = np.cumsum(weights * (mistakes - rate - constants.SURGE_EXCESS))
    climb = excess - np.minimum.accumulate(excess)
    until = int(np.argmax(climb))
    since = int(np.argmin(excess[: until + 1])) + 1
    noise = np.sqrt(max(rate * (1 - rate), 0.01) * weights[since : until + 1].sum())
    is_clear = climb[until] > max(constants.LEAST_SURGE, constants.CERTAIN * noise)
    return since + constants.CHANGE_DELAY if is_clear else 0


def _is_passing_crowd(standing: Hypothesis, since: int) -> bool:
    """Say whether teachers never stayed, so that only newcomers can tell of a change."""
    middle, teacher = since // 2, standing.sample.window.teacher
    early = np.bincount(teacher[:middle], minlength=len(standing.beliefs.teachers)) > 0
    honesty = standing.judges.honesty[middle:since]
    stayed = np.average(early[teacher[middle:since]], weights=honesty + 1e-9)
    crowd = min(map(_count, np.split(teacher, [since])))
    return bool(stayed < constants.MOST_STAYED and crowd >= constants.PASSING_CROWD)


def _count(teacher: Array) -> int:
    return int(np.count_nonzero(np.bincount(teacher)))
