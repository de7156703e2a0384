"""Tells a change of truth from an attack.

Both make the model's mistakes surge. But while most established teachers are honest, judges
trained only on their labels since the surge cannot beat the standing judges on those labels.
"""

import numpy as np

from ..rows import Array
from .docket import Bench, Docket

_LEAST_ROWS = 50
_PASSING_CROWD = 50  # teachers on either side, lest a chance run of liars pass for a change


def find_change(docket: Docket, standing: Bench) -> tuple[int, Array] | None:
    """Return the row from which another truth holds, and the backing of the rows under it."""
    if len(docket.rows) < 2 * _LEAST_ROWS:
        return None
    half = len(docket.rows) // 2
    mistakes = (docket.rows["score"] > 0) != docket.c
    since = _find_surge(mistakes, _standing_before(docket, standing, half, strangers=1))
    if not _LEAST_ROWS <= since <= len(mistakes) - _LEAST_ROWS:
        return None
    strangers = 1 if _is_passing_crowd(docket, standing, since) else 0
    backing = _standing_before(docket, standing, since, strangers) * docket.allowed
    backing[:since] = 0
    witnesses = np.count_nonzero(np.bincount(docket.teacher, backing > 0.5))
    if witnesses < min(3, int(np.count_nonzero(np.bincount(docket.teacher, docket.allowed)))):
        return None
    return (
        (since, backing)
        if docket.challenge(standing, backing, 0.2 if strangers else 0.02)
        else None
    )


def _standing_before(docket: Docket, bench: Bench, row: int, strangers: float) -> Array:
    """Return for every row its teacher's mean backing before `row`."""
    earlier, count = docket.teacher[:row], len(docket.teachers)
    labels = np.bincount(earlier, minlength=count)
    earned = np.bincount(earlier, bench.backing[:row], count) / np.maximum(labels, 1)
    return np.where(labels, earned, strangers)[docket.teacher]


def _find_surge(mistakes: Array, heard: Array) -> int:
    """Return the row from which mistakes are clearly more common, or 0."""
    rate = np.average(mistakes, weights=heard + 1e-9)
    # The surge is the largest climb of the running excess of mistakes.
    excess = np.cumsum(heard * (mistakes - rate - 0.02))
    climb = excess - np.minimum.accumulate(excess)
    until = int(np.argmax(climb))
    since = int(np.argmin(excess[: until + 1])) + 1
    noise = np.sqrt(max(rate * (1 - rate), 0.01) * heard[since : until + 1].sum())
    # Erring late loses a few labels, where erring early would blame teachers for the old truth.
    return since + 20 if climb[until] > max(10, 4 * noise) else 0


def _is_passing_crowd(docket: Docket, bench: Bench, since: int) -> bool:
    """Say whether teachers never stayed, so that only newcomers can tell of a change."""
    middle, teacher = since // 2, docket.teacher
    early = np.bincount(teacher[:middle], minlength=len(docket.teachers)) > 0
    stayed = np.average(early[teacher[middle:since]], weights=bench.backing[middle:since] + 1e-9)
    crowd = min(np.count_nonzero(np.bincount(side)) for side in np.split(teacher, [since]))
    return bool(stayed < 0.1 and crowd >= _PASSING_CROWD)
