"""What is believed of each teacher, and the judges who score its next label."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._native.arrays import Array, edited, grown, record
from .._native.lanes import LANES
from . import constants

UNRULED, BANNED, TRUSTED = range(3)
NO_PATTERN, IN_RING, CLICKS_EVERYTHING = range(3)
WEIGHING, NAMING = range(2)  # a teacher's two beliefs, which `chain` explains

_TEACHER = record(
    labels="i8",
    positives="i8",
    last_seen="i8",
    accuracy="f4",  # by other teachers' votes and known answers, or 0 if there are none
    fold="i2",  # the judge that never saw it
    ruling="i2",
    tolerance="i2",
    pattern="i2",  # what names it, whatever its lie rate
    named="?",
    is_pooled="?",  # whether it stands for many people, so that its repeats count
    has_origin="?",  # whether any of its labels has left the window
)
_HEAD = record(
    teachers="i8",
    can_judge="i8",
    undecided="i8",  # whether it is too early, or too close, to name anyone
    is_crowd="i8",  # whether most items have several votes, so that folds go by item
    ordinary="f8",  # the accuracy above which nobody in a crowd is named; elsewhere 1
    click_rate="f8",  # the usual one if the labels are clicks, and else 0
    busy="f8",  # the clicks that a searcher must have given to be named
    dissent="2f8",  # the share of the latest trusted labels that judges contradict
    most_dissent="2f8",
    bin_scale="f8",
    bin_offset="f8",
    likelihood=("f4", (2, constants.ALL_BINS, LANES)),  # by side, bin and lie rate
    tilt=("f4", LANES),  # what the feed's mix of lie rates does to every naming belief
    newcomer=("f4", (2, LANES)),  # the beliefs that a new teacher starts with
    tolerance="i8",  # and its tolerance
)


class Beliefs(NamedTuple):
    """Arrays by teacher have room to spare."""

    heads: Array
    teachers: Array
    current: Array  # by teacher, belief and lie rate
    origin: Array  # the same, as of the window's start
    judges: Array  # by slot, fold and plane, per unit of x − centre. Later slots have none yet

    @classmethod
    def blank(cls) -> Beliefs:
        heads = edited(
            np.zeros(1, _HEAD), likelihood=1, tilt=1, ordinary=1, newcomer=constants.PRIOR
        )
        current, origin = np.zeros((2, 0, 2, LANES), np.float32)
        judges = np.zeros((0, LANES, 1), np.float32)
        return cls(heads, np.zeros(0, _TEACHER), current, origin, judges)

    @property
    def head(self) -> Any:
        return self.heads[0]

    def used(self) -> Beliefs:
        """Return a view without the spare room."""
        return self._by_teacher(lambda array: array[: self.head["teachers"]])

    def with_room(self, teachers: int) -> Beliefs:
        return self._by_teacher(lambda array: grown(array, teachers))

    def only(self, teachers: Array) -> Beliefs:
        """Return the beliefs about the teachers that a mask chooses."""
        chosen = self.used()._by_teacher(lambda array: array.compress(teachers, axis=0))
        return chosen.with_head(teachers=teachers.sum())

    def with_head(self, **fields: Any) -> Beliefs:
        return self._replace(heads=edited(self.heads, **fields))

    def with_teachers(self, **fields: Any) -> Beliefs:
        return self._replace(teachers=edited(self.teachers, **fields))

    def without_names(self) -> Beliefs:
        return self.with_teachers(named=False, tolerance=self.head["tolerance"])

    def without_origins(self) -> Beliefs:
        """Forget what was concluded from the labels that have left the window."""
        blank = self.with_teachers(has_origin=False)
        return blank._replace(origin=np.zeros_like(self.origin) + constants.PRIOR)

    def allowed(self, teacher: Array) -> Array:
        """Say which of these teachers are not banned."""
        allowed: Array = self.teachers["ruling"][teacher] != BANNED
        return allowed

    def count_suspects(self) -> int:
        return int(np.sum(self.teachers["named"] & (self.teachers["ruling"] == UNRULED)))

    def rule(self, teacher: Array, rulings: list[int]) -> None:
        """Set rulings, also on teachers who have given no label. There must be room for them."""
        self.head["teachers"] = max(self.head["teachers"], teacher.max() + 1)
        unseen = teacher[self.teachers["labels"][teacher] == 0]
        self.current[unseen] = self.origin[unseen] = constants.PRIOR
        self.teachers["ruling"][teacher] = rulings

    def uncount(self, teacher: Array, c: Array) -> None:
        """Count these labels as if they had never come."""
        for name, counted in ("labels", teacher), ("positives", teacher[c == 1]):
            left = self.teachers[name] - np.bincount(counted, minlength=len(self.teachers))
            self.teachers[name] = np.maximum(left, 0)

    def cast_out(self, quarantine: bool) -> Array:
        """Say which teachers are banned, or have lost their weight by being named."""
        teachers = self.used().teachers
        is_suspect = teachers["named"] & (teachers["ruling"] == UNRULED)
        out: Array = (teachers["ruling"] == BANNED) | (is_suspect & bool(quarantine))
        return out

    def _by_teacher(self, change: Callable[[Array], Array]) -> Beliefs:
        teachers, current, origin = map(change, (self.teachers, self.current, self.origin))
        return self._replace(teachers=teachers, current=current, origin=origin)
