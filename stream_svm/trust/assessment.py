"""Assess the teachers: train judges on trusted labels, then trust what they bear out.

That loop, `settle`, ends at whichever explanation it starts nearest. So the other rules try rival
hypotheses, with judges of their own.
"""

from typing import NamedTuple

import numpy as np

from .._native.arrays import Array, copy_of
from . import chain, constants
from .beliefs import NAMING, Beliefs
from .change import follow_change
from .clicks import name_by_pattern, notice_clicks, rare_class
from .groups import look_for_groups
from .hypothesis import Hypothesis, Rule, WindowView
from .inference import settle
from .majority import take_sides
from .promotion import mute_promoted

RULES: tuple[Rule, ...] = (
    follow_change,
    notice_clicks,
    name_by_pattern,
    mute_promoted,
    look_for_groups,
    settle,
    take_sides,
)


class Assessment(NamedTuple):
    beliefs: Beliefs
    since: int  # how many of the window's first labels follow an earlier truth
    labels: Array  # of JUDGED, for the others
    support: Array  # for each of those, the chance that it is right, by the votes on its item
    muted: Array  # the slots of promoted features
    judge_accuracy: float
    is_lopsided: bool  # whether a class is too rare and uncertain for the plain hinge


def assess(window: WindowView, beliefs: Beliefs) -> Assessment:
    """Return each label's trust and the new beliefs. Neither argument is changed."""
    best = Hypothesis.trained(window, beliefs)
    for rule in RULES:
        best = rule(best)
    labels, beliefs = copy_of(best.labels), best.beliefs.with_head(undecided=best.undecided)
    beliefs = beliefs._replace(
        teachers=copy_of(beliefs.teachers),
        judges=best.judges.weights * window.scales[:, None, None],
    )
    support = _note_votes(best, beliefs)
    chain.name_all(beliefs, labels)
    # The next to take a turn may be the first of a larger camp, which only a review can weigh.
    beliefs.head["undecided"] |= best.sample.takes_turns
    portions = window.pairs.portions()
    beliefs.teachers["is_pooled"][: len(portions)] = portions > constants.POOLED
    quality = (
        best.calibration.accuracy,
        bool(beliefs.head["click_rate"]) or rare_class(best) is not None,
    )
    return Assessment(beliefs, best.since, labels, support, best.sample.muted, *quality)


def _note_votes(best: Hypothesis, beliefs: Beliefs) -> Array:
    """Put what votes show of the teachers into new beliefs. Return each label's support."""
    window, crowd, consensus = best.sample.window, best.sample.crowd, best.judges.consensus
    head = beliefs.head
    head["tilt"] = head["ordinary"] = 1
    if crowd is None or consensus is None:
        return np.ones(len(window.c))
    labels = np.bincount(window.teacher[crowd.rows])
    # A few votes on shared items say less than the judges do of all a teacher's other labels.
    voters = np.flatnonzero(labels > constants.CROWDED * np.bincount(window.teacher)[: len(labels)])
    beliefs.teachers["accuracy"][voters] = consensus.accuracy[voters]
    if crowd.is_most and len(voters):
        mix, chance = constants.PRIOR.copy(), 1 / len(window.classes.names)
        chain.fit_prior(beliefs.current[voters, NAMING] / mix, constants.PRIOR_MEMBERS, mix)
        head["tilt"] = np.clip(mix / constants.PRIOR, 1 / constants.MOST_TILT, constants.MOST_TILT)
        lead = constants.ORDINARY_SHARE * (np.median(consensus.accuracy[voters]) - chance)
        head["ordinary"] = chance + max(lead, constants.ORDINARY_LEAD)
    return crowd.support(consensus, window.c)
