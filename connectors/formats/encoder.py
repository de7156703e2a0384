"""Encode features to learn from, and notice which of their names hold numbers."""

import functools
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from stream_svm.data.encoding import Numeric, encode_records, feature_indices
from stream_svm.data.flatten import Fault, Faults, flatten
from stream_svm.data.rows import NAMED, WORDS_END, Rows

from ..feed.batch import MAX_NAMES, Vocabulary
from .classes import ClassReader
from .numbers import DecimalMark, parse_number

type Features = Sequence[dict[str, Any] | None]


def unquote(
    known: Vocabulary, mark: DecimalMark | None, name: str, text: str
) -> float | str | None:
    """Read a string as a number if its feature holds numbers."""
    if name in known.numbers and name not in known.codes:
        with suppress(ValueError):
            return parse_number(text, mark)
    return text


class Encoder:
    """Encodes features to learn from, and keeps a vocabulary of its own up to date."""

    def __init__(self, taught: Vocabulary | None = None, mark: DecimalMark | None = None) -> None:
        self._known = Vocabulary()
        self._known.extend(taught or Vocabulary())
        self.classes = ClassReader(self._known)
        self._numeric = Numeric(
            np.zeros(NAMED, np.int32), functools.partial(unquote, self._known, mark)
        )
        self._numeric.candidates[feature_indices(list(self._known.numbers))] = 1
        self._unseen = np.zeros(WORDS_END, bool)
        self._unseen[:NAMED] = True  # words have no names

    def encode(
        self, features: Features, texts: Sequence[str | None] | None = None
    ) -> tuple[Rows, Faults, Vocabulary]:
        """Return the rows, their faults, and the names that they are the first to show."""
        rows, faults = encode_records(features, texts, self._numeric)
        known, numbers, quoted = self._known, dict[str, None](), dict[str, bool]()
        for record in self._with_new_indices(features, rows):
            if unsettled := {
                name: value
                for name, value in record.items()
                if name not in known.numbers
                and (
                    _may_be_number(value) and name not in known.codes
                    if type(value) is str
                    else name not in numbers
                )
            }:
                new = _names(unsettled)
                numbers |= dict.fromkeys(name for name in new.numbers if name not in known.numbers)
                quoted |= {
                    name: is_so or quoted.get(name, False) for name, is_so in new.quoted.items()
                }
        sound = (record for i, record in enumerate(features) if record and i not in faults)
        misquoted = _mostly_numbers(numbers.keys() & quoted.keys(), sound)
        codes = [name for name, is_number in quoted.items() if is_number and name not in misquoted]
        found = Vocabulary(numbers, dict.fromkeys(c for c in codes if c not in known.numbers))
        known.extend(found)
        self._numeric.candidates[feature_indices(list(numbers))] = 1
        if misquoted:
            rows, faults = encode_records(features, texts, self._numeric)
        return rows, faults, found

    def _with_new_indices(self, features: Features, rows: Rows) -> list[dict[str, Any]]:
        """Return the only records that can hold a new name."""
        if len(self._known.numbers) >= MAX_NAMES or not any(features):
            return []
        entries = np.flatnonzero(self._unseen.take(rows.indices))
        _, first = np.unique(rows.indices[entries], return_index=True)
        self._unseen[rows.indices[entries]] = False
        owners = np.unique(np.searchsorted(rows.indptr, entries[first], side="right") - 1)
        return list(filter(None, (features[owner] for owner in owners.tolist())))


class _Names(NamedTuple):
    numbers: Collection[str]
    quoted: dict[str, bool]  # whether the string is a number, as against a word for none


def _may_be_number(text: str) -> bool:
    """Rule out most categories at a glance. n/a, null and none stand for a number."""
    return not text[:1].isalpha() or (len(text) <= 4 and text[0] in "nN")


def _names(record: dict[str, Any]) -> _Names:
    quoted: dict[str, bool] = {}

    def note(name: str, text: str) -> None:
        if _may_be_number(text):
            with suppress(ValueError):
                quoted[name] = parse_number(text) is not None

    with suppress(Fault):  # a flat record may be past the limits on nested ones
        return _Names(flatten(record, note), quoted)
    return _Names((), {})


def _mostly_numbers(names: set[str], records: Iterable[dict[str, Any]]) -> set[str]:
    """Return those of the names that hold plain numbers at least as often as quoted ones."""
    lead = Counter[str]()
    for numbers, quoted in map(_names, records if names else ()):
        lead.update(names.intersection(numbers))
        lead.subtract(name for name in names.intersection(quoted) if quoted[name])
    return {name for name in names if lead[name] >= 0}
