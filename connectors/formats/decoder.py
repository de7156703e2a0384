"""Records that are labels, whichever format's reader found their fields: to learn, or to score."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import compress
from typing import Any

import numpy as np

from stream_svm.data.classes import MAX_CLASSES
from stream_svm.data.distinct import each_once, numbered
from stream_svm.data.encoding import Numeric, encode_records
from stream_svm.data.flatten import Fault, Faults
from stream_svm.data.labels import Labels, Notes, item_id, teacher_id
from stream_svm.data.naming import names_of
from stream_svm.data.rows import Rows
from stream_svm.svm.model import Model

from ..feed.batch import Batch, Vocabulary
from ..feed.records import Chunk
from ..terminal import quoted
from .answers import spelling, written
from .classes import ClassReader
from .encoder import Encoder, Features, unquote
from .fields import FieldReader, Fields, excerpt
from .protocol import Questions, Scorer
from .schema import Schema


class LabelDecoder:
    def __init__(self, reader: FieldReader, schema: Schema, encoder: Encoder) -> None:
        self._reader, self._schema, self._encoder = reader, schema, encoder

    def decode(self, chunk: Chunk) -> Batch:
        fields = self._reader.read(chunk)
        rows, faults, names = self._encoder.encode(fields.features, fields.texts)
        faults, classes = faults | fields.faults, self._encoder.classes
        sound = [answer for i, answer in enumerate(fields.answers) if i not in faults]
        names.extend(classes.learn([*sound, *filter(_is_given, fields.known or ())], self._schema))
        labels, faults = _interpret(chunk, fields, rows, faults, classes, self._schema)
        rejects = chunk.rejects(faults)
        if self._schema.ignore:
            rejects = [replace(r, payload=self._reader.redact(r.payload)) for r in rejects]
        good = np.isin(np.arange(rows.count), list(faults), invert=True)
        if not good.any():
            return Batch(None, rejects, names)
        excerpts = list(map(excerpt, fields.texts, fields.features, strict=True))
        labels = labels._replace(notes=Notes(chunk.origin, chunk.positions, excerpts))
        answers = each_once(spelling, list(compress(fields.answers, good.tolist())))
        return Batch(labels.take(good) if faults else labels, rejects, names, answers)


class LabelScorer(Scorer):
    def __init__(self, reader: FieldReader, schema: Schema, taught: Vocabulary) -> None:
        self._reader, self._schema, self._taught = reader, schema, taught
        self._unquote = partial(unquote, taught, schema.decimal_mark)

    def read(self, chunk: Chunk, model: Model) -> Questions:
        fields = self._fields(chunk, model)
        rows, faults = self._encode(fields.features, fields.texts, model)
        return Questions(
            rows,
            faults | fields.faults,
            lambda i: names_of(fields.features[i], fields.texts[i], self._unquote),
        )

    def read_labelled(self, chunk: Chunk, model: Model) -> tuple[Labels, Faults]:
        fields = self._fields(chunk, model)
        rows, faults = self._encode(fields.features, fields.texts, model)
        classes = ClassReader(self._taught)
        return _interpret(chunk, fields, rows, faults | fields.faults, classes, self._schema)

    def _fields(self, chunk: Chunk, model: Model) -> Fields:
        return self._reader.read(chunk)

    def _encode(self, features: Features, texts: Any, model: Model) -> tuple[Rows, Faults]:
        return encode_records(features, texts, Numeric(model.slot_of, self._unquote))


def _is_given(answer: Any) -> bool:
    return answer not in (None, "")


def _interpret(
    chunk: Chunk, fields: Fields, rows: Rows, faults: Faults, classes: ClassReader, schema: Schema
) -> tuple[Labels, Faults]:
    """Give meaning to labels and ids. Where a record has a fault, its label means nothing."""
    y, known = (classes.read(each or (), schema) for each in (fields.answers, fields.known))
    for index in (i for i, label in enumerate(y) if label is None) if None in y else ():
        faults.setdefault(index, _label_fault(fields.answers[index], schema))
    items = fields.items and [
        item_id(i) if type(i) in (str, int, float) else None for i in fields.items
    ]
    if known:  # a known answer is of an item, if only the row's own
        places = zip(items or [None] * len(y), known, chunk.positions, strict=True)
        items = [item or (None if k is None else f"{chunk.origin} {n}") for item, k, n in places]
    names, codes = numbered([None, *y, *known])
    labels = Labels(rows, codes[1 : len(y) + 1] - 1, _teachers(fields.teachers, faults), items)
    labels = labels._replace(known=codes[len(y) + 1 :] - 1 if known else None)
    return labels._replace(classes=[name for name in names if name is not None]), faults


def _label_fault(answer: Any, schema: Schema) -> Fault:
    if not spelling(answer):
        remedy = "name the field with --label, or read a search log with --format ubi"
        return Fault("no_label", f"{quoted(schema.label)} is missing or empty; {remedy}")
    remedy = "name it with --positive or --negative"
    if written(answer) is None:
        remedy = "write true, false, an integer or a short string"
    elif not schema.answers.are_named:
        remedy += f"; or list all the classes, {MAX_CLASSES} at most, with --classes"
    return Fault("unknown_label", f"the label {quoted(answer)} is unknown; {remedy}")


def _teachers(values: Sequence[Any], faults: Faults) -> list[str]:
    teachers: list[str] = []
    remaining = map(teacher_id, values)
    while len(teachers) < len(values):
        try:
            teachers.extend(remaining)  # keeps what it had when an id is refused
        except ValueError as error:
            faults.setdefault(len(teachers), Fault("bad_teacher", str(error)))
            teachers.append("")
    return teachers
