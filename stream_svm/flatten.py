"""Any mapping of features as a flat dict of plain values, or the reason why it cannot be one."""

import math
import numbers
import reprlib
from collections.abc import Iterator, Mapping
from decimal import Decimal
from typing import Any

import numpy as np

from .rows import MAX_FEATURES, MAX_VALUE

MAX_DEPTH = 16


class Fault(ValueError):
    """Features that cannot be learned. `reason` is one of a few fixed words."""

    def __init__(self, reason: str, detail: str) -> None:
        super().__init__(reason, detail)
        self.reason, self.detail = reason, detail

    def __str__(self) -> str:
        return self.detail


def flatten(features: object) -> dict[str, float]:
    """Return numbers by name, or raise Fault.

    >>> flatten({"size": {"cm": 3}, "tags": ["new", "red"], "xy": [1, 2], "gone": None})
    {'size.cm': 3.0, 'tags=new': 1.0, 'tags=red': 1.0, 'xy.0': 1.0, 'xy.1': 2.0}
    """
    if not isinstance(features, Mapping):
        raise Fault("bad_feature", f"Features must be a dict, not {reprlib.repr(features)}.")
    flat: dict[str, float] = {}
    for key, value in features.items():
        for name, number in _leaves(str(key), value, depth=1):
            printable = name.encode(errors="backslashreplace").decode()
            flat[printable] = flat.get(printable, 0.0) + number
            if len(flat) > MAX_FEATURES:
                raise Fault("too_large", f"A record may have at most {MAX_FEATURES:,} features.")
    return flat


def _leaves(name: str, value: Any, depth: int) -> Iterator[tuple[str, float]]:
    if depth > MAX_DEPTH:
        raise Fault("too_deep", f"Features may be nested at most {MAX_DEPTH} deep.")
    if isinstance(value, str):
        if value:
            yield f"{name}={value}", 1.0
    elif isinstance(value, float | numbers.Real | np.bool_ | Decimal):
        yield name, _finite(name, value)
    elif isinstance(value, Mapping):
        for key, inner in value.items():
            yield from _leaves(f"{name}.{key}", inner, depth + 1)
    elif isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim):
        for position, inner in enumerate(value):
            inner_name = name if isinstance(inner, str) else f"{name}.{position}"
            yield from _leaves(inner_name, inner, depth + 1)
    elif value is not None and type(value).__name__ != "NAType":  # pandas is not a dependency
        raise Fault(
            "bad_feature",
            f"Feature {reprlib.repr(name)} is a {type(value).__name__}. "
            "Give a number, or a string for a category.",
        )


def _finite(name: str, value: Any) -> float:
    if not isinstance(value, int) and not math.isfinite(value):
        raise Fault(
            "not_finite",
            f"Feature {reprlib.repr(name)} is {value}. "
            "Give a finite number, or None if it is absent.",
        )
    return float(max(-MAX_VALUE, min(MAX_VALUE, value if isinstance(value, int) else float(value))))
