"""The linear model: which features it has, how it scales them, and their weights.

Two classes have one *plane* of weights, for the second class against the first. More have one for
each class against the rest.

A single dual step is noisy, so a feature's served weight is the mean of its weights after each of
its steps, starting from the last solve. A rare feature moves at once, and a common one slowly.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._native.arrays import Array, copy_of, grown, record, widened
from ..data.encoding import feature_indices
from ..data.rows import ITEMS_END, NO_INDICES, Rows
from .scoring import BIAS, fill_logits, probabilities_of

# Hashed indices get slots in order of first sight, so that common features share cache lines
# and memory follows the features in use. A raw value x counts as (x − centre) · scale, and an
# absent one as 0. So a zero differs from an absent value only in a *column*, a feature with a
# centre, and the window keeps no other zeros.
_FEATURE = record(
    centre="f8",
    scale="f4",
    entry="i4",  # its latest place in the window, by which collisions are merged
    column="i4",  # its number, from 1, among those that have ever had a centre; else 0
)
_WEIGHT = record(w="f4", served="f4", steps="f4")  # `served` is the mean of w over recent steps
_HEAD = record(
    features="i8",
    columns="i8",
    unit="f8",  # the scale that brings the median row to a norm of 1
    slope="f8",  # log-odds = slope · score + offset
    offset="f8",
)


class Model(NamedTuple):
    """`indices`, `features` and `weights` go by slot, and have room to spare."""

    heads: Array
    slot_of: Array  # by hashed index; BIAS for one that is unseen. Untouched pages cost nothing
    indices: Array
    features: Array
    weights: Array  # by slot and plane

    @classmethod
    def blank(cls) -> Model:
        heads, features = np.zeros(1, _HEAD), np.zeros(1, _FEATURE)
        heads["features"] = heads["unit"] = heads["slope"] = features["scale"][BIAS] = 1
        slot_of, indices = np.zeros(ITEMS_END, np.int32), np.zeros(1, np.int32)
        return cls(heads, slot_of, indices, features, np.zeros((1, 1), _WEIGHT))

    @property
    def head(self) -> Any:
        return self.heads[0]

    @property
    def planes(self) -> int:
        return int(self.weights.shape[1])

    def used(self) -> Model:
        """Return a view without the spare room."""
        return self._by_slot(lambda array: array[: self.head["features"]])

    def frozen(self) -> Model:
        """Return a model that scores as this one does now, whatever this one goes on to learn."""
        return self.used()._by_slot(copy_of)._replace(heads=self.heads.copy())

    def with_room(self, more: int) -> Model:
        return self._by_slot(lambda array: grown(array, self.head["features"] + more))

    def with_planes(self, planes: int) -> Model:
        """Return a model with a plane for one more class, which it does not predict yet."""
        used = self.used()
        weights = widened(used.weights, planes)
        for name in "w", "served":
            weights[name][:, 0] *= -1 if self.planes == 1 else 1
            weights[name][BIAS, -1] = -1 / self.features["scale"][BIAS]
        return used._replace(weights=weights)

    def of_class(self, c: int) -> Model:
        """Return a model of one plane, which speaks for a class against the others."""
        used = self.used()
        weights = np.zeros((len(used.weights), 1), _WEIGHT)
        weights["served"][:, 0] = used._served(slice(None), c)
        return used._replace(weights=weights)

    def rebuild_slots(self) -> None:
        """Fill `slot_of`, which is not stored."""
        self.slot_of[self.indices[1:]] = np.arange(1, len(self.indices))

    def rescale(self, scale: Array, centre: Array, unit: float) -> None:
        features = self.used().features
        # A column stays one. Were its zeros dropped again, they would pass for absent values.
        columns = np.flatnonzero((centre != 0) | (features["column"] > 0))
        features["column"][columns] = np.arange(1, len(columns) + 1)
        features["scale"], features["centre"] = scale, centre
        self.head["columns"], self.head["unit"] = len(columns), unit

    def mute(self, slots: Array) -> None:
        """Ignore these features until the next `rescale`."""
        self.features["scale"][slots] = 0

    def forget_steps(self) -> None:
        """Let every served weight move as quickly as a new feature's."""
        self.used().weights["steps"] = 0

    def set_weights(self, w: Array, slope: float, offset: float, steadiness: float) -> None:
        """Serve a solution. Each feature's count of steps is multiplied by `steadiness`."""
        weights = self.used().weights
        weights["w"] = weights["served"] = w
        weights["steps"] *= steadiness
        self.head["slope"], self.head["offset"] = slope, offset

    def logits(self, rows: Rows, implied: Array = NO_INDICES) -> Array:
        """Return them by row and plane. The indices in `implied` are 0 in rows that lack them."""
        out = np.empty((rows.count, self.planes))
        met = np.empty(self.heads["columns"][0] // 64 + 1, np.int64)
        fill_logits(self, rows, self.columns_among(implied), met, out)
        return out

    def probabilities(self, rows: Rows) -> Array:
        """Return them by row and class."""
        return probabilities_of(self.logits(rows))

    def shares(
        self, indices: Array, values: Array, names: Mapping[int, str], c: int
    ) -> dict[str, float]:
        """Return what each named part of one row adds for class `c`, largest in size first."""
        indices, entry = np.unique(indices, return_inverse=True)
        slots = self.slots_of(indices)
        terms = self._terms(slots, np.bincount(entry, values), c) * (slots != BIAS)
        shares = defaultdict[str, float](float)
        for index, pull in zip(indices.tolist(), terms.tolist(), strict=True):
            if index in names:
                shares[names[index]] += pull * float(self.head["slope"])
        return dict(sorted(shares.items(), key=lambda pair: -abs(pair[1])))

    def columns_among(self, indices: Array) -> Array:
        """Return those of the hashed indices in which zero differs from absent."""
        if not (len(indices) and self.heads["columns"][0]):
            return NO_INDICES
        columns: Array = indices[self.features["column"][self.slots_of(indices)] > 0]
        return columns

    def slots_of(self, indices: Array) -> Array:
        """Return the slots of hashed indices, and BIAS for those that the model has not seen."""
        slots = self.slot_of[indices]
        return np.where(slots < len(self.features), slots, BIAS)

    def raw_weights(self, names: Sequence[str]) -> Array:
        """Return each numeric feature's log-odds per raw unit."""
        slots = self._slots(names)
        return np.where(slots == BIAS, 0, self._pulls()[slots] * self.features["scale"][slots])

    def intercept(self, names: Sequence[str]) -> float:
        """Return the log-odds when the named features are present and zero."""
        at_centres = self._pulls()[BIAS] * self.features["scale"][BIAS] + self.heads["offset"][0]
        centres = self.features["centre"][self._slots(names)]
        return float(at_centres - self.raw_weights(names) @ centres)

    def share_of(self, names: Sequence[str], X: Rows, besides: Sequence[str] = ()) -> float:
        """Return the part of the variance of scores that these features give, on rows by slot."""
        row = np.repeat(np.arange(X.count), np.diff(X.indptr))
        pulls = self._terms(X.indices, X.values) * ~np.isin(X.indices, self._slots(besides))
        rest = pulls * ~np.isin(X.indices, self._slots(names))
        whole, missed = (np.var(np.bincount(row, each)) for each in (pulls, rest))
        return float(np.clip(1 - missed / whole, 0, 1).round(6)) if whole else 1.0

    def ranges(self, names: Sequence[str], X: Rows) -> tuple[Array, Array]:
        """Return the least and the greatest of 0 and each feature's values, on rows by slot."""
        least, most = np.zeros((2, len(self.features)))
        np.minimum.at(least, X.indices, X.values)
        np.maximum.at(most, X.indices, X.values)
        return least[self._slots(names)], most[self._slots(names)]

    def _terms(self, slots: Array, values: Array, c: int = 1) -> Array:
        """Return what each raw value adds to a score."""
        features = self.features[slots]
        terms: Array = (values - features["centre"]) * features["scale"]
        terms *= self._served(slots, c)
        return terms

    def _served(self, slots: Any, c: int) -> Array:
        served = self.weights["served"][slots]
        own: Array = served[:, c] if self.planes > 1 else served[:, 0] * (2 * c - 1)
        return own

    def _slots(self, names: Sequence[str]) -> Array:
        return self.slots_of(feature_indices(names))

    def _pulls(self) -> Array:
        pulls: Array = self.heads["slope"] * self.weights["served"][:, 0]
        return pulls

    def _by_slot(self, change: Callable[[Array], Array]) -> Model:
        return Model(self.heads, self.slot_of, *map(change, self[2:]))
