"""What kernels rely on in a state that was loaded, since they check no bounds."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from .._native.lanes import LANES
from ..data.classes import MAX_CLASSES
from ..data.rows import ITEMS_END
from ..state import Memory, State
from ..trust import constants
from ..trust.beliefs import TRUSTED


def check(state: State, memory: Memory, header: Mapping[str, Any]) -> None:
    for name, holds in _conditions(state, memory, header):
        if not holds:
            raise ValueError(f"The model's arrays do not agree with each other: see its {name}.")


def _conditions(
    state: State, memory: Memory, header: Mapping[str, Any]
) -> Iterator[tuple[str, Any]]:
    """Each may assume those before it."""
    model, budgets, window, _, beliefs = state
    past, items, kept, classes = memory.past, memory.items, memory.evidence.kept, memory.classes
    rows, teachers, ids = window.rows, beliefs.teachers, header["ids"]
    yield "heads", {len(budgets.everyone), *(len(part.heads) for part in state)} == {1}
    by_teacher = teachers, beliefs.current, beliefs.origin, budgets.accounts, ids, set(ids)
    for name, count, arrays in (
        ("features", model.head["features"], (model.features, model.indices, model.weights)),
        ("teachers", beliefs.head["teachers"], by_teacher),
        (
            "rows",
            window.head["rows"],
            (rows, window.duals, window.notes if len(window.notes) else rows),
        ),
        ("entries", window.head["entries"], (window.slots, window.values)),
    ):
        yield name, set(map(len, arrays)) == {count}
    stops = np.concatenate([[0], rows["stop"]])
    yield "rows", np.all(stops[:-1] < stops[1:]) and stops[-1] == len(window.slots)
    yield "labels", len(rows) <= window.head["labels"]
    by_plane = model.weights, window.duals, past.weights, items.opinions
    yield "classes", {array.shape[1] for array in by_plane} == {classes.planes}
    yield "classes", 0 < beliefs.judges.shape[2] <= classes.planes <= MAX_CLASSES
    yield "items", len(header["items"]) + 1 == len(items) >= len(items.opinions)
    yield "click_rate", 0 <= beliefs.head["click_rate"] < 1
    yield "judges", len(beliefs.judges) <= len(model.features)
    yield "anchor", len(past.weights) <= len(model.features)
    numbered = np.concatenate([a["teacher"] for a in (rows, kept, past.credits, past.labels)])
    tolerances = np.append(teachers["tolerance"], beliefs.head["tolerance"])
    for name, values, end in (
        ("slots", window.slots, len(model.features)),
        ("credits", past.credits["slot"], len(past.weights)),
        ("items", np.append(rows["item"], past.labels["item"]), len(items)),
        ("indices", model.indices, ITEMS_END),
        ("columns", model.head["columns"], len(model.features)),
        ("columns", model.features["column"], model.head["columns"] + 1),
        ("truth_since", window.head["truth_since"], max(len(rows), 1)),
        ("folds", teachers["fold"], LANES),
        ("rulings", teachers["ruling"], TRUSTED + 1),
        ("tolerances", tolerances, len(constants.LYING)),
        ("teachers", numbered, len(teachers)),
        ("credits", past.credits["plane"], classes.planes),
        (
            "classes",
            np.concatenate([a["c"] for a in (rows, kept, past.labels)]),
            len(classes.names),
        ),
        ("classes", np.append(items.answers(), rows["likeliest"] + 1), len(classes.names) + 1),
        ("sides", rows["side"], 2),
        ("bins", rows["bin"], constants.ALL_BINS),
        ("notes", np.append(window.notes["origin"], kept["origin"]), len(header["origins"]) + 1),
    ):
        yield name, not values.size or 0 <= values.min() <= values.max() < end
