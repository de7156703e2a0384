"""Read a table's rows by column."""

import functools
from collections.abc import Sequence
from typing import Any

from stream_svm.data.distinct import each_once
from stream_svm.data.flatten import Fault, Faults

from ...feed.records import INVALID_UTF8, MAX_RECORD_BYTES, TOO_LARGE, Chunk, is_utf8
from ...spreadsheets import csv_rows
from ...terminal import quoted
from ..fields import (
    Fields,
    falls_back_on_text,
    feature_name,
    is_named,
    item_is_text,
    plain_category,
    plain_id,
    purpose_of,
)
from ..schema import Schema
from .layout import Layout, TableChunk, split_rows

Column = Sequence[str]


class TableReader:
    def __init__(self, schema: Schema, layout: Layout) -> None:
        self._layout, self._ignore = layout, schema.ignore
        self._number = functools.partial(schema.number, mark=layout.decimal_mark)
        self._category = functools.partial(plain_category, schema=schema)
        self._names = [schema.hashed_name(feature_name(name)) for name in layout.header]
        self.positions = _positions_by_use(schema, layout.header, self._names)
        used = [position for positions in self.positions.values() for position in positions]
        self.needed_cells = max(used, default=-1) + 1

    def read(self, chunk: Chunk) -> Fields:
        assert isinstance(chunk, TableChunk)
        faults = _unreadable(chunk.payloads)
        columns = self.columns(chunk.rows, faults)
        count = len(chunk.rows)

        def only(use: str, default: str | None = None) -> Sequence[Any]:
            found = self.positions[use]
            return each_once(plain_id, columns[found[0]]) if found else [default] * count

        texts = [columns[position] for position in self.positions["text"]]
        return Fields(
            teachers=only("teacher", self._layout.teacher),
            answers=only("label"),
            features=self._features(columns, faults) or [None] * count,
            texts=list(map("\n".join, zip(*texts, strict=True))) or [None] * count,
            items=only("item") if self.positions["item"] else None,
            known=only("gold") if self.positions["gold"] else None,
            faults=faults,
        )

    def redact(self, payload: bytes) -> bytes:
        header = self._layout.header
        rows, _ = split_rows(payload.splitlines(keepends=True), self._layout, final=True)
        if [len(row) for row in rows] != [len(header)]:
            return b""
        cells = zip(header, rows[0], strict=True)
        row = ["" if is_named(name, self._ignore) else cell for name, cell in cells]
        return csv_rows([row], self._layout.separator).encode()

    def columns(self, rows: list[list[str]], faults: Faults) -> list[Column]:
        """Transpose the rows. One that does not fit, or has a fault, becomes empty cells."""
        width = len(self._layout.header)
        if faults or set(map(len, rows)) != {width}:
            for index, row in enumerate(rows):
                # Mechanical Turk leaves off the last cells, which are empty and unused.
                if len(row) < self.needed_cells or "".join(row[width:]).strip():
                    detail = f"the row has {len(row)} cells and the header {width}; mind its quotes"
                    faults.setdefault(index, Fault("bad_row", detail))
            padding = [""] * width
            rows = [
                padding if index in faults else (row + padding)[:width]
                for index, row in enumerate(rows)
            ]
        return list(zip(*rows, strict=True)) or [()] * width

    def _features(self, columns: list[Column], faults: Faults) -> list[Any]:
        values: dict[str, Sequence[Any]] = {}
        for position in self.positions["number"]:
            values[self._names[position]] = self._numbers(position, columns[position], faults)
        for position in self.positions["category"]:
            values[self._names[position]] = each_once(self._category, columns[position])
        names = sorted(values)  # so that the order of the columns changes nothing
        rows = zip(*(values[name] for name in names), strict=True)
        return [dict(zip(names, row)) for row in rows]  # noqa: B905 (the keyword costs a third)

    def _numbers(self, position: int, cells: Column, faults: Faults) -> list[Any]:
        numbers: list[float | None] = []
        remaining = map(float if self._layout.decimal_mark == "." else self._number, cells)
        while len(numbers) < len(cells):
            try:
                numbers.extend(remaining)  # keeps what it had when a cell is not plain
            except ValueError:
                numbers.append(self._odd_number(position, cells, len(numbers), faults))
        return numbers

    def _odd_number(self, position: int, cells: Column, index: int, faults: Faults) -> float | None:
        try:
            return self._number(cells[index])
        except ValueError:
            name = quoted(self._layout.header[position])
            detail = f"{name} holds {quoted(cells[index])}, which is no number; mend or empty it"
            faults.setdefault(index, Fault("bad_number", detail))
            return None


def _positions_by_use(
    schema: Schema, header: Sequence[str], names: list[str]
) -> dict[str, list[int]]:
    kinds = {schema.hashed_name(name): kind for name, kind in schema.kinds.items()}
    uses = ("teacher", "label", "item", "gold", "text", "number", "category")
    positions: dict[str, list[int]] = {use: [] for use in uses}
    exact = set(header)
    for position in sorted(range(len(header)), key=names.__getitem__):
        purpose = purpose_of(header[position], schema, exact)
        use = kinds.get(names[position]) if purpose in ("feature", "other") else purpose
        if use in positions:
            positions[use].append(position)
        if use == "item" and item_is_text(header[position], schema):
            positions["text"].append(position)
    if not positions["text"] and falls_back_on_text(schema):
        positions["text"] = [i for i, name in enumerate(header) if name.lower() == "text"]
    return positions


def _unreadable(payloads: Sequence[bytes | None]) -> Faults:
    faults = {}
    for index, payload in enumerate(payloads):
        if payload and len(payload) > MAX_RECORD_BYTES:
            faults[index] = TOO_LARGE
        elif payload and not payload.isascii() and not is_utf8(payload):
            faults[index] = INVALID_UTF8
    return faults
