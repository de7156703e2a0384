"""When the window is reviewed."""

from typing import Any, NamedTuple

import numpy as np

from .._native.arrays import Array, record
from .._native.compiling import inner_kernel
from ..settings import Settings
from .recent import Window

_SURGE = 20  # mistakes beyond the usual that bring a review forward
_SURGE_IN_RUNS = 200  # one keen searcher's few pages, or a few items' votes, must not be enough
_USUAL_EXCESS = 0.08  # an error rate so far above the usual one is no surge yet
_SUSPECT_SHARE = 0.02  # of all dual mass, held by the newly named, brings a review forward too

_HEAD = record(
    reviewed_at="i8",
    review_at="i8",  # the next review, in labels
    interval="i8",  # the labels from the last review to the next, as first planned
    patience="i8",  # and the fewest that it may be brought forward to
    most_entries="i8",
    usual_error="f8",
    surge="f8",
    suspect_mass="f8",  # the dual mass of teachers named since the last review
)


class Schedule(NamedTuple):
    heads: Array

    @classmethod
    def blank(cls) -> Schedule:
        return cls(np.zeros(1, _HEAD))

    @property
    def head(self) -> Any:
        return self.heads[0]

    def plan(self, window: Window, settings: Settings) -> None:
        """Set the next review: soon while the window is young, and rarely once it is full."""
        head, labels, count = self.head, window.head["labels"], len(window.current)
        young = max(4, count // (3 if count < 1000 else 2 if count < 20_000 else 1))
        interval = min(settings.review_interval, settings.resolve_every or young)
        # A lasting surge brings reviews forward by less and less, which bounds their cost.
        was_hastened = head["review_at"] - head["reviewed_at"] < head["interval"]
        head["patience"] = max(50, min(2 * head["patience"] if was_hastened else 400, count // 10))
        head["review_at"], head["interval"] = labels + interval, interval
        head["most_entries"] = 1.5 * most_entries(settings)
        head["reviewed_at"], head["surge"], head["suspect_mass"] = labels, 0, 0
        rows = window.current[count // 4 :]
        head["usual_error"] = np.mean(rows["predicted"] != rows["c"]) if len(rows) else 1

    def review_at_next_label(self, window: Window) -> None:
        self.head["review_at"] = window.head["labels"]


def most_entries(settings: Settings) -> int:
    """Bound the window's memory when rows are very wide, within what an int32 can index."""
    return min(max(500 * settings.window, 50_000_000), 1_000_000_000)


@inner_kernel
def count_label(
    schedule: Schedule,
    window: Window,
    mistaken: bool,
    come_in_runs: bool,
    suspect_mass: float,
    all_mass: float,
) -> Any:
    """Say whether a review is due after the newest label: as planned, or brought forward."""
    head, size = schedule.heads[0], window.heads[0]
    head["surge"] = max(0.0, head["surge"] + mistaken - head["usual_error"] - _USUAL_EXCESS)
    head["suspect_mass"] += suspect_mass
    is_surge = head["surge"] > (_SURGE_IN_RUNS if come_in_runs else _SURGE)
    if is_surge or head["suspect_mass"] > _SUSPECT_SHARE * all_mass:
        head["review_at"] = min(head["review_at"], head["reviewed_at"] + head["patience"])
    return size["labels"] >= head["review_at"] or size["entries"] > head["most_entries"]
