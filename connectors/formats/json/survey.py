"""Go through a file of JSON records once: check and type its fields, and see if it is sorted."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, groupby, islice
from typing import Any

import msgspec

from stream_svm.data.flatten import MAX_NAME_CHARACTERS, Fault

from ...feed.records import Chunk
from ..answers import spelling
from ..fields import feature_name, purpose_of
from ..leaks import without_leaks
from ..numbers import decimal_mark
from ..roles import recognise
from ..schema import Schema
from ..survey import (
    Cells,
    checked_names,
    describe_fields,
    describe_options,
    spelled_counts,
    with_kinds,
    with_labels,
)
from .parsing import by_path, decode_object, parse_all

_SAMPLED_RECORDS = 2000
_TYPED_FIELDS = 500
_MIN_RECORDS = 50
_MIN_TEACHERS = 3
_MIN_MEAN_RUN = 3


def survey_records(
    schema: Schema, chunks: Iterator[Chunk], name: str, *, strict: bool
) -> tuple[Schema, str]:
    """Return the schema, and which fields become what. Native records are only glanced at."""
    objects = (parse_all(decode_object, chunk.payloads, {})[0] for chunk in chunks)
    first, may_leak = next(objects, []), strict and not schema.feature
    if strict and not any({"teacher", "features"} & record.keys() for record in first):
        paths = _values_by_path(first[:_MIN_RECORDS])
        schema = recognise(schema, [path for path in paths if path != "item"], name)
    export = schema.own_names
    records = filter(None, chain(first, chain.from_iterable(objects if export else ())))
    sample = list(islice(records, _SAMPLED_RECORDS))
    values = _values_by_path(sample)
    if not values:
        return schema, describe_options(schema)
    labels = None
    if export:
        schema = checked_names(schema, list(values), name, "field", strict=False)
        cells = _untyped_cells(values, schema)
        strings = (value for path in cells for value in values[path] if type(value) is str)
        schema = with_kinds(schema, cells, decimal_mark(strings, "", schema.decimal_mark))
        if may_leak:
            schema = without_leaks(schema, _columns(sample, values), len(sample))
        path = next(path for path in values if purpose_of(path, schema) == "label")
        labels = spelled_counts(Counter(_label(record, path) for record in chain(sample, records)))
        schema = with_labels(schema, labels, name)
    has_features = any(type(record.get("features")) is dict for record in sample)
    others_count = export and not has_features
    uses = {path: _use(path, found, schema, others_count) for path, found in values.items()}
    return schema, describe_fields(schema, uses, labels)


def _values_by_path(records: list[dict[str, Any]]) -> dict[str, list[Any]]:
    values: dict[str, list[Any]] = defaultdict(list)
    room = MAX_NAME_CHARACTERS
    for record in records:
        with suppress(Fault):  # it is rejected when it is read
            for path, value in by_path(record):
                room -= 0 if path in values else len(path)
                values[path].append(value)
        if room < 0:
            break
    return values


def _untyped_cells(values: dict[str, list[Any]], schema: Schema) -> Cells:
    """Fields inside `features` keep their JSON types; the rest are typed like columns."""
    paths = (path for path in values if not path.startswith("features."))
    paths = (path for path in paths if purpose_of(path, schema) in ("feature", "other"))
    return {
        path: Counter(str(value) for value in values[path] if type(value) in (str, int, float))
        for path in islice(paths, _TYPED_FIELDS)
    }


def _columns(records: list[dict[str, Any]], values: dict[str, list[Any]]) -> dict[str, list[str]]:
    paths = [path for path in values if not path.startswith("features.")][:_TYPED_FIELDS]
    rows: list[dict[str, Any]] = []
    for record in records:
        with suppress(Fault):
            rows.append({path: v for path, v in by_path(record) if v is not None})
    return {path: [str(row.get(path, "")) for row in rows] for path in paths}


def _label(record: dict[str, Any], path: str) -> str:
    try:
        value = record[path] if path in record else dict(by_path(record)).get(path)
    except Fault:
        return ""
    return value if type(value) is str else spelling(value)


def _use(path: str, values: list[Any], schema: Schema, others_count: bool) -> str:
    purpose = purpose_of(path, schema)
    if path == "item" and purpose == "unused" and not (schema.item or schema.ignore):
        return "item"
    if purpose == "other" and not others_count:
        return "unused"
    if purpose not in ("feature", "other"):
        return purpose
    first = next((value for value in values if value not in (None, [])), 0)
    first = first[0] if type(first) is list else first
    return schema.kinds.get(feature_name(path), "category" if type(first) is str else "number")


class _Vote(msgspec.Struct, gc=False):
    teacher: str | int | None = None
    label: bool | int | float | str | None = None


_decode_vote = msgspec.json.Decoder(_Vote).decode


class _Runs:
    """Tells whether equal values all stand together."""

    def __init__(self) -> None:
        self.values: set[Any] = set()
        self.together = True
        self._last: Any = None

    def extend(self, values: Iterable[Any]) -> None:
        for value, _ in groupby(value for value in values if value is not None):
            self.together &= value == self._last or value not in self.values
            self.values.add(value)
            self._last = value


def plainly_sorted_by(chunks: Iterable[Chunk]) -> str | None:
    """Return "label" or "teacher" if so, reading only until the order is plainly neither."""
    labels, teachers, count = _Runs(), _Runs(), 0
    for chunk in chunks:
        votes, _ = parse_all(_decode_vote, chunk.payloads, _Vote())
        labels.extend(vote.label for vote in votes)
        teachers.extend(vote.teacher for vote in votes)
        count += len(votes)
        by_teacher = teachers.together and 0 < _MIN_MEAN_RUN * len(teachers.values) <= count
        if count >= _MIN_RECORDS and not (labels.together or by_teacher):
            return None
    if count < _MIN_RECORDS:
        return None
    if labels.together and len(labels.values) > 1:
        return "label"
    return "teacher" if by_teacher and len(teachers.values) >= _MIN_TEACHERS else None
