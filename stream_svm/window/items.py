"""The items that remembered labels are about: their ids, and what else is known of them."""

from collections.abc import Iterable, Sequence

import numpy as np

from .._native.arrays import Array, copy_of, grown, widened
from ..data.distinct import Roster
from .anchor import Past
from .recent import Window

MOST_KNOWN = 1_000_000  # answers are kept after their items' labels have gone
MOST_CHARACTERS = 2**27  # of all ids, each of which may be an item's whole text


class Items:
    """Arrays go by an item's number. 0 stands for no item."""

    def __init__(
        self, ids: Iterable[str] = (), known: Array | None = None, opinions: Array | None = None
    ) -> None:
        self.roster = Roster[str | None]([None, *ids])
        self._known = np.zeros(1, np.int16) if known is None else known
        # By plane, what the judges made of its features when they left the window. It may be short.
        self.opinions = np.zeros((0, 1), np.float32) if opinions is None else opinions

    def __len__(self) -> int:
        return len(self.roster.numbers)

    def ids(self) -> list[str]:
        """Return those of the numbers from 1."""
        return list(filter(None, self.roster.numbers))

    def enrol(self, ids: Sequence[str | None]) -> Array:
        return self.roster.enrol(ids)

    def look_up(self, id: str) -> tuple[int, int]:
        """Return the number that an item has or would get, and its answer."""
        number = self.roster.numbers.get(id, len(self))
        return number, self._known.item(number) if number < len(self._known) else 0

    def answers(self) -> Array:
        """Return each item's known class + 1, or 0, as a view to write to."""
        self._known = grown(self._known, len(self))
        return self._known[: len(self)]

    def note_opinions(self, items: Array, opinions: Array) -> None:
        self.opinions = copy_of(self.opinions, len(self))
        self.opinions[items] = opinions

    def add_plane(self, planes: int) -> None:
        was_single, self.opinions = self.opinions.shape[1] == 1, widened(self.opinions, planes)
        self.opinions[:, 0] *= -1 if was_single else 1

    def forget_unused(self, window: Window, past: Past) -> None:
        """Drop the items that nothing refers to, if that is worth it, and renumber the rest."""
        if sum(map(len, self.ids())) > MOST_CHARACTERS:
            past.forget_older_labels()
        keep, known = np.zeros(len(self), bool), np.flatnonzero(self.answers())
        for used in 0, window.labels["item"], past.labels["item"], known[-MOST_KNOWN:]:
            keep[used] = True
        if keep.sum() <= 0.75 * len(keep):
            self._known = self.answers()[keep]
            self.opinions = self.opinions[keep[: len(self.opinions)]]
            numbers = self.roster.keep(keep)
            window.renumber("item", numbers)
            past.renumber_items(numbers)
