"""Tables that are not text: Excel's workbooks, and Parquet. They are read by way of CSV."""

import csv
import io
import json
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress
from datetime import date, time
from itertools import batched, chain, islice
from pathlib import Path
from typing import Any, BinaryIO

from ...errors import UserError
from ...terminal import quoted, say
from ..protocol import Container

MAX_WORKBOOK_BYTES = 2**31  # unpacked. Excel's million rows of twenty cells take half of it
_ROWS_AT_A_TIME = 20_000

type Row = Sequence[Any]


class Workbook(Container):
    start = b"PK\x03\x04"

    def read(self, path: Path, name: str) -> Iterator[Row]:
        import openpyxl

        try:
            with zipfile.ZipFile(path) as archive:
                size = sum(part.file_size for part in archive.infolist())
            if size > MAX_WORKBOOK_BYTES:
                raise UserError(f"{name} unpacks to over 2 GiB. Save it as CSV or Parquet.")
            with (
                path.open("rb") as file,
                closing(openpyxl.load_workbook(file, True, data_only=True)) as book,
            ):
                sheet = max(book.worksheets, key=lambda sheet: sheet.max_row or 0)
                if len(book.worksheets) > 1:
                    say(f"{name} has several sheets. Reading the longest, {quoted(sheet.title)}.")
                yield from sheet.iter_rows(values_only=True)
        except (zipfile.BadZipFile, KeyError, ValueError, SyntaxError, OSError) as error:
            raise UserError(
                f"{name} is no whole .xlsx workbook ({error}). Save it again."
            ) from error

    def write(self, header: Sequence[str], rows: Iterable[Row], out: BinaryIO) -> None:
        import openpyxl
        from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

        def cell(value: Any) -> Any:
            if type(value) is not str or not value:
                return None if value == "" else value
            for number in int, float:
                with suppress(ValueError):
                    if str(number(value)) == value and len(value) < 16 and value[-1].isdigit():
                        return number(value)
            text = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub("\ufffd", value))
            text.data_type = "s"  # and never a formula
            return text

        book, packed = openpyxl.Workbook(write_only=True), io.BytesIO()
        sheet = book.create_sheet()
        for row in chain([header], rows):
            sheet.append(list(map(cell, row)))
        book.save(packed)
        out.write(packed.getbuffer())


class Parquet(Container):
    start = b"PAR1"

    def __init__(self) -> None:
        self._types: dict[str, Any] = {}

    def read(self, path: Path, name: str) -> Iterator[Row]:
        import pyarrow as pa
        from pyarrow import parquet

        try:
            with parquet.ParquetFile(path) as file:
                flat = file.schema_arrow.empty_table().flatten().schema
                self._types = {each.name: each.type for each in flat if not each.type.num_fields}
                yield flat.names
                for batch in file.iter_batches(_ROWS_AT_A_TIME):
                    columns = pa.table(batch).flatten().columns
                    yield from zip(*(column.to_pylist() for column in columns), strict=True)
        except (pa.ArrowException, OSError) as error:
            raise UserError(
                f"{name} is no whole Parquet file ({error}). Fetch it again."
            ) from error

    def write(self, header: Sequence[str], rows: Iterable[Row], out: BinaryIO) -> None:
        import pyarrow as pa
        from pyarrow import parquet

        types = {"probability": pa.float64(), "contradicted": pa.bool_(), "votes": pa.int64()}
        first = list(islice(rows := iter(rows), 1))
        types |= (
            {n: pa.bool_() for n, x in zip(header, *first, strict=False) if type(x) is bool}
            if first
            else {}
        )
        plain = {n: t for n, t in self._types.items() if _survives_as_text(t)} | types
        schema = pa.schema([(name, plain.get(name, pa.string())) for name in header])
        with parquet.ParquetWriter(out, schema) as writer:
            for part in batched(chain(first, rows), _ROWS_AT_A_TIME, strict=False):
                texts = (
                    [_text(cell) or None for cell in cells] for cells in zip(*part, strict=False)
                )
                columns = (pa.array(each, pa.string()) for each in texts)
                writer.write_table(pa.table([*columns][: len(header)], list(header)).cast(schema))


def _survives_as_text(kind: Any) -> bool:
    return str(kind).startswith(("int", "uint", "float", "double", "bool", "date32", "timestamp"))


def container_of(head: bytes) -> Container | None:
    return next((each() for each in (Workbook, Parquet) if head.startswith(each.start)), None)


def write_as_csv(rows: Iterable[Row], out: BinaryIO) -> bool:
    text = io.TextIOWrapper(out, "utf-8", "replace", newline="")
    csv.writer(text).writerows(map(_text, row) for row in rows)
    text.detach()
    return True


def _text(cell: Any) -> str:
    if type(cell) is str or cell is None:
        return cell or ""
    if isinstance(cell, bool | list | dict):
        return json.dumps(cell, default=str, ensure_ascii=False)
    if isinstance(cell, bytes):
        return cell.decode(errors="replace")
    return cell.isoformat() if isinstance(cell, date | time) else str(cell)
