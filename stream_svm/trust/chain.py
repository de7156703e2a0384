"""A hidden Markov chain over each teacher's lie rate.

A teacher at rate ½ answers at random, and one at rate 1 flips every label. Before each label
there is a small chance that its rate is drawn afresh, which lets a sleeper be caught and a liar
reform. A belief is a distribution over RATES, held in eight lanes.
"""

from typing import Any

import numpy as np

from ..compiling import inner_kernel, kernel
from ..lanes import fill, load, store, total
from ..rows import Array
from ..state import BANNED, UNRULED

RATES = np.array([0, 0.07, 0.15, 0.3, 0.42, 0.5, 0.75, 1], np.float32)
LYING = (RATES >= 0.3).astype(np.float32)
# What a teacher's labels are worth at each rate. A possible flipper's are worth less than none.
WORTH = np.array([1, 1, 1, 0, 0, 0, -0.5, -1], np.float32)
# Naming starts from this fixed prior, so that nobody is named for the company it arrived in.
PRESUMPTION = np.array([0.55, 0.2, 0.13, 0.02, 0.02, 0.03, 0.02, 0.03], np.float32)
WEIGHING, NAMING = range(2)
NAME_ABOVE = 0.99
CLEAR_BELOW = 0.5
_REDRAWN = (1e-5 * np.array([0.3, 0.1, 0.1, 0.05, 0.05, 0.15, 0.1, 0.15])).astype(np.float32)


@inner_kernel
def _advance(belief: Any, likelihood: Any) -> Any:
    joint = (belief + load(_REDRAWN)) * likelihood
    return joint / total(joint)


@inner_kernel
def observe(teacher: Any, likelihood: Array) -> None:
    """Update a teacher's beliefs with one label, and name or clear it."""
    for which in (WEIGHING, NAMING):
        belief = teacher["beliefs"][which]
        store(belief, _advance(load(belief), load(likelihood)))
    teacher["named"] = _is_named(teacher)


@inner_kernel
def _is_named(teacher: Any) -> Any:
    suspicion = total(load(teacher["beliefs"][NAMING]) * load(LYING))
    return suspicion > (CLEAR_BELOW if teacher["named"] else NAME_ABOVE)


@inner_kernel
def trust_in(teacher: Any, belief: Any) -> Any:
    """Return the weight that a belief earns, unless a ruling or a naming settles it."""
    if teacher["ruling"] != UNRULED:
        return 0.0 if teacher["ruling"] == BANNED else 1.0
    if teacher["named"]:
        return 0.0
    # The margin rounds near certainty up to full weight.
    return max(0.0, min(1.0, 1.05 * total(belief * load(WORTH))))


@kernel
def fill_trust(teachers: Array, out: Array) -> None:
    for t in range(len(teachers)):
        out[t] = trust_in(teachers[t], load(teachers[t]["beliefs"][WEIGHING]))


@kernel
def look_back(rows: Array, likelihood: Array, later: Array, overall: Array) -> None:
    """Fill `later` with the likelihood of each row's successors from the same teacher.

    `overall` starts as ones, and ends as the likelihood of all of each teacher's rows.
    """
    for i in range(len(rows) - 1, -1, -1):
        row = rows[i]
        message = load(overall[row["teacher"]])
        store(later[i], message)
        message = message * load(likelihood[row["c"], row["bin"]])
        message = message + total(message * load(_REDRAWN))
        store(overall[row["teacher"]], message / total(message))


@kernel
def look_forward(
    rows: Array, likelihood: Array, later: Array, teachers: Array, flipped: Array
) -> None:
    """Run the teachers' beliefs from their origin through the rows, and set each row's trust.

    `flipped` gets each row's expected excess of lies over truths, from −1 to 1.
    """
    for t in range(len(teachers)):
        for which in (WEIGHING, NAMING):
            store(teachers[t]["beliefs"][which], load(teachers[t]["origin"][which]))
    for i in range(len(rows)):
        row, teacher = rows[i], teachers[rows[i]["teacher"]]
        for which in (WEIGHING, NAMING):
            belief = teacher["beliefs"][which]
            store(belief, _advance(load(belief), load(likelihood[row["c"], row["bin"]])))
        store(later[i], load(later[i]) * load(teacher["beliefs"][WEIGHING]))
    for t in range(len(teachers)):
        teachers[t]["named"] = _is_named(teachers[t])
    for i in range(len(rows)):
        hindsight = load(later[i]) / total(load(later[i]))
        rows[i]["trust"] = trust_in(teachers[rows[i]["teacher"]], hindsight)
        flipped[i] = 2 * total(hindsight * load(RATES)) - 1


@kernel
def retire(rows: Array, likelihood: Array, teachers: Array) -> None:
    """Move the teachers' origins past rows that are about to leave the window."""
    for row in rows:
        teacher = teachers[row["teacher"]]
        teacher["has_origin"] = True
        for which in (WEIGHING, NAMING):
            origin = teacher["origin"][which]
            store(origin, _advance(load(origin), load(likelihood[row["c"], row["bin"]])))


@kernel
def fit_prior(overall: Array, expected: Array, strength: float, out: Array) -> None:
    """Fit the mix of lie rates in a group by EM, with `strength` more members as `expected`."""
    prior = load(expected)
    for _ in range(20):
        members = load(expected) * strength
        for t in range(len(overall)):
            joint = prior * load(overall[t])
            members = members + joint / total(joint)
        prior = members / total(members)
    store(out, prior + fill(1e-9))
