"""A batch of labels, and the rules for what counts as a label or a teacher's id."""

import math
import reprlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .rows import Array, Rows

ANONYMOUS = "(anonymous)"  # labels without a teacher share one budget and one reputation
MAX_ID_LENGTH = 1000
CLASSES: dict[Any, int] = {1: 1, 0: 0, -1: 0}  # True and False hash as 1 and 0


class Notes(NamedTuple):
    """Where each label came from and how it began, kept as evidence against its teacher."""

    origin: str | Sequence[str]
    positions: Sequence[int]
    excerpts: Sequence[bytes]


class Labels(NamedTuple):
    """Labels in the order of their arrival."""

    rows: Rows
    y: Array  # bool
    teachers: Sequence[str]
    items: Sequence[str | None] | None = None
    notes: Notes | None = None


def teacher_id(value: object) -> str:
    """Return the string that names a teacher.

    >>> teacher_id(17), teacher_id(17.0), teacher_id(None)
    ('17', '17', '(anonymous)')
    """
    if isinstance(value, str):
        if len(value) > MAX_ID_LENGTH:
            raise ValueError(f"A teacher's id may have at most {MAX_ID_LENGTH:,} characters.")
        return str(value) or ANONYMOUS
    if isinstance(value, int | np.integer) and not isinstance(value, bool):
        return teacher_id(str(value))
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ANONYMOUS
    if isinstance(value, float) and value.is_integer():  # one NaN turns a column's ids to floats
        return teacher_id(int(value))
    raise ValueError(f"A teacher's id must be a string or an integer, not {reprlib.repr(value)}.")


def unknown_label(value: object) -> ValueError:
    return ValueError(f"A label must be True/False, 1/0 or 1/-1, not {reprlib.repr(value)}.")


def positives(y: Any, count: int) -> Array:
    """Return whether each of `count` labels is positive."""
    labels = np.asarray(y)
    if labels.shape != (count,):
        raise ValueError(f"There are {count} rows, but the labels have the shape {labels.shape}.")
    if labels.dtype == bool:
        return labels
    if labels.dtype.kind not in "iuf" or not np.isin(labels, (1, 0, -1)).all():
        for label in labels.tolist():
            if not isinstance(label, int | float | np.number | np.bool_) or label not in CLASSES:
                raise unknown_label(label)
    return np.asarray(labels == 1)
