"""The periodic review: slide the window, assess the teachers, and re-solve the dual."""

from typing import NamedTuple

import numpy as np

from ._native.arrays import Array
from .data.labels import pages_of
from .data.rows import WORDS_END, Rows
from .settings import Settings
from .state import State
from .svm.cost import SMOOTHING, class_weights, default_cost
from .svm.dual import Problem, Result, solve
from .svm.posing import reposed
from .svm.probability import fit_slope
from .svm.scoring import BIAS
from .trust.assessment import Assessment, assess
from .trust.chain import retire, teacher_weights
from .trust.evidence import Evidence
from .trust.hypothesis import WindowView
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
    past: Past,
    evidence: Evidence,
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
    _slide(state, past, evidence, settings)
    pairs = pair_up(past.labels, window.labels)
    model.rescale(*fit_scales(window, model))
    scaled = scaled_window(window, model)
    assessment = assess(_view(state, scaled.X, pairs, seed, complete), state.beliefs.used())
    state = _apply(state, past, assessment, settings)
    if len(assessment.muted) and settings.quarantine:
        scaled = scaled_window(window, model)
    problem, by_class = _pose(state, scaled, pairs, assessment.is_lopsided, settings)
    result = _solve(state, past, problem, by_class, settings, seed, thorough)
    state.schedule.plan(window, settings)
    rows = _recent(window)
    return state, Review(
        labels=int(window.head["labels"]),
        error=float(np.average((rows["score"] > 0) != rows["c"], weights=rows["trust"] + 1e-9)),
        judge_accuracy=assessment.judge_accuracy,
        distrusted_share=distrusted_share(state),
        suspects=state.beliefs.count_suspects(),
        gap=result.gap,
        converged=result.converged,
    )


def distrusted_share(state: State) -> float:
    """Return the share of recent labels that the judges distrust, leaving out the banned."""
    rows = _recent(state.window)
    allowed = state.beliefs.allowed(rows["teacher"])
    return float(np.mean(rows["trust"][allowed] < 0.5)) if allowed.any() else 0.0


def _recent(window: Window) -> Array:
    return window.current[len(window.current) // 3 :][-_RECENT:]


def _slide(state: State, past: Past, evidence: Evidence, settings: Settings) -> None:
    model, budgets, window, _, beliefs = state
    if (count := overflow(window, settings)) > 0:
        leaving = window.rows[:count]
        # Those who were caught since the last review still have dual mass, which must not stay.
        kept = teacher_weights(beliefs, settings.quarantine)[leaving["teacher"]] > 0
        evidence.keep_before(count, window, beliefs)
        retire(beliefs, leaving[window.head["truth_since"] :])
        past.absorb(window, model, budgets.head, kept, settings.memory_after(count))


def _view(state: State, X: Rows, pairs: Pairs, seed: int, complete: bool) -> WindowView:
    """Return the window as the judges see it, which is with the ids of items."""
    model, window, rows = state.model.used(), state.window, state.window.current
    is_item, values = model.indices >= WORDS_END, X.values
    if is_item.any():
        values = np.where(is_item.take(X.indices), np.float32(1), values)
    since = window.head["truth_since"]
    return WindowView(
        X=Rows(X.indptr[since:], X.indices, values),
        teacher=rows["teacher"].astype(np.intp),
        c=rows["c"].astype(np.intp),
        honesty=rows["honesty"].astype(np.float64),
        mistaken=(rows["score"] > 0) != rows["c"],
        is_repeat=(pairs.earlier >= pairs.limits())[since:],
        pairs=pairs._replace(of_row=pairs.of_row[since:]),
        pages=pages_of(rows["search"], rows["c"]),
        scales=np.where(is_item, np.float32(1), model.features["scale"]),
        can_be_muted=~is_item & (np.arange(len(is_item)) != BIAS),
        from_start=window.head["labels"] == len(rows),
        complete=complete,
        seed=seed,
    )


def _apply(state: State, past: Past, assessment: Assessment, settings: Settings) -> State:
    model, window, labels = state.model, state.window, assessment.labels
    window.set_aside(assessment.since)
    current = slice(window.head["truth_since"], None)
    window.revise(current, bin=labels["bin"], honesty=labels["honesty"], trust=labels["trust"])
    if settings.quarantine:
        model.mute(assessment.muted)
        if assessment.since:
            past.forget_weights()
            model.forget_steps()
    return state._replace(beliefs=assessment.beliefs)


def _pose(
    state: State, scaled: Scaled, pairs: Pairs, is_lopsided: bool, settings: Settings
) -> tuple[Problem, Array]:
    """Return the window's problem, with no anchor yet, and the weights of the classes in it."""
    rows, labels = state.window.labels, state.window.head["labels"]
    teacher, c = rows["teacher"].copy(), rows["c"].astype(np.int8)
    earned = rows["trust"] if settings.quarantine else state.beliefs.allowed(teacher)
    earned = earned.astype(np.float64) * rows["weight"]
    if settings.epsilon != np.inf:
        earned *= pairs.shares()
    counts = np.bincount(c, earned, 2) + np.mean(rows["weight"], dtype=np.float64)
    by_class = class_weights(settings.class_weight, counts, is_lopsided)
    u = earned * by_class[c]
    epsilon = settings.slack(np.sqrt(np.bincount(teacher, u * u).max()))
    windows = min(labels, len(rows) + settings.memory / np.log(2)) / len(rows)
    is_smooth = (is_lopsided and settings.class_weight == "auto") or bool(rows["search"].any())
    C = settings.C or default_cost(rows["mark"][u > 0], c[u > 0], windows, is_smooth=is_smooth)
    terms = float(C), epsilon, SMOOTHING if is_smooth else 0.0
    return Problem(*scaled, 2 * c - 1, c, teacher, u, np.zeros(0), *terms), by_class


def _solve(
    state: State,
    past: Past,
    problem: Problem,
    by_class: Array,
    settings: Settings,
    seed: int,
    thorough: bool,
) -> Result:
    model, budgets, window, schedule, beliefs = state.used()
    rows, u, C = window.rows, problem.u, problem.C
    anchor, stiffness = past.anchor(model, without=beliefs.cast_out(settings.quarantine))
    intercepts = bool(problem.smoothing and beliefs.head["click_rate"] and settings.quarantine)
    posed, factors = reposed(problem._replace(anchor=anchor), stiffness, intercepts)
    tol, passes = _THOROUGH if thorough else _ROUTINE
    tol *= _SMOOTH_GAP if problem.smoothing else 1
    result = solve(posed, rows["a"], tol=tol, max_visits=passes * max(len(u), 5000), seed=seed)
    w = result.w[: len(factors)] * factors

    slope = fit_slope(posed.X, posed.y, u, C * result.a, result.w, C)
    # Probabilities stay true to the feed under a class weight that nobody asked for.
    offset = np.log(by_class[0] / by_class[1]) if settings.class_weight == "auto" else 0.0
    elapsed = np.clip((window.head["labels"] - schedule.head["reviewed_at"]) / len(rows), 0, 1)
    haste = _YOUNG_STEADINESS if problem.smoothing and len(rows) < _YOUNG else 1
    model.set_weights(w, slope, offset, steadiness=haste * (1 - _FADING * elapsed))
    past.note_solution(w)
    count_reversal(window, problem.X, w)
    budgets.set_terms(C, problem.epsilon, by_class, problem.smoothing)
    budgets.recount(problem.teacher, problem.c, u, result.a, len(beliefs.teachers))
    window.revise(slice(None), u=u, a=result.a)
    return result
