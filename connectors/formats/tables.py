"""Find the header of a CSV or TSV file, and split its lines into rows of cells."""

import csv
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from ..feed import Chunk, UserError
from .numbers import DecimalMark
from .platforms import PLATFORMS
from .reasons import MAX_RECORD_BYTES
from .schema import Schema, folded, matches

_SEPARATORS = ",;\t|"
_LINES_SEARCHED = 60
_WELL_KNOWN = ("text", *(pattern for platform in PLATFORMS for pattern in platform))


@dataclass(frozen=True)
class Layout:
    separator: str
    header: tuple[str, ...]
    header_end: int  # lines up to and including the header
    decimal_mark: DecimalMark = "."


@dataclass(frozen=True)
class TableChunk(Chunk):
    layout: Layout
    rows: list[list[str]]


def find_layout(head: bytes, schema: Schema, name: str) -> Layout:
    """Take as the header the row that holds most of the expected names and fits the rows below."""
    if head.startswith((b"\xff\xfe", b"\xfe\xff", b"PK\x03\x04")):
        raise UserError(f'{name} is not UTF-8 text. Save it as "CSV UTF-8".')
    lines = head.splitlines(keepends=True)[:_LINES_SEARCHED]
    expected = [schema.teacher, schema.label, *schema.text, *schema.feature, *_WELL_KNOWN]
    expected = [pattern for pattern in expected if pattern.strip("*")]
    known = set(map(folded, schema.kinds))
    candidates = []
    for separator in _SEPARATORS:
        rows, ends = split_rows(lines, separator, final=True)
        for row, end in zip(rows, ends, strict=True):
            header = tuple(cell.strip() for cell in row)
            names = {folded(cell) for cell in header if cell}
            found = sum(cell in known or matches(cell, expected) for cell in names)
            fits = sum(len(other) == len(row) for other in rows)
            merit = (found, found > 0 or len(names) > 1, 2 * len(names) > len(row), fits, -end)
            candidates.append((merit, Layout(separator, header, end)))
    return max(candidates, key=lambda pair: pair[0], default=((), Layout(",", (), 0)))[1]


def split_rows(
    lines: Sequence[bytes], separator: str, *, final: bool
) -> tuple[list[list[str]], list[int]]:
    """Return the rows, and how many lines are used up after each.

    Unless `final`, a last row whose quotes are still open is left for the next call.
    """
    csv.field_size_limit(2 * MAX_RECORD_BYTES)
    texts = [line.decode(errors="surrogateescape") for line in lines]
    rows: list[list[str]] = []
    ends: list[int] = []
    while (start := ends[-1] if ends else 0) < len(texts):
        reader = csv.reader(
            islice(texts, start, None), delimiter=separator, skipinitialspace=True, strict=True
        )
        try:
            for row in reader:
                rows.append(row)
                ends.append(start + reader.line_num)
        except csv.Error as error:
            if "end of data" in str(error) and not final:
                break
            bad = ends[-1] if ends else 0
            rows.append(_split_loosely(texts[bad], separator, len(rows[-1]) if rows else 0))
            ends.append(bad + 1)
    return rows, ends


def _split_loosely(text: str, separator: str, width: int) -> list[str]:
    """Read one line with a stray quote, so that it cannot swallow the rows below it."""
    text = text.rstrip("\r\n")
    plain = text.split(separator)
    if len(plain) == width or len(text) > MAX_RECORD_BYTES:
        return plain
    return next(csv.reader([text], delimiter=separator, skipinitialspace=True))
