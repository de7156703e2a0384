"""Hashed feature vectors, in the one form that the learner reads."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._native.arrays import Array

# The hashed space that kernels index: named features, then words of free text. The last part
# holds only the ids of items in states from format 1, and is never given weight.
NAMED = 1 << 20
WORDS_END = 2 * NAMED
ITEMS_END = WORDS_END + NAMED // 2

MAX_FEATURES = 200_000  # in one row
MAX_VALUE = 1e37  # larger values count as this, so that their squares and sums stay finite

NO_INDICES = np.zeros(0, np.int32)


class Rows(NamedTuple):
    """A CSR matrix: row i is `indices` and `values` from `indptr[i]` to `indptr[i + 1]`."""

    indptr: Array  # int64
    indices: Array  # int32
    values: Array  # float64 when raw, since a timestamp varies past float32's digits

    @classmethod
    def blank(cls, count: int, room: int) -> Rows:
        return cls(np.zeros(count + 1, np.int64), np.empty(room, np.int32), np.empty(room))

    def used(self) -> Rows:
        """Return a view without the spare room."""
        return Rows(self.indptr, self.indices[: self.indptr[-1]], self.values[: self.indptr[-1]])

    @property
    def count(self) -> int:  # type: ignore[override]
        return len(self.indptr) - 1

    def take(self, chosen: Array) -> Rows:
        """Return the rows that an array of positions, or a mask, chooses."""
        starts = self.indptr[:-1][chosen]
        lengths = self.indptr[1:][chosen] - starts
        indptr = offsets(lengths)
        entries = np.repeat(starts - indptr[:-1], lengths) + np.arange(indptr[-1])
        return Rows(indptr, self.indices[entries], self.values[entries])

    @staticmethod
    def concatenate(parts: Sequence[Rows]) -> Rows:
        return Rows(
            offsets(np.concatenate([np.diff(part.indptr) for part in parts])),
            np.concatenate([part.indices for part in parts]),
            np.concatenate([part.values for part in parts]),
        )

    def beside(self, other: Rows) -> Rows:
        """Return rows that hold each row's own entries and then those of `other`'s."""
        alternating = np.arange(2 * self.count).reshape(2, -1).T.ravel()
        halves = Rows.concatenate([self, other]).take(alternating)
        return halves._replace(indptr=halves.indptr[::2].copy())


def offsets(lengths: Array) -> Array:
    """Return the `indptr` of rows of these lengths."""
    indptr = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=indptr[1:])
    return indptr
