"""From the judges' scores to beliefs about teachers."""

import numpy as np

from .._native.arrays import Array, copy_of
from .._native.lanes import LANES
from . import chain, constants
from .beliefs import NAMING, WEIGHING, Beliefs
from .hypothesis import Hypothesis, WindowView
from .reading import read_evidence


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
    sample, window = hypothesis.sample, hypothesis.sample.window
    beliefs, labels, calibration, leaning = read_evidence(hypothesis)
    later = np.empty((len(labels), LANES), np.float32)
    overall = np.ones((len(beliefs.teachers), LANES), np.float32)
    chain.look_back(labels, beliefs.head["likelihood"], later, overall)
    beliefs = _from_cohorts(beliefs, window, overall)
    chain.look_forward(beliefs, labels, later)
    if sample.has_enough_teachers and not beliefs.head["can_judge"]:
        labels["honesty"] = leaning
    return hypothesis._replace(beliefs=beliefs, labels=labels, calibration=calibration)


def _from_cohorts(beliefs: Beliefs, window: WindowView, overall: Array) -> Beliefs:
    """Return beliefs as of the window's start, a newcomer's being its cohort's mix of lie rates."""
    count, origin, prior = len(beliefs.teachers), copy_of(beliefs.origin), constants.PRIOR.copy()
    labels = np.bincount(window.teacher, minlength=count)
    new = np.flatnonzero(~beliefs.teachers["has_origin"] & (labels > 0))
    habits = _habits(labels[new], np.bincount(window.teacher, window.side, count)[new])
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
