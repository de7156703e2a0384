"""The periodic review: slide the window, assess the teachers, and re-solve the dual."""

from functools import partial
from typing import NamedTuple

import numpy as np

from ._native.arrays import Array
from .data.classes import Classes
from .data.labels import pages_of
from .data.rows import Rows
from .opinions import note_opinions
from .settings import Settings
from .state import Memory, State
from .svm.budget import mass_share
from .svm.cost import SMOOTHING, class_weights, default_cost
from .svm.dual import Problem, Result, solve
from .svm.planes import signs, solve_planes
from .svm.posing import reposed
from .svm.probability import fit_slope
from .svm.scoring import BIAS
from .trust.assessment import Assessment, assess
from .trust.chain import retire, teacher_weights
from .trust.hypothesis import WindowView
from .trust.sides import sides_of
from .window.anchor import Past, overflow
from .window.pairs import Pairs, pair_up
from .window.quality import count_reversal
from .window.recent import Window
from .window.scaling import Scaled, fit_scales, scaled_window

_RECENT = 4000  # labels that describe the model's health
_FADING = 0.25  # over a window, of the count of steps that steadies a served weight
# Under a smoothed hinge nearly every row steps, which would hold a young model to its last solve.
_YOUNG, _YOUNG_STEADINESS = 20_000, 0.3
# The gap to solve to, and the most passes over the window to spend on it.
_ROUTINE = 0.02, 8
_THOROUGH = 1e-3, 100
_SMOOTH_GAP = 0.05  # times those. Most of a click's loss is chance, which no solution lowers


class Review(NamedTuple):
    """How things stood after one review."""

    labels: int
    error: float  # the share of recent trusted labels that were mispredicted on arrival
    judge_accuracy: float
    distrusted_share: float
    suspects: int
    gap: float
    converged: bool
    seconds: float = 0.0


def review(
    state: State,
    memory: Memory,
    settings: Settings,
    *,
    thorough: bool,
    complete: bool,
) -> tuple[State, Review]:
    """Review a window that is not empty.

    A `thorough` review solves to a tighter gap. `complete` says that no more teachers will come.
    """
    model, window = state.model, state.window
    seed = (settings.seed * 1_000_003 + int(window.head["labels"])) % 2**62
    past = memory.past
    _slide(state, memory, settings)
    # Only rings need the labels on items that have left the window altogether.
    earlier = (
        past.labels if state.beliefs.head["click_rate"] else past.labels_on(window.labels["item"])
    )
    pairs = pair_up(earlier, window.labels)
    model.rescale(*fit_scales(window, model))
    scaled = scaled_window(window, model)
    assessment = assess(_view(state, memory, scaled.X, pairs, seed, complete), state.beliefs.used())
    state = _apply(state, past, assessment, settings)
    if len(assessment.muted) and settings.quarantine:
        scaled = scaled_window(window, model)
    problem, by_class = _pose(state, scaled, pairs, assessment, memory.classes, settings)
    results = _solve(state, past, problem, by_class, settings, seed, thorough)
    state.schedule.plan(window, settings)
    rows = _recent(window)
    return state, Review(
        labels=int(window.head["labels"]),
        error=float(np.average(rows["predicted"] != rows["c"], weights=rows["trust"] + 1e-9)),
        judge_accuracy=assessment.judge_accuracy,
        distrusted_share=distrusted_share(state),
        suspects=state.beliefs.count_suspects(),
        gap=max(result.gap for result in results),
        converged=all(result.converged for result in results),
    )


def distrusted_share(state: State) -> float:
    """Return the share of recent labels that the judges distrust, leaving out the banned."""
    rows = _recent(state.window)
    allowed = state.beliefs.allowed(rows["teacher"])
    return float(np.mean(rows["trust"][allowed] < 0.5)) if allowed.any() else 0.0


def _recent(window: Window) -> Array:
    return window.current[len(window.current) // 3 :][-_RECENT:]


def _slide(state: State, memory: Memory, settings: Settings) -> None:
    (model, budgets, window, _, beliefs), past = state, memory.past
    if (count := overflow(window, settings)) > 0:
        leaving = window.rows[:count]
        # Those who were caught since the last review still have dual mass, which must not stay.
        kept = teacher_weights(beliefs, settings.quarantine)[leaving["teacher"]] > 0
        memory.evidence.keep_before(count, window, beliefs)
        retire(beliefs, leaving[window.head["truth_since"] :])
        note_opinions(state, memory.items, count)
        past.absorb(window, model, budgets.head, kept, settings.memory_after(count))
        memory.items.forget_unused(window, past)


def _view(
    state: State, memory: Memory, X: Rows, pairs: Pairs, seed: int, complete: bool
) -> WindowView:
    model, window, rows = state.model.used(), state.window, state.window.current
    since = window.head["truth_since"]
    return WindowView(
        X=X._replace(indptr=X.indptr[since:]),
        teacher=rows["teacher"].astype(np.intp),
        c=rows["c"].astype(np.intp),
        honesty=rows["honesty"].astype(np.float64),
        mistaken=rows["predicted"] != rows["c"],
        is_repeat=(pairs.earlier >= pairs.limits())[since:],
        pairs=pairs._replace(of_row=pairs.of_row[since:]),
        known=memory.items.answers()[pairs.numbers],
        classes=memory.classes,
        pages=pages_of(rows["search"], rows["c"]),
        scales=model.features["scale"].copy(),
        can_be_muted=np.arange(len(model.features)) != BIAS,
        from_start=window.head["labels"] == len(rows),
        complete=complete,
        seed=seed,
    )


def _apply(state: State, past: Past, assessment: Assessment, settings: Settings) -> State:
    model, window, labels = state.model, state.window, assessment.labels
    window.set_aside(assessment.since)
    current = slice(window.head["truth_since"], None)
    found = "side", "likeliest", "bin", "honesty", "trust"
    window.revise(current, **{name: labels[name] for name in found})
    if settings.quarantine:
        model.mute(assessment.muted)
        if assessment.since:
            past.forget_weights()
            model.forget_steps()
    return state._replace(beliefs=assessment.beliefs)


def _pose(
    state: State,
    scaled: Scaled,
    pairs: Pairs,
    assessment: Assessment,
    classes: Classes,
    settings: Settings,
) -> tuple[Problem, Array]:
    """Return the window's problem, with no plane yet, and the weights of the classes in it."""
    rows, labels = state.window.labels, state.window.head["labels"]
    teacher, c, is_lopsided = (
        rows["teacher"].copy(),
        rows["c"].astype(np.int8),
        assessment.is_lopsided,
    )
    earned = rows["trust"] if settings.quarantine else state.beliefs.allowed(teacher)
    earned = earned.astype(np.float64) * rows["weight"]
    if settings.quarantine:
        earned[state.window.head["truth_since"] :] *= assessment.support
    if settings.epsilon != np.inf:
        earned *= pairs.shares()
    counts = np.bincount(c, earned, len(classes.names)) + np.mean(rows["weight"], dtype=np.float64)
    by_class = class_weights(settings.class_weight, classes, counts, is_lopsided)
    u = earned * by_class[c]
    epsilon = settings.slack(np.sqrt(np.bincount(teacher, u * u).max()))
    windows = min(labels, len(rows) + settings.memory / np.log(2)) / len(rows)
    is_smooth = (is_lopsided and settings.class_weight == "auto") or bool(rows["search"].any())
    C = settings.C or default_cost(rows["mark"][u > 0], c[u > 0], windows, is_smooth=is_smooth)
    terms, side = (float(C), epsilon, SMOOTHING if is_smooth else 0.0), sides_of(c, classes.planes)
    return Problem(*scaled, side, side, teacher, u, np.zeros(0), *terms), by_class


def _solve(
    state: State,
    past: Past,
    problem: Problem,
    by_class: Array,
    settings: Settings,
    seed: int,
    thorough: bool,
) -> list[Result]:
    model, budgets, window, schedule, beliefs = state.used()
    rows, u, planes = window.rows, problem.u, model.planes
    anchors, stiffness = past.anchor(model, without=beliefs.cast_out(settings.quarantine))
    intercepts = bool(problem.smoothing and beliefs.head["click_rate"] and settings.quarantine)
    posed, factors = [], []
    for plane in range(planes):
        own = problem._replace(y=signs(rows["c"], plane, planes), anchor=anchors[:, plane].copy())
        own, scales = reposed(own, stiffness[:, plane], intercepts)
        posed.append(own)
        factors.append(scales)
    tol, passes = _THOROUGH if thorough else _ROUTINE
    tol *= _SMOOTH_GAP if problem.smoothing else 1
    solver = partial(solve, tol=tol, max_visits=passes * max(len(u), 5000), seed=seed)
    results = solve_planes(posed, window.duals, solver)
    w = np.column_stack([each.w[: len(f)] * f for each, f in zip(results, factors, strict=True)])
    a = np.column_stack([each.a for each in results])

    slope = fit_slope(posed, results, rows["c"])
    # Probabilities stay true to the feed under a class weight that nobody asked for.
    offset = np.log(by_class[0] / by_class[1]) if settings.class_weight == "auto" else 0.0
    elapsed = np.clip((window.head["labels"] - schedule.head["reviewed_at"]) / len(rows), 0, 1)
    haste = _YOUNG_STEADINESS if problem.smoothing and len(rows) < _YOUNG else 1
    model.set_weights(w, slope, offset, steadiness=haste * (1 - _FADING * elapsed))
    past.note_solution(w)
    if planes == 1:
        count_reversal(window, problem.X, w[:, 0])
    budgets.set_terms(problem.C, problem.epsilon, by_class, problem.smoothing)
    mass = np.einsum("ip->i", a) * mass_share(planes)
    budgets.recount(problem.teacher, problem.c, u, mass, len(beliefs.teachers))
    window.revise(slice(None), u=u)
    window.set_duals(a)
    return results
