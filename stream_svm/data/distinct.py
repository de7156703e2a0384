"""Columns whose values repeat: teachers, labels, categories."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import compress, count, filterfalse
from typing import Any

import numpy as np

from .._native.arrays import Array


def each_once[T](function: Callable[[Any], T], values: Sequence[Any]) -> list[T]:
    """Map a column, with one call for each distinct value.

    >>> each_once(repr, [1, True, 1, [2]])
    ['1', 'True', '1', '[2]']
    """
    kinds = set(map(type, values)) - {str, type(None)}
    # As keys, True and 1.0 would pass for 1. A list or a dict can be no key.
    if len(kinds) > 1 or not all(issubclass(kind, Hashable) for kind in kinds):
        return list(map(function, values))
    known = {value: function(value) for value in set(values)}
    return list(map(known.__getitem__, values))


def numbered[T](values: Sequence[T]) -> tuple[list[T], Array]:
    """Return the distinct values in order of first sight, and each value's place among them."""
    places = dict(zip(dict.fromkeys(values), count()))
    return list(places), np.fromiter(map(places.__getitem__, values), np.int64, len(values))


class Roster[T]:
    """Numbers ids in order of arrival."""

    def __init__(self, ids: Iterable[T] = ()) -> None:
        self.numbers = dict(zip(ids, count()))

    def enrol(self, ids: Sequence[T]) -> Array:
        """Return the ids' numbers, giving the next ones to those that have none."""
        numbers = self.numbers
        new = list(filterfalse(numbers.__contains__, dict.fromkeys(ids)))
        numbers.update(zip(new, range(len(numbers), len(numbers) + len(new)), strict=True))
        return np.fromiter(map(numbers.__getitem__, ids), np.int64, len(ids))

    def withdraw(self, known: int) -> None:
        """Take back the numbers from `known` on, whose first label has not been learned yet."""
        for _ in range(len(self.numbers) - known):
            self.numbers.popitem()

    def keep(self, chosen: Array) -> Array:
        """Forget the ids that a mask leaves out. Return each old number's new one, or -1."""
        self.numbers = dict(zip(compress(self.numbers, chosen.tolist()), count()))
        return np.where(chosen, np.cumsum(chosen) - 1, -1)
