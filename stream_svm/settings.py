"""What a user may set, and the range of each setting."""

import math
import numbers
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

ClassWeight = str | Mapping[Any, float] | None


@dataclass(frozen=True)
class Settings:
    """The keywords of `StreamSVM`, which documents them."""

    C: float | None = None
    epsilon: float | None = None
    window: int = 100_000
    resolve_every: int | None = None
    half_life: float | None = None
    class_weight: ClassWeight = "auto"
    max_teachers: int = 100_000
    quarantine: bool = True
    seed: int = 0

    def __post_init__(self) -> None:
        for name, least in ("window", 1), ("max_teachers", 1), ("seed", 0), ("resolve_every", 1):
            value = getattr(self, name)
            whole = isinstance(value, numbers.Integral) and _is_at_least(value, least)
            unset = value is None and name == "resolve_every"
            self._require(name, f"a whole number from {least}", whole or unset)
        for name, value in ("epsilon", self.epsilon), ("half_life", self.half_life):
            self._require(name, "0 or more", value is None or _is_at_least(value, 0))
        self._require("C", "a number above 0", self.C is None or _is_positive(self.C))
        self._require("quarantine", "True or False", self.quarantine in (True, False))
        weights = '"auto", "balanced", None, or weights above 0 such as {False: 1, True: 5}'
        self._require("class_weight", weights, _is_class_weight(self.class_weight))

    def _require(self, name: str, wanted: str, holds: bool) -> None:
        if not holds:
            raise ValueError(f"{name} must be {wanted}, not {getattr(self, name)!r}.")

    def to_plain(self) -> dict[str, Any]:
        """Return what JSON can hold, whose keys cannot be numbers."""
        weights: Any = self.class_weight
        if isinstance(weights, Mapping):
            weights = list(map(list, weights.items()))
        return vars(self) | {"class_weight": weights}

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> Settings:
        values: Any = {k: dict(v) if isinstance(v, list) else v for k, v in plain.items()}
        return cls(**values)

    @property
    def review_interval(self) -> int:
        """The most labels between reviews. Each label is reviewed before it leaves the window."""
        return min(self.window, self.resolve_every or self.window)

    def slack(self, largest: float) -> float:
        """Return ε, given the largest r_t among the teachers.

        Honest teachers with topics of their own differ in their share of support vectors by far
        more than chance, and a budget that binds on them ruins the model. So where trust does
        the work, the default leaves even the largest teacher half its labels to spare.
        """
        if self.epsilon is not None:
            return float(self.epsilon)
        return max(2.0, largest / 2) if self.quarantine else 0.5

    @property
    def memory(self) -> float:
        """The half-life of the anchor, in labels."""
        return 4 * self.window if self.half_life is None else self.half_life

    def memory_after(self, labels: int) -> float:
        """Return the share of the anchor that is left after so many labels."""
        return 0.5 ** (labels / self.memory) if self.memory else 0.0


def _is_at_least(value: Any, least: int) -> bool:
    return isinstance(value, numbers.Real) and float(value) >= least


def _is_positive(value: Any) -> bool:
    return _is_at_least(value, 0) and 0 < value < math.inf


def _is_class_weight(value: object) -> bool:
    if isinstance(value, Mapping):
        return all(
            isinstance(label, str | numbers.Integral) and _is_positive(weight)
            for label, weight in value.items()
        )
    return value in ("auto", "balanced", None)
