"""Arrays of records, with room to grow."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def record(**fields: Any) -> np.dtype[Any]:
    """Return the type of a record with these fields, packed in this order."""
    return np.dtype(list(fields.items()))


def aligned_zeros(length: int, like: Array) -> Array:
    """Return zeros that start on a cache line. Spare room costs nothing until it is touched."""
    size = length * like.itemsize * math.prod(like.shape[1:])
    memory = np.zeros(size + 64, np.uint8)
    start = -memory.ctypes.data % 64
    return memory[start : start + size].view(like.dtype).reshape(length, *like.shape[1:])


def copy_records(target: Array, source: Array) -> None:
    """Copy to the start of `target` as bytes: numpy would copy records field by field."""
    target[: len(source)].view(np.uint8)[:] = source.view(np.uint8)


def copy_of(records: Array, length: int = 0) -> Array:
    """Return a copy, with zeros after it up to `length`."""
    copy = aligned_zeros(max(len(records), length), records)
    copy_records(copy, records)
    return copy


def grown(records: Array, length: int) -> Array:
    """Return the array if it has this length, or else a copy with room to spare."""
    return records if len(records) >= length else copy_of(records, max(length, 4 * len(records)))


def edited(records: Array, **fields: Any) -> Array:
    """Return a copy in which these fields have these values."""
    copy = copy_of(records)
    for name, value in fields.items():
        copy[name] = value
    return copy


def widened(array: Array, columns: int) -> Array:
    """Return a copy with so many columns. A single one is repeated, and the others are zeros."""
    wide = aligned_zeros(len(array), np.zeros((0, columns), array.dtype))
    wide[:, : max(array.shape[1], 2)] = array
    return wide
