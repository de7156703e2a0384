"""What the learner knew at one moment, for other threads to read while it goes on."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, fields
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np

from ._native.arrays import Array
from .data.classes import Classes
from .review import Review, distrusted_share
from .settings import Settings
from .state import Memory, State
from .svm.model import Model
from .trust.beliefs import BANNED, IN_RING, NAMING, TRUSTED
from .trust.chain import teacher_weights
from .trust.constants import GOOD_BELOW, LYING, RATES
from .trust.evidence import Contradiction, describe, worst
from .trust.habits import ANSWER, Confusion, confusions, gives_one_answer, guess
from .trust.roster import tracked
from .window.quality import RECENT, Quality, measure

STATUSES = ("unjudged", "good", "suspect", "banned", "trusted")
REASONS = (None, "contradicts", "guesses", "one_answer", "ring")
_COUNTS = ("labels", "window_labels", "support_vectors", "last_seen", "number", "status", "reason")
_MEASURES = ("dual_mass", "budget", "lie_rate", "suspicion", "weight", "accuracy")
TABLE = np.dtype([*((n, "i8") for n in _COUNTS), *((n, "f8") for n in _MEASURES)])


@dataclass(frozen=True)
class Teacher:
    """One teacher's standing. Mass, budget and support vectors cover the window."""

    id: str
    labels: int
    dual_mass: float
    budget: float
    support_vectors: int
    lie_rate: float
    suspicion: float
    weight: float
    status: str
    reason: str | None  # why it is suspect
    accuracy: float  # the share of its labels that seem to be right
    confusions: tuple[Confusion, ...]  # the mistakes that it makes more than others do


@dataclass(frozen=True)
class Snapshot:
    settings: Settings
    labels: int
    classes: Classes
    class_labels: tuple[int, ...]
    window_labels: int
    model: Model
    ids: list[str]
    table: Array  # of TABLE, beside `ids`
    can_judge: bool
    distrusted_share: float
    quality: Quality  # on the latest labels, leaving out those of suspects and the banned
    reversals: int
    reviews: int
    unconverged: int
    history: list[Review]
    contradicted: Array
    origins: list[str]
    answers: Array  # of ANSWER, for the window's labels

    def teachers(self, positions: Array | None = None) -> list[Teacher]:
        """Return the teachers at these positions, or all of them."""
        positions = np.arange(len(self.ids)) if positions is None else positions
        rows, ids = self.table[positions], map(self.ids.__getitem__, positions.tolist())
        figures = (rows[field.name].tolist() for field in fields(Teacher)[1:-4])
        statuses = map(STATUSES.__getitem__, rows["status"].tolist())
        reasons = map(REASONS.__getitem__, rows["reason"].tolist())
        confused = (self._confusions.get(number, ()) for number in rows["number"].tolist())
        last = statuses, reasons, rows["accuracy"].tolist(), confused
        return list(map(Teacher, ids, *figures, *last, strict=True))

    def teacher(self, id: str) -> Teacher | None:
        return self.teachers(np.array([self._positions[id]]))[0] if id in self._positions else None

    def suspects(self) -> list[Teacher]:
        return self.teachers(self.worst_first("suspect"))

    def has_status(self, status: str) -> Array:
        mask: Array = self.table["status"] == STATUSES.index(status)
        return mask

    def worst_first(self, status: str | None = None) -> Array:
        """Return teachers' positions: suspects by suspicion and lies told, then the least right."""
        everyone = np.arange(len(self.table))
        chosen = everyone if status is None else everyone[self.has_status(status)]
        table = self.table.take(chosen)
        suspicion = table["suspicion"].round(3)  # among the certain, the count of lies decides
        lies = table["lie_rate"] * table["labels"]
        is_suspect = self.has_status("suspect")[chosen]
        badness = np.where(is_suspect, 1 + suspicion, 1 - table["accuracy"])
        return chosen[np.lexsort((lies, badness))[::-1]]

    def evidence(self, id: str) -> list[Contradiction]:
        """Return the teacher's most clearly contradicted labels, worst first."""
        if id not in self._positions:
            return []
        theirs = self.contradicted["teacher"] == self.table["number"][self._positions[id]]
        return [
            describe(each, self.origins, self.classes) for each in worst(self.contradicted[theirs])
        ]

    @cached_property
    def _confusions(self) -> dict[int, tuple[Confusion, ...]]:
        found, names = defaultdict[int, tuple[Confusion, ...]](tuple), self.classes.shown
        for teacher, truth, c, share in confusions(self.answers).tolist():
            found[teacher] += (Confusion(names[truth], names[c], share),)
        return found

    @cached_property
    def _positions(self) -> dict[str, int]:
        return dict(zip(self.ids, range(len(self.ids)), strict=True))


def answers_of(state: State) -> Array:
    rows = state.window.current
    answers = np.empty(len(rows), ANSWER)
    for name in ANSWER.names or ():
        answers[name] = rows[name]
    return answers


def teacher_table(state: State, answers: Array, quarantine: bool) -> Array:
    """Return a record of TABLE for each teacher in the state."""
    _, budgets, _, _, beliefs = state.used()
    teachers, accounts = beliefs.teachers, budgets.accounts
    table = np.zeros(len(teachers), TABLE)
    table["number"] = np.arange(len(teachers))
    table["labels"], table["last_seen"] = teachers["labels"], teachers["last_seen"]
    table["window_labels"] = accounts["labels"]
    table["support_vectors"] = accounts["support_vectors"]
    table["dual_mass"] = accounts["A"][:, 0] + accounts["A"][:, 1]
    table["budget"] = budgets.limits(len(teachers))
    table["weight"] = teacher_weights(beliefs, quarantine)
    belief = beliefs.current[:, NAMING] * beliefs.head["tilt"].astype(np.float64)
    belief /= np.einsum("tk->t", belief)[:, None] + 1e-300
    table["lie_rate"] = np.einsum("tk,k->t", belief, RATES).clip(0, 1)
    by_votes = teachers["accuracy"]
    table["accuracy"] = np.where(by_votes > 0, by_votes, 1 - table["lie_rate"])
    table["suspicion"] = np.einsum("tk,tk->t", belief, LYING[teachers["tolerance"]]).clip(0, 1)
    table["suspicion"][teachers["pattern"] > 0] = 1

    status, can_judge = table["status"], bool(beliefs.head["can_judge"])
    status[(table["suspicion"] < GOOD_BELOW) & can_judge] = STATUSES.index("good")
    status[teachers["named"]] = STATUSES.index("suspect")
    status[teachers["ruling"] == BANNED] = STATUSES.index("banned")
    status[teachers["ruling"] == TRUSTED] = STATUSES.index("trusted")
    suspects = np.flatnonzero(status == STATUSES.index("suspect"))
    patterns = teachers["pattern"][suspects]
    holds = {
        "ring": patterns == IN_RING,
        "one_answer": (patterns > 0) | gives_one_answer(answers, suspects),
        "guesses": guess(answers, suspects, table["lie_rate"][suspects], state.model.planes),
    }
    reasons = [*map(REASONS.index, holds)], REASONS.index("contradicts")
    table["reason"][suspects] = np.select([*holds.values()], *reasons)
    return table


def standing(
    state: State, memory: Memory, ids: Iterable[str], settings: Settings
) -> dict[str, Any]:
    """Return those fields of a `Snapshot` that the state gives."""
    model, _, window, _, beliefs = state = state.used()
    recent, answers = window.rows[-RECENT:], answers_of(state)
    # A ruling may wait for an id that has given no label, and may never give one.
    shown = tracked(beliefs.teachers, settings.max_teachers) & (beliefs.teachers["labels"] > 0)
    return {
        "settings": settings,
        "classes": memory.classes,
        "window_labels": len(window.rows),
        "model": model.frozen(),
        "ids": list(compress(ids, shown.tolist())),
        "table": teacher_table(state, answers, settings.quarantine).compress(shown),
        "can_judge": bool(beliefs.head["can_judge"]),
        "distrusted_share": distrusted_share(state),
        "quality": measure(recent[~beliefs.cast_out(True)[recent["teacher"]]]),
        "reversals": int(window.head["reversals"]),
        "contradicted": memory.evidence.current(window, beliefs),
        "origins": list(memory.evidence.origins),
        "answers": answers,
    }
