"""Each item's hidden class, from the votes on it, the judges' opinion of it, and known answers.

This is Dawid and Skene's model, in which each teacher has a confusion matrix. Its rows are drawn
towards the crowd's pattern of mistakes, at the teacher's own accuracy.
"""

from typing import NamedTuple

import numpy as np

from .._native.arrays import Array
from .._native.compiling import kernel
from ..svm.probability import best_slope
from ..svm.scoring import by_class, softmax
from . import constants

_MOST_FITTED = 4000  # items, on which the judges' scale is fitted


class Consensus(NamedTuple):
    evidence: Array  # by item and class: log-likelihoods of the votes and the judges' opinion
    pulls: Array  # by column and class: what one vote adds to that
    probabilities: Array  # by item and class, were the votes independent
    accuracy: Array  # by teacher


class Votes:
    """At most one for each teacher and item. `known` has each item's class + 1, or 0.

    A *column* is a teacher and a class that it has said: one column of its confusion matrix.
    """

    def __init__(self, teacher: Array, item: Array, c: Array, known: Array, classes: int) -> None:
        self.teacher, self.item, self.c, self.known, self.classes = teacher, item, c, known, classes
        keys = teacher.astype(np.intp) * classes + c
        is_used = np.bincount(keys) > 0
        self.column = (np.cumsum(is_used, dtype=np.int32) - 1)[keys]
        self._whose, self._said = np.divmod(np.flatnonzero(is_used), classes)

    def consensus(self, opinions: Array, honesty: Array) -> Consensus:
        """`opinions` go by item and plane. `honesty` goes by teacher, and is only the start."""
        opinion, pulls = by_class(opinions).astype(np.float64), np.eye(self.classes)[self._said]
        pulls *= np.maximum(honesty[self._whose, None], constants.LEAST_HONESTY)
        shares = self._by_item(pulls) + 1e-9
        q, slope = self._settled(shares / shares.sum(axis=1, keepdims=True)), 0.0
        if opinion.any():
            slope = _scale_of(opinion, q, 0.5)
            q = self._settled(softmax(constants.FIRST_PULL * shares + slope * opinion))
        for _ in range(constants.VOTE_ROUNDS):
            confusion, accuracy = self._confusion(q, len(honesty))
            pulls = np.log(confusion)
            slope = slope and _scale_of(opinion, q, slope)
            evidence = self._by_item(pulls) + slope * opinion
            q = self._settled(softmax(evidence + _log_shares(q)))
        return Consensus(evidence, pulls, q, accuracy)

    def probabilities(self, opinions: Array, honesty: Array) -> Array:
        """Return each item's, by class, allowing for teachers who err together."""
        evidence, pulls, q, _ = self.consensus(opinions, honesty)
        logits = evidence + _log_shares(q)
        if self._shows_kinds():
            logits = self._by_kinds(q, evidence - self._by_item(pulls))
        others = np.maximum(np.bincount(self.item, minlength=len(q)) - 1, 0)[:, None]
        shared = constants.LEAST_SHARED + constants.HIDDEN_SHARED * self._shared(pulls, q, others)
        q = softmax(logits / (1 + min(shared, 1) * others))
        return self._settled(q + constants.MISLEADING * (1 / self.classes - q))

    def _confusion(self, q: Array, teachers: int) -> tuple[Array, Array]:
        """Return for each column and true class the chance of that vote; and the accuracies."""
        counts, is_right = self._by_column(q), np.eye(self.classes)[self._said]
        totals = _sums(counts, self._whose, teachers)
        right = np.bincount(self._whose, np.sum(counts * is_right, axis=1), teachers)
        usual = (right.sum() + 3) / (totals.sum() + 4)
        votes = totals.sum(axis=1) + constants.ACCURACY_VOTES
        accuracy = (right + constants.ACCURACY_VOTES * usual) / votes

        crowd = _sums(counts, self._said, self.classes)  # by what was said, and the true class
        mistakes = (crowd + 1) * (1 - np.eye(self.classes))
        # Each class's odds of a right answer, against the usual. With few votes they are the usual.
        usual_odds = usual / (1 - usual)
        ease = (np.diag(crowd) / usual_odds + self.classes - 1) / mistakes.sum(axis=0)
        odds = (accuracy / (1 - accuracy))[self._whose, None] * ease
        expected = (odds * is_right + (mistakes / mistakes.sum(axis=0))[self._said]) / (1 + odds)
        counts += constants.ROW_VOTES * expected
        return counts / (totals[self._whose] + constants.ROW_VOTES), accuracy

    def _shared(self, pulls: Array, q: Array, others: Array) -> float:
        """Return how far two votes on an item are right or wrong together, beyond chance."""
        is_right = np.eye(self.classes)[self._said]
        chances = _sums(np.exp(pulls) * is_right, self._whose, self._whose.max(initial=0) + 1)
        surprise = is_right - chances[self._whose]
        squares = self._by_item(surprise**2)
        together = np.sum(q * (self._by_item(surprise) ** 2 - squares))
        return max(0.0, float(together / (np.sum(q * squares * others) + 1e-9)))

    def _shows_kinds(self) -> bool:
        if not 0 < len(self.c) * constants.KINDS * self.classes <= constants.MOST_KIND_CELLS:
            return False
        typical = np.median(np.bincount(self.teacher)[self.teacher])
        is_repeated = len(self.c) >= constants.LEAST_TEACHERS * len(self.known)
        return bool(is_repeated and typical >= constants.KINDS_FROM * self.classes**2)

    def _by_kinds(self, q: Array, opinion: Array) -> Array:
        """Return logits from a model in which each class has kinds, with confusions of their own.

        So some teachers' shared mistake on one kind of item counts once (Li, Rubinstein and Cohn,
        ICML 2019). It needs many votes from each teacher.
        """
        kinds, teachers = constants.KINDS, self._whose.max() + 1
        is_right = np.eye(self.classes).repeat(kinds, axis=1)[self._said]
        prior = 1 + (constants.KIND_VOTES - 1) * is_right
        # What an item's votes are, and not its number, decides where it starts.
        start = self._by_item(np.random.default_rng(0).normal(size=is_right.shape))
        start /= np.sqrt(np.bincount(self.item, minlength=len(q)) + 1)[:, None]
        z = (q[..., None] * softmax(start.reshape(-1, kinds)).reshape(*q.shape, kinds)).reshape(
            len(q), -1
        )
        opinion, ruled_out = (each.repeat(kinds, axis=1) for each in (opinion, self._ruled_out()))
        for _ in range(constants.KIND_ROUNDS):
            counts = self._by_column(z)
            totals = _sums(counts, self._whose, teachers) + constants.KIND_VOTES + self.classes - 1
            logits = self._by_item(np.log((counts + prior) / totals[self._whose]))
            logits += opinion + _log_shares(z)
            z = softmax(logits + ruled_out)
        summed: Array = np.logaddexp.reduce(logits.reshape(*q.shape, kinds), axis=2)
        return summed

    def _ruled_out(self) -> Array:
        is_other = (self.known[:, None] > 0) & (self.known[:, None] != 1 + np.arange(self.classes))
        return np.where(is_other, -np.inf, 0)

    def _settled(self, q: Array) -> Array:
        known = np.flatnonzero(self.known)
        q[known] = np.eye(self.classes)[self.known[known] - 1]
        return q

    def _by_item(self, by_column: Array) -> Array:
        return _sums(by_column, self.item, len(self.known), self.column)

    def _by_column(self, by_item: Array) -> Array:
        return _sums(by_item, self.column, len(self._said), self.item)


def _log_shares(q: Array) -> Array:
    shares: Array = np.log(np.einsum("ic->c", q) + constants.CLASS_ITEMS)
    return shares


def _scale_of(opinion: Array, q: Array, start: float) -> float:
    """Return the slope at which the judges' scores best predict the classes."""
    chosen = slice(None, None, 1 + len(q) // _MOST_FITTED)
    scores = np.ascontiguousarray(opinion[chosen])
    wanted = np.sum(scores * q[chosen], axis=1)
    return best_slope(scores, _log_shares(q), wanted, np.ones(len(wanted)), start)


def _sums(source: Array, to: Array, count: int, taken: Array | None = None) -> Array:
    """Add each row of `source`, or each that is `taken`, to the row that `to` names."""
    sums, taken = np.zeros((count, source.shape[1])), np.arange(len(to)) if taken is None else taken
    _add_rows(source, np.asarray(taken, np.int32), sums, np.asarray(to, np.int32))
    return sums


@kernel
def _add_rows(source: Array, taken: Array, sums: Array, to: Array) -> None:
    for i in range(len(to)):
        for c in range(source.shape[1]):
            sums[np.uint32(to[i]), c] += source[np.uint32(taken[i]), c]
