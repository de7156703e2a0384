"""Which teacher has which number, and who is forgotten when there are too many."""

from collections.abc import Sequence
from itertools import compress, filterfalse

import numpy as np

from .rows import Array
from .state import UNRULED, State, copy_records


class Roster:
    """Numbers teachers in order of arrival."""

    def __init__(self, state: State, ids: Sequence[str]) -> None:
        self._state = state
        self.numbers = dict(zip(ids, range(len(ids)), strict=True))

    def enrol(self, ids: Sequence[str]) -> Array:
        """Return the teachers' numbers, giving the next ones to those who have none."""
        numbers = self.numbers
        new = list(filterfalse(numbers.__contains__, dict.fromkeys(ids)))
        numbers.update(zip(new, range(len(numbers), len(numbers) + len(new)), strict=True))
        return np.fromiter(map(numbers.__getitem__, ids), np.int64, len(ids))

    def withdraw(self) -> None:
        """Take back the numbers of teachers whose first label has not been learned yet."""
        for _ in range(len(self.numbers) - self._state.head["teachers"]):
            self.numbers.popitem()

    def forget(self, limit: int) -> Array | None:
        """Drop the untracked teachers who have left the window, once they are worth the work.

        Return each old number's new one, −1 for the forgotten; or None if nobody was.
        """
        state = self._state
        count = int(state.head["teachers"])
        if count <= 1.5 * limit:
            return None
        keep = tracked(state.used("teachers"), limit)
        keep[state.used("rows")["teacher"]] = True
        if keep.sum() > 0.75 * count:
            return None
        for name in "teachers", "accounts":
            used = state.used(name)
            kept = used.compress(keep)
            used.view(np.uint8)[:] = 0
            copy_records(used, kept)
        state.head["teachers"] = keep.sum()
        renumbered: Array = np.where(keep, np.cumsum(keep) - 1, -1)
        state.used("rows")["teacher"] = renumbered[state.used("rows")["teacher"]]
        ids = list(compress(self.numbers, keep.tolist()))
        self.numbers = dict(zip(ids, range(len(ids)), strict=True))
        return renumbered


def tracked(teachers: Array, limit: int) -> Array:
    """Choose up to `limit` teachers: the most recently seen, suspects first, and all rulings."""
    ruled = teachers["ruling"] != UNRULED
    chosen = np.ones(len(teachers), bool)
    if len(teachers) > limit:
        claim = teachers["last_seen"] + (teachers["named"] + 2 * ruled << 60)
        chosen[np.argpartition(-claim, limit)[limit:]] = False
    remembered: Array = chosen | ruled
    return remembered
