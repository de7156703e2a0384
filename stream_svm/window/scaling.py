"""Scales that make raw columns comparable, and leave alone features that already are.

Standardising everything would spoil tf-idf and word counts, whose rare features are rare for a
reason. So only columns that most rows have are standardised, and others are only kept from
being large.
"""

from typing import NamedTuple

import numpy as np

from .._native.arrays import Array
from .._native.compiling import kernel
from .._native.sparse import entries
from ..data.rows import NAMED, WORDS_END, Rows
from ..svm.model import Model
from ..svm.scoring import BIAS
from ..svm.step import clipping
from .recent import Window

_COMMON_WORD = 0.02  # the share of rows from which a word counts for less, as with idf
_SAMPLE_ENTRIES = 60_000
_SMALLEST = 1e-30
# Spreads, relative to a feature's size: mere rounding, and one that only a centre can bring out.
_ROUNDING, _NARROW = 1e-13, 1e-3


class Scaled(NamedTuple):
    X: Rows
    square_norms: Array


def fit_scales(window: Window, model: Model) -> tuple[Array, Array, float]:
    """Return scales, centres and the unit, from a sample of the window's trusted rows."""
    (_, _, index, features, _), (sample, y) = model.used(), _sample(window)
    scale, centre = features["scale"] / model.head["unit"], features["centre"].copy()
    scale[(scale == 0) & (index < WORDS_END)] = 1  # muting lasts for one review
    row = np.repeat(np.arange(sample.count), np.diff(sample.indptr))
    named = (index[sample.indices] < NAMED) & (sample.indices != BIAS)
    _scale_named(row[named], sample.indices[named], sample.values[named], y, scale, centre)
    words = (index >= NAMED) & (index < WORDS_END)
    shares = np.bincount(sample.indices, minlength=len(index))[words] / sample.count
    scale[words] = 1 / np.sqrt(1 + shares / _COMMON_WORD)
    scale[BIAS] = 0
    scaled = (sample.values - centre[sample.indices]) * scale[sample.indices].astype(np.float64)
    squares = np.bincount(row, scaled**2)
    unit = 1 / np.sqrt(np.median(squares[squares > 0])) if squares.any() else 1.0
    unit = float(np.clip(unit, 1e-4, 1e4))
    scale *= unit
    # Rows far from the origin need a large intercept. Elsewhere it would only make steps noisy.
    mean_row = np.bincount(sample.indices, scaled) * unit / sample.count
    scale[BIAS] = np.clip(1.5 * np.sqrt(np.sum(mean_row**2)), 0.4, 1.5)
    return scale, centre, unit


def _scale_named(
    row: Array, slots: Array, values: Array, y: Array, scale: Array, centre: Array
) -> None:
    """Set the scale and centre of the features in these entries, of rows labelled y = ±1."""
    count, filled = len(y), values != 0
    counts = np.bincount(slots[filled], minlength=len(scale))
    seen = np.flatnonzero(counts)
    scale[seen], centre[seen] = 1, 0
    if _is_unit_length(np.bincount(row, values**2, count)):
        return

    def means(terms: Array) -> Array:
        return np.bincount(slots[filled], terms, len(scale)) / np.maximum(counts, 1)

    logs = np.log(np.abs(values[filled]))
    size = means(logs)
    scale[seen] = 1 / np.maximum(np.exp(size), np.where(counts > count / 5, _SMALLEST, 1))[seen]
    # A centre hides that a rare feature is there at all, so its last digits must say something.
    digits = logs - size[slots[filled]]
    spread, lean = np.sqrt(means(digits**2)), np.abs(means(digits * y[row[filled]]))
    is_telling = (spread > _ROUNDING) & (spread < _NARROW) & (lean * np.sqrt(counts) > 4 * spread)
    chosen = np.flatnonzero(is_telling | (counts >= max(count / 2, 4)))
    _standardise(chosen, _columns(chosen, row, slots, values, count), scale, centre)


def _sample(window: Window) -> tuple[Rows, Array]:
    X, u = window.matrix(), window.labels["u"]
    candidates = np.flatnonzero(u > 0) if u.any() else np.arange(len(u))
    count = int(np.clip(_SAMPLE_ENTRIES * X.count // len(X.indices), 200, 2000))
    if len(candidates) > count:  # golden-ratio steps, since a fixed stride can match a pattern
        steps = np.sort(np.arange(count) * 0.6180339887 % 1)
        candidates = candidates[(steps * len(candidates)).astype(np.intp)]
    return X.take(candidates), 2 * (window.rows["c"][candidates] & 1) - 1


def _is_unit_length(squares: Array) -> bool:
    return bool(np.mean(np.abs(squares - 1) < 0.01) > 0.5)


def _columns(chosen: Array, row: Array, slots: Array, values: Array, count: int) -> Array:
    """Return the chosen slots' values, sorted along each row, with NaN last for the absent."""
    position = np.full(slots.max(initial=0) + 1, len(chosen))
    position[chosen] = np.arange(len(chosen))
    columns = np.full((len(chosen) + 1, count), np.nan)
    columns[position[slots], row] = values
    return np.sort(columns[:-1])


def _standardise(slots: Array, columns: Array, scale: Array, centre: Array) -> None:
    """Centre the columns in which an absent value is more likely missing than zero."""
    present = np.sum(~np.isnan(columns), axis=1, keepdims=True)
    trimmed = 1 + present // 100  # so that one wild value spoils nothing
    low = np.take_along_axis(columns, trimmed, axis=1)
    high = np.take_along_axis(columns, present - 1 - trimmed, axis=1)
    filled = np.mean(np.abs(columns) > 0, axis=1)
    columns = np.clip(columns, low, high)
    mean, spread = np.nanmean(columns, axis=1), np.nanstd(columns, axis=1)
    varies = spread > _ROUNDING * np.abs(mean) + _SMALLEST
    centred = varies & ((filled >= 0.99) | (spread < 0.1 * np.abs(mean)))
    scale[slots[centred]], centre[slots[centred]] = 1 / spread[centred], mean[centred]


def scaled_window(window: Window, model: Model, wanted: Array | None = None) -> Scaled:
    """Return the window as the solver sees it.

    Given a mask over the first rows, return those rows, and fill in only the wanted ones.
    """
    X, features = window.matrix(), model.used().features
    wanted = np.ones(X.count, bool) if wanted is None else wanted
    X = X._replace(indptr=X.indptr[: len(wanted) + 1])
    table = np.column_stack([features["centre"], features["scale"]])
    scaled, squares = np.empty(X.indptr[-1], np.float32), np.empty(X.count)
    _scale_rows(X, wanted, table, scaled, squares)
    return Scaled(X._replace(values=scaled), squares)


@kernel
def _scale_rows(X: Rows, wanted: Array, table: Array, scaled: Array, squares: Array) -> None:
    indptr, slots, values = X
    for i in range(len(squares)):
        factor, square = 1.0, 0.0
        for _ in range(2 * wanted[i]):  # again only for a row that must be clipped
            square = 0.0
            for k in entries(indptr[i], indptr[i + 1]):
                slot = np.uint32(slots[k])
                x = (values[k] - table[slot, 0]) * table[slot, 1] * factor
                scaled[k] = x
                square += x * x
            factor = clipping(square)
            if factor == 1:
                break
        squares[i] = square
