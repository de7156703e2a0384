"""What each field of a record is for, and the columns that every format is read into."""

import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, Literal, Protocol

import msgspec

from stream_svm.data.flatten import Faults
from stream_svm.window.recent import MAX_EXCERPT

from ..feed.records import Chunk
from .schema import Schema, is_field, matches

Purpose = Literal["teacher", "label", "item", "gold", "text", "feature", "other", "unused"]

_ROLES: tuple[Purpose, ...] = "teacher", "label", "item", "gold"
MAX_PATH = 1000  # of a field that options are matched against

# Never features unless named: they give the answer away, or say nothing about the item.
_BOOKKEEPING = (
    *("teacher", "label", "item", "gold", "gold_*", "golden*", "ground_truth", "true_label"),
    *("", "id", "index", "unnamed: *", "_*", "timestamp", "annotation_id", "lead_time"),
    *("date", "*_date", "*_at", "probability", "teacher_status", "contradicted"),
    "best_label",
)
_FEATURES_SHOWN = 8  # about as many as fit
_encode = msgspec.json.Encoder().encode


@dataclass
class Fields:
    """One entry per record, bad records included."""

    teachers: Sequence[Any]
    answers: Sequence[Any]
    features: Sequence[dict[str, Any] | None]
    texts: Sequence[str | None]
    items: Sequence[Any] | None
    known: Sequence[Any] | None
    faults: Faults = field(default_factory=dict)


class FieldReader(Protocol):
    """What a format whose records are labels must do."""

    def read(self, chunk: Chunk) -> Fields: ...

    def redact(self, payload: bytes) -> bytes:
        """Take out what --ignore names. If the record is too broken to find that in, keep none."""


def feature_name(path: str) -> str:
    """A feature has the same name in a column as inside a record's `features`."""
    return path.removeprefix("features.")


def is_named(path: str, patterns: Sequence[str]) -> bool:
    return matches(path, patterns) or matches(feature_name(path), patterns)


def plain_id(cell: str) -> str:
    """Undo what saving does to an id: one empty cell makes pandas write 17 as 17.0."""
    text = cell.strip()
    return text[:-2] if text.endswith(".0") and text[:-2].isdigit() else text


def plain_category(cell: str, schema: Schema) -> str:
    """People type the cells of a table, so there "Red." and "red" are one category."""
    text = plain_id(cell)
    if not schema.tabular:
        return text
    return unicodedata.normalize("NFKC", text).casefold().rstrip(".") or text


def purpose_of(path: str, schema: Schema, beside: Collection[str] = ()) -> Purpose:
    """`other` is a field that no option names: a feature, unless the record has `features`."""
    for purpose in _ROLES:
        if is_field(path, getattr(schema, purpose), beside):
            return purpose
    if is_named(path, schema.ignore) or schema.hashed_name(path) in schema.left_out:
        return "unused"
    if is_named(path, schema.text):
        return "text"
    if schema.feature and not is_named(path, schema.feature):
        return "unused"
    if path.lower() == "text" and not schema.text:
        return "text"
    if schema.feature or path.startswith("features."):
        return "feature"
    return "other" if not matches(path, _BOOKKEEPING) else "unused"


def item_is_text(path: str, schema: Schema) -> bool:
    """Whether `--item` and `--text` name one field, as in an export without item ids."""
    return matches(path, schema.text or ["text"])


def falls_back_on_text(schema: Schema) -> bool:
    """Whether a field called `text` stands in for the user's own, where those are absent."""
    knows_words = bool(schema.text) or "text" in schema.kinds.values()
    return knows_words and not matches("text", schema.ignore)


def excerpt(text: str | None, features: dict[str, Any] | None) -> bytes:
    """Return the start of what a label was learned from. Its text says the most."""
    if text or not features:
        return (text or "")[:MAX_EXCERPT].encode()
    if len(features) > _FEATURES_SHOWN:
        features = dict(islice(features.items(), _FEATURES_SHOWN))
    return _encode(features)[:MAX_EXCERPT]
