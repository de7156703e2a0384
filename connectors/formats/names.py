"""Collect the names of numeric features, which hashing would lose, for `weights`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from stream_svm.rows import NAMED, WORDS_END, Rows

from .parsing import flatten

_MAX_NAMES = 100_000


class NumericNames:
    def __init__(self) -> None:
        self._names: set[str] = set()
        self._unseen = np.zeros(WORDS_END, bool)
        self._unseen[:NAMED] = True  # words have no names

    def first_seen(self, features: Sequence[dict[str, Any] | None], rows: Rows) -> list[str]:
        """Return the new names, looking only at rows that hold a new hashed index."""
        if len(self._names) >= _MAX_NAMES or not any(features):
            return []
        entries = np.flatnonzero(self._unseen.take(rows.indices))
        _, first = np.unique(rows.indices[entries], return_index=True)
        self._unseen[rows.indices[entries]] = False
        owners = np.unique(np.searchsorted(rows.indptr, entries[first], side="right") - 1)
        found = []
        for record in filter(None, (features[owner] for owner in owners.tolist())):
            fresh = _numeric({key: record[key] for key in record if key not in self._names})
            found += [name for name in fresh if name not in self._names]
            self._names.update(fresh)
        return found


def _numeric(features: dict[str, Any]) -> list[str]:
    names = []
    for name, value in flatten(features):
        if isinstance(value, int | float):
            names.append(name)
        elif isinstance(value, list):
            names += [f"{name}.{i}" for i, v in enumerate(value) if isinstance(v, int | float)]
    return names
