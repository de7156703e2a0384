"""Which teachers are forgotten when there are too many."""

import numpy as np

from .._native.arrays import Array
from .beliefs import UNRULED


def worth_keeping(teachers: Array, in_window: Array, limit: int) -> Array | None:
    """Choose the teachers who are tracked or in the window, if dropping the rest is worth it."""
    if len(teachers) <= 1.5 * limit:
        return None
    keep = tracked(teachers, limit)
    keep[in_window] = True
    return keep if keep.sum() <= 0.75 * len(teachers) else None


def tracked(teachers: Array, limit: int) -> Array:
    """Choose up to `limit` teachers: the most recently seen, suspects first, and all rulings."""
    ruled = teachers["ruling"] != UNRULED
    chosen = np.ones(len(teachers), bool)
    if len(teachers) > limit:
        claim = teachers["last_seen"] + (teachers["named"] + 2 * ruled << 60)
        chosen[np.argpartition(-claim, limit)[limit:]] = False
    remembered: Array = chosen | ruled
    return remembered
