"""Read JSON records, in the native format or under the user's own field names."""

import functools
from collections.abc import Sequence
from typing import Any

import msgspec

from stream_svm.data.flatten import Fault, Faults

from ...feed.records import TOO_DEEP, Chunk
from ...terminal import quoted
from ..fields import (
    Fields,
    falls_back_on_text,
    feature_name,
    is_named,
    item_is_text,
    plain_category,
    purpose_of,
)
from ..schema import Schema
from .parsing import by_path, decode_object, parse_all, redact

_CACHED_PATHS = 100_000


class Record(msgspec.Struct, gc=False):
    """The native format. `gold` is used only if --gold names it."""

    teacher: Any = None
    label: Any = None
    features: dict[str, Any] | None = None
    text: str | None = None
    item: Any = None
    gold: Any = None


decode_record = msgspec.json.Decoder(Record).decode


class RecordReader:
    def __init__(self, schema: Schema) -> None:
        self._schema = schema
        self._kinds = {schema.hashed_name(name): kind for name, kind in schema.kinds.items()}
        self._own_names = schema.own_names
        self._native = not (schema.own_names or schema.ignore)
        self._native &= schema.item in (None, "item") and schema.gold in (None, "gold")
        self._falls_back_on_text = falls_back_on_text(schema)
        self._keeps_features = not _reaches_into_features(schema)
        self._use_of = functools.lru_cache(_CACHED_PATHS)(self._find_use)

    def read(self, chunk: Chunk) -> Fields:
        if self._native:
            records, faults = parse_all(decode_record, chunk.payloads, Record())
        else:
            records, faults = self._rename_all(chunk.payloads)
        items = [record.item for record in records]
        return Fields(
            teachers=[record.teacher for record in records],
            answers=[record.label for record in records],
            features=[record.features for record in records],
            texts=[record.text for record in records],
            items=items if items.count(None) < len(items) else None,
            known=[record.gold for record in records] if self._schema.gold else None,
            faults=faults,
        )

    def redact(self, payload: bytes) -> bytes:
        return redact(payload, lambda path: is_named(path, self._schema.ignore))

    def _rename_all(self, payloads: Sequence[bytes | None]) -> tuple[list[Record], Faults]:
        objects, faults = parse_all(decode_object, payloads, {})
        records = [Record()] * len(objects)
        for index, fields in enumerate(objects):
            try:
                records[index] = self._rename(fields)
            except Fault as fault:
                faults[index] = fault
            except RecursionError:
                faults[index] = TOO_DEEP
        return records, faults

    def _rename(self, fields: dict[str, Any]) -> Record:
        """Return the native record that says the same."""
        record = Record()
        has_features = type(fields.get("features")) is dict
        features = fields.pop("features") if has_features and self._keeps_features else {}
        texts = []
        others_count = self._own_names and not has_features
        for path, value in by_path(fields):
            use, name, is_other = self._use_of(path)
            if use == "unused" or value is None or (is_other and not others_count):
                continue
            if use == "as it is" or (use == "category" and type(value) is list):
                features[name] = value
            elif use == "number":
                features[name] = _number(path, value, self._schema)
            elif use == "category":
                features[name] = plain_category(str(value), self._schema)
            elif use == "text":
                texts.append(" ".join(map(str, value)) if type(value) is list else str(value))
            elif use == "item and text":
                record.item = value
                texts.append(str(value))
            else:
                setattr(record, use, value)
        record.features = features
        if not texts and self._falls_back_on_text and type(fields.get("text")) is str:
            texts.append(fields["text"])
        record.text = "\n".join(texts)
        return record

    def _find_use(self, path: str) -> tuple[str, str, bool]:
        """Return what becomes of a field, its name as a feature, and whether it is `other`."""
        purpose = purpose_of(path, self._schema)
        name = self._schema.hashed_name(feature_name(path))
        is_spare = purpose == "unused" and not is_named(path, self._schema.ignore)
        if path == "item" and is_spare and not self._schema.item:
            purpose = "item"
        if purpose == "item" and item_is_text(path, self._schema):
            return "item and text", name, False
        if purpose not in ("feature", "other"):
            return purpose, name, False
        closed = purpose == "other" and self._schema.tabular  # a table's columns are all known
        kind = self._kinds.get(name, "unused" if closed else "as it is")
        return "unused" if kind == "date" else kind, name, purpose == "other"


def _reaches_into_features(schema: Schema) -> bool:
    """Whether any option could choose or rename something inside a record's `features`."""
    fields = (schema.teacher, schema.label, schema.item or "", schema.gold or "")
    named_inside = any(name.lower().startswith(("features", "*")) for name in fields)
    return bool(named_inside or schema.tabular or schema.feature or schema.ignore or schema.text)


def _number(path: str, value: Any, schema: Schema) -> Any:
    try:
        return schema.number(value) if type(value) is str else value
    except ValueError:
        detail = f"{quoted(path)} holds {quoted(value)}, which is no number"
        raise Fault("bad_number", detail) from None
