"""Each teacher's labels on each item, and the budget that they share.

Clicking a result forty times is one opinion. So a teacher's labels on one item together weigh as
much as one label, unless repeats are the rule, or the teacher stands for much of the feed.
"""

from typing import Any, NamedTuple

import numpy as np

from .._native.arrays import Array
from .._native.compiling import inner_kernel, kernel
from .recent import MET_WORDS, Window

_ROUNDS = 3  # of taking from an item's labels the repeats that would raise its own limit
_MIX = np.uint64(0x9E3779B97F4A7C15)


class Pairs(NamedTuple):
    """Sorted by teacher. They cover the window and the labels that are remembered from before."""

    teacher: Array
    item: Array  # from 0
    labels: Array
    positives: Array
    c: Array  # of its latest label
    query: Array  # the same
    time: Array  # the mean position of its labels
    of_row: Array  # for each row of the window its pair, or -1 if it has no item
    earlier: Array  # for each row, how many labels its pair had before
    numbers: Array  # for each item, its number in the roster

    def portions(self) -> Array:
        """Return each teacher's part of all the pairs."""
        portions: Array = np.bincount(self.teacher) / max(len(self.teacher), 1)
        return portions

    def limits(self) -> Array:
        """Return for each row how many labels its pair may count as."""
        limits = self.labels
        if limits.max(initial=1) > 1:
            usual, portions = np.median(limits), self.portions()[self.teacher]
            for _ in range(_ROUNDS):
                on_item = np.bincount(self.item, np.minimum(self.labels, limits))[self.item]
                limits = np.maximum(usual, on_item * portions)
        by_row: Array = np.append(limits, 1)[self.of_row]
        return by_row

    def shares(self) -> Array:
        """Return the part of a label's weight that each row keeps."""
        shares: Array = np.minimum(1, self.limits() / np.append(self.labels, 1)[self.of_row])
        return shares


def pair_up(past: Array, rows: Array) -> Pairs:
    """Return the pairs among earlier labels and the window's rows."""
    with_item = np.flatnonzero(rows["item"])
    teacher, item, query, c = (
        np.concatenate([past[name], rows[name][with_item]]).astype(np.int64)
        for name in ("teacher", "item", "query", "c")
    )
    keys = teacher << 32 | item
    order = np.argsort(keys, kind="stable")
    is_first = np.diff(keys[order], prepend=-1) > 0
    starts, pair = np.flatnonzero(is_first), np.cumsum(is_first) - 1
    labels, recent = np.bincount(pair), np.flatnonzero(order >= len(past))
    of_row, earlier = np.full(len(rows), -1), np.zeros(len(rows), np.int64)
    row = with_item[order[recent] - len(past)]
    of_row[row], earlier[row] = pair[recent], recent - starts[pair[recent]]
    latest = order[starts + labels - 1]
    is_used = np.bincount(item) > 0
    numbers, items = np.flatnonzero(is_used), (np.cumsum(is_used) - 1)[item[latest]]
    positives, time = np.bincount(pair, c[order] == 1), np.bincount(pair, order) / labels
    by_pair = teacher[latest], items, labels, positives, c[latest], query[latest], time
    return Pairs(*by_pair, of_row, earlier, numbers)


def remember_pairs(window: Window, past: Array) -> None:
    """Make `met` say which pairs there are, so that a repeat is known on arrival."""
    if len(past) or window.labels["item"].any() or window.met.any():
        window.met.fill(0)
        for labels in past, window.labels:
            _meet_all(window.met, labels["teacher"].copy(), labels["item"].copy())


@inner_kernel
def meet(met: Array, teacher: int, item: int) -> Any:
    """Note a label, and say whether it seems to be a repeat. A review puts right a false yes."""
    if item == 0:
        return False
    place = np.int64(
        ((np.uint64(teacher) << np.uint64(32)) + np.uint64(item)) * _MIX >> np.uint64(32)
    )
    word, bit = (place >> 14) & (MET_WORDS - 1), 1 << ((place >> 8) & 63)
    was_met = met[word] & bit != 0
    met[word] |= bit
    return was_met


@kernel
def _meet_all(met: Array, teacher: Array, item: Array) -> None:
    for i in range(len(item)):
        meet(met, teacher[i], item[i])
