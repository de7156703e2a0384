"""A hidden Markov chain over each teacher's lie rate.

A teacher at rate ½ answers at random, and one at rate 1 flips every label. Before each label
there is a small chance that its rate is drawn afresh, which lets a sleeper be caught and a liar
reform. A belief is a distribution over RATES, held in eight lanes.

Each teacher has two beliefs on the same evidence. The one that sets its weight is quick, and
starts from the company that the teacher arrived in. The one that names it is slow, and starts
from the same presumption for everyone.
"""

from typing import Any

import numpy as np

from ..compiling import inner_kernel, kernel
from ..lanes import fill, load, store, total
from ..rows import Array
from ..state import BANNED, UNRULED

RATES = np.array([0, 0.06, 0.13, 0.27, 0.38, 0.5, 0.75, 1], np.float32)
PRESUMPTION = np.array([0.55, 0.2, 0.13, 0.02, 0.02, 0.03, 0.02, 0.03], np.float32)
WEIGHING, NAMING = range(2)
_AFRESH = np.array([0.3, 0.1, 0.1, 0.05, 0.05, 0.15, 0.1, 0.15])
_REDRAWN = np.outer([2e-4, 1e-5], _AFRESH).astype(np.float32)

# A standard says which rates count as lying, and how sure a naming must be. STRICT is for
# promoters and for a camp that lost. UNEVEN is for feeds whose teachers see different topics, some
# of which are hard; LENIENT for those in which the judges would miss whole topics.
ORDINARY, STRICT, UNEVEN, LENIENT = range(4)
LYING = (np.array([[0.2], [0.05], [0.33], [0.45]]) < RATES).astype(np.float32)
_NAME_ABOVE = np.array([0.99, 0.99, 0.999, 0.999])
_HARM = np.maximum(0, 2 * RATES - 1)

_CLEAR_BELOW = 0.5
_DISSENT_SPANS = 32, 128  # labels


@inner_kernel
def _advance(beliefs: Array, likelihood: Array) -> None:
    for which in (WEIGHING, NAMING):
        joint = (load(beliefs[which]) + load(_REDRAWN[which])) * load(likelihood)
        store(beliefs[which], joint / total(joint))


@inner_kernel
def _honesty(teacher: Any, belief: Any) -> Any:
    """Return the probability that a teacher is not lying, unless a ruling settles it."""
    if teacher["ruling"] != UNRULED:
        return 0.0 if teacher["ruling"] == BANNED else 1.0
    return max(0.0, 1 - total(belief * load(LYING[teacher["standard"]])))


@inner_kernel
def _trust(teacher: Any, belief: Any) -> Any:
    """Return the weight that a belief earns. A flipper's labels are worth less than none."""
    if teacher["ruling"] != UNRULED:
        return _honesty(teacher, belief)
    worth = _honesty(teacher, belief) - total(belief * load(_HARM))
    return max(0.0, min(1.0, 1.1 * worth - 0.02))  # near certainty rounds to exactly 0 or 1


@inner_kernel
def _is_quarantined(teacher: Any) -> Any:
    return teacher["named"] and teacher["ruling"] == UNRULED


@inner_kernel
def trust_now(teacher: Any) -> Any:
    return 0.0 if _is_quarantined(teacher) else _trust(teacher, load(teacher["beliefs"][WEIGHING]))


@inner_kernel
def observe(head: Any, teacher: Any, row: Any) -> None:
    """Update a teacher's beliefs with one label, and the dissent among trusted labels."""
    likelihood = head["likelihood"][row["c"], row["bin"]]
    row["backing"] = _honesty(teacher, load(teacher["beliefs"][WEIGHING]))
    contradicted = likelihood[-1] > likelihood[0]
    for k, span in enumerate(_DISSENT_SPANS):
        head["dissent"][k] += row["backing"] * (contradicted - head["dissent"][k]) / span
    _advance(teacher["beliefs"], likelihood)


@inner_kernel
def name_or_clear(head: Any, teacher: Any) -> None:
    suspicion = total(load(teacher["beliefs"][NAMING]) * load(LYING[teacher["standard"]]))
    if teacher["named"]:
        teacher["named"] = suspicion > _CLEAR_BELOW
    elif suspicion > _NAME_ABOVE[teacher["standard"]] and not head["contested"]:
        # Judges who contradict too many trusted labels may be the ones to blame.
        dissent, most = head["dissent"], head["most_dissent"]
        teacher["named"] = dissent[0] < most[0] and dissent[1] < most[1]


@kernel
def name_all(heads: Array, rows: Array, teachers: Array) -> None:
    """Name and clear teachers, and withdraw all trust from the rows of the named."""
    for teacher in teachers:
        name_or_clear(heads[0], teacher)
    for row in rows:
        if _is_quarantined(teachers[row["teacher"]]):
            row["trust"] = 0


@kernel
def fill_trust(teachers: Array, out: Array) -> None:
    for t in range(len(teachers)):
        out[t] = trust_now(teachers[t])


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
        message = message + total(message * load(_REDRAWN[WEIGHING]))
        store(overall[row["teacher"]], message / total(message))


@kernel
def look_forward(heads: Array, rows: Array, later: Array, teachers: Array) -> None:
    """Run the teachers' beliefs from their origin through the rows, and set trust and backing."""
    heads[0]["dissent"][0] = heads[0]["dissent"][1] = 0
    for teacher in teachers:
        for which in (WEIGHING, NAMING):
            store(teacher["beliefs"][which], load(teacher["origin"][which]))
    for i in range(len(rows)):
        row, teacher = rows[i], teachers[rows[i]["teacher"]]
        observe(heads[0], teacher, row)
        hindsight = load(teacher["beliefs"][WEIGHING]) * load(later[i])
        hindsight = hindsight / total(hindsight)
        row["backing"], row["trust"] = _honesty(teacher, hindsight), _trust(teacher, hindsight)


@kernel
def retire(rows: Array, likelihood: Array, teachers: Array) -> None:
    """Move the teachers' origins past rows that are about to leave the window."""
    for row in rows:
        teachers[row["teacher"]]["has_origin"] = True
        _advance(teachers[row["teacher"]]["origin"], likelihood[row["c"], row["bin"]])


@kernel
def fit_prior(overall: Array, strength: float, out: Array) -> None:
    """Fit a group's mix of lie rates by EM, with `strength` more members as presumed."""
    prior = load(PRESUMPTION)
    for _ in range(20):
        members = load(PRESUMPTION) * strength
        for t in range(len(overall)):
            joint = prior * load(overall[t])
            members = members + joint / total(joint)
        prior = members / total(members)
    store(out, prior + fill(1e-9))
