"""The labels that speak most clearly against each teacher."""

from dataclasses import dataclass

import numpy as np

from .labels import Notes
from .rows import Array
from .state import NOTE, State
from .trust.calibration import doubts

EXHIBIT = np.dtype(
    [("teacher", "i4"), ("c", "i2"), ("doubt", "f4"), ("number", "i8"), ("note", NOTE)]
)
MOST_EXHIBITS = 5
_CLEAR_DOUBT = 0.6


@dataclass(frozen=True)
class Exhibit:
    label: bool
    doubt: float  # the judge's probability that the label is wrong
    excerpt: str
    position: str


class Evidence:
    """Keeps notes beside the window, and a suspect's worst labels after they have left it."""

    def __init__(self, state: State, origins: list[str], kept: Array) -> None:
        self._state = state
        self.origins = {origin: number for number, origin in enumerate(origins, 1)}
        self.kept = kept

    def pack(self, notes: Notes) -> Array:
        packed = np.empty(len(notes.positions), NOTE)
        given = [notes.origin] if isinstance(notes.origin, str) else notes.origin
        for origin in dict.fromkeys(given):
            self.origins.setdefault(origin, len(self.origins) + 1)
        packed["origin"] = list(map(self.origins.__getitem__, given))
        packed["position"], packed["excerpt"] = notes.positions, notes.excerpts
        return packed

    def attach(self, packed: Array) -> None:
        """Give notes to the window's newest rows."""
        state = self._state
        if not len(state.notes):
            state.notes = np.zeros(len(state.rows), NOTE)
        state.used("notes")[state.head["rows"] - len(packed) :].view(np.uint8)[:] = packed.view(
            np.uint8
        )

    def keep_before(self, row: int) -> None:
        """Save the worst of the suspects' labels among the window's first rows."""
        named = self._state.teachers["named"]
        retiring = self._collect(0, row, named)
        self.kept = worst(np.concatenate([self.kept[named[self.kept["teacher"]]], retiring]))

    def renumber(self, numbers: Array) -> None:
        self.kept["teacher"] = numbers[self.kept["teacher"]]
        self.kept = self.kept[self.kept["teacher"] >= 0]

    def current(self) -> Array:
        """Return every clearly contradicted label that is known, in no order."""
        head = self._state.head
        everyone = np.ones(head["teachers"], bool)
        return np.concatenate(
            [self.kept, self._collect(head["truth_since"], head["rows"], everyone)]
        )

    def _collect(self, start: int, stop: int, wanted: Array) -> Array:
        state = self._state
        rows = state.rows[start:stop]
        doubt = doubts(state.head["likelihood"], rows)
        chosen = np.flatnonzero((doubt > _CLEAR_DOUBT) & wanted[rows["teacher"]])
        exhibits = np.zeros(len(chosen), EXHIBIT)
        exhibits["teacher"], exhibits["c"] = rows["teacher"][chosen], rows["c"][chosen]
        exhibits["doubt"] = doubt[chosen]
        exhibits["number"] = state.head["labels"] - state.head["rows"] + start + chosen + 1
        if len(state.notes):
            exhibits["note"] = state.notes.take(start + chosen)
        return exhibits


def worst(exhibits: Array) -> Array:
    """Return each teacher's MOST_EXHIBITS most doubted labels, the worst and latest first."""
    order = np.lexsort((-exhibits["number"], -exhibits["doubt"], exhibits["teacher"]))
    teacher = exhibits["teacher"][order]
    rank = np.arange(len(order)) - np.searchsorted(teacher, teacher)
    return exhibits.take(order[rank < MOST_EXHIBITS])


def describe(exhibit: Array, origins: list[str]) -> Exhibit:
    origin, position, excerpt = exhibit["note"].item()
    return Exhibit(
        label=bool(exhibit["c"]),
        doubt=float(exhibit["doubt"]),
        excerpt=excerpt.decode(errors="ignore"),  # the cut may fall inside a character
        position=f"{origins[origin - 1]} {position}" if origin else f"label {exhibit['number']}",
    )
