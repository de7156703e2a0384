"""What is particular to labels that are clicks: telling that they are, and who abuses them."""

import numpy as np

from . import constants
from .beliefs import CLICKS_EVERYTHING, IN_RING, NO_PATTERN, TRUSTED
from .calibration import base_rates, bin_range, binned, calibrate
from .hypothesis import Hypothesis, Sample
from .rings import find_rings


def notice_clicks(standing: Hypothesis) -> Hypothesis:
    """Take the labels for clicks if a search log gave them, or if yes is rare on every row."""
    sample, window = standing.sample, standing.sample.window
    if window.classes.planes > 1:
        return standing._replace(beliefs=standing.beliefs.with_head(click_rate=0, busy=0))
    rate = base_rates(window.c, standing.judges.honesty * sample.allowed * ~window.is_repeat)[1]
    are_clicks = window.pages.any() or (window.classes.is_yes_no and rare_class(standing) == 1)
    busy = 0.0
    if are_clicks and (trusted := window.teacher[standing.judges.honesty > 0.5]).size:
        # By label, or a stream of passers-by would make every regular look busy.
        clicks = np.median(standing.beliefs.teachers["positives"][trusted])
        busy = constants.BUSY * max(float(clicks), 1)
    beliefs = standing.beliefs.with_head(click_rate=rate * are_clicks, busy=busy)
    if are_clicks and sample.crowd is not None:  # what is clicked has no one true class
        sample = Sample.of(window, beliefs, are_clicks=True)
        standing = standing._replace(sample=sample, judges=sample.train(standing.judges.honesty))
    return standing._replace(beliefs=beliefs)


def name_by_pattern(standing: Hypothesis) -> Hypothesis:
    """Mark the members of rings, and those who click everything. No lie rate shows either."""
    window, beliefs = standing.sample.window, standing.beliefs
    pairs, teachers, rate = window.pairs, beliefs.teachers, beliefs.head["click_rate"]
    whose, clicks = window.teacher, window.c
    if len(pairs.item):  # they count a repeat once, and reach further back
        whose, clicks = pairs.teacher, pairs.positives / pairs.labels
    labels, positives = (np.bincount(whose, each, len(teachers)) for each in (None, clicks))
    # A mark outlasts the labels that earned it, until their teacher gives others.
    patterns, pushed = np.where(labels > 0, NO_PATTERN, teachers["pattern"]), standing.pushed
    if rate and standing.sample.has_enough_teachers:
        is_greedy = (labels >= constants.LEAST_SHOWN) & (positives > constants.EVERYTHING * labels)
        patterns[is_greedy & (rate < 0.5)] = CLICKS_EVERYTHING
        pushed = find_rings(pairs, teachers["ruling"] != TRUSTED)
        patterns[pairs.teacher[pushed]] = IN_RING
    return standing._replace(beliefs=beliefs.with_teachers(pattern=patterns), pushed=pushed)


def rare_class(hypothesis: Hypothesis) -> int | None:
    """Return the class, if any, that is so rare and so uncertain that no row mostly has it."""
    sample, judges, c = hypothesis.sample, hypothesis.judges, hypothesis.sample.window.c
    if sample.window.classes.planes > 1:
        return None
    weights, teacher = judges.honesty * sample.allowed, sample.window.teacher
    rates = base_rates(c, weights)
    if rates.min() >= constants.MOST_RARE:
        return None
    rare = int(rates.argmin())
    # Teachers who never give it would make any class look so.
    labels, theirs = np.bincount(teacher), np.bincount(teacher, c == rare)
    gives_it = ((theirs > 0) | (labels * rates.min() < constants.CERTAIN))[teacher]
    influence = sample.influence(judges.honesty) * gives_it
    bins = binned(judges.evidence[:, 0], *bin_range(judges.evidence[:, 0], c, influence))
    found = calibrate(bins, c, influence, base_rates(c, weights * gives_it))
    return rare if found.minority_recall < constants.LEAST_RECALL else None
