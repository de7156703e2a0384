"""One review of the teachers: train judges on trusted labels, then trust what they bear out.

That loop settles on whichever story it starts nearest. So rival stories get judges of their own,
and a rival takes over if those do clearly better on the labels that it believes.
"""

from typing import NamedTuple

import numpy as np

from ..lanes import LANES
from ..rows import WORDS_END, Array, Rows
from ..state import BIAS, TRUSTED, State
from . import chain, factions, promotion, votes
from .calibration import Calibration
from .change import find_change
from .docket import Bench, Docket
from .inference import weigh

_MOST_ROUNDS = 4
_DECIDED_AFTER = 4000
_SOME_LIARS = 0.05  # of the votes
_PLAIN_AFTER = 1000  # labels
_SETTLED = 0.03  # the share of the backing that may move in the last round


class Verdict(NamedTuple):
    judges: Array  # their weights
    muted: Array  # the slots of promoted features
    calibration: Calibration
    truth_changed: bool


def hear(state: State, window: Rows, seed: int, *, asked: bool) -> Verdict:
    """Set the rows' trust, the teachers' beliefs and names, and the judges' calibration.

    `asked` says that the user wants a verdict now, as at the end of a file.
    """
    docket = Docket(state, window, seed)
    bench = docket.train(docket.rows["backing"].astype(np.float64))
    change = find_change(docket, bench)
    if change:
        since, backing = change
        _forget_before(docket, since)
        docket = Docket(state, window, seed)
        bench = docket.train(backing[since:])
    state.head["contested"] = not docket.has_quorum
    if docket.has_quorum:
        bench = _mute_promoted(docket, bench)
        bench = _look_for_camps(docket, bench)
    bench, calibration = _settle(docket, bench)
    bench, calibration = _side_with_founders(docket, bench, calibration, asked)
    chain.name_all(state.heads, docket.rows, docket.teachers)
    return Verdict(bench.weights, docket.muted, calibration, change is not None)


def _settle(docket: Docket, bench: Bench) -> tuple[Bench, Calibration]:
    calibration, backing = weigh(docket, bench)
    for _ in range(_MOST_ROUNDS - 1):
        moved = np.sum(np.abs(backing - bench.backing) * docket.votes)
        if moved <= _SETTLED * np.sum(backing * docket.votes):
            break
        bench = docket.train(backing)
        calibration, backing = weigh(docket, bench)
    return bench, calibration


def _forget_before(docket: Docket, since: int) -> None:
    """Set aside the rows that follow the old truth, and whatever was concluded from it."""
    docket.rows["trust"][:since] = 0
    docket.state.head["truth_since"] += since
    docket.teachers["has_origin"] = False
    docket.teachers["origin"] = chain.PRESUMPTION
    _clear_names(docket)


def _clear_names(docket: Docket) -> None:
    docket.teachers["named"] = False
    docket.teachers["standard"] = docket.state.head["standard"]


def _mute_promoted(docket: Docket, bench: Bench) -> Bench:
    # A person's word for a teacher makes its labels count as everyone's.
    vouched = docket.ruling == TRUSTED
    voice = np.where(vouched, np.arange(len(vouched)), docket.rank[docket.teacher])
    weights = np.einsum("jk->j", bench.weights) / LANES
    weights[BIAS] = weights[docket.state.used("features")["index"] >= WORDS_END] = 0
    error = np.average((bench.scores > 0) != docket.c, weights=docket.say(bench.backing))
    # Distrusted teachers count too, or a feature would pass as soon as its promoters were caught.
    docket.muted = promotion.promoted(
        docket.X, docket.c, voice, docket.votes, weights, bench.scores, float(error)
    )
    return docket.seat(bench.weights, bench.backing) if len(docket.muted) else bench


def _look_for_camps(docket: Docket, bench: Bench) -> Bench:
    """Tell specialists, who see different rows, from colluders, who label them differently."""
    head, teachers = docket.state.head, docket.teachers
    residuals = 2 * docket.c - 1 - np.tanh(bench.scores / 2)
    trusted = bench.backing * docket.allowed > 0.5
    profiles = factions.profile(docket.X, docket.teacher, residuals, trusted, docket.muted)
    head["standard"] = chain.ORDINARY
    if profiles and factions.are_specialists(profiles):
        bench = _judge_specialists(docket, bench)
    reformed = teachers["beliefs"][:, chain.NAMING, 0] > 0.5
    teachers["standard"][reformed | (teachers["standard"] != chain.STRICT)] = head["standard"]
    ordinary = profiles is not None and head["standard"] == chain.ORDINARY
    if ordinary and len(docket.muted):
        teachers["standard"][promotion.pushers(docket.X, docket.teacher, docket.muted)] = (
            chain.STRICT
        )
    # Until it is plain who sees what, a lone specialist looks just like a liar.
    head["contested"] = not ordinary and len(docket.rows) < _PLAIN_AFTER
    if profiles is None or head["standard"] == chain.LENIENT:
        return bench
    return _side_with_larger_camp(docket, bench, factions.split(profiles, len(teachers)))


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
    return max(_settle(docket, bench)[0], standing, key=docket.support) if afresh else bench


def _side_with_larger_camp(docket: Docket, bench: Bench, camps: Array | None) -> Bench:
    if camps is None:
        return bench
    lead = np.sum(votes.founding(docket.teacher) * bench.backing * camps[docket.teacher])
    rival = docket.challenge(bench, bench.backing * (camps[docket.teacher] * lead > 0), by=0.005)
    if rival and docket.state.head["standard"] == chain.ORDINARY:
        docket.teachers["standard"][camps * lead < 0] = chain.STRICT
    return rival or bench


def _side_with_founders(
    docket: Docket, bench: Bench, calibration: Calibration, asked: bool
) -> tuple[Bench, Calibration]:
    """Liars can agree with each other too. Of two stories, take that of most founding votes."""
    head = docket.state.head
    if not (docket.is_young and head["can_judge"]):
        return bench, calibration
    say, side = votes.founding(docket.teacher) * docket.allowed, 2 * docket.rows["backing"] - 1
    lead = np.sum(say * side) / np.sqrt(np.sum(say**2))  # in standard errors
    labels = np.bincount(docket.teacher)
    heads = np.sum(side / labels[docket.teacher]) / np.sqrt(np.count_nonzero(labels))
    # While teachers come one after another, the majority may be yet to come.
    head["contested"] |= not asked and heads < 1.8 and votes.take_turns(docket.teacher)
    # At first only the busiest teachers have had their say, so a count of heads must agree.
    doubtful = len(side) < _DECIDED_AFTER and (abs(lead) < 3 or lead * heads < 0)
    if lead > 0 and not doubtful:
        return bench, calibration
    rival = docket.challenge(bench, (1.0 - side) / 2, by=0.02)
    head["contested"] |= rival is not None and doubtful
    if rival is None or lead >= 0:
        return bench, calibration
    _clear_names(docket)
    return _settle(docket, rival)
