"""A batch of labels, and the rules for ids and weights."""

import math
import reprlib
import zlib
from collections.abc import Sequence
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from .._native.arrays import Array, record
from .classes import Label
from .distinct import each_once
from .rows import NO_INDICES, Rows

ANONYMOUS = "(anonymous)"  # labels without a teacher share one budget and one reputation
MAX_ID_LENGTH = 1000
MIN_WEIGHT, MAX_WEIGHT = 1e-30, 1e12  # a smaller one counts as 0
# What kernels know of a label besides its row. Each is 0 if absent, and so `known` is a class + 1.
CONTEXT = record(
    **dict.fromkeys(("tag", "item", "query", "search"), "i4"),
    **dict.fromkeys(("place", "page_labels", "page_clicks", "known"), "i4"),
)


class Notes(NamedTuple):
    """Where each label came from and how it began, kept as evidence against its teacher."""

    origin: str | Sequence[str]
    positions: Sequence[int]
    excerpts: Sequence[bytes]


class Searches(NamedTuple):
    """For each result of a search log, where it was shown."""

    numbers: Array  # of its search, from 1. The results of one search come together
    queries: Sequence[str]
    places: Array  # the hashed index of the feature that gives its place, or -1


class Labels(NamedTuple):
    """Labels in the order of their arrival. Every interface hands the learner these."""

    rows: Rows  # features and words
    y: Array  # places in `classes`
    teachers: Sequence[str]
    items: Sequence[str | None] | None = None  # what was labelled
    notes: Notes | None = None
    weights: Array | None = None
    tags: Array | None = None  # int32, and not 0 for a label that may yet be taken back
    implied: Array = NO_INDICES  # hashed indices that are 0, not absent, in rows that lack them
    searches: Searches | None = None
    classes: Sequence[Label] = (False, True)
    known: Array | None = None  # the place of the item's known answer, or -1

    def context(self) -> Array:
        """Return a record of CONTEXT for each label. The learner numbers items and classes."""
        context = np.zeros(len(self.y), CONTEXT)
        context["tag"], context["place"] = 0 if self.tags is None else self.tags, -1
        if self.searches is not None:
            context["search"], queries, context["place"] = self.searches
            context["query"] = each_once(_key, queries)
            context["page_labels"], context["page_clicks"] = pages_of(context["search"], self.y).T
        return context

    def said(self) -> list[Label]:
        """Return the classes that a label or a known answer has."""
        codes = self.y if self.known is None else np.append(self.y, self.known[self.known >= 0])
        return [self.classes[code] for code in np.flatnonzero(np.bincount(codes)).tolist()]

    def take(self, mask: Array) -> Labels:
        """Return the labels that a mask chooses."""
        chosen = mask.tolist()

        def kept(values: Any) -> Any:
            if values is None or isinstance(values, str):
                return values
            return values[mask] if isinstance(values, np.ndarray) else [*compress(values, chosen)]

        notes = self.notes and Notes(*map(kept, self.notes))
        searches = self.searches and Searches(*map(kept, self.searches))
        names = "y", "teachers", "items", "weights", "tags", "known"
        columns = {name: kept(getattr(self, name)) for name in names}
        return self._replace(rows=self.rows.take(mask), notes=notes, searches=searches, **columns)


def place_items(context: Array, items: Array, known: Array) -> None:
    context["item"], context["known"] = items, known


def pages_of(search: Array, c: Array) -> Array:
    """Return for each label the results and the clicks of its search, or zeros if it has none.

    >>> pages_of(np.array([7, 7, 0]), np.array([1, 0, 1])).tolist()
    [[2, 1], [2, 1], [0, 0]]
    """
    page = np.cumsum(np.diff(search, prepend=0) != 0)
    counts = [np.bincount(page, (search > 0) * each) for each in (1, c)]
    return np.column_stack(counts).astype(np.int32).take(page, axis=0)


def _key(text: str | None) -> int:
    return 1 + zlib.crc32(text.encode(errors="surrogatepass")) % (2**31 - 1) if text else 0


def teacher_id(value: object) -> str:
    """Return the string that names a teacher.

    >>> teacher_id(17), teacher_id(17.0), teacher_id(None)
    ('17', '17', '(anonymous)')
    """
    if isinstance(value, str):
        if len(value) > MAX_ID_LENGTH:
            raise ValueError(f"A teacher's id may have at most {MAX_ID_LENGTH:,} characters.")
        return str(value) or ANONYMOUS
    if isinstance(value, int | np.integer) and not isinstance(value, bool):
        return teacher_id(str(value))
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ANONYMOUS
    if isinstance(value, float) and value.is_integer():  # one NaN turns a column's ids to floats
        return teacher_id(int(value))
    raise ValueError(f"A teacher's id must be a string or an integer, not {reprlib.repr(value)}.")


def item_id(value: object) -> str | None:
    """Return the string that names an item, or None for no item. It may be the item's whole text.

    >>> item_id("task-4"), item_id(17.0), item_id("")
    ('task-4', '17', None)
    """
    if value is None or isinstance(value, str):
        return value or None
    if isinstance(value, float):
        return None if math.isnan(value) else str(int(value) if value.is_integer() else value)
    if isinstance(value, int | np.integer) and not isinstance(value, bool):
        return str(value)
    raise ValueError(f"An item's id must be a string or a number, not {reprlib.repr(value)}.")


def weights_of(w: Any, count: int) -> Array:
    """Return a weight for each of `count` labels, given a column of weights or a single one."""
    weights = np.asarray(w)
    if weights.shape not in ((), (count,)):
        raise ValueError(f"There are {count} rows, but the weights have the shape {weights.shape}.")
    if weights.dtype.kind not in "biuf" or not np.all((weights >= 0) & (weights <= MAX_WEIGHT)):
        raise ValueError(f"w must be from 0 to {MAX_WEIGHT:g}, not {reprlib.repr(w)}.")
    return np.full(count, weights * (weights >= MIN_WEIGHT), np.float64)
