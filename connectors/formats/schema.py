"""How records are read: the user's options, and what the first files showed."""

import fnmatch
import functools
import re
from collections.abc import Iterable
from typing import Any, Literal

import msgspec
from msgspec.structs import replace

from ..errors import UserError
from . import DEFAULT_FORMAT, FORMATS, format_named
from .answers import Answers, spelling
from .numbers import DecimalMark, parse_number

Kind = Literal["number", "category", "text", "date"]


class Schema(msgspec.Struct, frozen=True, omit_defaults=True):
    """Remembered in the checkpoint. The defaults are the native record format."""

    format: str = DEFAULT_FORMAT  # of a source whose name and contents do not tell
    format_given: bool = False  # typed for this run, so it overrules them
    resumed: bool = False  # labels were learned before this run
    teacher: str = "teacher"
    label: str = "label"
    item: str | None = None
    gold: str | None = None
    columns: tuple[str, ...] = ()  # of a table that has no header
    classes: tuple[str, ...] = ()  # the only ones
    text: tuple[str, ...] = ()
    feature: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    positive: tuple[str, ...] = ()
    negative: tuple[str, ...] = ()
    order: Literal["auto", "file", "mixed"] = "auto"
    join_wait: float = 1800  # seconds that a search stays open after its last event
    # The rest is found by the survey of a file.
    tabular: bool = False  # the state began with a table, so letter case in names means nothing
    kinds: dict[str, Kind] = {}
    decimal_mark: DecimalMark | None = None  # for numbers that could be read either way
    placeholders: tuple[str, ...] = ()  # words that stand for no value in a column of numbers
    strays: tuple[str, ...] = ()  # labels too rare to be a class, or the rest of --positive
    has_classes: bool = False  # a file's labels were other than yes and no
    teacher_is_file: bool = False
    left_out: dict[str, str] = {}  # fields that describe no item, and why

    def __post_init__(self) -> None:
        if self.format not in FORMATS:
            raise ValueError(f"the format {self.format!r} is unknown")

    @property
    def is_search_log(self) -> bool:
        return format_named(self.format).is_search_log

    @property
    def own_names(self) -> bool:
        """Whether records are the user's own, in which any field may be a feature."""
        renamed = (self.teacher, self.label) != ("teacher", "label")
        return self.tabular or renamed or bool(self.feature) or self.text not in ((), ("text",))

    def hashed_name(self, name: str) -> str:
        """Return the name under which the model knows a feature."""
        return folded(name) if self.tabular else name

    def number(self, cell: str, mark: DecimalMark | None = None) -> float | None:
        """Read a cell of a numeric column, as `parse_number` does."""
        if self.placeholders and cell.strip().casefold() in self.placeholders:
            return None
        return parse_number(cell, mark or self.decimal_mark)

    @property
    def answers(self) -> Answers:
        return Answers(self.positive, self.negative, self.strays)

    def allows(self, label: str) -> bool:
        """Whether a spelling may be a class."""
        return label in map(spelling, self.classes) if self.classes else label not in self.strays


def folded(name: str) -> str:
    """Return the one spelling of "Worker ID" and "worker_id"."""
    return name.strip().lower().replace(" ", "_")


def is_field(name: str, pattern: str | None, names: Iterable[str] = ()) -> bool:
    """Whether a field is the one that an option names. One of `names` may be it to the letter."""
    return pattern is not None and (
        name == pattern if pattern in names else matches(name, [pattern])
    )


def matches(name: str, patterns: Iterable[str]) -> bool:
    """Whether a field is named by one of the patterns, or lies inside a field that is."""
    return bool(_expression(tuple(patterns)).match(folded(name)))


@functools.lru_cache(256)
def _expression(patterns: tuple[str, ...]) -> re.Pattern[str]:
    options = (rf"{re.escape(p)}(\.|\Z)|{fnmatch.translate(p)}" for p in map(folded, patterns))
    return re.compile("|".join(options) or "(?!)")


def merge_schema(given: dict[str, Any], remembered: Schema | None) -> Schema:
    """Apply the options of this run, refusing any that would change what was learned."""
    this_run = {"format_given": "format" in given, "resumed": remembered is not None}
    merged = replace(remembered or Schema(), **given, **this_run)
    if both := set(merged.positive) & set(merged.negative):
        raise UserError(f"{min(both)!r} is both --positive and --negative. Choose one.")
    if merged.classes and merged.answers.are_named:
        raise UserError("Give either --classes, or --positive and --negative.")
    if remembered is None:
        return merged
    for name in given:
        if _contradicts(name, merged, remembered):
            raise UserError(
                f"This state was learned with {_typed(name, remembered)}, and "
                f"{_typed(name, merged)} would mix two meanings in one model. "
                f"Leave --{name} out, or use a new --state folder."
            )
    return merged


def _contradicts(name: str, new: Schema, old: Schema) -> bool:
    if name in ("order", "join_wait", "gold", "columns", "classes"):
        return False
    if name == "format":
        return new.is_search_log != old.is_search_log
    if name in ("positive", "negative"):  # more values may be named, but none may change sides
        before, wanted = old.answers, name == "positive"
        values = set(getattr(new, name)) - set(old.strays) - {"*"}
        return not old.is_search_log and any(before.meaning(v) is (not wanted) for v in values)
    return _values(name, new) != _values(name, old)


def _values(name: str, schema: Schema) -> list[str]:
    value = getattr(schema, name) or ()
    return [value.removeprefix("features.")] if isinstance(value, str) else sorted(value)


def _typed(name: str, schema: Schema) -> str:
    return " ".join(f"--{name} {value}" for value in _values(name, schema)) or f"no --{name}"
