"""What a margin error costs: the default C, and the weight of each class."""

from collections.abc import Mapping

import numpy as np

from .._native.arrays import Array
from ..data.classes import MAX_CLASSES, Classes
from ..settings import ClassWeight

_FEW_LABELS = 6000
_EARLY_COSTS = 3, 8  # the most at the very start, when noise is easily fitted, and soon after
_LEAST_COST = 0.05  # so that a rare pattern among very common ones is still learned
# Where no row is mostly clicked, the hinge gives nearly all rows one score. At this width the loss
# is a parabola between the margins, whose scores follow the click rate.
SMOOTHING = 2.0
_SMOOTH_COST = 0.5  # such labels are mostly chance, and must be fitted less closely


def class_weights(wanted: ClassWeight, classes: Classes, counts: Array, is_lopsided: bool) -> Array:
    """Return the weight of each class, of which there are `counts`."""
    weights: Array = np.ones(len(counts))
    if isinstance(wanted, Mapping):
        weights[:] = [wanted.get(name, 1) for name in classes.names]
        if classes.is_yes_no:
            weights[:] = wanted.get(0, wanted.get(-1, 1)), wanted.get(1, 1)
    elif wanted == "balanced":
        weights = counts.sum() / counts / len(counts)
    elif wanted == "auto" and is_lopsided:
        weights = counts.min() / counts
    return weights


def default_cost(marks: Array, c: Array, windows: float, *, is_smooth: bool) -> float:
    """Return C: 1 as a rule, more while labels are few, and less for copies and for clicks.

    Equal rows have equal `marks`. The model remembers `windows` times as many rows as these.
    """
    labels = max(len(c) * windows, 1)
    early = float(np.clip(_FEW_LABELS / labels, 1, np.clip(labels / 30, *_EARLY_COSTS)))
    return max(_LEAST_COST, early * (_SMOOTH_COST if is_smooth else 1) / _copies(marks, c, windows))


def _copies(marks: Array, c: Array, windows: float) -> float:
    """Return how often the typical label is merely repeated, and so would be overfitted."""
    keys = np.sort(marks * MAX_CLASSES + c)
    is_repeat = np.diff(keys // MAX_CLASSES) == 0
    by_chance = 1 - np.sum((np.bincount(c) / max(len(c), 1)) ** 2)  # that two labels differ
    if np.count_nonzero(is_repeat) < len(keys) / 3 or not (len(c) and by_chance):
        return 1.0
    starts = np.flatnonzero(np.concatenate([[True], ~is_repeat]))
    counts = np.diff(starts, append=len(keys))
    alike = np.unique_counts(keys).counts
    same = np.add.reduceat(np.repeat(alike, alike), starts)
    # Repeats whose labels differ are fresh opinions. Cohen's kappa says how far they are copies.
    differ = np.sum((counts**2 - same) / np.maximum(counts - 1, 1))
    kappa = 1 - differ / counts[counts > 1].sum() / by_chance
    repeats = 1 + (np.median(counts) - 1) * windows
    return float(repeats ** (max(kappa, 0) ** 2))
