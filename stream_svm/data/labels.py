"""A batch of labels, and the rules for what counts as a label or a teacher's id."""

import math
import reprlib
import zlib
from collections.abc import Sequence
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from .._native.arrays import Array, record
from .distinct import each_once
from .encoding import encode_records
from .rows import ITEMS_END, NO_INDICES, WORDS_END, Rows

ANONYMOUS = "(anonymous)"  # labels without a teacher share one budget and one reputation
MAX_ID_LENGTH = 1000
MIN_WEIGHT, MAX_WEIGHT = 1e-30, 1e12  # a smaller one counts as 0
CLASSES: dict[Any, int] = {1: 1, 0: 0, -1: 0}  # True and False hash as 1 and 0
# What kernels know of a label besides its row. An item or a query is a hash, and 0 if absent.
CONTEXT = record(
    tag="i4", item="i4", query="i4", search="i4", place="i4", page_labels="i4", page_clicks="i4"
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
    y: Array  # bool
    teachers: Sequence[str]
    items: Sequence[str | None] | None = None  # what was labelled
    notes: Notes | None = None
    weights: Array | None = None
    tags: Array | None = None  # int32, and not 0 for a label that may yet be taken back
    implied: Array = NO_INDICES  # hashed indices that are 0, not absent, in rows that lack them
    searches: Searches | None = None

    def context(self) -> Array:
        """Return a record of CONTEXT for each label."""
        context = np.zeros(len(self.y), CONTEXT)
        context["tag"], context["place"] = 0 if self.tags is None else self.tags, -1
        if self.items is not None:
            context["item"] = each_once(_key, self.items)
        if self.searches is not None:
            context["search"], queries, context["place"] = self.searches
            context["query"] = each_once(_key, queries)
            context["page_labels"], context["page_clicks"] = pages_of(context["search"], self.y).T
        return context

    def with_items(self) -> Rows:
        """Return the rows, each with its item's id: judges learn it, and the model does not."""
        if self.items is None or self.searches is not None:  # a result's row has its id already
            return self.rows
        items, _ = encode_records([{"item": item} for item in self.items])
        indices = WORDS_END + items.indices % (ITEMS_END - WORDS_END)
        return self.rows.beside(items._replace(indices=indices))

    def take(self, mask: Array) -> Labels:
        """Return the labels that a mask chooses."""
        chosen = mask.tolist()

        def kept(values: Any) -> Any:
            if values is None or isinstance(values, str):
                return values
            return values[mask] if isinstance(values, np.ndarray) else [*compress(values, chosen)]

        notes = self.notes and Notes(*map(kept, self.notes))
        searches = self.searches and Searches(*map(kept, self.searches))
        columns = {n: kept(getattr(self, n)) for n in ("y", "teachers", "items", "weights", "tags")}
        return self._replace(rows=self.rows.take(mask), notes=notes, searches=searches, **columns)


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


def classes_of(y: Any, count: int, negative: int | None = None) -> tuple[Array, int | None]:
    """Return whether each of `count` labels is positive, and which number means no.

    `negative` is what that number has been so far. It is None until a label shows it.

    >>> classes_of([1, -1], 2)
    (array([ True, False]), -1)
    """
    labels = np.asarray(y)
    if labels.shape != (count,):
        raise ValueError(f"There are {count} rows, but the labels have the shape {labels.shape}.")
    if labels.dtype.kind not in "biuf" or not np.all((labels == 0) | (np.abs(labels) == 1)):
        for label in labels.tolist():
            if not isinstance(label, int | float | np.number | np.bool_) or label not in CLASSES:
                raise unknown_label(label)
    found = {number for number in (0, -1) if number == negative or np.any(labels == number)}
    if len(found) > 1:
        raise ValueError(
            "Labels of both 0 and -1 would merge two classes, and the model has only yes and no. "
            "Write no in one way, or use river's OneVsRestClassifier for three classes."
        )
    return np.asarray(labels == 1), min(found, default=None)


def unknown_label(value: object) -> ValueError:
    return ValueError(f"A label must be True/False, 1/0 or 1/-1, not {reprlib.repr(value)}.")


def weights_of(w: Any, count: int) -> Array:
    """Return a weight for each of `count` labels, given a column of weights or a single one."""
    weights = np.asarray(w)
    if weights.shape not in ((), (count,)):
        raise ValueError(f"There are {count} rows, but the weights have the shape {weights.shape}.")
    if weights.dtype.kind not in "biuf" or not np.all((weights >= 0) & (weights <= MAX_WEIGHT)):
        raise ValueError(f"w must be from 0 to {MAX_WEIGHT:g}, not {reprlib.repr(w)}.")
    return np.full(count, weights * (weights >= MIN_WEIGHT), np.float64)
