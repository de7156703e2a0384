"""Find the header of a CSV or TSV file, and split its lines into rows of cells."""

import csv
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from ...errors import UserError
from ...feed.records import MAX_RECORD_BYTES, Chunk, is_utf8
from ..answers import WORDS, spelling
from ..numbers import DecimalMark
from ..roles import is_usual, recognise
from ..schema import Schema, folded, matches

_SEPARATORS = ",;\t|"
_LINES_SEARCHED = 60


@dataclass(frozen=True)
class Layout:
    separator: str
    header: tuple[str, ...] = ()
    header_end: int = 0  # lines up to and including the header
    decimal_mark: DecimalMark = "."
    teacher: str | None = None  # of all its rows, if no column names one
    label_at: int | None = None  # the label's column, if it has one
    answers: frozenset[str] = frozenset()  # the labels of the first rows, and those of the options

    def fits(self, row: list[str]) -> bool:
        """Whether cells look like a whole row, as a line from inside a cell would not."""
        if len(row) != len(self.header):
            return False
        if self.label_at is None:
            return True
        return (answer := spelling(row[self.label_at])) in self.answers or answer in WORDS

    def ends_in_cut_label(self, row: list[str]) -> bool:
        """Whether a row's last cell is only the start of a label."""
        if self.label_at != len(row) - 1 or spelling(row[-1]) in self.answers:
            return False
        longer = self.answers if spelling(row[-1]) in WORDS else {*self.answers, *WORDS}
        return any(answer.startswith(row[-1].strip().lower()) for answer in longer)


@dataclass(frozen=True)
class TableChunk(Chunk):
    rows: list[list[str]]


def find_layout(head: bytes, schema: Schema, name: str) -> Layout:
    """Take as the header the row that holds most of the expected names and fits the rows below."""
    if head.startswith((b"\xff\xfe", b"\xfe\xff", b"\xd0\xcf\x11\xe0")):
        raise UserError(f'{name} is not UTF-8 text. Save it as "CSV UTF-8".')
    lines = head.splitlines(keepends=True)[:_LINES_SEARCHED]
    expected = [schema.teacher, schema.label, *schema.text, *schema.feature]
    expected = [pattern for pattern in expected if pattern.strip("*")]
    known = set(map(folded, schema.kinds))
    candidates = []
    for separator in _SEPARATORS:
        rows, ends = split_rows(lines, Layout(separator), final=True)
        widths = Counter(map(len, rows))
        for row, end in zip(rows, ends, strict=True):
            header = tuple(cell.strip() for cell in row)
            names = {folded(cell) for cell in header if cell}
            found = sum(
                cell in known or matches(cell, expected) or is_usual(cell) for cell in names
            )
            fits = widths[len(row)]
            merit = (found, found > 0 or len(names) > 1, 2 * len(names) > len(row), fits, -end)
            candidates.append((merit, Layout(separator, header, end)))
    layout = max(candidates, key=lambda pair: pair[0], default=((), Layout(",")))[1]
    if not is_utf8(b"".join(lines[layout.header_end - 1 : layout.header_end])):
        raise UserError(f'The header of {name} is not UTF-8 text. Save it as "CSV UTF-8".')
    if schema.columns and tuple(map(folded, layout.header)) != tuple(map(folded, schema.columns)):
        layout = _without_header(lines, schema.columns, name)
    with suppress(UserError):  # the survey says what is unclear
        schema = recognise(schema, layout.header, name)
    return _with_answers(layout, lines[layout.header_end :], schema)


def _without_header(lines: list[bytes], columns: tuple[str, ...], name: str) -> Layout:
    """Return the layout whose separator most often gives so many cells."""
    rows = {each: split_rows(lines, Layout(each), final=True)[0] for each in _SEPARATORS}
    fits = {each: [len(row) for row in rows[each]].count(len(columns)) for each in rows}
    separator = max(fits, key=fits.__getitem__)
    if lines and not fits[separator]:
        raise UserError(f"--columns names {len(columns)}, but no row of {name} has so many cells.")
    return Layout(separator, columns)


def _with_answers(layout: Layout, lines: list[bytes], schema: Schema) -> Layout:
    at = next((i for i, name in enumerate(layout.header) if matches(name, [schema.label])), None)
    if at is None:
        return layout
    rows, _ = split_rows(lines, Layout(layout.separator), final=True)
    seen = [row[at] for row in rows[:-1] if len(row) == len(layout.header)]  # the last may be cut
    answers = set(map(spelling, (*seen, *schema.positive, *schema.negative))) - {""}
    return replace(layout, label_at=at, answers=frozenset(answers))


def split_rows(
    lines: Sequence[bytes], layout: Layout, *, final: bool
) -> tuple[list[list[str]], list[int]]:
    """Return the rows, and how many lines are used up after each.

    Unless `final`, a last row whose quotes are still open is left for the next call.
    """
    csv.field_size_limit(2 * MAX_RECORD_BYTES)
    texts = [line.decode(errors="surrogateescape") for line in lines]
    rows: list[list[str]] = []
    ends: list[int] = []
    done = 0
    while (start := done) < len(texts):
        rest = map(texts.__getitem__, range(start, len(texts)))
        reader = csv.reader(rest, delimiter=layout.separator, skipinitialspace=True, strict=True)
        try:
            for row in reader:
                end = start + reader.line_num
                if end > done + 1 and _are_rows(texts[done:end], layout):
                    raise csv.Error("two stray quotes")
                rows.append(row)
                ends.append(done := end)
        except csv.Error as error:
            if "end of data" in str(error) and not final:
                break
            rows.append(_split_loosely(texts[done], layout))
            ends.append(done := done + 1)
    return rows, ends


def _are_rows(texts: list[str], layout: Layout) -> bool:
    """Whether lines that a pair of quotes joins into one row are each a row by themselves."""
    texts = [text for text in texts[:_LINES_SEARCHED] if not text.isspace()]
    # With no label to go by, a few lines of prose may hold the right number of commas by chance.
    is_plain = layout.label_at is not None or layout.separator == "\t"
    if len(layout.header) < 2 or len(texts) < (2 if is_plain else 5):
        return False
    fitting = sum(
        layout.fits(_split_loosely(text, layout)) for text in texts if layout.separator in text
    )
    return 3 * fitting > 2 * len(texts)


def _split_loosely(text: str, layout: Layout) -> list[str]:
    """Read one line with a stray quote, so that it cannot swallow the rows below it."""
    text = text.rstrip("\r\n")
    plain = text.split(layout.separator)
    if len(plain) == len(layout.header) or len(text) > MAX_RECORD_BYTES:
        return plain
    return next(csv.reader([text], delimiter=layout.separator, skipinitialspace=True))
