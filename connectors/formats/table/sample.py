"""Some of a table's rows, chosen by what they say, so that their order does not matter."""

import zlib
from collections.abc import Sequence

import numpy as np

_MOST_ROWS, _MOST_CELLS = 5000, 250_000


class Sample:
    """It takes all of an item's rows or none, if a column names the items."""

    def __init__(self, item_columns: Sequence[int], width: int) -> None:
        self._item_columns, self.seen = item_columns, 0
        self._most = max(100, min(_MOST_ROWS, _MOST_CELLS // max(width, 1)))
        self._kept: list[tuple[int, tuple[str, ...]]] = []
        self._below = 2**32

    @property
    def rows(self) -> list[tuple[str, ...]]:
        return [row for _, row in sorted(self._kept)[: self._most]]

    def add(self, columns: Sequence[Sequence[str]]) -> None:
        named_by = [columns[position] for position in self._item_columns] or columns
        texts = map("".join, zip(*named_by, strict=True))
        keys = np.fromiter((zlib.crc32(text.encode(errors="replace")) for text in texts), np.int64)
        self.seen += len(keys)
        for row in np.flatnonzero(keys <= self._below).tolist():
            self._kept.append((int(keys[row]), tuple(column[row] for column in columns)))
        if len(self._kept) > 2 * self._most:
            self._kept = sorted(self._kept)[: self._most]
            self._below = self._kept[-1][0]
