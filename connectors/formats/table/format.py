"""The format of tables, whose quoted cells may span several lines."""

import codecs
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain, compress
from pathlib import Path
from typing import Any, BinaryIO

import msgspec
from msgspec import structs

from ...errors import UserError
from ...feed.batch import Decoder, Vocabulary
from ...feed.records import Chunk
from ...sources.files.input import Ending, Framing, InputFile
from ...spreadsheets import csv_rows
from ..catalog import Catalog
from ..decoder import LabelDecoder, LabelScorer
from ..encoder import Encoder
from ..protocol import Annotated, Format, Scorer, Survey
from ..schema import Schema
from ..survey import EXPORT, describe_order
from .columns import TableReader
from .containers import container_of, write_as_csv
from .layout import Layout, TableChunk, find_layout, split_rows
from .survey import fit_table, survey_table
from .wide import teacher_columns, write_long

_MAX_CELLS = 2**22


class Table(Format):
    suffixes = ".csv", ".tsv", ".tab", ".xlsx", ".parquet"
    is_table = True

    @classmethod
    def recognises(cls, head: bytes, schema: Schema) -> bool:
        return container_of(head) is not None

    def open(self, file: InputFile, schema: Schema) -> None:
        if (container := container_of(file.head)) and (path := file.contents):
            file.rewrite(lambda _, out: write_as_csv(container.read(path, file.name), out), "row")
            self.container = container
        self._layout = find_layout(file.head.removeprefix(codecs.BOM_UTF8), schema, file.name)
        self._name_teacher(file, schema)
        file.frame(TableFraming(self._layout, schema), len("".join(self._layout.header)))

    def unfold(self, file: InputFile, schema: Schema) -> None:
        layout = self._layout
        if teachers := teacher_columns(layout, schema, file.name):
            file.rewrite(
                lambda _, out: write_long(file.all_chunks(), layout, schema, teachers, out)
            )
            self.open(file, structs.replace(schema, columns=()))

    def _name_teacher(self, file: InputFile, schema: Schema) -> None:
        stem = Path(file.name.removesuffix(".gz")).stem
        self._layout = replace(self._layout, teacher=stem if schema.teacher_is_file else None)

    def survey(self, file: InputFile, schema: Schema, *, strict: bool) -> Survey:
        fields = self.describe(schema)
        if not file.blank:
            chunks = file.all_chunks(growing=True)
            schema, mark, fields = survey_table(
                schema, self._layout, chunks, file.name, strict=strict
            )
            self._layout = replace(self._layout, decimal_mark=mark)
            self._name_teacher(file, schema)
            file.framing = TableFraming(self._layout, schema)
        why_mixed = None if schema.order == "file" else EXPORT
        return Survey(schema, bool(why_mixed), describe_order(why_mixed) + fields)

    def fit(self, file: InputFile, schema: Schema, *, labelled: bool) -> Schema:
        if not file.blank:
            schema, mark = fit_table(
                schema, self._layout, file.all_chunks(), file.name, labelled=labelled
            )
            self._layout = replace(self._layout, decimal_mark=mark)
        return schema

    def decoder(self, schema: Schema, encoder: Encoder) -> Decoder:
        return LabelDecoder(TableReader(schema, self._layout), schema, encoder)

    def scorer(self, schema: Schema, taught: Vocabulary, catalog: Catalog) -> Scorer:
        return LabelScorer(TableReader(schema, self._layout), schema, taught)

    @property
    def columns(self) -> Sequence[str]:
        return self._layout.header

    def annotate(self, added: Sequence[str], parts: Iterable[Annotated], out: BinaryIO) -> None:
        header, rows = [*self.columns, *added], (self._rows(*part[:2]) for part in parts)
        if self.container:
            return self.container.write(header, chain.from_iterable(rows), out)
        for part in chain([[header]] if self.columns else [], rows):
            texts = [[*map(self._cell, row)] for row in part]
            out.write(csv_rows(texts, self._layout.separator).encode())

    def _rows(self, chunk: Chunk, added: Sequence[msgspec.Struct]) -> list[list[Any]]:
        """Cells past the header's width go last, so that the new ones stay under their headings."""
        assert isinstance(chunk, TableChunk)
        width, padding = len(self.columns), [""] * len(self.columns)
        return [
            [*(row + padding)[:width], *structs.astuple(more), *row[width:]]
            for row, more in zip(chunk.rows, added, strict=True)
        ]

    def _cell(self, value: Any) -> str:
        if type(value) is str:
            return value
        if type(value) is float:
            return f"{value:f}".replace(".", self._layout.decimal_mark)
        return "" if value is None else str(value).lower()


@dataclass(frozen=True)
class TableFraming(Framing):
    layout: Layout
    schema: Schema
    hides_cuts = True

    def split(
        self, origin: str, lines: list[bytes], first: int, ending: Ending
    ) -> tuple[Chunk, int]:
        chunk, used = _table_chunk(origin, self.layout, lines, first, final=ending == "end")
        if ending == "growing":
            # Whole rows after an open quote show that it is a slip, and no cell being written.
            unclosed, _ = _table_chunk(origin, self.layout, lines[used:], first + used, final=True)
            if any(map(self.layout.fits, unclosed.rows[1:])):
                return _table_chunk(origin, self.layout, lines, first, final=True)
        return chunk, used

    def holds_back_last(self, chunk: Chunk) -> bool:
        assert isinstance(chunk, TableChunk)
        row = chunk.rows[-1]
        is_short = len(row) < TableReader(self.schema, self.layout).needed_cells
        return len(chunk.rows) > 1 or is_short or self.layout.ends_in_cut_label(row)


def _table_chunk(
    origin: str, layout: Layout, raw: list[bytes], first: int, *, final: bool
) -> tuple[TableChunk, int]:
    above = min(max(layout.header_end - first + 1, 0), len(raw))
    raw, first = raw[above:], first + above
    rows, ends = split_rows(raw, layout, final=final)
    # Short rows are filled out to the header's width, so a small file could fill the memory.
    if len(rows) * len(layout.header) > max(_MAX_CELLS, 2 * sum(map(len, raw))):
        raise UserError(
            f"From {origin} {first:,} on, the rows are far shorter than the header's "
            f"{len(layout.header):,} columns. Check the header and the separator."
        )
    starts = [0, *ends][:-1]
    used = ends[-1] if ends else 0
    if len(rows) < used:
        raw = [b"".join(raw[start:end]) for start, end in zip(starts, ends, strict=True)]
    header = list(layout.header)  # repeated wherever files were joined end to end
    filled = [row != header and bool("".join(row).strip()) for row in rows]
    positions = [first + start for start in compress(starts, filled)]
    payloads: list[bytes | None] = list(compress(raw, filled))
    return TableChunk(origin, positions, payloads, list(compress(rows, filled))), above + used
