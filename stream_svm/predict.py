"""Scores and probabilities from the served weights.

A single dual step is noisy, so a feature's served weight is the mean of its weights after each of
its steps, starting from the last solve. A rare feature moves at once, and a common one slowly.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numba import types

from .compiling import inner_kernel, kernel, object_kernel
from .cpython import on_stack
from .encoding import feature_indices, read_dict
from .rows import Array, Rows
from .sparse import entries
from .state import BIAS

_WIDEST = 1024
_room_for_indices = on_stack(types.int32, _WIDEST)
_room_for_values = on_stack(types.float32, _WIDEST)


@inner_kernel
def scaled_value(feature: Any, value: float) -> Any:
    return (np.float64(value) - feature["centre"]) * feature["scale"]


@inner_kernel
def _log_odds(
    head: Any, slot_of: Array, features: Array, indices: Array, values: Array, start: int, stop: int
) -> Any:
    score = np.float64(features[BIAS]["scale"] * features[BIAS]["served"])
    for k in entries(start, stop):
        slot = np.uint32(slot_of[np.uint32(indices[k])])
        if 0 < slot < len(features):  # a snapshot shares `slot_of`, which may have grown since
            score += scaled_value(features[slot], values[k]) * features[slot]["served"]
    return head["slope"] * score + head["offset"]


@object_kernel
def log_odds_of_dict(address: int, heads: Array, slot_of: Array, features: Array) -> Any:
    """Return a dict's log-odds, or NaN if it is not plain or is too wide for the stack."""
    indices, values = _room_for_indices(), _room_for_values()
    stop = read_dict(address, indices, values, 0)
    return _log_odds(heads[0], slot_of, features, indices, values, 0, stop) if stop >= 0 else np.nan


@kernel
def _fill_log_odds(
    heads: Array,
    slot_of: Array,
    features: Array,
    indptr: Array,
    indices: Array,
    values: Array,
    out: Array,
) -> None:
    for i in range(len(out)):
        out[i] = _log_odds(heads[0], slot_of, features, indices, values, indptr[i], indptr[i + 1])


class Model(NamedTuple):
    """The linear model, as the arrays of `state` that it needs."""

    heads: Array
    slot_of: Array
    features: Array

    def log_odds(self, rows: Rows) -> Array:
        out = np.empty(rows.count)
        _fill_log_odds(*self, *rows, out)
        return out

    def probabilities(self, rows: Rows) -> Array:
        return sigmoid(self.log_odds(rows))

    def raw_weights(self, names: Sequence[str]) -> Array:
        """Return each numeric feature's log-odds per raw unit."""
        slots = self._slots(names)
        return np.where(slots == BIAS, 0, self._pulls()[slots] * self.features["scale"][slots])

    def intercept(self, names: Sequence[str]) -> float:
        """Return the log-odds when the named features are present and zero."""
        at_centres = self._pulls()[BIAS] * self.features["scale"][BIAS] + self.heads["offset"][0]
        centres = self.features["centre"][self._slots(names)]
        return float(at_centres - self.raw_weights(names) @ centres)

    def share_of(self, names: Sequence[str]) -> float:
        """Return the part of the model's squared weight that lies on the named features."""
        squares = self._pulls() ** 2
        squares[BIAS] = 0
        whole = squares.sum()
        return float(squares[np.unique(self._slots(names))].sum() / whole) if whole else 1.0

    def _slots(self, names: Sequence[str]) -> Array:
        slots = self.slot_of[feature_indices(names)]
        return np.where(slots < len(self.features), slots, BIAS)

    def _pulls(self) -> Array:
        pulls: Array = self.heads["slope"] * self.features["served"]
        return pulls


def sigmoid(log_odds: Array) -> Array:
    probabilities: Array = 1 / (1 + np.exp(-np.maximum(log_odds, -700)))
    return probabilities
