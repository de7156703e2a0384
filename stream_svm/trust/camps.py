"""What to make of teachers who fall into groups: specialists are spared, colluders are not."""

import numpy as np

from ..rows import Array
from . import chain, promotion, votes
from .docket import Bench, Docket
from .inference import settle, weigh
from .profiles import are_specialists, profile, split

_PLAIN_AFTER = 1000  # labels
_SOME_LIARS = 0.05  # of the votes


def look_for_camps(docket: Docket, bench: Bench) -> Bench:
    """Tell specialists, who see different rows, from colluders, who label them differently."""
    head, teachers = docket.state.head, docket.teachers
    residuals = 2 * docket.c - 1 - np.tanh(bench.scores / 2)
    trusted = bench.backing * docket.allowed > 0.5
    profiles = profile(docket.X, docket.teacher, residuals, trusted, docket.muted)
    head["standard"] = chain.ORDINARY
    if profiles and are_specialists(profiles):
        bench = _judge_specialists(docket, bench)
    reformed = teachers["beliefs"][:, chain.NAMING, 0] > 0.5
    teachers["standard"][reformed | (teachers["standard"] != chain.STRICT)] = head["standard"]
    ordinary = profiles is not None and head["standard"] == chain.ORDINARY
    if ordinary and len(docket.muted):
        pushers = promotion.pushers(docket.X, docket.teacher, docket.muted)
        teachers["standard"][pushers] = chain.STRICT
    # Until it is plain who sees what, a lone specialist looks just like a liar.
    head["contested"] = not ordinary and len(docket.rows) < _PLAIN_AFTER
    if profiles is None or head["standard"] == chain.LENIENT:
        return bench
    return _side_with_larger_camp(docket, bench, split(profiles, len(teachers)))


def _judge_specialists(docket: Docket, standing: Bench) -> Bench:
    """Choose the standard and the judges for teachers who each see their own topics."""
    # Each topic has a majority of its own, which its first few labels may have got wrong.
    afresh = docket.is_young and standing.backing.min() < 0.5
    founder = votes.is_founder(docket.teacher)
    bench = docket.train(np.where(founder, 1, standing.backing)) if afresh else standing
    # Let teachers into their own judges, if without them the judges miss whole topics.
    docket.deal(by_teacher=False)
    rival = docket.challenge(bench, bench.backing, by=0.01)
    docket.state.head["standard"] = chain.LENIENT if rival else chain.UNEVEN
    if rival:
        docket.teachers["standard"], docket.muted = chain.LENIENT, docket.muted[:0]
        _, backing = weigh(docket, rival)
        if np.average(backing < 0.5, weights=docket.votes) < _SOME_LIARS:
            return rival
    # Where some are caught even so, a teacher who is alone on its topic may be lying too.
    docket.deal(by_teacher=True)
    return max(settle(docket, bench)[0], standing, key=docket.support) if afresh else bench


def _side_with_larger_camp(docket: Docket, bench: Bench, camps: Array | None) -> Bench:
    if camps is None:
        return bench
    lead = np.sum(votes.founding(docket.teacher) * bench.backing * camps[docket.teacher])
    rival = docket.challenge(bench, bench.backing * (camps[docket.teacher] * lead > 0), by=0.005)
    if rival and docket.state.head["standard"] == chain.ORDINARY:
        docket.teachers["standard"][camps * lead < 0] = chain.STRICT
    return rival or bench
