"""Teachers as plain values and under short, safe names, for HTTP, the page and the terminal."""

import difflib
import hashlib
import json
import math
from collections.abc import Iterable, Iterator
from dataclasses import fields
from typing import Any

import numpy as np

from stream_svm._native.arrays import Array
from stream_svm.snapshot import STATUSES, Snapshot, Teacher

from ..terminal import printable

MAX_NAME_LENGTH = 80
DIGEST_MARK = "...#"
FIELDS = [field.name for field in fields(Teacher)]
RECORDS_PER_PIECE = 200  # a millisecond's work, so that a long list never holds up other threads

Record = dict[str, Any]


def short_name(teacher_id: str) -> str:
    """Return the id, or a readable start and a digest if it is long or needs escaping.

    An id that holds the mark gets a digest too, so that nobody can pose as another's short name.
    """
    shown = printable(teacher_id)
    if shown == teacher_id and len(shown) <= MAX_NAME_LENGTH and DIGEST_MARK not in shown:
        return teacher_id
    digest = hashlib.blake2b(teacher_id.encode(errors="surrogatepass"), digest_size=12).hexdigest()
    ending = DIGEST_MARK + digest
    return shown[: MAX_NAME_LENGTH - len(ending)] + ending


def full_id(name: str, ids: Iterable[str]) -> str:
    """Return the id whose short name is `name`. Any other name is an id already."""
    start, mark, _ = name.rpartition(DIGEST_MARK)
    if not mark:
        return name
    alike = (known for known in ids if printable(known).startswith(start))
    return next((known for known in alike if short_name(known) == name), name)


def nearest(name: str, ids: Iterable[str]) -> str:
    """Return a sentence that suggests the ids most like a mistyped one, or nothing."""
    plain = {known[:MAX_NAME_LENGTH].strip().casefold(): known for known in sorted(ids)}
    close = difflib.get_close_matches(name[:MAX_NAME_LENGTH].strip().casefold(), plain, 5, 0.5)
    found = ", ".join(short_name(plain[match]) for match in close)
    return f" The nearest ids are: {found}." if found else ""


def count_by_status(snapshot: Snapshot) -> dict[str, int]:
    counts = np.bincount(snapshot.table["status"], minlength=len(STATUSES))
    return dict(zip(STATUSES, counts.tolist(), strict=True))


def records(snapshot: Snapshot, indices: Array) -> list[Record]:
    return list(map(as_record, snapshot.teachers(indices)))


def as_record(teacher: Teacher) -> Record:
    """An unlimited budget is None: JSON has no infinity."""
    budget = None if math.isinf(teacher.budget) else teacher.budget
    confusions = [confusion._asdict() for confusion in teacher.confusions]
    return vars(teacher) | {"budget": budget, "confusions": confusions}


def as_json(snapshot: Snapshot, indices: Array) -> Iterator[str]:
    starts = range(0, len(indices), RECORDS_PER_PIECE)
    return json_list(records(snapshot, indices[at : at + RECORDS_PER_PIECE]) for at in starts)


def json_list(pieces: Iterable[list[Record]]) -> Iterator[str]:
    """Yield the parts of one JSON list. It is pure ASCII, so no id can upset a terminal."""
    yield "["
    for number, piece in enumerate(pieces):
        yield (", " if number else "") + json.dumps(piece)[1:-1]
    yield "]\n"
