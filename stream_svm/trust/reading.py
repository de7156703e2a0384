"""Puts each label in a bin, by what is known of its item, and measures what each bin says.

A known answer is the best evidence, then other teachers' votes with the judge's opinion, and then
that opinion alone. On arrival a label has only the first and the last.
"""

from typing import NamedTuple

import numpy as np

from .._native.arrays import Array
from .._native.lanes import LANES
from . import constants
from .beliefs import Beliefs
from .calibration import (
    Calibration,
    base_rates,
    bin_range,
    binned,
    calibrate,
    fill_bins,
    known_likelihood,
)
from .constants import KNOWN, VOTED
from .hypothesis import JUDGED, Hypothesis
from .sides import examples


class Reading(NamedTuple):
    scale: float
    offset: float
    scores: Array
    leaning: Array
    calibration: Calibration

    @property
    def is_telling(self) -> bool:
        return self.calibration.certainty > constants.CERTAIN


def read_evidence(hypothesis: Hypothesis) -> tuple[Beliefs, Array, Calibration, Array]:
    """Return beliefs with new likelihoods, the binned labels, the best calibration and leanings."""
    sample, judges, window = hypothesis.sample, hypothesis.judges, hypothesis.sample.window
    influence, labels = sample.influence(judges.honesty), np.zeros(len(window.c), JUDGED)
    labels["teacher"], labels["side"] = window.teacher, window.side
    rates = base_rates(window.c, judges.honesty * sample.allowed, window.classes.planes)
    clicks = bool(hypothesis.beliefs.head["click_rate"])
    likelihood = np.ones((2, constants.ALL_BINS, LANES), np.float32)

    best = _read(judges.opinions, window.c, window.teacher, influence, rates, clicks)
    beliefs = hypothesis.beliefs.with_head(bin_scale=best.scale, bin_offset=best.offset)
    fill_bins(beliefs, window.pages, np.ascontiguousarray(best.scores), labels)
    can_judge, leaning = best.is_telling, best.leaning
    if can_judge:
        likelihood[:, : best.calibration.likelihood.shape[1]] = best.calibration.likelihood
    labels["likeliest"] = judges.classes if can_judge and not clicks else -1

    if sample.crowd is not None:
        rows, answers = sample.crowd.rows, window.answers
        weights = (influence * (answers < 0))[rows]
        voted = _read(judges.evidence[rows], window.c[rows], window.teacher[rows], weights, rates)
        leaning[rows] = voted.leaning
        if voted.is_telling:
            likelihood[:, VOTED:KNOWN], can_judge = voted.calibration.likelihood, True
            labels["bin"][rows] = VOTED + binned(voted.scores, voted.scale, voted.offset)
            labels["likeliest"][rows] = judges.classes[rows]
        best = voted if sample.is_crowd else best
        known = np.flatnonzero(answers >= 0)
        side, agrees = window.side[known], answers[known] == window.c[known]
        likelihood[:, KNOWN : KNOWN + 2] = known_likelihood(
            side, agrees, influence[known], rates, window.classes.planes
        )
        labels["bin"][known], labels["likeliest"][known] = KNOWN + (side == agrees), answers[known]
        can_judge |= len(known) >= constants.KNOWN_LABELS

    labels["bin"][window.is_repeat] = constants.SILENT
    is_pushed = np.isin(window.pairs.of_row, hypothesis.pushed) & ~window.is_repeat
    labels["bin"][is_pushed & (window.c == 1)] = constants.PUSHED
    can_judge &= sample.has_enough_teachers
    skill = constants.DISSENT_PER_SKILL * (best.calibration.accuracy - 0.5)
    beliefs = beliefs.with_head(
        can_judge=can_judge,
        is_crowd=sample.is_crowd,
        likelihood=likelihood if can_judge else 1,
        dissent=0,
        most_dissent=(constants.MOST_DISSENT, constants.MOST_DISSENT - skill),
    )
    return beliefs, labels, best.calibration, leaning


def _read(
    by_plane: Array, c: Array, teacher: Array, influence: Array, rates: Array, clicks: bool = False
) -> Reading:
    scores, side = examples(by_plane, c)
    scale, offset = bin_range(scores, side, np.resize(influence, len(side)))
    bins = binned(scores, scale, offset)
    agreement = (bins - bins.mean()) * (side - side.mean())  # so that a rare class counts too
    leaning = _leaning(teacher, agreement.reshape(-1, len(c)).sum(axis=0))
    weights = np.resize(influence * (leaning >= 0.5), len(side))
    calibration = calibrate(bins, side, weights, rates, clicks=clicks)
    return Reading(scale, offset, scores[: len(c)], leaning, calibration)


def _leaning(teacher: Array, agreement: Array) -> Array:
    """Return, from 0 to 1, how far the evidence leans towards the other labels of a row's teacher.

    Judges who are too weak to judge are retrained on this. Calibration leaves out the rows below
    a half, since liars who are too small to catch would flatten it.
    """
    others = np.bincount(teacher, agreement)[teacher] - agreement
    noise = np.sqrt(np.bincount(teacher, agreement**2) + 1e-9)[teacher]
    leaning: Array = np.clip(0.5 + others / noise / 2, 0, 1)
    return leaning
