"""One review of the teachers: train judges on trusted labels, then trust what they bear out."""

from typing import NamedTuple

import numpy as np

from ..lanes import LANES
from ..rows import Array, Rows
from ..state import BANNED, BINS, TRUSTED, State
from . import chain, judges, votes
from .calibration import Calibration, bin_range, calibrate
from .change import find_surge, is_better

COHORT = 100  # newcomers who share a prior
MOST_ROUNDS = 4
SETTLED = 0.03
VOTE_FLOOR = 0.02
STRENGTH = 5.0
CERTAIN = 4.0


class Verdict(NamedTuple):
    judges: Array  # their weights
    calibration: Calibration
    truth_changed: bool


class Hearing:
    """Sets the trust and bin of the state's rows, its teachers' beliefs, and the calibration."""

    def __init__(self, state: State, X: Rows, seed: int) -> None:
        self.state, self.seed = state, seed
        self._X = X
        self._select()

    def _select(self) -> None:
        """Look only at the rows that follow today's truth."""
        since = self.state.head["truth_since"]
        self.X = self._X._replace(indptr=self._X.indptr[since:])
        self.rows = self.state.used("rows")[since:]
        self.teachers = self.state.used("teachers")
        self.teacher, self.c = self.rows["teacher"].astype(np.intp), self.rows["c"].astype(np.intp)
        self.ruling = self.teachers["ruling"][self.teacher]
        self.allowed = (self.ruling != BANNED).astype(np.float64)
        self.votes = votes.capped(self.teacher, self.allowed)
        say = np.bincount(self.teacher, self.votes, len(self.teachers))
        self.enough_teachers = np.count_nonzero(say) >= 3
        self.teachers["fold"] = judges.deal_folds(say)
        alone = (np.arange(len(self.rows)) % LANES).astype(np.int16)
        self.fold = self.teachers["fold"][self.teacher] if self.enough_teachers else alone

    def hold(self) -> Verdict:
        earlier = self.rows["trust"].astype(np.float64)
        weights, scores = self._judge(earlier)
        since = self._find_change(scores, earlier)
        if since:
            earlier = self._begin_anew(since, earlier)
            weights, scores = self._judge(earlier)
        for remaining in reversed(range(MOST_ROUNDS)):
            calibration, backing = self._weigh(scores, earlier)
            moved = np.sum(np.abs(backing - earlier) * self.votes)
            if not remaining or moved <= SETTLED * np.sum(backing * self.votes):
                break
            earlier = backing
            weights, scores = self._judge(earlier)
        return Verdict(weights, calibration, bool(since))

    def _judge(self, backing: Array) -> tuple[Array, Array]:
        """Train judges on the labels as they are backed. Return their weights and scores."""
        say = self.votes * np.maximum(backing, VOTE_FLOOR)
        width = int(self.state.head["features"])
        weights = judges.train(self.X, self.c, self.fold, say, width, self.seed)
        return weights, judges.score(self.X, self.fold, weights)

    def _weigh(self, scores: Array, backing: Array) -> tuple[Calibration, Array]:
        """Infer who lies. Return the calibration, and the backing for the next judges."""
        head = self.state.head
        say = self.votes * np.maximum(backing, VOTE_FLOOR)
        head["bin_scale"], head["bin_offset"] = bin_range(scores, self.c, say)
        judges.fill_bins(scores, head["bin_scale"], head["bin_offset"], self.rows)
        bins = self.rows["bin"].astype(np.intp)
        calibration = calibrate(bins, self.c, say)
        head["can_judge"] = self.enough_teachers and calibration.certainty > CERTAIN
        if not head["can_judge"]:
            self._infer(np.ones_like(calibration.likelihood))
            return calibration, self._agreeing(bins) if self.enough_teachers else backing
        flipped = self._infer(calibration.likelihood)
        if self._is_upside_down(flipped):
            flipped = self._infer(np.ones_like(calibration.likelihood)) * 0 + flipped
            return calibration, np.clip(flipped, 0, 1)
        return calibration, self.rows["trust"].astype(np.float64)

    def _agreeing(self, bins: Array) -> Array:
        """Back the teachers whom weak judges lean towards, to make the next judges stronger."""
        agreement = (bins + 0.5 - BINS / 2) * (2 * self.c - 1)
        lean = np.bincount(self.teacher, agreement) / np.sqrt(
            np.bincount(self.teacher, agreement**2) + 1e-9
        )
        backing: Array = np.clip(0.5 + lean / 2, 0, 1)[self.teacher]
        return backing

    def _infer(self, likelihood: Array) -> Array:
        """Set beliefs and trust. Return each row's expected excess of lies over truths."""
        head = self.state.head
        head["likelihood"] = likelihood
        later = np.empty((len(self.rows), LANES), np.float32)
        overall = np.ones((len(self.teachers), LANES), np.float32)
        chain.look_back(self.rows, likelihood, later, overall)
        self._set_priors(overall)
        flipped = np.empty(len(self.rows))
        chain.look_forward(self.rows, likelihood, later, self.teachers, flipped)
        return flipped

    def _set_priors(self, overall: Array) -> None:
        """Start each newcomer from the mix of lie rates among those who arrived with it."""
        new = np.flatnonzero(~self.teachers["has_origin"] & (self.teachers["labels"] > 0))
        prior = chain.PRESUMPTION.copy()
        origins = np.empty((len(new), 2, LANES), np.float32)
        origins[:, chain.NAMING] = chain.PRESUMPTION
        cohorts = int(np.clip(len(new) // COHORT, 1, 50))
        for cohort in np.array_split(np.arange(len(new)), cohorts):
            chain.fit_prior(overall[new[cohort]], chain.PRESUMPTION, STRENGTH, prior)
            origins[cohort, chain.WEIGHING] = prior
        self.teachers["origin"][new] = origins
        self.state.head["newcomer"] = prior, chain.PRESUMPTION

    def _is_upside_down(self, flipped: Array) -> bool:
        """Flippers agree with each other too. Have the judges sided with them?"""
        head = self.state.head
        vouched = self.ruling == TRUSTED
        if vouched.any():
            return bool(flipped[vouched].mean() > 0.5)
        if head["labels"] > head["rows"] or head["truth_since"]:
            return False
        return bool(np.sum(votes.founders(self.teacher) * self.allowed * flipped) > 0)

    def _find_change(self, scores: Array, trust: Array) -> int:
        """Return the row from which the established teachers follow another truth, or 0."""
        since = find_surge(self.rows["score"], self.c)
        if not since:
            return 0
        say = votes.veterans(self.teacher, trust, since) * self.allowed[since:]
        if self.enough_teachers and len(np.unique(self.teacher[since:][say > 0.01])) < 3:
            return 0
        X, c, fold = (
            self.X._replace(indptr=self.X.indptr[since:]),
            self.c[since:],
            self.fold[since:],
        )
        width = int(self.state.head["features"])
        challengers = judges.score(X, fold, judges.train(X, c, fold, say, width, self.seed))
        return since if is_better(challengers, scores[since:], c, say) else 0

    def _begin_anew(self, since: int, trust: Array) -> Array:
        """Set aside the rows before `since` and all beliefs. Return the backing to start from."""
        backing = np.minimum(1, votes.veterans(self.teacher, trust, since) * 10)
        self.rows["trust"][:since] = 0
        self.state.head["truth_since"] += since
        self.teachers["has_origin"] = self.teachers["named"] = False
        self._select()
        return backing
