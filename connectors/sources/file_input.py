"""One input file: its format, and its records in chunks."""

import codecs
import io
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import compress
from pathlib import Path

import msgspec

from ..feed import Chunk, UserError
from ..formats.columns import TableReader
from ..formats.parsing import PARSE_ERRORS, parse_all
from ..formats.reasons import MAX_RECORD_BYTES
from ..formats.schema import Format, Schema
from ..formats.tables import Layout, TableChunk, find_layout, split_rows
from ..formats.ubi import looks_like_ubi
from ..terminal import say
from .file_lines import CHUNK_BYTES, Lines

_BY_SUFFIX: dict[str, Format] = {".csv": "csv", ".tsv": "csv", ".tab": "csv"}
_BY_SUFFIX |= {".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "jsonl"}
_HEAD_BYTES = 2**18
_ARRAY_START = re.compile(rb"\s*\[\s*\{")


class InputFile:
    """`copies` owns the temporary files that a pipe or a JSON array may need."""

    def __init__(self, path: str, schema: Schema, copies: ExitStack, *, twice: bool) -> None:
        """`twice` promises that even a pipe can be read more than once."""
        self.name = "standard input" if path == "-" else path
        self.origin = f"{self.name} line"
        self.path = None if path == "-" else _existing(path)
        self.resumable = self.path is not None and self.path.is_file()
        self.schema = schema
        self._contents = self.path
        self.format = _format_by_name(path, schema)
        self.live = not (self.resumable or twice or self.format == "csv")
        if not self.resumable and not self.live:
            with self._open_raw() as pipe:
                self._replace_contents(pipe, copies)
        self.head = b"" if self.live else self._read_head()
        self.layout: Layout | None = None
        if self.format == "csv":
            self.layout = find_layout(self.head, schema, self.name)
        elif not self.live:
            self._look_at_json(copies)
        self.size = self._contents.stat().st_size if self._contents else 0

    @contextmanager
    def open(self) -> Iterator[Lines]:
        with self._open_raw() as raw:
            yield Lines(raw, self.name, live=self.live)

    def all_chunks(self, *, growing: bool = False, size: int = CHUNK_BYTES) -> Iterator[Chunk]:
        with self.open() as lines:
            yield from self.chunks(lines, growing=growing, size=size)

    def chunks(self, lines: Lines, *, growing: bool, size: int = CHUNK_BYTES) -> Iterator[Chunk]:
        """Yield the records from `lines.place` on, moving it past each chunk before the yield.

        A `growing` file's last line is left if it looks half written. A quiet pipe yields empty
        chunks, so that the caller can do other things.
        """
        wanted = size
        while (data := lines.peek(wanted)) or not lines.is_rest(data):
            rest = lines.is_rest(data)
            raw = data.splitlines(keepends=True)
            if raw and lines.place.offset == 0:
                raw[0] = raw[0].removeprefix(codecs.BOM_UTF8)
            first = lines.place.lines + 1
            if rest and growing and self._is_half_written(raw[-1]):
                if len(raw) == 1:
                    return
                data, rest = data[: -len(raw.pop())], False
            chunk, used = self._chunk(raw, first, final=rest or len(data) > MAX_RECORD_BYTES)
            if raw and not used:  # a quoted cell runs on past this chunk
                if wanted <= MAX_RECORD_BYTES and not lines.is_rest(lines.peek(wanted)):
                    wanted *= 2
                    continue
                chunk, used = self._chunk(raw, first, final=True)
            data = data[: len(data) - sum(map(len, raw[used:]))]
            lines.take(data, used - (bool(data) and not data.endswith((b"\n", b"\r"))))
            wanted = size
            yield chunk

    def warn_of_unread_end(self, lines: Lines) -> None:
        if lines.peek():
            say(
                f"{self.origin} {lines.place.lines + 1:,} looks half written, so it waits for the "
                "next run. If it is complete, end it with a line break."
            )

    def _chunk(self, raw: list[bytes], first: int, *, final: bool) -> tuple[Chunk, int]:
        """Return the records that are not blank, and how many lines they used up."""
        if self.layout is not None:
            return _table_chunk(self.origin, self.layout, raw, first, final=final)
        filled = [not line.isspace() for line in raw]
        positions = list(compress(range(first, first + len(raw)), filled))
        return Chunk(self.origin, positions, list(compress(raw, filled))), len(raw)

    def _is_half_written(self, line: bytes) -> bool:
        if line.endswith((b"\n", b"\r")) or line.isspace() or len(line) > MAX_RECORD_BYTES:
            return False
        if self.layout is None:
            return line.lstrip().startswith((b"{", b"[")) and not _is_json(line)
        reader = TableReader(self.schema, self.layout)
        rows, _ = split_rows([line], self.layout.separator, final=False)
        if not rows or len(rows[0]) < reader.needed_cells:
            return not line.count(b'"') % 2 or not rows  # else it ends a cell of several lines
        return reader.positions["label"] == [len(rows[0]) - 1] and not rows[0][-1]

    def _look_at_json(self, copies: ExitStack) -> None:
        lines = self.head.splitlines()
        if _ARRAY_START.match(self.head) and (len(lines) == 1 or not _is_json(lines[0])):
            self._unpack_array(copies)
        records, _ = parse_all(msgspec.json.decode, self.head.splitlines()[:20], None)
        firsts = [value[0] if type(value) is list and value else value for value in records]
        may_guess = not (self.schema.format_given or self.schema.label != "label")
        if may_guess and any(type(first) is dict and looks_like_ubi(first) for first in firsts):
            self.format = "ubi"

    def _unpack_array(self, copies: ExitStack) -> None:
        """Read a file that is one JSON array as one line per element."""
        with self.open() as lines:
            body = lines.read_rest().removeprefix(codecs.BOM_UTF8)
        try:
            elements = msgspec.json.decode(body, type=list[msgspec.Raw])
        except PARSE_ERRORS:
            return  # so it is lines after all, of which the first is bad
        unpacked = b"".join(msgspec.json.format(bytes(raw), indent=-1) + b"\n" for raw in elements)
        self._replace_contents(io.BytesIO(unpacked), copies)
        self.origin, self.head = f"{self.name} record", self._read_head()

    def _replace_contents(self, source: io.BufferedIOBase, copies: ExitStack) -> None:
        self._contents = Path(copies.enter_context(tempfile.TemporaryDirectory())) / "input"
        with self._contents.open("wb") as copy:
            shutil.copyfileobj(source, copy)

    def _open_raw(self) -> io.BufferedReader:
        if self._contents is None:
            return open(sys.stdin.fileno(), "rb", closefd=False)
        return self._contents.open("rb")

    def _read_head(self) -> bytes:
        with self.open() as lines:
            return lines.peek(_HEAD_BYTES)[: 4 * _HEAD_BYTES].removeprefix(codecs.BOM_UTF8)


def _existing(path: str) -> Path:
    if Path(path).is_dir():
        raise UserError(f"{path} is a folder. Name the files in it, such as {path}/*.jsonl.")
    if not Path(path).exists():
        raise UserError(f"{path} does not exist. Name a file, or - for standard input.")
    return Path(path)


def _format_by_name(path: str, schema: Schema) -> Format:
    if schema.format_given or schema.format == "ubi":
        return schema.format
    return _BY_SUFFIX.get(Path(path.lower().removesuffix(".gz")).suffix, schema.format)


def _is_json(line: bytes) -> bool:
    return not parse_all(msgspec.json.Decoder(msgspec.Raw).decode, [line], msgspec.Raw())[1]


def _table_chunk(
    origin: str, layout: Layout, raw: list[bytes], first: int, *, final: bool
) -> tuple[TableChunk, int]:
    above = min(max(layout.header_end - first + 1, 0), len(raw))
    raw, first = raw[above:], first + above
    rows, ends = split_rows(raw, layout.separator, final=final)
    starts = [0, *ends][:-1]
    used = ends[-1] if ends else 0
    if len(rows) < used:
        raw = [b"".join(raw[start:end]) for start, end in zip(starts, ends, strict=True)]
    header = list(layout.header)  # repeated wherever files were joined end to end
    filled = [row != header and bool("".join(row).strip()) for row in rows]
    positions = [first + start for start in compress(starts, filled)]
    payloads: list[bytes | None] = list(compress(raw, filled))
    return TableChunk(
        origin, positions, payloads, layout, list(compress(rows, filled))
    ), above + used
