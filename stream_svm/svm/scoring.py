"""Kernels that turn a hashed row into a logit for each plane, with the arrays of a `Model`."""

from typing import Any

import numpy as np
from numba import types

from .._native.arrays import Array
from .._native.compiling import inner_kernel, kernel, object_kernel
from .._native.cpython import on_stack
from .._native.sparse import entries
from ..data.classes import MAX_CLASSES
from ..data.encoding import read_dict
from ..data.rows import Rows

BIAS = 0  # the slot of the constant feature
_WIDEST = 1024
room_for_planes = on_stack(types.float64, MAX_CLASSES)
_room_for_indices = on_stack(types.int32, _WIDEST)
_room_for_values = on_stack(types.float64, _WIDEST)
_room_for_bits = on_stack(types.int64, _WIDEST)


@inner_kernel
def scaled_value(feature: Any, value: float) -> Any:
    return (value - feature["centre"]) * feature["scale"]


@inner_kernel
def _pull(model: Any, index: Any, value: float, met: Array, out: Array) -> Any:
    """Return one entry's part of the first plane's score, and add its other parts to `out`.

    `met` has a bit for each column of the row so far.
    """
    _, slot_of, _, features, weights = model
    slot = np.uint32(slot_of[np.uint32(index)])
    if not 0 < slot < len(features):  # a snapshot shares `slot_of`, which may have grown since
        return 0.0
    feature = features[slot]
    centre, column = feature["centre"], np.int64(feature["column"])
    if column > 0:  # entries that share a column add up, and share its centre
        word, bit = np.uint32(column >> 6), 1 << (column & 63)
        if met[word] & bit:
            centre = 0.0
        met[word] |= bit
    x = (value - centre) * feature["scale"]
    for plane in entries(1, weights.shape[1]):
        out[plane] += x * weights[slot, plane]["served"]
    return x * weights[slot, 0]["served"]


@inner_kernel
def _logits(
    model: Any, indices: Array, values: Array, zeros: Array, met: Array, out: Array
) -> None:
    heads, _, _, features, weights = model
    for word in range(heads[0]["columns"] // 64 + 1):
        met[word] = 0
    for plane in range(weights.shape[1]):
        out[plane] = features[BIAS]["scale"] * weights[BIAS, plane]["served"]
    first = out[0]  # in a register, since it is often the only one
    for k in entries(0, len(indices)):
        first += _pull(model, indices[k], values[k], met, out)
    for index in zeros:
        first += _pull(model, index, 0.0, met, out)
    out[0] = first
    for plane in range(weights.shape[1]):
        out[plane] = heads[0]["slope"] * out[plane] + heads[0]["offset"]


@object_kernel
def logits_of_dict(address: int, model: Any, out: Array) -> Any:
    """Fill `out` and return its first; or NaN if the dict is not plain or is too wide."""
    indices, values, met = _room_for_indices(), _room_for_values(), _room_for_bits()
    stop = read_dict(address, model[1], indices, values, 0)
    if stop < 0 or model[0][0]["columns"] >= 64 * len(met):
        return np.nan
    _logits(model, indices[:stop], values[:stop], indices[:0], met, out)
    return out[0]


@kernel
def fill_logits(model: Any, X: Rows, zeros: Array, met: Array, out: Array) -> None:
    for i in range(len(out)):
        row = slice(X.indptr[i], X.indptr[i + 1])
        _logits(model, X.indices[row], X.values[row], zeros, met, out[i])


def by_class(by_plane: Array) -> Array:
    """Return scores with a column for each class."""
    return np.hstack([np.zeros_like(by_plane), by_plane]) if by_plane.shape[1] == 1 else by_plane


def likeliest(by_plane: Array) -> Array:
    best: Array = by_plane.argmax(axis=1) if by_plane.shape[1] > 1 else by_plane[:, 0] > 0
    return best.astype(np.intp)


def probabilities_of(logits: Array) -> Array:
    """Return a column for each class, given one for each plane."""
    if logits.shape[1] == 1:
        second = sigmoid(logits[:, 0])
        return np.column_stack([1 - second, second])
    return softmax(logits)


def softmax(logits: Array) -> Array:
    by_column = np.ascontiguousarray(logits.T)  # numpy is slow along short rows
    odds: Array = np.exp(by_column - by_column.max(axis=0))
    odds /= odds.sum(axis=0)
    return np.ascontiguousarray(odds.T)


def sigmoid(log_odds: Array) -> Array:
    probabilities: Array = 1 / (1 + np.exp(-np.maximum(log_odds, -700)))
    return probabilities
