"""From the judges' scores to beliefs about teachers."""

import numpy as np

from .._native.arrays import Array, copy_of
from .._native.lanes import LANES
from . import chain, constants
from .beliefs import NAMING, WEIGHING, Beliefs
from .calibration import base_rates, bin_range, calibrate, fill_bins
from .hypothesis import JUDGED, Hypothesis, WindowView


def settle(hypothesis: Hypothesis) -> Hypothesis:
    """Weigh the teachers and retrain the judges in turn, until little changes."""
    votes, hypothesis = hypothesis.sample.votes, weigh(hypothesis)
    for _ in range(constants.MOST_ROUNDS - 1):
        honesty = hypothesis.labels["honesty"].astype(np.float64)
        moved = np.sum(np.abs(honesty - hypothesis.judges.honesty) * votes)
        if moved <= constants.SETTLED * np.sum(honesty * votes):
            break
        hypothesis = weigh(hypothesis.believing(honesty))
    return hypothesis


def weigh(hypothesis: Hypothesis) -> Hypothesis:
    """Return the hypothesis with the beliefs, and the labels' trust, that its judges lead to."""
    sample, judges, window = hypothesis.sample, hypothesis.judges, hypothesis.sample.window
    influence, labels = sample.influence(judges.honesty), np.zeros(len(window.c), JUDGED)
    labels["teacher"], labels["c"] = window.teacher, window.c
    scale, offset = bin_range(judges.scores, window.c, influence)
    beliefs = hypothesis.beliefs.with_head(bin_scale=scale, bin_offset=offset)
    fill_bins(beliefs, window.pages, judges.scores, labels)
    bins = labels["bin"].astype(np.intp) % constants.BINS
    labels["bin"][window.is_repeat] = constants.REPEATED
    is_pushed = np.isin(window.pairs.of_row, hypothesis.pushed) & ~window.is_repeat
    labels["bin"][is_pushed & (window.c == 1)] = constants.PUSHED
    classes = base_rates(window.c, judges.honesty * sample.allowed)
    leaning = _leaning(window, bins)
    clicks = bool(beliefs.head["click_rate"])
    calibration = calibrate(bins, window.c, influence * (leaning >= 0.5), classes, clicks=clicks)
    can_judge = sample.has_enough_teachers and calibration.certainty > constants.CERTAIN
    skill = constants.DISSENT_PER_SKILL * (calibration.accuracy - 0.5)
    beliefs = beliefs.with_head(
        can_judge=can_judge,
        likelihood=calibration.likelihood if can_judge else 1,
        dissent=0,
        most_dissent=(constants.MOST_DISSENT, constants.MOST_DISSENT - skill),
    )
    later = np.empty((len(labels), LANES), np.float32)
    overall = np.ones((len(beliefs.teachers), LANES), np.float32)
    chain.look_back(labels, beliefs.head["likelihood"], later, overall)
    beliefs = _from_cohorts(beliefs, window, overall)
    chain.look_forward(beliefs, labels, later)
    if sample.has_enough_teachers and not can_judge:
        labels["honesty"] = leaning
    return hypothesis._replace(beliefs=beliefs, labels=labels, calibration=calibration)


def _from_cohorts(beliefs: Beliefs, window: WindowView, overall: Array) -> Beliefs:
    """Return beliefs as of the window's start, a newcomer's being its cohort's mix of lie rates."""
    count, origin, prior = len(beliefs.teachers), copy_of(beliefs.origin), constants.PRIOR.copy()
    labels = np.bincount(window.teacher, minlength=count)
    new = np.flatnonzero(~beliefs.teachers["has_origin"] & (labels > 0))
    habits = _habits(labels[new], np.bincount(window.teacher, window.c, count)[new])
    origin[new, NAMING] = constants.PRIOR
    for habit in (-1, 1, 0):  # the latest ordinary cohort comes last, and speaks for those to come
        alike = new[habits == habit]
        cohorts = np.clip(len(alike) // constants.COHORT, 1, constants.MOST_COHORTS)
        for cohort in np.array_split(alike, cohorts):
            latest = overall[cohort[-3 * constants.COHORT :]]
            chain.fit_prior(latest, constants.PRIOR_MEMBERS, prior)
            origin[cohort, WEIGHING] = prior
    beliefs = beliefs.with_head(newcomer=(prior, constants.PRIOR))
    return beliefs._replace(origin=origin, current=copy_of(origin))


def _habits(labels: Array, positives: Array) -> Array:
    """Return 1 for teachers who say yes far more than the others do, −1 for no, and else 0.

    A habit is no evidence. But those who share one pool their evidence, which each may lack.
    """
    rate = (positives.sum() + 1) / (labels.sum() + 2)
    excess = (positives - rate * labels) / np.sqrt(labels * rate * (1 - rate) + 1e-9)
    habits: Array = np.sign(excess) * (np.abs(excess) > constants.HABIT)
    return habits


def _leaning(window: WindowView, bins: Array) -> Array:
    """Return, from 0 to 1, how far the judges lean towards the other labels of a row's teacher.

    Judges who are too weak to judge are retrained on this. Calibration leaves out the rows below
    a half, since liars who are too small to catch would flatten it.
    """
    agreement = (bins - bins.mean()) * (window.c - window.c.mean())  # so a rare class counts too
    others = np.bincount(window.teacher, agreement)[window.teacher] - agreement
    noise = np.sqrt(np.bincount(window.teacher, agreement**2) + 1e-9)[window.teacher]
    leaning: Array = np.clip(0.5 + others / noise / 2, 0, 1)
    return leaning
