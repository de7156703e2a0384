"""What to make of teachers who fall into groups: specialists are spared, colluders are not."""

import numpy as np

from .._native.arrays import Array
from ..svm.scoring import probabilities_of
from . import constants, votes
from .beliefs import NAMING
from .constants import LENIENT, ORDINARY, STRICT, TASTE, UNEVEN
from .hypothesis import Hypothesis
from .inference import settle, weigh
from .profiles import are_specialists, profile, split
from .promotion import pushers


def look_for_groups(standing: Hypothesis) -> Hypothesis:
    """Tell specialists, who see different rows, from colluders, who label them differently."""
    sample, judges, window = standing.sample, standing.judges, standing.sample.window
    if not sample.has_enough_teachers:
        return standing
    if standing.beliefs.head["click_rate"]:  # among searchers, a topic or a camp is a taste
        pushing = pushers(window.X, window.teacher, sample.muted)
        return _strict_with(_tolerating(standing, TASTE), pushing)
    if len(window.scales) == 1:  # with no features, there are no kinds of row
        return _tolerating(standing, ORDINARY)
    chances = probabilities_of(judges.opinions)
    halves = np.resize([-1.0, 1.0], chances.shape[1])  # any split of the classes shows most rules
    residuals = halves[window.c] - np.einsum("ic,c->i", chances, halves)
    trusted = judges.honesty * sample.allowed > 0.5
    profiles = profile(window.X, window.teacher, residuals, trusted, sample.muted)
    has_topics = profiles is not None and are_specialists(profiles)
    standing = _spare_specialists(standing) if has_topics else _tolerating(standing, ORDINARY)
    if (has_topics or profiles is None) and len(window.c) < constants.PLAIN_AFTER:
        standing = standing._replace(undecided=True)
    if profiles is None or standing.beliefs.head["tolerance"] == LENIENT:
        return standing
    if not has_topics:
        standing = _strict_with(standing, pushers(window.X, window.teacher, sample.muted))
    camps = split(profiles, len(standing.beliefs.teachers))
    return standing if camps is None else _side_with_larger_camp(standing, camps)


def _spare_specialists(standing: Hypothesis) -> Hypothesis:
    """Choose the tolerance and the judges for teachers who each see their own topics."""
    sample, honesty = standing.sample, standing.judges.honesty
    # Each topic has a majority of its own, which its first few labels may have got wrong.
    afresh = sample.window.from_start and honesty.min() < 0.5
    early = votes.was_there_at_start(sample.window.teacher)
    fresh = standing.believing(np.where(early, 1, honesty)) if afresh else standing
    # Let teachers into their own judges, if without them the judges miss whole topics.
    by_label = fresh._replace(sample=sample.dealt_by_label())
    rival = by_label.beaten_by(fresh.judges.honesty, constants.TOPIC_GAIN)
    if rival:
        beliefs = rival.beliefs.with_head(tolerance=LENIENT).with_teachers(tolerance=LENIENT)
        unmuted = sample.muted[:0]
        rival = rival._replace(beliefs=beliefs, sample=rival.sample._replace(muted=unmuted))
        distrusted = weigh(rival).labels["honesty"] < 0.5
        if np.average(distrusted, weights=sample.votes) < constants.SOME_LIARS:
            return rival
        # Where some are caught even so, a teacher who is alone on its topic may be lying too.
        fresh = fresh._replace(beliefs=beliefs, sample=sample._replace(muted=unmuted))
    if afresh:
        fresh = settle(fresh)
        fresh = fresh._replace(judges=max(fresh, standing, key=_support).judges)
    return fresh if rival else _tolerating(fresh, UNEVEN)


def _support(hypothesis: Hypothesis) -> float:
    """Return the honest votes that the judges bear out, less those that they contradict."""
    sample, judges = hypothesis.sample, hypothesis.judges
    agreement = 2 * (judges.classes == sample.window.c) - 1
    return float(np.sum(sample.votes * judges.honesty * agreement))


def _side_with_larger_camp(standing: Hypothesis, camps: Array) -> Hypothesis:
    teacher, honesty = standing.sample.window.teacher, standing.judges.honesty
    camps = camps * np.sum(votes.early(teacher) * honesty * camps[teacher])  # the larger's are > 0
    rival = standing.beaten_by(honesty * (camps[teacher] > 0), constants.CAMP_GAIN)
    if rival and rival.beliefs.head["tolerance"] == ORDINARY:
        return _strict_with(rival, camps < 0)
    return rival or standing


def _tolerating(hypothesis: Hypothesis, tolerance: int) -> Hypothesis:
    """Give everyone this tolerance, except those under a strict one who have not reformed."""
    beliefs = hypothesis.beliefs
    reformed = beliefs.current[:, NAMING, 0] > 0.5
    each = np.where((beliefs.teachers["tolerance"] == STRICT) & ~reformed, STRICT, tolerance)
    beliefs = beliefs.with_head(tolerance=tolerance).with_teachers(tolerance=each)
    return hypothesis._replace(beliefs=beliefs)


def _strict_with(hypothesis: Hypothesis, teachers: Array) -> Hypothesis:
    each = hypothesis.beliefs.teachers["tolerance"].copy()
    each[teachers] = STRICT
    return hypothesis._replace(beliefs=hypothesis.beliefs.with_teachers(tolerance=each))
