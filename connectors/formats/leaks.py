"""A feature describes the item. This finds the fields that describe something else."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from stream_svm.data.distinct import each_once

from .answers import WORDS, spelling
from .fields import feature_name, purpose_of
from .schema import Schema

_LEAST = 20  # comparisons, below which a pattern may be chance
_ALWAYS, _MOSTLY, _OFTEN = 0.98, 0.8, 0.3  # agreement beyond chance, as Cohen's kappa
_NAMES_THE_TRUTH = re.compile(r"(?i)label|truth|true|gold|answer|correct|expected|target|class")

type Column = Sequence[str]


def without_leaks(schema: Schema, columns: Mapping[str, Column], rows: int) -> Schema:
    """`columns` hold a sample of a file's `rows`, with all those of the items that are in it."""
    purposes = {name: purpose_of(name, schema, columns) for name in columns}
    roles = {role: columns[name] for name, role in purposes.items()}
    teacher, item = roles.get("teacher", ()), roles.get("item", ())
    label, found = each_once(spelling, roles.get("label", ())), {}
    for name in (name for name in columns if purposes[name] in ("other", "feature")):
        cells = each_once(_plain, columns[name])
        if name.startswith("features.") or len(set(cells)) < 2:
            continue
        if _copies(name, each_once(spelling, cells), label):
            found[name] = "copies the answer"
        elif _follows(cells, teacher, default=0) > _ALWAYS:
            found[name] = "follows the teacher"
        elif _is_reference(cells, rows, schema.kinds.get(feature_name(name))):
            found[name] = "differs on every row"
        elif _follows(cells, item, default=1) < _MOSTLY:
            found[name] = "varies within an item"
    kinds = {name: kind for name, kind in schema.kinds.items() if name not in found}
    left_out = {schema.hashed_name(name): why for name, why in found.items()}
    return replace(schema, kinds=kinds, left_out=left_out)


def _plain(cell: str) -> str:
    return cell.strip().casefold()


def _follows(cells: Column, keys: Column, default: float) -> float:
    """Return how far two filled cells with one key agree, from 0 by chance to 1."""
    filled = [(key, cell) for key, cell in zip(keys, cells, strict=False) if key and cell]
    by_key, by_cell = Counter(key for key, _ in filled), Counter(cell for _, cell in filled)
    compared = _pairs(by_key)
    if compared < _LEAST or len(by_cell) < 2:
        return default
    chance = _pairs(by_cell) / (len(filled) * (len(filled) - 1) / 2)
    return (_pairs(Counter(filled)) / compared - chance) / (1 - chance)


def _pairs[T](counts: Counter[T]) -> float:
    return sum(count * (count - 1) for count in counts.values()) / 2


def _copies(name: str, cells: Column, label: Column) -> bool:
    """It is the answer in other words, or the true answer, with which answers go."""
    if len(label) < _LEAST:
        return False
    if min(_follows(cells, label, default=0), _follows(label, cells, default=0)) > _ALWAYS:
        return True
    values = set(cells) - {""}
    # Flags and small counts share their values with many labels, and are good features.
    is_plain = all(value in WORDS or value.isdigit() for value in values)
    if not _NAMES_THE_TRUTH.search(name) and (is_plain or not values <= set(label)):
        return False
    return len(values) <= len(set(label)) and _follows(label, cells, default=0) > _OFTEN**2


def _is_reference(cells: Column, rows: int, kind: str | None) -> bool:
    """Prose and measurements differ on every row too, but not as codes or row numbers do."""
    if len(cells) < _LEAST or len(set(cells)) < len(cells):
        return False
    if kind == "number" and all(cell.isdecimal() and len(cell) < 19 for cell in cells):
        return max(map(int, cells)) - min(map(int, cells)) < 1.1 * rows
    return kind == "category" and not any(" " in cell for cell in cells)
