"""One explanation of the window's labels, and the test that a rival must pass to replace it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._native.arrays import Array, record
from .._native.lanes import LANES
from ..data.classes import Classes
from ..data.rows import Rows
from ..svm.scoring import likeliest
from ..window.pairs import Pairs
from . import constants, judges, votes
from .beliefs import Beliefs
from .calibration import Calibration
from .consensus import Consensus
from .crowd import Crowd
from .sides import sides_of

JUDGED = record(teacher="i4", side="i1", likeliest="i2", bin="i2", honesty="f4", trust="f4")
_NONE = np.zeros(0, np.intp)


class WindowView(NamedTuple):
    """The window's labels that follow today's truth, oldest first."""

    X: Rows  # scaled
    teacher: Array
    c: Array
    honesty: Array  # the chance that its teacher was honest then, as last estimated
    mistaken: Array  # whether the model mispredicted it on arrival
    is_repeat: Array  # whether its teacher had already labelled its item as often as counts
    pairs: Pairs
    known: Array  # for each of the pairs' items, its known class + 1, or 0
    classes: Classes
    pages: Array  # the results and the clicks of its search, or zeros
    scales: Array  # by slot: what made X of the raw values
    can_be_muted: Array  # by slot
    from_start: bool  # whether these begin with the feed's first label
    complete: bool  # whether no more teachers are to come, as at the end of a file
    seed: int

    @property
    def side(self) -> Array:
        return sides_of(self.c, self.classes.planes)

    @property
    def answers(self) -> Array:
        """For each label, the known class of its item, or -1."""
        by_pair = np.append(self.known[self.pairs.item], 0)
        answers: Array = by_pair[self.pairs.of_row] - 1
        return answers

    def since(self, row: int) -> WindowView:
        X = self.X._replace(indptr=self.X.indptr[row:])
        names = "teacher", "c", "honesty", "mistaken", "is_repeat", "pages"
        by_label = {name: getattr(self, name)[row:] for name in names}
        pairs = self.pairs._replace(of_row=self.pairs.of_row[row:])
        return self._replace(X=X, from_start=False, pairs=pairs, **by_label)


class Judges(NamedTuple):
    weights: Array  # by slot, fold and plane
    honesty: Array  # that each label had in their training
    opinions: Array  # on each label, by plane, of the judge that did not see it
    evidence: Array  # the same, with the other teachers' votes on its item
    consensus: Consensus | None

    @property
    def classes(self) -> Array:
        """The class that the evidence favours, for each label."""
        return likeliest(self.evidence)


class Sample(NamedTuple):
    window: WindowView
    allowed: Array  # for each label, 0 if its teacher is banned and else 1
    votes: Array  # for each label
    rank: Array  # for each teacher, from 0 for the one with most votes
    has_enough_teachers: bool
    takes_turns: bool
    folds: Array  # for each label, the judge that does not see it
    muted: Array  # slots that the judges ignore
    crowd: Crowd | None

    @classmethod
    def of(cls, window: WindowView, beliefs: Beliefs, *, are_clicks: bool = False) -> Sample:
        teacher, allowed = window.teacher, beliefs.allowed(window.teacher).astype(np.float64)
        capped = votes.capped_by_class(teacher, window.c) * allowed * ~window.is_repeat
        totals = np.bincount(teacher, capped, len(beliefs.teachers))
        rank = np.empty(len(totals), np.intp)
        rank[np.argsort(-totals, kind="stable")] = np.arange(len(totals))
        enough = bool(np.count_nonzero(totals) >= constants.LEAST_TEACHERS)
        takes_turns = window.from_start and votes.take_turns(teacher)
        # Dealing teachers out by size makes every judge miss about as much.
        folds = _folds(rank[teacher] if enough else np.arange(len(teacher)))
        sample = cls(window, allowed, capped, rank, enough, takes_turns, folds, _NONE, None)
        pairs, classes = window.pairs, len(window.classes.names)
        if are_clicks or window.pages.any() or not len(pairs.item):  # no one true class there
            return sample
        crowd = Crowd.of(pairs, window.known, beliefs.allowed(pairs.teacher), classes)
        if crowd and crowd.is_most:
            by_item = _folds(pairs.numbers[pairs.item[pairs.of_row]])
            sample = sample._replace(folds=np.where(pairs.of_row >= 0, by_item, folds))
        return sample._replace(crowd=crowd)

    @property
    def is_crowd(self) -> bool:
        return self.crowd is not None and self.crowd.is_most

    def dealt_by_label(self) -> Sample:
        """Hide from each label's judge only that label, and not all of its teacher's."""
        return self._replace(folds=_folds(np.arange(len(self.folds))))

    def influence(self, honesty: Array) -> Array:
        influence: Array = self.votes * np.maximum(honesty, constants.LEAST_HONESTY)
        return influence

    def train(self, honesty: Array) -> Judges:
        window, influence = self.window, self.influence(honesty)
        if self.crowd and self.is_crowd and len(window.scales) > 1:  # teach what the votes agree on
            votes_alone = np.zeros((len(window.c), window.classes.planes))
            consensus = self.crowd.consensus(votes_alone, self._by_teacher(honesty))
            influence *= self.crowd.support(consensus, window.c)
        shape = len(window.scales), window.classes.planes
        weights = judges.train(window.X, window.c, self.folds, influence, *shape, window.seed)
        return self.judges_of(weights, honesty)

    def judges_of(self, weights: Array, honesty: Array) -> Judges:
        weights = weights.copy()
        weights[self.muted] = 0
        opinions = judges.score(self.window.X, self.folds, weights)
        if self.crowd is None:
            return Judges(weights, honesty, opinions, opinions, None)
        consensus = self.crowd.consensus(opinions, self._by_teacher(honesty))
        evidence = opinions.copy()
        evidence[self.crowd.rows] = self.crowd.without_own(consensus) + (
            0 if self.is_crowd else opinions[self.crowd.rows]
        )
        return Judges(weights, honesty, opinions, evidence, consensus)

    def _by_teacher(self, honesty: Array) -> Array:
        teacher, count = self.window.teacher, len(self.rank)
        labels = np.bincount(teacher, minlength=count)
        return np.where(labels, np.bincount(teacher, honesty, count) / np.maximum(labels, 1), 1)


def _folds(order: Array) -> Array:
    return (order % LANES).astype(np.int16)


class Hypothesis(NamedTuple):
    """Judges, and what is believed of the teachers. Nothing in it is ever changed."""

    sample: Sample
    judges: Judges
    beliefs: Beliefs
    undecided: bool  # whether it is too early, or too close, to name anyone
    since: int = 0  # how many of the window's first labels follow an earlier truth
    pushed: Array = _NONE  # the pairs in which rings push their items
    # These two come from weighing the teachers.
    labels: Array = np.zeros(0, JUDGED)
    calibration: Calibration = Calibration(np.ones(()), 0.5, 0, 0)

    @classmethod
    def trained(cls, window: WindowView, beliefs: Beliefs) -> Hypothesis:
        """Return the hypothesis that the labels are as honest as the window says."""
        sample = Sample.of(window, beliefs)
        beliefs = beliefs.with_teachers(fold=sample.rank % LANES)
        return cls(sample, sample.train(window.honesty), beliefs, not sample.has_enough_teachers)

    def believing(self, honesty: Array) -> Hypothesis:
        """Return the hypothesis with judges that are trained on other labels."""
        return self._replace(judges=self.sample.train(honesty))

    def beaten_by(self, honesty: Array, by: float) -> Hypothesis | None:
        """Return the rival that believes these labels, if it does clearly better on them.

        Accuracy counts the classes equally. It must rise by more than chance, and by `by`.
        """
        c, votes = self.sample.window.c, self.sample.votes * honesty
        by_class = np.bincount(c, votes)
        is_counted = by_class >= constants.LEAST_OF_A_CLASS
        if is_counted.sum() < 2:
            return None
        rival = self.believing(honesty)
        gains = (rival.judges.classes == c) * 1.0 - (self.judges.classes == c)
        gains *= votes * (is_counted / np.maximum(by_class, 1))[c] / is_counted.sum()
        noise = np.sqrt(np.sum(gains**2))
        return rival if gains.sum() > max(by, constants.CERTAIN * noise) else None


# Returns the hypothesis that it is given, or a better one.
type Rule = Callable[[Hypothesis], Hypothesis]
