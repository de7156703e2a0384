"""Puts a label of any class as a question with two sides, which is all that evidence needs.

Of two classes, a label's side is its class, and its score is the one plane's. Of more, its side is
always 1, and its score is how far the class that it says is ahead of the best other one.
"""

from typing import Any

import numpy as np

from .._native.arrays import Array
from .._native.compiling import inner_kernel, kernel


def sides_of(c: Array, planes: int) -> Array:
    return c if planes == 1 else np.ones_like(c)


@inner_kernel
def margin(by_plane: Array, planes: int, c: int) -> Any:
    rival = 0.0 if planes == 1 else -np.inf
    for plane in range(planes * (planes > 1)):
        rival = rival if plane == c else max(rival, by_plane[plane])
    return by_plane[c * (planes > 1)] - rival


def margins(by_plane: Array, c: Array) -> Array:
    scores = np.empty(len(c))
    _fill_margins(by_plane, c, scores)
    return scores


@kernel
def _fill_margins(by_plane: Array, c: Array, out: Array) -> None:
    for i in range(len(c)):
        out[i] = margin(by_plane[i], by_plane.shape[1], c[i])


def examples(by_plane: Array, c: Array) -> tuple[Array, Array]:
    """Return the labels' scores and sides, and after them any that side 0 would else lack.

    Those are one for each label, as if it had said another class.
    """
    if (planes := by_plane.shape[1]) == 1:
        return by_plane[:, 0], c
    other = (c + 1 + np.arange(len(c)) % (planes - 1)) % planes
    scores = np.concatenate([margins(by_plane, c), margins(by_plane, other)])
    return scores, np.repeat([1, 0], len(c))
