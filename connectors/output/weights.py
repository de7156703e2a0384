"""The model's named numeric weights, in the forms that people and search engines take."""

import hashlib
import json
from dataclasses import dataclass
from typing import Any

import numpy as np

from stream_svm.data.classes import Classes
from stream_svm.learner import Learner

from ..errors import UserError
from ..formats.schema import Schema
from ..formats.search.features import POSITION_FEATURES
from ..spreadsheets import csv_rows
from ..terminal import listed, printable
from .predictions import in_words
from .tables import as_table

_WHOLE = 0.98  # of the scores' variance. The rest would swap only results that nearly tie
_HEADROOM = 10  # times the range of a feature's recent values


@dataclass(frozen=True)
class Weights:
    weights: dict[str, float]  # log-odds per raw unit, largest in size first
    intercept: float
    share: float  # of the variance of the model's scores
    origins: dict[str, float]  # from which features must be counted, lest their terms be negative

    @property
    def is_partial(self) -> bool:
        return self.share < _WHOLE

    def as_table(self) -> str:
        rows = [*self.weights.items(), ("(intercept)", self.intercept)]
        cells = ([f"{weight:+.6g}", printable(name)] for name, weight in rows)
        return as_table(["weight", "feature"], cells, words=["feature"])

    def as_csv(self) -> str:
        rows = [[name, repr(weight)] for name, weight in self.weights.items()]
        return csv_rows([["feature", "weight"], *rows], ",").removesuffix("\r\n")

    def as_json(self) -> str:
        return json.dumps(
            {"weights": self.weights, "intercept": self.intercept, "share_of_model": self.share}
        )

    def as_opensearch(self) -> str:
        """The intercept is left out, since it changes no ranking.

        Lucene refuses a negative score, and the plugin never replaces a model of the same name.
        """
        model: dict[str, Any] = {"type": "model/linear", "definition": json.dumps(self.weights)}
        if self.origins:
            model["feature_normalizers"] = {
                name: {"standard": {"mean": origin, "standard_deviation": 1}}
                for name, origin in self.origins.items()
            }
        name = f"stream-svm-{hashlib.sha256(json.dumps(model).encode()).hexdigest()[:10]}"
        return json.dumps({"model": {"name": name, "model": model}}, indent=2)


def named_weights(
    learner: Learner, schema: Schema, numeric_names: list[str], label: str | None
) -> Weights:
    if not numeric_names:
        raise UserError(
            "This model has no named numeric features: it learned only from words, categories or "
            "crosses, which are hashed. Score with `stream-svm predict` or POST /predict instead."
        )
    spelling = {schema.hashed_name(name): name for name in schema.kinds}
    names = [spelling.get(name, name) for name in numeric_names]
    model, rows = (
        learner.model.of_class(_class_number(learner.classes, label)),
        learner.recent_rows(),
    )
    weights, (least, most) = model.raw_weights(numeric_names), model.ranges(numeric_names, rows)
    origins = _HEADROOM * (most - least) * np.where(weights < 0, 1.0, -1.0 * (least < 0))
    # Position takes no part in ranking, so leaving it out loses nothing.
    unranked = POSITION_FEATURES if schema.is_search_log else ()
    return Weights(
        dict(sorted(zip(names, weights.tolist(), strict=True), key=lambda pair: -abs(pair[1]))),
        model.intercept(numeric_names),
        model.share_of(numeric_names, rows, besides=unranked),
        {name: origin for name, origin in zip(names, origins.tolist(), strict=True) if origin},
    )


def _class_number(classes: Classes, label: str | None) -> int:
    names = list(map(in_words, classes.shown))
    if label is None and classes.is_yes_no:
        return 1
    for c, name in enumerate(names):
        if label and name.casefold() == label.casefold():
            return c
    raise UserError(f"Name one of the classes with --class: {listed(names, 40)}.")
