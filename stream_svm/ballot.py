"""The best label for each item: from its votes, its features, and what is known of its teachers."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ._native.arrays import Array, copy_of, grown, record
from .data.classes import MAX_CLASSES, Label
from .data.distinct import Roster
from .data.labels import Labels
from .opinions import opinions_of, opinions_of_window
from .state import Memory, State
from .trust.chain import teacher_weights
from .trust.consensus import Votes
from .trust.constants import STRICT

_VOTE = record(teacher="i4", item="i4", c="i1")
_AT_A_TIME = 10_000


@dataclass(frozen=True)
class Item:
    id: str
    label: Label
    probability: float  # of that label
    votes: int


class Count(NamedTuple):
    """Arrays go by an item's number."""

    numbers: Mapping[str | None, int]
    classes: Sequence[Label]
    probabilities: Array  # by class too
    votes: Array
    is_listed: Array

    def least_sure_first(self) -> Iterator[Item]:
        listed, ids = np.flatnonzero(self.is_listed), list(self.numbers)
        order = listed[np.argsort(self.probabilities.max(axis=1)[listed], kind="stable")]
        for chosen in np.split(order, range(_AT_A_TIME, len(order), _AT_A_TIME)):
            chances = self.probabilities[chosen, : len(self.classes)]
            columns = chosen, chances.argmax(axis=1), chances.max(axis=1), self.votes[chosen]
            for number, c, chance, votes in zip(*(each.tolist() for each in columns), strict=True):
                yield Item(ids[number] or "", self.classes[c], chance, votes)


class Ballot:
    """Starts with the votes that the learner remembers, and can take those of a longer file.

    Only a teacher's last vote on an item counts, so a vote may well come both ways.
    """

    def __init__(self, state: State, memory: Memory, teachers: Mapping[str, int]) -> None:
        self._state, self._classes, items = state, memory.classes, memory.items
        self._teachers, self._items = Roster(teachers), Roster(items.roster.numbers)
        self._votes, self._known = [_remembered(state, memory)], items.answers().copy()
        self._opinions, rows = copy_of(items.opinions, len(items)), state.window.labels
        self._opinions[rows["item"]] = opinions_of_window(state, len(rows))
        beliefs = state.beliefs.used()
        self._honesty = teacher_weights(beliefs, True)
        # Even a liar's vote tells something, unless it is a copy of its allies'.
        is_ally = beliefs.cast_out(True) & (beliefs.teachers["tolerance"] == STRICT)
        self._is_out = is_ally | beliefs.cast_out(False)

    def add(self, labels: Labels) -> None:
        """Each label must have an item. One of a class that the learner lacks is passed over."""
        assert labels.items is not None
        numbers = self._classes.numbers_of(labels.classes)
        teacher, item = self._teachers.enrol(labels.teachers), self._items.enrol(labels.items)
        votes = np.rec.fromarrays([teacher, item, numbers[labels.y]], dtype=_VOTE)
        self._votes.append(votes[votes["c"] >= 0])
        count = len(self._items.numbers)
        self._known, self._opinions = grown(self._known, count), grown(self._opinions, count)
        if labels.known is not None:
            self._known[item[labels.known >= 0]] = numbers[labels.known[labels.known >= 0]] + 1
        teacher[teacher >= self._state.beliefs.head["teachers"]] = -1
        self._opinions[item] = opinions_of(self._state, labels.rows, teacher, item)

    def count(self) -> Count:
        """If any votes were added, only their items are listed. The learner may have gone on."""
        items, teachers = len(self._items.numbers), len(self._teachers.numbers)
        known, is_listed = self._known[:items], np.zeros(items, bool)
        for part in self._votes[len(self._votes) > 1 :]:
            is_listed[part["item"]] = True
        is_listed |= (known > 0) & (len(self._votes) == 1)
        votes = _last_of_each(np.concatenate(self._votes), items)
        given = np.bincount(votes["item"], minlength=items)
        honesty = np.append(self._honesty, np.ones(teachers - len(self._honesty)))
        votes = votes[~copy_of(self._is_out, teachers)[votes["teacher"]]]
        teacher, item, c = (votes[name].copy() for name in _VOTE.names or ())
        found = Votes(teacher, item, c, known, len(self._classes.names))
        chances = found.probabilities(self._opinions[:items], honesty)
        return Count(self._items.numbers, self._classes.shown, chances, given, is_listed)


def has_votes(
    state: State, memory: Memory, teachers: Mapping[str, int], labels: Labels, besides_latest: int
) -> Array:
    """Say which labels are remembered votes. A click that comes again is another click."""
    count = len(memory.past.labels) + np.count_nonzero(state.window.labels["item"]) - besides_latest
    if count <= 0 or labels.items is None or state.beliefs.head["click_rate"]:
        return np.zeros(len(labels.y), bool)
    votes = _remembered(state, memory)[:count]
    c = memory.classes.numbers_of(labels.classes)[labels.y]
    teacher = np.array([teachers.get(name, -1) for name in labels.teachers])
    item = np.array([memory.items.roster.numbers.get(name, 0) for name in labels.items])
    earlier, asked = (
        (t.astype(np.int64) * len(memory.items) + i) * MAX_CLASSES + k
        for t, i, k in ((votes["teacher"], votes["item"], votes["c"]), (teacher, item, c))
    )
    found: Array = np.isin(asked, earlier) & (teacher >= 0) & (c >= 0)
    return found


def _remembered(state: State, memory: Memory) -> Array:
    """Return the votes on items, the oldest first."""
    rows, past = state.window.labels, memory.past.labels
    columns = [np.append(past[name], rows[name][rows["item"] > 0]) for name in _VOTE.names or ()]
    return np.rec.fromarrays(columns, dtype=_VOTE)


def _last_of_each(votes: Array, items: int) -> Array:
    keys = votes["teacher"].astype(np.int64) * items + votes["item"]
    order = np.argsort(keys, kind="stable")
    last: Array = votes.take(order[np.diff(keys[order], append=-1) != 0])
    return last
