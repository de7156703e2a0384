"""Sorts more labels than fit in memory, by dealing them onto piles on disk."""

import pickle
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from stream_svm._native.arrays import Array
from stream_svm.data.rows import Rows

HELD_BYTES = 2**24
_PILE_BITS = 8


class Part(NamedTuple):
    rows: Rows
    columns: dict[str, Array]  # the first bits of the 64 in "pile" choose a row's pile

    def take(self, chosen: Array) -> Part:
        return Part(self.rows.take(chosen), {n: each[chosen] for n, each in self.columns.items()})


class Piles:
    def __init__(self, files: ExitStack) -> None:
        # It has no name, so nobody else can change what is unpickled from it.
        self._file = files.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        self._offsets: list[list[int]] = [[] for _ in range(2**_PILE_BITS)]
        self._held: list[Part] = []
        self._bytes = 0

    def add(self, part: Part) -> None:
        self._held.append(part)
        self._bytes += 12 * len(part.rows.indices) + 200 * part.rows.count
        if self._bytes > HELD_BYTES:
            self._deal()

    def drain(self) -> Iterator[Part]:
        """Yield the piles in order, each with its rows as they were added. A few come as one."""
        if self._held and not any(self._offsets):
            yield _joined(self._held)
        elif self._held:
            self._deal()
        for offsets in filter(None, self._offsets):
            yield _joined([self._read(offset) for offset in offsets])
        self._held = []
        self._file.truncate(0)

    def _deal(self) -> None:
        whole, self._held, self._bytes = _joined(self._held), [], 0
        piles = (whole.columns["pile"] >> np.uint64(64 - _PILE_BITS)).astype(np.int16)
        order = np.argsort(piles, kind="stable")
        edges = np.searchsorted(piles[order], np.arange(len(self._offsets) + 1))
        for offsets, (start, stop) in zip(self._offsets, pairwise(edges), strict=True):
            if start < stop:
                offsets.append(self._file.tell())
                pickle.dump(whole.take(order[start:stop]), self._file)

    def _read(self, offset: int) -> Part:
        self._file.seek(offset)
        part: Part = pickle.load(self._file)
        return part


def _joined(parts: Sequence[Part]) -> Part:
    columns = {name: np.concatenate([p.columns[name] for p in parts]) for name in parts[0].columns}
    return Part(Rows.concatenate([part.rows for part in parts]), columns)
