"""How labels are written, and which of them mean yes and no."""

import unicodedata
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

import msgspec

from stream_svm.data.classes import MAX_CLASSES, MAX_LABEL_LENGTH, Label

from ..errors import UserError
from ..terminal import listed, quoted

WORDS = dict.fromkeys(("1", "true", "t", "yes", "y", "positive", "pos", "accept"), True)
WORDS |= dict.fromkeys(("0", "-1", "false", "f", "no", "n", "negative", "neg", "reject"), False)
_ABSENT = ("", "nan", "null", "n/a")
_STRAY_SHARE = 0.005
_LEAST_OF_A_CLASS, _LEAST_SHARE_OF_A_CLASS = 10, 0.02  # beside yes and no, either is enough


def spelling(value: Any) -> str:
    """Return one spelling for all ways to write a label, or "" if there is none.

    >>> [spelling(value) for value in (1.0, " +1", "1.0", True, ["Ｓpam."], None)]
    ['1', '1', '1', 'true', 'spam', '']
    """
    value = _unwrapped(value)
    if isinstance(value, list | dict):
        return quoted(value)
    text = "" if value is None else unicodedata.normalize("NFKC", str(value)).strip().casefold()
    text = text.rstrip(".") or text
    if text in _ABSENT:
        return ""
    try:
        return f"{float(text.replace(',', '.')) + 0.0:.15g}"
    except ValueError:
        return text


def written(value: Any) -> Label | None:
    """Return a label in the user's own words, or None if the value cannot be a class.

    >>> [written(value) for value in (" Spam", ["a"], 2.0, '[{"q": {"a": false, "b": true}}]', 0.5)]
    ['Spam', 'a', 2, 'b', None]
    """
    value = _unwrapped(value)
    if type(value) is str:
        return value.strip() if spelling(value) and len(value) <= MAX_LABEL_LENGTH else None
    if type(value) in (bool, int, float) and value % 1 == 0 and abs(value) < 2**63:
        return value if type(value) is bool else int(value)
    return None


def _unwrapped(value: Any) -> Any:
    """Take the one answer out of a multiple choice, or out of a form that a cell holds as JSON."""
    if isinstance(value, str) and value.startswith(("[", "{")) and len(value) <= MAX_LABEL_LENGTH:
        with suppress(msgspec.DecodeError, RecursionError):
            value = msgspec.json.decode(value)
        while isinstance(value, list | dict) and value:
            parts = list(value.values()) if isinstance(value, dict) else value
            if isinstance(value, dict) and len(parts) > 1 and set(map(type, parts)) == {bool}:
                parts = [name for name, is_ticked in value.items() if is_ticked]
            if len(parts) != 1:
                break
            value = parts[0]
    if isinstance(value, list) and len(value) <= 1:
        return value[0] if value else None
    return value


def beyond_yes_and_no(counts: Counter[str], taught: Collection[str] = ()) -> list[str]:
    """Return the values that mean neither. 0 beside -1 is one, unless it was taught or is usual."""
    numbers = [no for no in ("0", "-1") if no in counts or no in taught]
    numbers.sort(key=lambda no: (no not in taught, -counts[no]))
    return [text for text in counts if text not in WORDS or text in numbers[1:]]


def are_classes(counts: Collection[int], total: int) -> bool:
    """Say whether the values that mean neither yes nor no come too often to be slips."""
    least = min(_LEAST_OF_A_CLASS, _LEAST_SHARE_OF_A_CLASS * total)
    return any(count >= least for count in counts) or 2 * sum(counts) > total


def tallied(counts: Counter[str]) -> str:
    return listed([f"{text} ({count:,})" for text, count in counts.most_common()])


@dataclass(frozen=True)
class Answers:
    """If only one side is named, the other is everything else but the strays."""

    positive: tuple[str, ...]
    negative: tuple[str, ...]
    strays: tuple[str, ...]

    @property
    def are_named(self) -> bool:
        """Whether the options reduce all labels to yes and no."""
        return bool(self.positive or self.negative)

    def meaning(self, value: Any) -> bool | None:
        return self._chosen(spelling(value)) if self.are_named else WORDS.get(spelling(value))

    def _chosen(self, text: str) -> bool | None:
        if not text:
            return None
        for names in (_spells, covers):  # so that --negative '*' leaves --positive alone
            if names(text, self.positive) or names(text, self.negative):
                return names(text, self.positive)
        if text in self.strays or (self.positive and self.negative):
            return None
        return not self.positive

    def check(self, counts: Counter[str], where: str) -> tuple[str, ...]:
        """Refuse a file whose labels cannot be read as the options say; else return its strays."""
        values = tallied(counts)
        found = f"{where} has {len(counts):,} label value{'s' * (len(counts) > 1)}: {values}."
        remedy = "Say which mean yes and no with --positive VALUE and --negative VALUE."
        named = self.positive + self.negative
        if not named:
            others = beyond_yes_and_no(counts)
            if len(counts) > MAX_CLASSES:
                limit = f"A model has at most {MAX_CLASSES} classes"
                raise UserError(f"{found} {limit}: check --label. Or reduce them to two. {remedy}")
            if not others and len(counts) > len({WORDS[text] for text in counts}):
                raise UserError(f"{found} {remedy} If each is a class, list them with --classes.")
            return () if are_classes([counts[t] for t in others], counts.total()) else tuple(others)
        for flag, side in (("--positive", self.positive), ("--negative", self.negative)):
            if side and len(counts) > 1 and not any(covers(text, side) for text in counts):
                raise UserError(f"{found} None is {flag} {listed(side)}. {remedy}")
        rest = [text for text, _ in counts.most_common() if not covers(text, named)]
        rare = max(1, _STRAY_SHARE * counts.total())
        return tuple(text for text in rest[1:] if counts[text] <= rare)


def _spells(text: str, values: tuple[str, ...]) -> bool:
    return text in map(spelling, values)


def covers(text: str, values: tuple[str, ...]) -> bool:
    """Whether a value spells the text, or is a glob or a comma-separated list that holds it."""
    parts = (spelling(part) for value in values for part in value.split(","))
    return _spells(text, values) or any(fnmatchcase(text, part) for part in parts)
