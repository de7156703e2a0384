"""The labels that speak most clearly against each teacher."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .._native.arrays import Array, record
from ..data.classes import Classes, Label
from ..data.labels import Notes
from ..window.recent import NOTE, Window
from . import constants
from .beliefs import Beliefs
from .calibration import doubts

_CONTRADICTED = record(teacher="i4", c="i2", doubt="f4", number="i8", **dict(NOTE.descr))
MOST_SHOWN = 5


@dataclass(frozen=True)
class Contradiction:
    label: Label
    doubt: float  # the judge's probability that the label is wrong
    excerpt: str
    position: str


class Evidence:
    """Names where labels came from, and keeps a suspect's worst once they have left the window."""

    def __init__(self, origins: Sequence[str] = (), kept: Array | None = None) -> None:
        self.origins = {origin: number for number, origin in enumerate(origins, 1)}
        self.kept = np.zeros(0, _CONTRADICTED) if kept is None else kept

    def pack(self, notes: Notes) -> Array:
        packed = np.empty(len(notes.positions), NOTE)
        given = [notes.origin] if isinstance(notes.origin, str) else notes.origin
        for origin in dict.fromkeys(given):
            self.origins.setdefault(origin, len(self.origins) + 1)
        packed["origin"] = list(map(self.origins.__getitem__, given))
        packed["position"], packed["excerpt"] = notes.positions, notes.excerpts
        return packed

    def keep_before(self, row: int, window: Window, beliefs: Beliefs) -> None:
        """Save the worst of the suspects' labels among the window's first rows."""
        named = beliefs.teachers["named"]
        leaving = _contradicted(window, beliefs, 0, row, named)
        self.kept = worst(np.concatenate([self.kept[named[self.kept["teacher"]]], leaving]))

    def renumber(self, numbers: Array) -> None:
        self.kept["teacher"] = numbers[self.kept["teacher"]]
        self.kept = self.kept[self.kept["teacher"] >= 0]

    def current(self, window: Window, beliefs: Beliefs) -> Array:
        """Return every clearly contradicted label that is known, in no order."""
        everyone, head = np.ones(beliefs.head["teachers"], bool), window.head
        recent = _contradicted(window, beliefs, head["truth_since"], head["rows"], everyone)
        return np.concatenate([self.kept, recent])


def _contradicted(window: Window, beliefs: Beliefs, start: int, stop: int, wanted: Array) -> Array:
    rows = window.rows[start:stop]
    doubt = doubts(beliefs.head["likelihood"], rows)
    chosen = np.flatnonzero((doubt > constants.CLEAR_DOUBT) & wanted[rows["teacher"]])
    found = np.zeros(len(chosen), _CONTRADICTED)
    found["teacher"], found["c"] = rows["teacher"][chosen], rows["c"][chosen]
    found["doubt"] = doubt[chosen]
    found["number"] = window.head["labels"] - window.head["rows"] + start + chosen + 1
    if len(window.notes):
        found[["origin", "position", "excerpt"]] = window.notes.take(start + chosen)
    return found


def worst(labels: Array) -> Array:
    """Return each teacher's MOST_SHOWN most doubted labels, the worst and latest first."""
    order = np.lexsort((-labels["number"], -labels["doubt"], labels["teacher"]))
    teacher = labels["teacher"][order]
    rank = np.arange(len(order)) - np.searchsorted(teacher, teacher)
    return labels.take(order[rank < MOST_SHOWN])


def describe(label: Array, origins: list[str], classes: Classes) -> Contradiction:
    _, c, doubt, number, origin, position, excerpt = label.item()
    where = f"{origins[origin - 1]} {position}" if origin else f"label {number}"
    # The cut may fall inside a character.
    return Contradiction(classes.shown[c], doubt, excerpt.decode(errors="ignore"), where)
