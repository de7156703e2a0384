"""Solves the problems of all planes, under one budget for each teacher."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from .._native.arrays import Array
from .budget import Budgets, mass_share
from .dual import Problem, Result

_ROUNDS = 4  # budgets seldom bind, and the next review goes on from there


def signs(c: Array, plane: int, planes: int) -> Array:
    """Return +1 for the labels of a plane's class, and -1 for the rest."""
    y: Array = 2 * (c == plane + (planes == 1)).astype(np.int8) - 1
    return y


def solve_planes(
    problems: Sequence[Problem], starts: Array, solve: Callable[[Problem, Array], Result]
) -> list[Result]:
    """The problems differ only in `y` and `anchor`. `starts` has a column for each.

    Several planes are solved apart and without budgets. Then the labels of any teacher whose mass
    is over its budget get less room, and the planes are solved again.
    """
    if len(problems) == 1:
        return [solve(problems[0], starts[:, 0])]
    first, duals = problems[0], list(starts.T)
    teacher, room = first.teacher, first.u
    for _ in range(_ROUNDS):
        free = (problem._replace(u=room, epsilon=math.inf) for problem in problems)
        results = list(map(solve, free, duals, strict=True))
        duals = [result.a for result in results]
        a = np.sum(duals, axis=0) * mass_share(len(problems))
        mass, budget = np.bincount(teacher, a), _limits(first, a, first.epsilon)
        if np.all(mass <= budget):
            return results
        room = room * np.minimum(1, budget / np.maximum(mass, 1e-300))[teacher]
    over, fair = mass > budget, _limits(first, a, 0)
    shrink = np.min((budget - fair)[over] / (mass - fair)[over]) if first.epsilon else 1
    return [result._replace(a=result.a * shrink) for result in results]


def _limits(problem: Problem, a: Array, epsilon: float) -> Array:
    teachers = int(problem.teacher.max()) + 1
    budgets = Budgets.blank().with_room(teachers)
    budgets.set_terms(problem.C, epsilon, (), problem.smoothing)
    budgets.recount(problem.teacher, problem.c, problem.u, a, teachers)
    return budgets.limits(teachers)
