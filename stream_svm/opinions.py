"""What the standing judges make of items' features, each item by a judge who has not seen it."""

import numpy as np

from ._native.arrays import Array
from .data.rows import Rows
from .state import State
from .svm.scoring import BIAS
from .trust import judges
from .window.items import Items


def note_opinions(state: State, items: Items, count: int) -> None:
    """Keep those on the items of the window's first rows, which are about to leave."""
    numbers = state.window.rows["item"][:count]
    if numbers.any() and not state.beliefs.head["click_rate"]:
        items.note_opinions(numbers, opinions_of_window(state, count))


def opinions_of_window(state: State, count: int) -> Array:
    X, rows = state.window.matrix(), state.window.rows[:count]
    return _opinions(state, X._replace(indptr=X.indptr[: count + 1]), rows["teacher"], rows["item"])


def opinions_of(state: State, X: Rows, teacher: Array, item: Array) -> Array:
    """`X` is hashed, and a stranger is teacher -1."""
    slots, count = state.model.used().slots_of(X.indices), X.count
    known = Rows(X.indptr, slots.astype(np.int32), X.values * (slots != BIAS))
    bias = Rows(np.arange(count + 1), np.full(count, BIAS, np.int32), np.ones(count))
    return _opinions(state, known.beside(bias), teacher, item)


def _opinions(state: State, X: Rows, teacher: Array, item: Array) -> Array:
    model, beliefs = state.model, state.beliefs
    if beliefs.judges.shape[2] != model.planes or model.head["features"] == 1:
        return np.zeros((X.count, model.planes))
    return judges.opinions(beliefs, model.features, X, teacher, item)
