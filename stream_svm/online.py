"""What happens to each label as it arrives. Each package's kernels change its own state."""

from typing import Any

import numpy as np

from ._native.arrays import Array
from ._native.compiling import kernel, object_kernel
from ._native.lanes import prefetch
from ._native.sparse import entries
from .data.encoding import NO_ROOM, read_dict
from .data.rows import Rows
from .state import State, has_room
from .svm import step
from .svm.budget import mass_of
from .svm.scoring import room_for_planes
from .trust import chain
from .trust.judges import fold_of, score_row
from .window.pairs import meet
from .window.recent import append, stage
from .window.schedule import count_label

LEARNED, REVIEW_DUE = range(2)


@object_kernel
def learn_dict(
    state: State,
    quarantine: bool,
    address: int,
    c: int,
    t: int,
    weight: float,
    item: int,
    known: int,
) -> Any:
    """Learn one dict. Return LEARNED or REVIEW_DUE; or NOT_PLAIN or NO_ROOM, changing nothing."""
    window, none = state.window, np.int32(0)
    start = window.heads[0]["entries"]
    stop = read_dict(address, window.slots[:0], window.slots, window.values, start)
    context = none, np.int32(item), none, none, np.int32(-1), none, none, np.int32(known)
    return stop if stop < 0 else _learn(state, quarantine, stop, c, t, weight, context)


@kernel
def learn_rows(
    state: State, quarantine: bool, first: int, rows: Rows, zeros: Array, columns: Any
) -> tuple[int, int]:
    """Learn rows from `first` until a review is due or room runs out. Return the next, and why.

    The indices in `zeros` are 0 in the rows that lack them, and not absent. The last of the
    `columns` has the items' known answers, and takes in those that come with the labels.
    """
    (indptr, indices, values), (teacher, c, weights, contexts, answers) = rows, columns
    for i in range(first, len(c)):
        for k in entries(indptr[i + 1], indptr[min(i + 2, len(c))]):
            prefetch(state.model.slot_of[np.uint32(indices[k]) :])
        row = slice(indptr[i], indptr[i + 1])
        stop = stage(state.window, indices[row], values[row], zeros)
        if stop < 0:
            return i, NO_ROOM
        own = contexts[i]
        if own["known"] and own["item"]:
            answers[own["item"]] = own["known"]
        page = own["place"], own["page_labels"], own["page_clicks"], np.int32(answers[own["item"]])
        context = (own["tag"], own["item"], own["query"], own["search"]) + page  # noqa: RUF005
        outcome = _learn(state, quarantine, stop, c[i], teacher[i], weights[i], context)
        if outcome != LEARNED:
            return i + (outcome == REVIEW_DUE), outcome
    return len(c), LEARNED


@kernel
def _learn(
    state: State, quarantine: bool, stop: Any, c: Any, t: int, weight: float, context: Any
) -> int:
    """Learn the hashed row that lies just past the window's end."""
    model, budgets, window, schedule, beliefs = state
    start, terms = window.heads[0]["entries"], budgets.heads[0]
    if not has_room(state, stop - start, t):
        return NO_ROOM
    stop, mark = step.place(model, window.slots, window.values, start, stop)
    slots, values = window.slots[start:stop], window.values[start:stop]
    raw, served, opinion = room_for_planes(), room_for_planes(), room_for_planes()
    square = step.measure(model, slots, values, raw, served)
    predicted, forecast = step.forecast(model, served, c, context[4])

    teacher, item = chain.greet(beliefs, t, c, window.heads[0]["labels"] + 1), context[1]
    score_row(beliefs.judges, fold_of(beliefs, t, item), model.features, slots, values, opinion)
    was_named = teacher["named"]
    is_repeat = meet(window.met, t, item) and not teacher["is_pooled"]
    judged = chain.judge_label(
        beliefs, t, c, opinion, step.clipping(square), is_repeat, context[5:]
    )

    u = chain.earned(teacher, judged[3], quarantine) * terms["class_weight"][c] * np.float32(weight)
    if is_repeat and terms["epsilon"] < np.inf:  # the next review gives it a share
        u = 0.0
    caught = mass_of(budgets.accounts[t]) if teacher["named"] and not was_named else 0.0
    duals = window.duals[window.heads[0]["rows"]]
    step.take(model, budgets, slots, values, raw, square, t, c, u, duals)

    append(window, stop, mark, t, c, weight, context, predicted, forecast, *judged, u)
    mistaken, mass = predicted != c, mass_of(budgets.everyone[0])
    come_in_runs = beliefs.heads[0]["click_rate"] > 0 or beliefs.heads[0]["is_crowd"] > 0
    is_due = count_label(schedule, window, mistaken, come_in_runs, caught, mass)
    return REVIEW_DUE if is_due else LEARNED
