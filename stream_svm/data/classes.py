"""What counts as a label, and which class has which number."""

import reprlib
from collections.abc import Iterable, Sequence
from itertools import repeat
from typing import Any

import numpy as np

from .._native.arrays import Array
from .distinct import each_once, numbered

MAX_CLASSES = 128
MAX_LABEL_LENGTH = 1000
SOME_NO = ""  # names a class that is known to mean no, but not whether as 0 or as -1

type Label = bool | int | str


class Classes:
    """Never changed. There are always classes 0 and 1, whose names may be yet to come.

    Yes and no are 1 and 0. Other classes are numbered in order of arrival.

    >>> Classes().adding(1).shown, Classes().adding(1).adding(2).adding("x").shown
    ((False, True), (2, 1, 'x'))
    """

    def __init__(self, names: Sequence[Label | None] = (None, None)) -> None:
        no, yes, *others = self.names = tuple(names)
        self.numbers = {name: c for c, name in enumerate(names) if name not in (None, SOME_NO)}
        self.is_yes_no = not others and no in (None, SOME_NO, 0, -1) and yes in (None, 1)
        # The linear models that it takes: one for two classes, and else one for each.
        self.planes = len(names) if others else 1
        # What is predicted for each.
        self.shown = tuple(False if name == SOME_NO else name for name in names if name is not None)
        if self.is_yes_no:
            self.shown = (-1, 1) if no == -1 else (False, True)

    def adding(self, label: Label) -> Classes:
        if label in self.numbers:
            return self
        open_to_it = (None, SOME_NO) if label in (0, -1) else (None,)
        free = [c for c, name in enumerate(self.names) if name in open_to_it]
        c = free[-(label == 1)] if free else len(self.names)
        if c == MAX_CLASSES:
            raise ValueError(
                f"The label {reprlib.repr(label)} would be one class too many: the limit is "
                f"{MAX_CLASSES}. Check that the labels are classes, and not ids or measurements."
            )
        return Classes([*self.names[:c], label, *self.names[c + 1 :]])

    def numbers_of(self, labels: Iterable[Label]) -> Array:
        """Return -1 for a label that is no class, and once more at the end, for the place -1."""
        no: dict[Label | None, int] = {0: 0, -1: 0} if self.names[0] == SOME_NO else {}
        return np.array([*map((no | self.numbers).get, labels, repeat(-1)), -1])

    def check_room(self, labels: Iterable[Label]) -> None:
        classes = self
        for label in labels:
            classes = classes.adding(label)


def label_of(value: object) -> Label:
    """Return a value as a plain label.

    >>> label_of(np.True_), label_of(2.0), label_of(np.str_("cat"))
    (True, 2, 'cat')
    """
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, int | np.integer | float | np.floating) and value % 1 == 0:
        if abs(int(value)) < 2**63:
            return int(value)
    elif isinstance(value, str) and 0 < len(value) <= MAX_LABEL_LENGTH:
        return str(value)
    raise ValueError(
        f"A label must be True or False, an integer, or a string of 1 to {MAX_LABEL_LENGTH:,} "
        f"characters, not {reprlib.repr(value)}."
    )


def coded(y: Any, count: int) -> tuple[Array, list[Label]]:
    """Return for each of `count` labels its place among the distinct ones, and those.

    >>> coded(["b", 1, "b"], 3)
    (array([0, 1, 0]), ['b', 1])
    """
    labels = np.asarray(y)
    if labels.shape != (count,):
        raise ValueError(f"There are {count} rows, but the labels have the shape {labels.shape}.")
    if labels.dtype.kind in "biuf":
        values = np.unique(labels)
        return np.searchsorted(values, labels), list(map(label_of, values.tolist()))
    # numpy would make text of the numbers in a list that has some text.
    names, codes = numbered(each_once(label_of, np.asarray(y, object).tolist()))
    return codes, names


def signs_of(y: Any, count: int) -> Array:
    """Return +1 or -1 for each label, which must all be yes or no."""
    codes, names = coded(y, count)
    if not (set(names) <= {0, 1} or set(names) <= {-1, 1}):
        raise ValueError(f"The labels must be True/False, 1/0 or 1/-1, not {reprlib.repr(names)}.")
    return np.where(np.equal(names, 1), 1, -1).take(codes)
