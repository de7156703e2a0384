"""The online step: what one label does to the model and the budgets.

Pegasos, seen in the dual, adds C·y·x to w whenever the margin is below 1. This takes that step,
cut to what is needed and to what the teacher is allowed:

    a = clip((1 − y w·x) / (C ‖x‖² + γ/u), 0, min(u, budget left))

With several planes, each takes such a step, and they share the budget that is left.
"""

import math
from typing import Any

import numpy as np

from .._native.arrays import Array
from .._native.compiling import inner_kernel
from .._native.lanes import prefetch
from .._native.sparse import entries
from ..data.rows import NAMED, WORDS_END
from .budget import Budgets, add_mass, add_weight, budget_of, mass_of, mass_share
from .model import Model
from .scoring import BIAS, room_for_planes, scaled_value

MOST_NORM = 3.0  # times the median: a huge row has no more pull than this


@inner_kernel
def place(model: Model, slots: Array, values: Array, start: int, stop: int) -> tuple[Any, int]:
    """Turn hashed indices into slots, merge collisions and add the bias. Return stop and mark.

    The columns' zeros move to the end, where a sparse matrix has them. Other zeros are dropped.
    """
    slot_of, features, mark = model.slot_of, model.features, 0
    for k in entries(start, stop):
        index = np.uint32(slots[k])
        if values[k] == 0:
            slots[stop], values[stop], slots[k] = slot_of[index], 0, BIAS
            stop += features[slot_of[index]]["column"] > 0
            continue
        if slot_of[index] == 0:
            slot_of[index] = _add_feature(model, index, values[k])
        slots[k] = slot_of[index]
        prefetch(features[np.uint32(slots[k]) :])
        prefetch(model.weights[np.uint32(slots[k])])
        bits = np.float64(values[k]).view(np.int64)
        mark += (np.int64(index) * index * index | 1) * (bits ^ bits >> 32)
    end = np.uint64(start)
    for k in entries(start, stop):
        slot, value = slots[k], values[k]
        if slot == BIAS:
            continue
        feature = features[np.uint32(slot)]
        entry = np.uint64(feature["entry"])
        if entry - np.uint64(start) < end - np.uint64(start) and slots[entry] == slot:
            values[entry] += value
        else:
            slots[end], values[end], feature["entry"] = slot, value, end
            end += np.uint64(1)
    slots[end], values[end] = BIAS, 1
    return np.int64(end) + 1, mark


@inner_kernel
def _add_feature(model: Model, index: Any, value: float) -> Any:
    """Give a feature a slot, and a scale to serve until the next review."""
    head = model.heads[0]
    new = model.features[head["features"]]
    model.indices[head["features"]] = index
    size = max(1.0, abs(value)) if index < NAMED else 1.0
    new["scale"] = head["unit"] / size if index < WORDS_END else 0.0
    head["features"] += 1
    return head["features"] - 1


@inner_kernel
def clipping(square: float) -> float:
    """Return the factor that brings a row with this squared norm within MOST_NORM."""
    return MOST_NORM / np.sqrt(square) if square > MOST_NORM**2 else 1.0


@inner_kernel
def measure(model: Model, slots: Array, values: Array, raw: Array, served: Array) -> float:
    """Fill in a row's w·x and its served score on each plane. Return ‖x‖²."""
    features, weights = model.features, model.weights
    for plane in range(weights.shape[1]):
        raw[plane] = served[plane] = 0
    first_raw = first_served = square = 0.0  # in a loop of their own, since one plane is usual
    for k in entries(0, len(slots)):
        slot = np.uint32(slots[k])
        x = scaled_value(features[slot], values[k])
        first_raw += x * weights[slot, 0]["w"]
        first_served += x * weights[slot, 0]["served"]
        square += x * x
    for k in entries(0, len(slots) * (weights.shape[1] > 1)):
        slot = np.uint32(slots[k])
        x = scaled_value(features[slot], values[k])
        for plane in entries(1, weights.shape[1]):
            raw[plane] += x * weights[slot, plane]["w"]
            served[plane] += x * weights[slot, plane]["served"]
    raw[0], served[0] = first_raw, first_served
    return square


@inner_kernel
def forecast(model: Model, served: Array, c: int, place: int) -> tuple[Any, Any]:
    """Return the predicted class, and the log-odds of class `c`, or of two the second.

    They leave out the part that the feature of the label's place gives.
    """
    head, planes = model.heads[0], model.weights.shape[1]
    if planes == 1:
        score, slot = served[0], model.slot_of[place] if 0 <= place < NAMED else BIAS
        if slot != BIAS:
            score -= scaled_value(model.features[slot], 1.0) * model.weights[slot, 0]["served"]
        return np.int64(served[0] > 0), head["slope"] * score + head["offset"]
    best, against = 0, 1e-300
    for plane in range(planes):
        if served[plane] > served[best]:
            best = plane
        if plane != c:
            against += math.exp(min(head["slope"] * (served[plane] - served[c]), 600))
    return best, -math.log(against)


@inner_kernel
def take(
    model: Model, budgets: Budgets, slots: Array, values: Array, raw: Array, square: float,
    t: int, c: int, u: float, a: Array,
) -> None:  # fmt: skip
    """Take as much of the needed steps as the label and its teacher may, and note them in `a`."""
    terms, planes, clip = budgets.heads[0], model.weights.shape[1], clipping(square)
    curvature = terms["C"] * clip * clip * square + terms["smoothing"] / max(u, 1e-300)
    signs, needed = room_for_planes(), 0.0
    for plane in range(planes):
        signs[plane] = 1 if c == plane + (planes == 1) else -1
        a[plane] = max(0.0, min((1 - signs[plane] * clip * raw[plane]) / curvature, u))
        needed += a[plane] * mass_share(planes)
    allowed = _charge(budgets, t, c if planes == 1 else 1, u, needed)
    for plane in range(planes):
        if allowed < needed:
            a[plane] *= allowed / needed
        if a[plane] > 0:
            _add_to_weights(
                model, plane, slots, values, terms["C"] * a[plane] * signs[plane] * clip
            )


@inner_kernel
def _charge(budgets: Budgets, t: int, side: int, u: float, needed: float) -> Any:
    """Enter a label in the accounts, and return as much of the needed mass as it may have."""
    account, everyone = budgets.accounts[t], budgets.everyone[0]
    add_weight(account, side, u)
    add_weight(everyone, side, u)
    left = budget_of(account, everyone, budgets.heads[0]["epsilon"]) - mass_of(account)
    mass = max(0.0, min(needed, left))
    add_mass(account, side, mass)
    add_mass(everyone, side, mass)
    return mass


@inner_kernel
def _add_to_weights(model: Model, plane: int, slots: Array, values: Array, times: float) -> None:
    for k in entries(0, len(slots)):
        slot = np.uint32(slots[k])
        weight = model.weights[slot, np.uint32(plane)]
        weight["w"] += times * scaled_value(model.features[slot], values[k])
        weight["steps"] += 1
        weight["served"] += (weight["w"] - weight["served"]) / weight["steps"]
