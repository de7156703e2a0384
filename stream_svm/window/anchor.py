"""Which labels leave the window, and what they leave behind.

A label that leaves is replaced by its loss's slope at the last solution, C·a·y·x, and under a
smoothed hinge by its curvature along each feature too. Their sums are the anchor and its
stiffness. The largest parts are credited to their teachers, so that they can be taken out again.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .._native.arrays import Array, copy_of, edited, record, widened
from .._native.compiling import kernel
from .._native.sparse import entries
from ..data.rows import Rows
from ..settings import Settings
from ..svm.model import Model
from ..svm.planes import signs
from .recent import Window
from .scaling import scaled_window
from .schedule import most_entries

MOST_CREDITS = MOST_LABELS = 1_000_000
_COMMON = 0.02  # the share of rows from which a feature is not one item's own
_SAMPLE = 5000  # rows
_WEIGHT = record(anchor="f4", stiffness="f4", solved="f4")
_CREDIT = record(teacher="i4", slot="i4", plane="i4", anchor="f4", stiffness="f4")
_LABEL = record(teacher="i4", item="i4", query="i4", c="i1")


def overflow(window: Window, settings: Settings) -> int:
    """Return how many of the oldest rows no longer fit."""
    rows, excess = window.labels, window.head["entries"] - most_entries(settings)
    return max(len(rows) - settings.window, int(np.searchsorted(rows["stop"], excess, "right")))


@dataclass
class Past:
    """What is kept of the labels that have left the window."""

    weights: Array = field(default_factory=lambda: np.zeros((0, 1), _WEIGHT))  # by slot and plane
    credits: Array = field(default_factory=lambda: np.zeros(0, _CREDIT))
    labels: Array = field(default_factory=lambda: np.zeros(0, _LABEL))  # the latest with an item

    def absorb(self, window: Window, model: Model, terms: Any, kept: Array, memory: float) -> None:
        """Take in the window's first rows, of which those that are `kept` leave weight.

        All weight is then multiplied by `memory`. A label that may yet be taken back leaves none.
        """
        leaving = window.rows[: len(kept)]
        duals = window.duals[: len(kept)]
        costs, weights = terms["C"] * kept * (leaving["tag"] == 0), self._by_slot(model)
        is_felt = (costs > 0) & duals.any(axis=1)
        curvatures = costs * leaving["u"] * is_felt / (terms["smoothing"] or np.inf)
        X = scaled_window(window, model, is_felt).X
        if len(of_items := np.flatnonzero(curvatures * leaving["item"])):
            sample = window.matrix_of(slice(_SAMPLE))
            is_rare = np.bincount(sample.indices, minlength=len(weights)) / sample.count < _COMMON
            _count_overlaps(X, of_items, is_rare, curvatures)
        teacher, felt, found = leaving["teacher"].copy(), np.flatnonzero(is_felt), [self.credits]
        felt, places = felt[np.argsort(teacher[felt], kind="stable")], np.full(len(weights), -1)
        least = np.abs(self.credits["anchor"]).min() if len(self.credits) == MOST_CREDITS else 0
        for plane in range(model.planes):
            steps = costs * duals[:, plane] * signs(leaving["c"], plane, model.planes)
            rows, by_row = felt[steps[felt] != 0], (teacher, steps, curvatures)
            credits = np.empty(np.diff(X.indptr)[rows].sum(), _CREDIT)
            count = _credit(X, rows, by_row, weights[:, plane], float(least), places, credits)
            credits["plane"][:count] = plane
            found.append(credits[:count])
        self.credits = _largest(np.concatenate(found))
        for array in weights, self.credits:
            array["anchor"] *= memory
            array["stiffness"] *= memory
        with_item = leaving[list(_LABEL.names or ())][leaving["item"] != 0].astype(_LABEL)
        self.labels = np.concatenate([self.labels, with_item])[-MOST_LABELS:]
        window.remove(np.arange(window.head["rows"]) < len(kept))

    def anchor(self, model: Model, without: Array) -> tuple[Array, Array]:
        """Return the anchor and its stiffness, less the credits of the teachers in a mask."""
        weights = self._by_slot(model)
        theirs = self.credits[without[self.credits["teacher"]] if without.any() else slice(0)]
        places = theirs["slot"].astype(np.intp) * model.planes + theirs["plane"]
        anchor, stiffness = (
            weights[name] - np.bincount(places, theirs[name], weights.size).reshape(weights.shape)
            for name in ("anchor", "stiffness")
        )
        return anchor.astype(float), np.maximum(stiffness, 0)

    def add_plane(self, planes: int) -> None:
        """Make room for one more class. The first of two gets the opposite of the second's."""
        was_single, self.weights = self.weights.shape[1] == 1, widened(self.weights, planes)
        if was_single:
            self.weights["anchor"][:, 0] *= -1
            self.weights["solved"][:, 0] *= -1
            first = edited(self.credits, anchor=-self.credits["anchor"])
            self.credits = _largest(np.concatenate([first, edited(self.credits, plane=1)]))

    def labels_on(self, items: Array) -> Array:
        return self.labels.compress(np.isin(self.labels["item"], items, kind="table"))

    def note_solution(self, w: Array) -> None:
        self.weights["solved"] = w

    def forget_weights(self) -> None:
        self.weights, self.credits = self.weights[:0], self.credits[:0]

    def renumber(self, numbers: Array) -> None:
        """Give each teacher the number that stands at its old one, or for -1 forget it."""
        for array in self.credits, self.labels:
            array["teacher"] = numbers[array["teacher"]]
        self.credits, self.labels = (a[a["teacher"] >= 0] for a in (self.credits, self.labels))

    def renumber_items(self, numbers: Array) -> None:
        self.labels["item"] = numbers[self.labels["item"]]

    def forget_older_labels(self) -> None:
        self.labels = self.labels[len(self.labels) // 2 :]

    def _by_slot(self, model: Model) -> Array:
        self.weights = copy_of(self.weights, model.head["features"])
        return self.weights


@kernel
def _count_overlaps(X: Rows, rows: Array, is_rare: Array, curvatures: Array) -> None:
    """Multiply each row's curvature by its effective number of rare features.

    An item's id, title and tags come together, so its score is as loose as all of them at once.
    """
    for i in rows:
        squares = fourths = 0.0
        for k in entries(X.indptr[i], X.indptr[i + 1]):
            square = is_rare[np.uint32(X.indices[k])] * X.values[k] ** 2
            squares, fourths = squares + square, fourths + square * square
        curvatures[i] *= max(1.0, squares * squares / (fourths + 1e-30))


def _largest(credits: Array) -> Array:
    if (excess := len(credits) - MOST_CREDITS) <= 0:
        return credits
    sizes = np.abs(credits["anchor"])
    least = np.partition(sizes, excess)[excess]
    return credits.compress(sizes >= least)[-MOST_CREDITS:]


@kernel
def _credit(
    X: Rows, rows: Array, by_row: Any, weights: Array, least: float, places: Array, out: Array
) -> int:
    """Add rows, sorted by teacher, to `weights`. Write each teacher's sums above `least` to `out`.

    `places` is -1 for each slot, and meanwhile says where the teacher's sum is.
    """
    (teacher, steps, curvatures), start, end = by_row, 0, 0
    for position, i in enumerate(rows):
        for k in entries(X.indptr[i], X.indptr[i + 1]):
            slot, x = np.uint32(X.indices[k]), X.values[k]
            if places[slot] < 0:
                new, places[slot], end = out[end], end, end + 1
                new["teacher"], new["slot"], new["anchor"], new["stiffness"] = (
                    teacher[i],
                    slot,
                    0,
                    0,
                )
            credit, stiffness = out[places[slot]], curvatures[i] * x * x
            credit["anchor"] += steps[i] * x + stiffness * weights[slot]["solved"]
            credit["stiffness"] += stiffness
        if position + 1 == len(rows) or teacher[rows[position + 1]] != teacher[i]:
            for credit in out[start:end]:
                places[credit["slot"]] = -1
                weights[credit["slot"]]["anchor"] += credit["anchor"]
                weights[credit["slot"]]["stiffness"] += credit["stiffness"]
                if abs(credit["anchor"]) > least:
                    out[start], start = credit, start + 1
            end = start
    return end
