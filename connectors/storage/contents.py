"""Everything that a checkpoint holds. It is saved in one piece, so its parts always agree."""

import json
import time
from dataclasses import dataclass, field
from typing import Any

import msgspec
import numpy as np

from stream_svm._native.arrays import Array
from stream_svm.learner import Learner

from ..feed.batch import Vocabulary
from ..formats.catalog import Catalog
from ..formats.schema import Schema
from ..formats.search.join import Join
from . import migrations

VERSION = 2
_PLAIN = ("cursor", "rejected", "rejects_bytes", "exported", "last_label_time", "saved_time")


@dataclass
class State:
    learner: Learner
    schema: Schema = field(default_factory=Schema)
    join: Join | None = None  # searches that still wait for clicks
    catalog: Catalog = field(default_factory=Catalog)
    cursor: dict[str, Any] = field(default_factory=dict)  # where each file and partition resumes
    vocabulary: Vocabulary = field(default_factory=Vocabulary)
    rejected: dict[str, int] = field(default_factory=dict)  # by reason
    rejects_bytes: int = 0  # the length of the rejects file
    exported: int = 0  # the votes on items that the latest export has given
    last_label_time: float | None = None
    saved_time: float | None = None

    @property
    def classes_said(self) -> int:
        """How many classes have had a label."""
        return sum(map(bool, self.learner.class_labels))

    def to_arrays(self) -> dict[str, Array]:
        plain = {name: getattr(self, name) for name in _PLAIN}
        plain |= {"version": VERSION, "schema": msgspec.to_builtins(self.schema)}
        plain["vocabulary"] = msgspec.to_builtins(self.vocabulary)
        return self.learner.to_arrays() | {
            "service": np.frombuffer(json.dumps(plain).encode(), np.uint8),
            "join": np.frombuffer(b"" if self.join is None else self.join.to_bytes(), np.uint8),
            "catalog": np.frombuffer(self.catalog.to_bytes(), np.uint8),
        }

    @classmethod
    def from_arrays(cls, arrays: dict[str, Array]) -> State:
        """Raises ValueError if another version of stream-svm wrote them."""
        plain, join = json.loads(arrays.pop("service").tobytes()), arrays.pop("join").tobytes()
        if plain["version"] == 1:
            plain = migrations.from_version_1(plain, join, arrays)
        elif plain["version"] != VERSION:
            raise ValueError(f"its format is version {plain['version']}, and ours is {VERSION}")
        vocabulary = msgspec.convert(plain["vocabulary"], Vocabulary)
        catalog = Catalog(arrays.pop("catalog").tobytes())
        return cls(
            catalog=catalog,
            vocabulary=vocabulary,
            learner=Learner.from_arrays(arrays, clock=time.perf_counter),
            schema=msgspec.convert(plain["schema"], Schema),
            join=Join(vocabulary, catalog, join) if join else None,
            **{name: plain[name] for name in _PLAIN},
        )
