"""One input file: its records, in chunks."""

import codecs
import io
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import compress
from pathlib import Path
from typing import BinaryIO, Literal

from ...disk import writing_temporary_files
from ...errors import UserError
from ...feed.records import MAX_RECORD_BYTES, Chunk
from ...terminal import say
from .lines import CHUNK_BYTES, LINE_ENDS, Lines

_HEAD_BYTES = 2**18
_KNOWN_BY_BYTES = 4096  # and its header: so much of its start tells a file from others

# What follows some lines: more of the file, nothing unless the file grows, or nothing at all.
type Ending = Literal["more", "growing", "end"]


class Framing:
    """How lines make records: here one each. A format gives its files a subclass."""

    # Whether a record that lacks its line break may be cut short, and yet look whole.
    hides_cuts = False

    def split(
        self, origin: str, lines: list[bytes], first: int, ending: Ending
    ) -> tuple[Chunk, int]:
        """Return the records that are not blank, and how many lines they used up."""
        filled = [not line.isspace() for line in lines]
        positions = list(compress(range(first, first + len(lines)), filled))
        return Chunk(origin, positions, list(compress(lines, filled))), len(lines)

    def holds_back_last(self, chunk: Chunk) -> bool:
        """Whether the last record, which lacks its line break, must wait or come on its own."""
        return False


class InputFile:
    """`copies` owns its temporary files. With `keep`, even a pipe can be read more than once."""

    def __init__(self, path: str, copies: ExitStack, *, keep: bool) -> None:
        self.name = "standard input" if path == "-" else path
        self.origin = f"{self.name} line"
        self.path = None if path == "-" else _existing(path)
        self.resumable = self.path is not None and self.path.is_file()
        self.live = not (self.resumable or keep)
        self.framing, self.head = Framing(), b""
        self.contents, self._copies = self.path, copies
        if keep and not self.resumable:
            with self._open_raw() as pipe, self._copy() as copy:
                shutil.copyfileobj(pipe, copy)
            self.contents = Path(copy.name)
        self._look()

    def frame(self, framing: Framing, header_size: int = 0) -> None:
        """Say how lines make records. From now on `head` is only what tells it from other files."""
        self.framing, self.head = framing, self.head[: _KNOWN_BY_BYTES + 2 * header_size]

    def rewrite(
        self, convert: Callable[[Iterable[bytes], BinaryIO], bool], noun: str = "record"
    ) -> None:
        """Read what `convert` writes, a record to a line, if it returns True."""
        with self.open() as lines, self._copy() as copy:
            is_converted = convert(lines.blocks(), copy)
        if is_converted:
            self.contents, self.origin = Path(copy.name), f"{self.name} {noun}"
            self._look()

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
            rest, overlong = lines.is_rest(data), len(data) > MAX_RECORD_BYTES
            may_grow = rest and growing and not overlong
            raw, first = data.splitlines(keepends=True), lines.place.lines + 1
            if raw and lines.place.offset == 0:
                raw[0] = raw[0].removeprefix(codecs.BOM_UTF8)
            final = (rest and not may_grow) or wanted > MAX_RECORD_BYTES or overlong
            ending: Ending = "end" if final else "growing" if may_grow else "more"
            chunk, used = self.framing.split(self.origin, raw, first, ending)
            is_open = may_grow and used == len(raw) and is_unended(chunk)
            if is_open and self.framing.holds_back_last(chunk):
                before = raw[: chunk.positions[-1] - first]
                chunk, used = self.framing.split(self.origin, before, first, "end")
            if raw and not used:
                if rest:
                    return
                wanted *= 2  # a quoted cell runs on past this chunk
                continue
            data = data[: len(data) - sum(map(len, raw[used:]))]
            lines.take(data, used - (bool(data) and not data.endswith(LINE_ENDS)))
            wanted = size
            yield chunk

    def warn_of_unread_end(self, lines: Lines) -> None:
        if lines.peek():
            say(
                f"{self.origin} {lines.place.lines + 1:,} looks half written, so it waits for the "
                "next run. If it is complete, close its quotes and end it with a line break."
            )

    @contextmanager
    def _copy(self) -> Iterator[BinaryIO]:
        with writing_temporary_files():
            folder = self._copies.enter_context(tempfile.TemporaryDirectory())
            with (Path(folder) / "input").open("wb") as copy:
                yield copy

    def _open_raw(self) -> io.BufferedReader:
        if self.contents is None:
            return open(sys.stdin.fileno(), "rb", closefd=False)
        return self.contents.open("rb")

    def _look(self) -> None:
        if not self.live:
            with self.open() as lines:
                self.head = lines.peek(_HEAD_BYTES)[: 4 * _HEAD_BYTES]
        self.blank = not self.head.strip()
        self.size = self.contents.stat().st_size if self.contents else 0


def is_unended(chunk: Chunk) -> bool:
    """Whether the chunk's last record lacks its line break."""
    return bool(chunk.payloads) and not (chunk.payloads[-1] or b"").endswith(LINE_ENDS)


def _existing(path: str) -> Path:
    if Path(path).is_dir():
        raise UserError(f"{path} is a folder. Name the files in it, such as {path}/*.jsonl.")
    if not Path(path).exists():
        raise UserError(f"{path} does not exist. Name a file, or - for standard input.")
    return Path(path)
