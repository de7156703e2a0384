"""How much say each label has in training the judges. Flooding must not buy a majority."""

import numpy as np

from ..rows import Array

_FOUNDERS = 100
_FASTEST = 1.0  # times the median pace
_REGULAR = 10  # labels that it takes to show a pace
_MOST_SHARE = 0.1


def capped(teacher: Array, weights: Array) -> Array:
    """Scale down the weights of teachers who label faster, or more, than the others."""
    if not len(teacher):
        return weights
    counts = np.bincount(teacher)
    first, last = np.zeros((2, len(counts)))
    first[teacher[::-1]] = np.arange(len(teacher))[::-1]
    last[teacher] = np.arange(len(teacher))
    pace = counts / (last - first + 1)
    regulars = counts >= _REGULAR
    usual = np.median(pace[regulars if regulars.sum() >= 3 else counts > 0])
    factor = np.minimum(1, _FASTEST * usual / np.maximum(pace, 1e-12))
    say = np.bincount(teacher, weights) * factor + 1e-12
    factor *= np.minimum(1, _ceiling(say[say > 1e-9]) / say)
    votes: Array = weights * factor[teacher]
    return votes


def capped_by_class(teacher: Array, c: Array, weights: Array) -> Array:
    """Cap each class apart, since a bot can flood the rare clicks with few labels in all."""
    votes = np.empty(len(c))
    for members in (np.flatnonzero(c), np.flatnonzero(c == 0)):
        votes[members] = capped(teacher[members], weights[members])
    return votes


def _ceiling(say: Array) -> float:
    """Return the largest say that leaves nobody above _MOST_SHARE, or else the median."""
    if not len(say):
        return 1.0
    ceiling = float(say.max())
    median = float(np.median(say))
    for _ in range(30):
        lower = max(median, _MOST_SHARE * np.minimum(say, ceiling).sum())
        if lower > 0.99 * ceiling:
            break
        ceiling = lower
    return ceiling


def founding(teacher: Array) -> Array:
    """Return votes that fade once the feed is under way: its first teachers say what is true."""
    return capped(teacher, 1 / (1 + np.arange(len(teacher)) / _founding_rows(teacher)) ** 2)


def is_founder(teacher: Array) -> Array:
    """Say for each row whether its teacher was there at the start."""
    early: Array = teacher <= teacher[: _founding_rows(teacher)].max()
    return early


def _founding_rows(teacher: Array) -> int:
    """Return how long the start lasts: a thousand labels, and while the first teachers come."""
    arrivals = np.flatnonzero(np.diff(np.maximum.accumulate(teacher), prepend=-1))
    return max(1000, int(arrivals[:_FOUNDERS][-1]))


def take_turns(teacher: Array) -> bool:
    """Say whether there are few teachers so far, and each gave its labels in one run."""
    runs = 1 + np.count_nonzero(np.diff(teacher))
    return bool(runs < _FOUNDERS and runs < 1.5 * np.count_nonzero(np.bincount(teacher)))
