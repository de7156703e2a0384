"""Which of two camps is right, when each would call the other a liar."""

import numpy as np

from .._native.arrays import Array
from . import constants, votes
from .hypothesis import Hypothesis
from .inference import settle


def take_sides(standing: Hypothesis) -> Hypothesis:
    """Liars can agree with each other too. Known answers decide if they can, and else numbers."""
    lead = _lead_on_known(standing)
    if abs(lead) < constants.CLEAR_LEAD:
        return _side_with_early_majority(standing)
    if lead > 0:
        return standing
    rival = standing.believing(1.0 - standing.labels["honesty"])
    rival = settle(rival._replace(beliefs=rival.beliefs.without_names().without_origins()))
    return max(standing, rival, key=_lead_on_known)


def _lead_on_known(hypothesis: Hypothesis) -> float:
    """Return by how many standard errors the trusted match more known answers than the others."""
    sample, window = hypothesis.sample, hypothesis.sample.window
    if not window.known.any():
        return 0.0
    rows = (window.answers >= 0) & (sample.allowed > 0) & ~window.is_repeat
    honesty, agrees = hypothesis.labels["honesty"][rows], (window.answers == window.c)[rows]
    if not len(agrees):
        return 0.0
    apart, better = honesty - honesty.mean(), agrees - agrees.mean()
    return float(np.sum(apart * better) / np.sqrt(np.sum(apart**2) * better.var() + 1e-9))


def _side_with_early_majority(standing: Hypothesis) -> Hypothesis:
    """Take the side of most of the feed's first teachers."""
    sample, window = standing.sample, standing.sample.window
    if not (window.from_start and standing.beliefs.head["can_judge"]):
        return standing
    # Among a few teachers who take turns, going first is chance, and earns no more votes.
    vote = (votes.by_head if sample.takes_turns else votes.early)(window.teacher) * sample.allowed
    side = 2 * standing.labels["honesty"] - 1
    lead = np.sum(vote * side) / np.sqrt(np.sum(vote**2))  # in standard errors
    labels = np.bincount(window.teacher)
    sides = np.bincount(window.teacher, side) / np.maximum(labels, 1)
    by_heads, regulars = _lead(sides[labels > 0]), _lead(sides[labels >= constants.REGULAR])
    lead += np.clip(regulars, -constants.CLEAR_LEAD, constants.CLEAR_LEAD)  # in a close vote
    if sample.takes_turns and not window.complete and _may_yet_turn(by_heads, sides):
        standing = standing._replace(undecided=True)
    is_early = len(side) < constants.DECIDED_AFTER
    is_close = (is_early or not window.complete) and abs(lead) < constants.CLEAR_LEAD
    doubtful = is_close or (is_early and lead * by_heads < 0)
    if lead > 0 and not doubtful:
        return standing
    rival = standing.beaten_by((1.0 - side) / 2, constants.SWAP_GAIN)
    if rival is None:
        return standing
    if lead < 0:
        standing = settle(rival._replace(beliefs=rival.beliefs.without_names()))
    return standing._replace(undecided=standing.undecided or bool(doubtful))


def _lead(sides: Array) -> float:
    """Return by how many standard errors the trusted outnumber the distrusted."""
    return float(np.sum(sides) / np.sqrt(max(len(sides), 1)))


def _may_yet_turn(lead: float, sides: Array) -> bool:
    """While teachers come one after another, the majority may be yet to come.

    So it must be clear, and must also hold among those who came since the first dissenter.
    """
    return bool(lead < constants.CLEAR_LEAD_BY_HEADS or sides[np.argmax(sides < 0) :].sum() < 1)
