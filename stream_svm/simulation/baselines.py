"""What the default learner is compared with."""

import math
from typing import Any

import numpy as np

from ..estimator import StreamSVM
from .data import Dataset
from .feeds import Feed

PLAIN: dict[str, Any] = {"quarantine": False, "epsilon": math.inf, "half_life": 0}


def fit(feed: Feed, rows: Any = slice(None), **settings: Any) -> StreamSVM:
    """Return a model that has learned the feed, or some rows of it, and re-solved."""
    model = StreamSVM(**settings)
    model.learn_many(feed.data.X[rows], feed.y[rows], teacher=np.array(feed.ids)[rows])
    model.resolve()
    return model


def oracle(feed: Feed) -> StreamSVM:
    """Return the plain SVM of the honest labels alone."""
    return fit(feed, feed.honest, **PLAIN)


def error(model: StreamSVM, test: Dataset) -> float:
    return float((model.predict_many(test.X) != test.y).mean())
