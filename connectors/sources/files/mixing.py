"""Put an export's labels in an order that depends only on what they say.

The learner takes order for time. An export sorted by worker or by answer would look like a
takeover or a change of truth, and mixed like this it gives the same model as a shuffled one.
"""

import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack

import numpy as np

from stream_svm._native.arrays import Array
from stream_svm.data.classes import Label
from stream_svm.data.distinct import Roster, numbered
from stream_svm.data.labels import Labels, Notes
from stream_svm.data.rows import Rows

from .piles import Part, Piles

_BATCH_LABELS = 8192
# The learner remembers too little of a longer export to meet an item's votes again by chance. So
# there they come together: as many as a crowd gives, but not all the clicks on a popular item.
LONG_EXPORT, _TOGETHER = 500_000, 16


class Mixer:
    """The labels wait on disk, so memory stays level.

    A half-learned file resumes by the order, so it is part of the stored format.
    """

    def __init__(self, origin: str, files: ExitStack) -> None:
        self._origin, self._by_contents, self._in_order = origin, Piles(files), Piles(files)
        self._has_items = self._has_answers = False
        self._classes = Roster[Label]()
        self.count = 0

    def add(self, labels: Labels) -> None:
        rows, notes = labels.rows, labels.notes
        assert notes is not None
        self._has_items |= labels.items is not None
        self._has_answers |= labels.known is not None
        teachers, teacher_keys = _shared(labels.teachers)
        items, item_keys = _shared(labels.items or [None] * rows.count)
        keys = _scramble(_row_keys(rows) + _scramble(teacher_keys << np.uint64(32) | item_keys))
        keys = _scramble(keys + np.array([*map(_class_key, labels.classes)], np.uint64)[labels.y])
        codes = np.append(self._classes.enrol(labels.classes), -1).astype(np.int16)
        columns = {
            "pile": np.where(item_keys > 0, _scramble(item_keys), keys),
            "key": keys,
            # It tells apart the rows that differ only past float32's precision.
            "digits": _row_sums(rows, _scramble(rows.values.view(np.uint64))),
            "y": codes[labels.y],
            "known": codes[np.full(rows.count, -1) if labels.known is None else labels.known],
            "teachers": teachers,
            "items": items,
            "positions": np.array(notes.positions),
            "excerpts": np.array(notes.excerpts, object),
        }
        self._by_contents.add(Part(rows, columns))
        self.count += rows.count

    def mixed(self, skip: int) -> Iterator[Labels]:
        """Yield all labels but the first `skip` of the mixed order."""
        for part in self._by_contents.drain():
            self._in_order.add(_placed(part, keeps_items_together=self.count > LONG_EXPORT))
        for part in self._in_order.drain():
            order = np.lexsort((part.columns["key"], part.columns["pile"]))
            for start in range(skip, len(order), _BATCH_LABELS):
                yield self._labels(part.take(order[start : start + _BATCH_LABELS]))
            skip = max(0, skip - len(order))

    def _labels(self, part: Part) -> Labels:
        column = part.columns
        notes = Notes(self._origin, column["positions"].tolist(), column["excerpts"].tolist())
        items = column["items"].tolist() if self._has_items else None
        labels = Labels(part.rows, column["y"], column["teachers"].tolist(), items, notes)
        known = column["known"] if self._has_answers else None
        return labels._replace(classes=list(self._classes.numbers), known=known)


def _placed(part: Part, *, keeps_items_together: bool) -> Part:
    """Give each label the keys of its place, with the copies of a repeated one spread apart."""
    piles, keys, digits = (part.columns[name] for name in ("pile", "key", "digits"))
    order = np.lexsort((digits, keys, piles))
    places, groups = np.empty((2, len(keys)), np.uint64)
    places[order] = _scramble(keys[order] + _place_in_run(keys[order]))
    groups[order] = _scramble(piles[order] + _place_in_run(piles[order]) // np.uint64(_TOGETHER))
    piles = np.where(keeps_items_together & (piles != keys), groups, places)
    return part._replace(columns=part.columns | {"pile": piles, "key": places})


def _place_in_run(values: Array) -> Array:
    places = np.arange(len(values), dtype=np.uint64)
    starts = np.maximum.accumulate(places * (values != np.roll(values, 1)))
    return np.asarray(places - starts)


def _class_key(label: Label) -> int:
    return (
        label if type(label) is bool else zlib.crc32(str(label).casefold().encode(errors="replace"))
    )


def _row_keys(rows: Rows) -> Array:
    """Return a key for each row, from its values that are not 0, as float32."""
    values = rows.values.astype(np.float32)
    entries = rows.indices.astype(np.uint64) << np.uint64(32) | values.view(np.uint32)
    return _row_sums(rows, _scramble(entries) * (values != 0))


def _row_sums(rows: Rows, entries: Array) -> Array:
    return np.diff(np.concatenate([np.zeros(1, np.uint64), np.cumsum(entries)])[rows.indptr])


def _shared(names: Sequence[str | None]) -> tuple[Array, Array]:
    """Return the names with equal ones sharing memory, and a checksum of each."""
    codes, coded = numbered(names)
    checksums = np.array([zlib.crc32((name or "").encode()) for name in codes], np.uint64)
    return np.array(codes, object)[coded], checksums[coded]


def _scramble(keys: Array) -> Array:
    """The finaliser of SplitMix64, in which every bit changes every other."""
    keys = (keys ^ (keys >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    keys = (keys ^ (keys >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.asarray(keys ^ (keys >> np.uint64(31)))
