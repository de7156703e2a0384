"""From the judges' scores to beliefs about teachers."""

import numpy as np

from ..lanes import LANES
from ..rows import Array
from . import chain, judges
from .calibration import Calibration, bin_range, calibrate
from .docket import Bench, Docket

_MOST_ROUNDS = 4
_SETTLED = 0.03  # the share of the backing that may move in the last round
_COHORT = 100  # newcomers who share a prior
_MOST_COHORTS = 50
_PRESUMED_MEMBERS = 5.0  # added to each cohort
_CERTAIN = 4.0  # standard errors above chance


def settle(docket: Docket, bench: Bench) -> tuple[Bench, Calibration]:
    """Weigh the teachers and retrain the judges in turn, until little changes."""
    calibration, backing = weigh(docket, bench)
    for _ in range(_MOST_ROUNDS - 1):
        moved = np.sum(np.abs(backing - bench.backing) * docket.votes)
        if moved <= _SETTLED * np.sum(backing * docket.votes):
            break
        bench = docket.train(backing)
        calibration, backing = weigh(docket, bench)
    return bench, calibration


def weigh(docket: Docket, bench: Bench) -> tuple[Calibration, Array]:
    """Set beliefs and each row's trust. Return the calibration and the next judges' backing."""
    head, say = docket.state.head, docket.say(bench.backing)
    head["bin_scale"], head["bin_offset"] = bin_range(bench.scores, docket.c, say)
    judges.fill_bins(bench.scores, head["bin_scale"], head["bin_offset"], docket.rows)
    bins = docket.rows["bin"].astype(np.intp)
    classes = np.bincount(docket.c, bench.backing * docket.allowed, 2) + 1
    leaning = _leaning(docket, bins)
    calibration = calibrate(bins, docket.c, say * (leaning >= 0.5), classes / classes.sum())
    head["can_judge"] = docket.has_quorum and calibration.certainty > _CERTAIN
    head["likelihood"] = calibration.likelihood if head["can_judge"] else 1
    # A truth that is reversed shows at once. An unrelated one shows as a slow slide to chance.
    head["most_dissent"] = 0.55, 0.55 - 0.4 * (calibration.accuracy - 0.5)

    later = np.empty((len(bins), LANES), np.float32)
    overall = np.ones((len(docket.teachers), LANES), np.float32)
    chain.look_back(docket.rows, head["likelihood"], later, overall)
    _set_priors(docket, overall)
    chain.look_forward(docket.state.heads, docket.rows, later, docket.teachers)
    if docket.has_quorum and not head["can_judge"]:
        docket.rows["backing"] = leaning
    return calibration, docket.rows["backing"].astype(np.float64)


def _set_priors(docket: Docket, overall: Array) -> None:
    """Start each newcomer from the mix of lie rates in its cohort."""
    teachers, count = docket.teachers, len(docket.teachers)
    labels = np.bincount(docket.teacher, minlength=count)
    new = np.flatnonzero(~teachers["has_origin"] & (labels > 0))
    habits = _habits(labels[new], np.bincount(docket.teacher, docket.c, count)[new])
    origins = np.empty((len(new), 2, LANES), np.float32)
    origins[:, chain.NAMING] = prior = chain.PRESUMPTION.copy()
    for habit in (-1, 1, 0):  # the latest ordinary cohort comes last, and speaks for those to come
        alike = np.flatnonzero(habits == habit)
        for cohort in np.array_split(alike, min(max(len(alike) // _COHORT, 1), _MOST_COHORTS)):
            chain.fit_prior(overall[new[cohort[-3 * _COHORT :]]], _PRESUMED_MEMBERS, prior)
            origins[cohort, chain.WEIGHING] = prior
    teachers["origin"][new] = origins
    docket.state.head["newcomer"] = prior, chain.PRESUMPTION


def _habits(labels: Array, positives: Array) -> Array:
    """Return 1 for teachers who say yes far more than the others do, −1 for no, and else 0.

    A habit is no evidence. But those who share one pool their evidence, which each may lack.
    """
    rate = (positives.sum() + 1) / (labels.sum() + 2)
    excess = (positives - rate * labels) / np.sqrt(labels * rate * (1 - rate) + 1e-9)
    habits: Array = np.sign(excess) * (np.abs(excess) > 1.5)
    return habits


def _leaning(docket: Docket, bins: Array) -> Array:
    """Return, from 0 to 1, how far the judges lean towards the other labels of a row's teacher.

    Judges who are too weak to judge are retrained on this. Calibration leaves out the rows below
    a half, since liars who are too small to catch would flatten it.
    """
    agreement = (bins - bins.mean()) * (docket.c - docket.c.mean())  # so a rare class counts too
    others = np.bincount(docket.teacher, agreement)[docket.teacher] - agreement
    noise = np.sqrt(np.bincount(docket.teacher, agreement**2) + 1e-9)[docket.teacher]
    backing: Array = np.clip(0.5 + others / noise / 2, 0, 1)
    return backing
