"""Tests for a change of truth, as against an attack.

Both make the model's mistakes surge. But while most established teachers are honest, judges
trained only on the labels since the surge cannot beat the standing ones on those labels.
"""

import numpy as np

from ..rows import Array

_LEAST_ROWS = 50


def find_surge(scores: Array, c: Array) -> int:
    """Return the row from which the model's mistakes on arrival are clearly more common, or 0."""
    count = len(c)
    if count < 2 * _LEAST_ROWS:
        return 0
    mistakes = (scores > 0) != c
    rate = mistakes.mean()
    # The lowest point of the running excess of mistakes is where a later run of them begins.
    excess = np.cumsum(mistakes - rate - 0.02)
    lowest = np.minimum.accumulate(excess)
    until = int(np.argmax(excess - lowest))
    since = int(np.argmin(excess[: until + 1])) + 1
    noise = np.sqrt(max(rate * (1 - rate), 0.01) * max(until - since, 1))
    clear = excess[until] - lowest[until] > max(10, 4 * noise)
    return since if clear and _LEAST_ROWS <= since <= count - _LEAST_ROWS else 0


def is_better(challengers: Array, standing: Array, c: Array, votes: Array) -> bool:
    """Say whether the challengers' scores are clearly the more accurate, classes weighted equally."""
    by_class = np.bincount(c, votes, 2)
    if by_class.min() < 10:
        return False
    gains = (((challengers > 0) == c) * 1.0 - ((standing > 0) == c)) * votes / by_class[c] / 2
    return bool(gains.sum() > max(0.02, 4 * np.sqrt(np.sum(gains**2))))
