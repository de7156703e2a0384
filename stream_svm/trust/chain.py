"""A hidden Markov chain over each teacher's lie rate.

A teacher at rate ½ answers at random, and one at rate 1 flips every label. Before each label
there is a small chance that its rate is drawn afresh, which lets a sleeper be caught and a liar
reform. A belief is a distribution over RATES, held in eight lanes.

Each teacher has two beliefs on the same evidence. The one that sets its weight is quick, and
starts from the company that the teacher arrived in. The one that names it is slow, and starts
from the same prior for everyone.
"""

from typing import Any

import numpy as np

from .._native.arrays import Array
from .._native.compiling import inner_kernel, kernel
from .._native.lanes import LANES, fill, load, store, total
from . import constants
from .beliefs import BANNED, NAMING, UNRULED, WEIGHING, Beliefs
from .calibration import bin_of
from .sides import margin

_HARM = np.maximum(0, 2 * constants.RATES - 1)


@inner_kernel
def _advance(belief: Array, likelihood: Array) -> None:
    for which in (WEIGHING, NAMING):
        joint = (load(belief[which]) + load(constants.REDRAWN[which])) * load(likelihood)
        store(belief[which], joint / total(joint))


@inner_kernel
def _honesty(teacher: Any, rates: Any) -> Any:
    """Return the probability that a teacher is not lying, unless a ruling settles it."""
    if teacher["ruling"] != UNRULED:
        return 0.0 if teacher["ruling"] == BANNED else 1.0
    if teacher["pattern"]:
        return 0.0
    return max(0.0, 1 - total(rates * load(constants.LYING[teacher["tolerance"]])))


@inner_kernel
def _trust(teacher: Any, rates: Any) -> Any:
    """Return the weight that a belief earns. A flipper's labels are worth less than none."""
    if teacher["ruling"] != UNRULED:
        return _honesty(teacher, rates)
    worth = _honesty(teacher, rates) - total(rates * load(_HARM))
    return max(0.0, min(1.0, constants.TRUST_STRETCH * worth - constants.TRUST_CUT))


@inner_kernel
def _is_suspect(teacher: Any) -> Any:
    return teacher["named"] and teacher["ruling"] == UNRULED


@inner_kernel
def _trust_now(teacher: Any, belief: Array) -> Any:
    return 0.0 if _is_suspect(teacher) else _trust(teacher, load(belief[WEIGHING]))


@inner_kernel
def earned(teacher: Any, trust: float, quarantine: bool) -> Any:
    """Return a label's weight. Without quarantine, only a ban takes it away."""
    return trust if quarantine else 1.0 * (teacher["ruling"] != BANNED)


@inner_kernel
def _observe(head: Any, teacher: Any, belief: Array, side: int, bin: int) -> Any:
    """Update a belief and the dissent with one label. Return the teacher's honesty before it."""
    likelihood = head["likelihood"][side, bin]
    honesty = np.float32(_honesty(teacher, load(belief[WEIGHING])))
    contradicted = likelihood[-1] > likelihood[0]
    if side == 1 or not head["click_rate"]:  # to pass over a good result contradicts nobody
        for k, span in enumerate(constants.DISSENT_SPANS):
            head["dissent"][k] += honesty * (contradicted - head["dissent"][k]) / span
    _advance(belief, likelihood)
    return honesty


@inner_kernel
def _name_or_clear(head: Any, teacher: Any, belief: Array) -> None:
    rates = load(belief[NAMING]) * load(head["tilt"])
    suspicion = total(rates * load(constants.LYING[teacher["tolerance"]])) / total(rates)
    is_excused = teacher["tolerance"] == constants.TASTE and teacher["positives"] < head["busy"]
    is_excused |= (
        teacher["accuracy"] > head["ordinary"] and teacher["tolerance"] != constants.STRICT
    )
    if teacher["pattern"] or is_excused:
        teacher["named"] = teacher["pattern"] > 0
    elif teacher["named"]:
        teacher["named"] = suspicion > constants.CLEAR_BELOW
    elif suspicion > constants.NAME_ABOVE[teacher["tolerance"]] and not head["undecided"]:
        dissent, most = head["dissent"], head["most_dissent"]
        teacher["named"] = dissent[0] < most[0] and dissent[1] < most[1]


@inner_kernel
def greet(beliefs: Beliefs, t: int, c: int, label: int) -> Any:
    """Count the feed's `label`th label to its teacher, who may be new. Return the teacher."""
    head, teacher = beliefs.heads[0], beliefs.teachers[t]
    if teacher["labels"] == 0:
        for which in (WEIGHING, NAMING):
            store(beliefs.current[t, which], load(head["newcomer"][which]))
            store(beliefs.origin[t, which], load(head["newcomer"][which]))
        teacher["fold"], teacher["tolerance"] = t % LANES, head["tolerance"]
    teacher["labels"] += 1
    teacher["positives"] += c == 1
    teacher["last_seen"] = label
    head["teachers"] = max(head["teachers"], t + 1)
    return teacher


@inner_kernel
def judge_label(
    beliefs: Beliefs, t: int, c: int, opinion: Array, clip: float, is_repeat: bool, context: Any
) -> tuple[Any, Any, Any, Any]:
    """Update a teacher with its judge's opinion of a label. Return side, bin, honesty and trust."""
    head, teacher, belief = beliefs.heads[0], beliefs.teachers[t], beliefs.current[t]
    planes, known = beliefs.judges.shape[2], context[2] - 1
    side = min(c, 1) if planes == 1 else 1
    if is_repeat or c >= max(planes, 2):  # the judges have yet to hear of a new class
        bin = constants.SILENT
    elif known >= 0:
        bin = constants.KNOWN + (side if known == c else 1 - side)
    else:
        bin = bin_of(head, teacher, context, clip * margin(opinion, planes, c))
    honesty = _observe(head, teacher, belief, side, bin)
    _name_or_clear(head, teacher, belief)
    return side, bin, honesty, np.float32(_trust_now(teacher, belief))


@kernel
def name_all(beliefs: Beliefs, labels: Array) -> None:
    """Name and clear teachers, and withdraw all trust from the labels of the named."""
    for t, teacher in enumerate(beliefs.teachers):
        _name_or_clear(beliefs.heads[0], teacher, beliefs.current[t])
    for label in labels:
        if _is_suspect(beliefs.teachers[label["teacher"]]):
            label["trust"] = 0


def teacher_weights(beliefs: Beliefs, quarantine: bool) -> Array:
    """Return the weight that each teacher's next label would earn."""
    weights = np.empty(beliefs.head["teachers"])
    _fill_weights(beliefs, bool(quarantine), weights)
    return weights


@kernel
def _fill_weights(beliefs: Beliefs, quarantine: bool, out: Array) -> None:
    for t in range(len(out)):
        teacher = beliefs.teachers[t]
        out[t] = earned(teacher, _trust_now(teacher, beliefs.current[t]), quarantine)


@kernel
def look_back(labels: Array, likelihood: Array, later: Array, overall: Array) -> None:
    """Fill `later` with the likelihood of each label's successors from the same teacher.

    `overall` starts as ones, and ends as the likelihood of all of each teacher's labels.
    """
    for i in range(len(labels) - 1, -1, -1):
        label = labels[i]
        message = load(overall[label["teacher"]])
        store(later[i], message)
        message = message * load(likelihood[label["side"], label["bin"]])
        message = message + total(message * load(constants.REDRAWN[WEIGHING]))
        store(overall[label["teacher"]], message / total(message))


@kernel
def look_forward(beliefs: Beliefs, labels: Array, later: Array) -> None:
    """Run the current beliefs through the labels, and set each one's honesty and trust."""
    for i, label in enumerate(labels):
        teacher, belief = beliefs.teachers[label["teacher"]], beliefs.current[label["teacher"]]
        _observe(beliefs.heads[0], teacher, belief, label["side"], label["bin"])
        hindsight = load(belief[WEIGHING]) * load(later[i])
        hindsight = hindsight / total(hindsight)
        label["honesty"], label["trust"] = _honesty(teacher, hindsight), _trust(teacher, hindsight)


@kernel
def retire(beliefs: Beliefs, rows: Array) -> None:
    """Move the teachers' origins past rows that are about to leave the window."""
    likelihood = beliefs.heads[0]["likelihood"]
    for row in rows:
        beliefs.teachers[row["teacher"]]["has_origin"] = True
        _advance(beliefs.origin[row["teacher"]], likelihood[row["side"], row["bin"]])


@kernel
def fit_prior(overall: Array, strength: float, out: Array) -> None:
    """Fit a group's mix of lie rates by EM, with `strength` more members as in the prior."""
    prior = load(constants.PRIOR)
    for _ in range(constants.PRIOR_ROUNDS):
        members = load(constants.PRIOR) * strength
        for t in range(len(overall)):
            joint = prior * load(overall[t])
            members = members + joint / total(joint)
        prior = members / total(members)
    store(out, prior + fill(1e-9))
