"""The periodic review: slide the window, judge the teachers, and re-solve the dual."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from . import scaling
from .budget import ACCOUNT, tally
from .cost import default_cost
from .dual import Problem, Result, solve
from .evidence import Evidence
from .probability import fit_slope
from .rows import WORDS_END, Array, Rows
from .settings import Settings
from .sparse import add_rows
from .state import BANNED, UNRULED, State
from .trust import chain
from .trust.hearing import Verdict, hear

_RECENT = 4000  # labels that describe the model's health
_ITEM_VALUE = 1.0
_FADING = 0.25  # over a window, of the count of steps that steadies a served weight
# The gap to solve to, and the most passes over the window to spend on it.
_ROUTINE = 0.02, 8
_THOROUGH = 1e-3, 100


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


def review(state: State, evidence: Evidence, settings: Settings, *, thorough: bool) -> Review:
    """Review a window that is not empty. A thorough review solves to a tighter gap."""
    seed = (settings.seed * 1_000_003 + int(state.head["labels"])) % 2**62
    _slide(state, evidence, settings)
    scaling.refit_scales(state)
    X, squares = scaling.scaled_window(state)
    verdict = _judge(state, X, seed, thorough)
    if len(verdict.muted) and settings.quarantine:
        state.features["scale"][verdict.muted] = 0
        X, squares = scaling.scaled_window(state)
    if verdict.truth_changed and settings.quarantine:
        state.features["anchor"] = state.features["steps"] = 0
    state.head["offset"] = _weigh_rows(state, settings, verdict)
    result = _solve(state, X, squares, settings, seed, thorough)
    schedule(state, settings)
    rows, teachers = _recent(state), state.used("teachers")
    return Review(
        labels=int(state.head["labels"]),
        error=float(np.average((rows["score"] > 0) != rows["c"], weights=rows["trust"] + 1e-9)),
        judge_accuracy=verdict.calibration.accuracy,
        distrusted_share=distrusted_share(state),
        suspects=int(np.sum(teachers["named"] & (teachers["ruling"] == UNRULED))),
        gap=result.gap,
        converged=result.converged,
    )


def schedule(state: State, settings: Settings) -> None:
    """Set the next review: soon while the window is young, and rarely once it is full."""
    head = state.head
    head["quarantine"] = settings.quarantine
    current = head["rows"] - head["truth_since"]
    young = max(4, current // (3 if current < 1000 else 2 if current < 20_000 else 1))
    interval = min(settings.review_interval, settings.resolve_every or young)
    # A lasting surge brings reviews forward by less and less, which bounds their cost.
    was_hastened = head["review_at"] - head["reviewed_at"] < head["interval"]
    head["patience"] = max(50, min(2 * head["patience"] if was_hastened else 400, current // 10))
    head["review_at"], head["interval"] = head["labels"] + interval, interval
    head["most_entries"] = 1.5 * _most_entries(settings)
    head["reviewed_at"], head["surge"], head["tainted"] = head["labels"], 0, 0
    rows = state.used("rows")[head["truth_since"] :][current // 4 :]
    head["usual_error"] = np.mean((rows["score"] > 0) != rows["c"]) if len(rows) else 1


def distrusted_share(state: State) -> float:
    """Return the share of recent labels that the judges distrust, leaving out the banned."""
    rows = _recent(state)
    heard = state.teachers["ruling"][rows["teacher"]] != BANNED
    return float(np.mean(rows["trust"][heard] < 0.5)) if heard.any() else 0.0


def _recent(state: State) -> Array:
    rows = state.used("rows")[state.head["truth_since"] :]
    return rows[len(rows) // 3 :][-_RECENT:]


def _most_entries(settings: Settings) -> int:
    """Bound the window's memory when rows are very wide, within what an int32 can index."""
    return min(max(500 * settings.window, 50_000_000), 1_000_000_000)


def _slide(state: State, evidence: Evidence, settings: Settings) -> None:
    """Fold the rows that no longer fit into the anchor."""
    head, rows, teachers = state.head, state.used("rows"), state.used("teachers")
    too_wide = np.searchsorted(rows["stop"], head["entries"] - _most_entries(settings), "right")
    count = max(len(rows) - settings.window, int(too_wide))
    if count <= 0:
        return
    leaving, features = rows[:count], state.used("features")
    # The anchor cannot be unlearned, so it takes nothing from those caught since the last review.
    trust = np.empty(len(teachers))
    chain.fill_trust(teachers, trust)
    kept = trust > 0 if settings.quarantine else teachers["ruling"] != BANNED
    steps = head["C"] * leaving["a"] * (2 * leaving["c"] - 1) * kept[leaving["teacher"]]
    anchor = features["anchor"].astype(np.float64)
    add_rows(*scaling.scaled_window(state, steps != 0)[0], steps, anchor)
    features["anchor"] = anchor * settings.memory_after(count)
    evidence.keep_before(count)
    chain.retire(leaving[head["truth_since"] :], head["likelihood"], teachers)
    state.drop_rows(count)


def _judge(state: State, X: Rows, seed: int, asked: bool) -> Verdict:
    scaling.show_items(state, X, _ITEM_VALUE)
    verdict = hear(state, X, seed, asked=asked)
    scaling.show_items(state, X, 0)
    features = state.used("features")
    scale = np.where(features["index"] >= WORDS_END, np.float32(_ITEM_VALUE), features["scale"])
    features["judges"] = verdict.judges * scale[:, None]
    return verdict


def _weigh_rows(state: State, settings: Settings, verdict: Verdict) -> float:
    """Set each row's u. Return the log-odds that undo a class weight nobody asked for."""
    rows = state.used("rows")
    allowed = state.teachers["ruling"][rows["teacher"]] != BANNED
    earned = rows["trust"].astype(np.float64) if settings.quarantine else allowed * 1.0
    counts = np.bincount(rows["c"], earned, 2) + 1
    wanted, weights = settings.class_weight, np.ones(2)
    if isinstance(wanted, Mapping):
        weights = np.array([wanted.get(0, wanted.get(-1, 1)), wanted.get(1, 1)], np.float64)
    elif wanted == "balanced":
        weights = counts.sum() / counts / 2
    elif wanted == "auto" and verdict.calibration.minority_recall < 0.25:
        # The hinge loss would give up on the minority, and leave nothing to rank by.
        weights = counts.min() / counts
    state.head["class_weight"] = weights
    rows["u"] = earned * weights[rows["c"]]
    return float(np.log(weights[0] / weights[1])) if wanted == "auto" else 0.0


def _solve(
    state: State, X: Rows, squares: Array, settings: Settings, seed: int, thorough: bool
) -> Result:
    rows, features, head = state.used("rows"), state.used("features"), state.head
    teacher, c, u = rows["teacher"].copy(), rows["c"].astype(np.int8), rows["u"].copy()
    anchor = features["anchor"].astype(np.float64)
    head["epsilon"] = epsilon = settings.slack(np.sqrt(np.bincount(teacher, u * u).max()))
    windows = min(head["labels"], len(rows) + settings.memory / np.log(2)) / len(rows)
    head["C"] = C = float(settings.C or default_cost(rows["mark"][u > 0], c[u > 0], windows))
    problem = Problem(X, squares, 2 * c - 1, c, teacher, u, anchor, C, epsilon)
    tol, passes = _THOROUGH if thorough else _ROUTINE
    result = solve(problem, rows["a"], tol=tol, max_visits=passes * max(X.count, 5000), seed=seed)
    rows["a"], features["w"], features["served"] = result.a, result.w, result.w
    features["steps"] *= 1 - _FADING * min(1, (head["labels"] - head["reviewed_at"]) / len(rows))
    head["slope"] = fit_slope(X, problem.y, u, C * result.a, result.w, C)
    accounts = np.zeros(head["teachers"] + 1, ACCOUNT)
    tally(teacher, c, u, result.a, accounts)
    state.used("accounts").view(np.uint8)[:] = accounts[:-1].view(np.uint8)
    head["everyone"] = accounts[-1]
    return result
