"""The latest labels, which can be re-solved and unlearned."""

from typing import Any, NamedTuple

import numpy as np

from .._native.arrays import Array, copy_records, grown, record, widened
from .._native.compiling import inner_kernel
from .._native.sparse import entries
from ..data.classes import MAX_CLASSES
from ..data.rows import Rows

MAX_EXCERPT = 116
MET_WORDS = 1 << 18

_ROW = record(
    stop="i8",  # where its entries end
    mark="i8",  # equal for equal feature vectors
    u="f8",
    trust="f4",  # the part of u that its teacher earned
    honesty="f4",  # the chance that its teacher was honest then
    forecast="f4",  # the model's log-odds of side 1 on arrival, had its place earned nothing
    weight="f4",  # the part of u that the caller gave
    tag="i4",  # not 0 if the label may yet be taken back
    item="i4",
    query="i4",
    search="i4",
    teacher="i4",
    bin="i2",  # of its judge's score
    c="i2",
    side="i1",  # of two classes its own; of more, always 1, which stands for "the class it says"
    predicted="i1",  # the model's class, on arrival
    likeliest="i2",  # the class by the judges and the other votes, or -1 until they can tell
)
NOTE = record(origin="i4", position="i8", excerpt=f"S{MAX_EXCERPT}")
_HEAD = record(
    labels="i8",  # ever learned
    class_labels=("i8", MAX_CLASSES),
    rows="i8",
    entries="i8",
    truth_since="i8",  # the first row that follows today's truth
    reversals="i8",  # how often the model has turned into its opposite
    reversed_at="i8",
)


class Window(NamedTuple):
    """Arrays have room to spare: `head` counts what is in use."""

    heads: Array
    rows: Array
    duals: Array  # by row and plane
    notes: Array  # beside `rows`, or empty if no label came with one
    slots: Array
    values: Array  # raw, so that scales can change
    met: Array  # a bit for each hash of a teacher and an item that it has labelled

    @classmethod
    def blank(cls) -> Window:
        labels = np.zeros(1, _HEAD), np.zeros(0, _ROW), np.zeros((0, 1)), np.zeros(0, NOTE)
        return cls(*labels, np.zeros(0, np.int32), np.zeros(0), np.zeros(MET_WORDS, np.int64))

    @property
    def head(self) -> Any:
        return self.heads[0]

    @property
    def labels(self) -> Array:
        """The rows in use."""
        return self.rows[: self.head["rows"]]

    @property
    def current(self) -> Array:
        """The rows that follow today's truth."""
        return self.labels[self.head["truth_since"] :]

    def matrix(self) -> Rows:
        return Rows(np.concatenate([[0], self.labels["stop"]]), self.slots, self.values).used()

    def matrix_of(self, rows: slice) -> Rows:
        return self.matrix().take(np.arange(self.head["rows"])[rows])

    def used(self) -> Window:
        """Return a view without the spare room."""
        rows, end = self.labels, self.head["entries"]
        by_row = self.duals[: len(rows)], self.notes[: len(rows)]
        by_entry = self.slots[:end], self.values[:end]
        return Window(self.heads, rows, *by_row, *by_entry, self.met)

    def with_room(self, entries: int) -> Window:
        """Return a window with room for another row of so many entries."""
        rows, end = grown(self.rows, self.head["rows"] + 1), self.head["entries"] + entries
        notes = grown(self.notes, len(rows)) if len(self.notes) else self.notes
        by_entry = grown(self.slots, end), grown(self.values, end)
        return Window(self.heads, rows, grown(self.duals, len(rows)), notes, *by_entry, self.met)

    def with_planes(self, planes: int) -> Window:
        used = self.used()
        return used._replace(duals=widened(used.duals, planes))

    def with_notes(self, notes: Array) -> Window:
        """Give notes to the newest rows."""
        window = self._replace(notes=grown(self.notes, len(self.rows)))
        copy_records(window.notes[self.head["rows"] - len(notes) :], notes)
        return window

    def revise(self, rows: Any, **columns: Any) -> None:
        """Set, in the chosen rows, some of what a review finds."""
        for name, column in columns.items():
            self.labels[name][rows] = column

    def set_duals(self, a: Array) -> None:
        self.duals[: len(a)] = a

    def set_aside(self, count: int) -> None:
        """Note that the first rows of today's truth in fact followed an earlier one."""
        self.current["trust"][:count] = 0
        self.head["truth_since"] += count

    def renumber(self, field: str, numbers: Array) -> None:
        """Give each teacher, or item, the number that stands at its old one."""
        self.labels[field] = numbers[self.labels[field]]

    def uncount(self, c: Array) -> None:
        """Count labels of these classes as if they had never come."""
        self.head["class_labels"] -= np.bincount(c, minlength=MAX_CLASSES)
        self.head["labels"] -= len(c)

    def remove(self, rows: Array) -> None:
        """Remove the rows that a mask chooses."""
        head, used, kept = self.head, self.used(), ~rows
        lengths = np.diff(used.rows["stop"], prepend=0)
        first = int(np.argmax(kept))
        if kept[first:].all():  # as when the window slides, which needs no mask of entries
            by_entry = [a[lengths[:first].sum() :] for a in (used.slots, used.values)]
        else:
            by_entry = [a[np.repeat(kept, lengths)] for a in (used.slots, used.values)]
        by_row = [a.compress(kept[: len(a)], axis=0) for a in used[1:4]]
        for target, source in zip(used[1:6], (*by_row, *by_entry), strict=True):
            copy_records(target, source)
        used.notes[len(by_row[0]) :] = np.zeros((), NOTE)
        head["rows"], head["entries"] = len(by_row[0]), len(by_entry[0])
        head["truth_since"] -= rows[: head["truth_since"]].sum()
        self.labels["stop"] = np.cumsum(lengths[kept])


@inner_kernel
def stage(window: Window, indices: Array, values: Array, zeros: Array) -> Any:
    """Copy a hashed row to just past the window's end. Return where it ends, or -1 for no room."""
    start = window.heads[0]["entries"]
    slots, copied = window.slots[start:], window.values[start:]
    if len(indices) + len(zeros) > len(slots):
        return -1
    for k in entries(0, len(indices)):
        slots[k], copied[k] = indices[k], values[k]
    for k in range(len(zeros)):
        slots[len(indices) + k], copied[len(indices) + k] = zeros[k], 0
    return start + len(indices) + len(zeros)


@inner_kernel
def append(
    window: Window, stop: int, mark: int, t: int, c: int, weight: float, context: Any,
    predicted: int, forecast: float, side: int, bin: int, honesty: float, trust: float, u: float,
) -> None:  # fmt: skip
    """Take in the row that lies just past the window's end."""
    head = window.heads[0]
    row = window.rows[head["rows"]]
    row["stop"], row["mark"], row["teacher"], row["c"] = stop, mark, t, c
    row["weight"], row["predicted"], row["forecast"] = weight, predicted, forecast
    row["tag"], row["item"], row["query"], row["search"] = context[:4]
    row["bin"], row["honesty"], row["trust"], row["u"] = bin, honesty, trust, u
    row["side"], row["likeliest"] = side, -1
    head["entries"] = stop
    head["rows"] += 1
    head["labels"] += 1
    head["class_labels"][c] += 1
