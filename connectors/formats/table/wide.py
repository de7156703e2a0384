"""A wide table has a row for each item, and a column for each teacher."""

import csv
import io
from collections.abc import Iterable
from typing import BinaryIO

from ...feed.records import Chunk
from ..roles import recognise
from ..schema import Schema, is_field
from .layout import Layout, TableChunk


def teacher_columns(layout: Layout, schema: Schema, name: str) -> list[int]:
    """Return the columns of labels, if there are several and no other column names a teacher."""
    header = layout.header
    found = [i for i, column in enumerate(header) if is_field(column, schema.label, header)]
    if len(found) < 2 or not set(schema.label) & set("*?["):
        return []
    teacher = recognise(schema, header, name).teacher
    return [] if any(is_field(column, teacher) for column in header) else found


def write_long(
    chunks: Iterable[Chunk], layout: Layout, schema: Schema, teachers: list[int], out: BinaryIO
) -> bool:
    """Write a row for each label. Where no column names the items, their lines do."""
    header, width = layout.header, len(layout.header)
    others = sorted(set(range(width)) - set(teachers))
    item = recognise(schema, header, "The table").item
    is_numbered = not any(is_field(column, item) for column in header)
    text = io.TextIOWrapper(out, "utf-8", "surrogateescape", newline="")
    writer = csv.writer(text, delimiter=layout.separator)
    writer.writerow(
        [*["item"] * is_numbered, *(header[i] for i in others), "teacher", schema.label]
    )
    for chunk in chunks:
        assert isinstance(chunk, TableChunk)
        for line, row in zip(chunk.positions, chunk.rows, strict=True):
            cells = row + [""] * width
            shared = [*[f"line {line}"] * is_numbered, *(cells[i] for i in others)]
            votes = ((header[i], cells[i]) for i in teachers if cells[i].strip())
            writer.writerows([*shared, *vote, *row[width:]] for vote in votes)
    text.detach()
    return True
