"""What a judge's score says about a label, measured on the labels that are trusted.

With p_y the density of scores among true members of class y, and p their mixture, a label y has
the likelihood p_y from an honest teacher, p from a random one and p_−y from a flipper. Rates in
between interpolate. The test is on the score given the label, so a teacher who sees only one
class is not held to be odd.
"""

from typing import Any, NamedTuple

import numpy as np

from .._native.arrays import Array
from .._native.compiling import inner_kernel, kernel
from . import constants
from .beliefs import Beliefs
from .constants import BINS, RATES
from .keenness import by_level, level_of

_NEAR = np.exp(-0.5 * (np.arange(BINS)[:, None] - np.arange(BINS)) ** 2)
_BLUR = _NEAR / _NEAR.sum(axis=1, keepdims=True)
_HONEST = np.maximum(0, 1 - 2 * RATES)
_FLIPPED = np.maximum(0, 2 * RATES - 1)


class Calibration(NamedTuple):
    likelihood: Array  # by side, bin and lie rate
    accuracy: float  # the judges', with the classes weighted equally
    certainty: float  # how many standard errors apart the classes' mean scores are
    minority_recall: float  # of a classifier that minimised plain error


def bin_range(scores: Array, c: Array, weights: Array) -> tuple[float, float]:
    """Return the scale and offset that spread both classes' scores over the bins."""
    balanced = weights / np.maximum(np.bincount(c, weights, 2), 1e-9)[c] + 1e-12
    mean = np.average(scores, weights=balanced)
    spread = np.average(np.abs(scores - mean), weights=balanced)
    scale = BINS / constants.BINNED_SPREADS / max(spread, 1e-6)
    return scale, BINS / 2 - mean * scale


@inner_kernel
def bin_of(head: Any, teacher: Any, page: Any, score: float) -> Any:
    """Return a score's bin, among those of its teacher's keenness."""
    bin = int(max(0.0, min(BINS - 1.0, score * head["bin_scale"] + head["bin_offset"])))
    return bin + BINS * level_of(teacher, page, head["click_rate"])


@kernel
def fill_bins(beliefs: Beliefs, pages: Array, scores: Array, labels: Array) -> None:
    for i, label in enumerate(labels):
        teacher = beliefs.teachers[label["teacher"]]
        label["bin"] = bin_of(beliefs.heads[0], teacher, pages[i], scores[i])


def binned(scores: Array, scale: float, offset: float) -> Array:
    bins: Array = np.clip(scores * scale + offset, 0, BINS - 1).astype(np.intp)
    return bins


def base_rates(c: Array, weights: Array, planes: int = 1) -> Array:
    """Return how often a label at the lie rate of a half is on each side."""
    if planes > 1:
        return np.array([0.5, 0.5])
    counts: Array = np.bincount(c, weights, 2) + 1
    return counts / float(counts.sum())


def calibrate(
    bins: Array, c: Array, weights: Array, base_rates: Array, *, clicks: bool = False
) -> Calibration:
    counts = np.bincount(c * BINS + bins, weights, 2 * BINS).reshape(2, BINS)
    totals = counts.sum(axis=1, keepdims=True) + 1e-9
    right = np.array([counts[0, : BINS // 2].sum(), counts[1, BINS // 2 :].sum()])
    smooth = np.einsum("cb,bd->cd", counts, _BLUR)
    common = (smooth / totals).mean(axis=0) + 1e-9
    blank, even = constants.BLANK_LABELS, constants.BLANK_EVEN_SHARE
    p = (smooth + blank * ((1 - even) * common + even / BINS)) / (totals + blank)
    p = (1 - constants.FLOOR) * p + constants.FLOOR * p[::-1]
    levels = by_level(p, base_rates) if clicks else [(p, p[::-1])]
    likelihood = np.hstack([_by_rate(true, false, base_rates @ p) for true, false in levels])
    minority = int(base_rates.argmin())
    joint = smooth / totals * base_rates[:, None]
    recall = counts[minority] @ (joint[minority] > joint[1 - minority]) / totals[minority, 0]
    return Calibration(
        likelihood,
        float(np.mean((right + 0.5) / (totals[:, 0] + 1))),
        _separation(counts),
        float(recall),
    )


def known_likelihood(
    side: Array, agrees: Array, weights: Array, base_rates: Array, planes: int
) -> Array:
    """Return the likelihoods for a known answer's two sides, from the trusted labels with one."""
    right = (
        np.bincount(side, weights * agrees, 2) + constants.KNOWN_LABELS * constants.KNOWN_ACCURACY
    )
    right /= np.bincount(side, weights, 2) + constants.KNOWN_LABELS
    no, yes = np.clip(right, constants.LEAST_KNOWN_ACCURACY, 1 - constants.FLOOR)
    if planes > 1:  # a mistake is spread over the other classes
        no = 1 - (1 - yes) / (planes - 1)
    p = np.array([[no, 1 - no], [1 - yes, yes]])
    return _by_rate(p, p[::-1], base_rates @ p)


def _by_rate(honest: Array, flipped: Array, random: Array) -> Array:
    likelihood = honest[..., None] * _HONEST + flipped[..., None] * _FLIPPED
    likelihood += random[:, None] * (1 - _HONEST - _FLIPPED)
    scaled: Array = likelihood / likelihood.max(axis=2, keepdims=True)
    return scaled


def _separation(counts: Array) -> float:
    bins, totals = np.arange(BINS), counts.sum(axis=1) + 1e-9
    means = np.sum(counts * bins, axis=1) / totals
    variance = np.average(
        (bins - np.average(means, weights=totals)) ** 2, weights=counts.sum(axis=0) + 1e-9
    )
    return float((means[1] - means[0]) / np.sqrt((variance + 1e-3) * np.sum(1 / totals)))


def doubts(likelihood: Array, rows: Array) -> Array:
    """Return the probability that each label is wrong, from even odds."""
    table = likelihood[..., -1] / (likelihood[..., 0] + likelihood[..., -1])
    table[:, constants.PUSHED] = constants.RING_RATE
    doubt: Array = table[rows["side"], rows["bin"]]
    return doubt
