"""How readily a searcher clicks, which says nothing of honesty.

Real people click between none and all of a page, and not always as many. Where the labels are
clicks, a teacher is judged on which results it chose, given how many:
against honest people who are as keen.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from .._native.arrays import Array
from .._native.compiling import inner_kernel
from .constants import KEENNESS_LABELS, LEVEL_STEP, LEVELS

# Level 0 is the usual keenness. The lower ones come last, as negative indices would.
_ODDS = np.exp(LEVEL_STEP * np.fft.ifftshift(np.arange(LEVELS) - LEVELS // 2))


@inner_kernel
def _odds(labels: int, clicks: int, click_rate: float, prior: float) -> float:
    """Return the odds of a click, relative to the crowd's."""
    blank = 2 * KEENNESS_LABELS / (1 + prior)
    return (clicks / click_rate + blank * prior) / (
        max(0, labels - clicks) / (1 - click_rate) + blank
    )


@inner_kernel
def level_of(teacher: Any, page: Any, click_rate: float) -> Any:
    """Return the level of a page's results and clicks, which leans on that of its teacher."""
    if click_rate == 0:
        return 0
    usual = _odds(teacher["labels"], teacher["positives"], click_rate, 1.0)
    level = round(math.log(_odds(page[0], page[1], click_rate, usual)) / LEVEL_STEP)
    return max(-(LEVELS // 2), min(LEVELS // 2, level)) % LEVELS


def by_level(p: Array, base_rates: Array) -> Iterator[tuple[Array, Array]]:
    """Yield for each level the classes' densities of scores, if honest and if flipped.

    Both are shown the same results, so only what they choose among those can tell them apart.
    """
    shown = base_rates @ p
    for odds in _ODDS:
        joint = np.array([p, p[::-1]]) * (base_rates * [1, odds])[:, None]
        joint *= shown / joint.sum(axis=1, keepdims=True)
        honest, flipped = joint / joint.sum(axis=2, keepdims=True)
        yield honest, flipped
