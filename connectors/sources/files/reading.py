"""Read one file from its mark, in its own order or mixed."""

from collections.abc import Generator, Iterator
from contextlib import ExitStack
from dataclasses import replace

import numpy as np
from msgspec import structs

from ...disk import writing_temporary_files
from ...feed.batch import Batch, Decoder
from ...terminal import say
from .fingerprints import unpack_lines
from .input import InputFile
from .lines import LINE_ENDS, Lines
from .marks import Mark, Marks
from .mixing import Mixer

Batches = Generator[Batch | None]  # None: a pipe has nothing yet


class FileReading:
    def __init__(self, file: InputFile, decoder: Decoder, mixed: bool, marks: Marks) -> None:
        self.file, self.decoder = file, decoder
        self.share_done = 0.0
        self._marks, self._mixed = marks, mixed
        self._key, self.mark = "", Mark("")

    def resume(self) -> None:
        if self.file.resumable:
            self._key, self.mark = self._marks.find(self.file)

    def batches(self) -> Batches:
        if self.mark.mixed:  # a mixed order depends on all its labels, so finish with the same
            yield from self._mix(again=True)
        if (tail := self.mark.tail) and self._tail_goes_on():
            say(f"{self.file.origin} {tail.line:,} was half written, so it is learned anew.")
            yield self._at(self.mark.before_tail(), Batch(retracts=tail.tag))
        if self._mixed or self.mark.learned != self.mark.read:
            yield from self._mix(again=False)
        else:
            yield from self._in_file_order()

    def _tail_goes_on(self) -> bool:
        with self.file.open() as lines:
            lines.skip_to(self.mark.read)
            return lines.peek(1)[:1] not in (b"", *LINE_ENDS)

    def _in_file_order(self) -> Iterator[Batch | None]:
        with self.file.open() as lines:
            lines.skip_to(self.mark.learned)
            for mark, batch in self._decoded(lines):
                if batch is None:
                    yield None
                    continue
                time = (batch.events.time if batch.events else None) or mark.time
                self.share_done = self._share_read(lines)
                yield self._at(structs.replace(mark, learned=mark.read, time=time), batch)

    def _mix(self, *, again: bool) -> Iterator[Batch]:
        with writing_temporary_files(), ExitStack() as files:
            mixer = Mixer(self.file.origin, files)
            lines = files.enter_context(self.file.open())
            lines.skip_to(self.mark.learned)
            if again:
                lines.stop_at(self.mark.read.offset)
            yield from self._gather(lines, mixer)
            for labels in mixer.mixed(skip=self.mark.mixed):
                mark = structs.replace(self.mark, mixed=self.mark.mixed + labels.rows.count)
                self.share_done = (1 + mark.mixed / mixer.count) / 2
                yield self._at(mark, Batch(labels, exported=self.mark.mixed))
        yield self._at(structs.replace(self.mark, learned=self.mark.read, mixed=0), Batch())

    def _gather(self, lines: Lines, mixer: Mixer) -> Iterator[Batch]:
        """Hand the labels to the mixer, and yield the rejects that no earlier run has counted."""
        counted = self.mark.read
        for mark, batch in self._decoded(lines):
            assert batch is not None
            if batch.labels:
                mixer.add(batch.labels)
            rejects = [reject for reject in batch.rejects if reject.position > counted.lines]
            if lines.place.offset <= counted.offset:
                mark, rejects = self.mark, []
            self.share_done = self._share_read(lines) / 2
            yield self._at(mark, replace(batch, labels=None, rejects=rejects))

    def _decoded(self, lines: Lines) -> Iterator[tuple[Mark, Batch | None]]:
        """Yield each chunk's batch, with the mark once it is read. None: a pipe has nothing yet."""
        start, known = lines.place, self.mark.learned_to_line
        mended = unpack_lines(self.mark.except_lines)
        for chunk in self.file.chunks(lines, growing=self.file.resumable):
            if self.file.live and not chunk.payloads:
                yield self.mark, None
                continue
            new = (
                chunk.only([n > known or n in mended for n in chunk.positions]) if known else chunk
            )
            batch = self.decoder.decode(new)
            rejected = [reject.position for reject in batch.rejects if batch.events is None]
            yield self.mark.after(chunk, rejected, start, lines.place, self.file), batch
            start = lines.place
        self.file.warn_of_unread_end(lines)

    def _at(self, mark: Mark, batch: Batch) -> Batch:
        self.mark = mark
        if not self._key:
            return batch
        if mark.tail and batch.labels and batch.labels.notes:
            tags = np.equal(batch.labels.notes.positions, mark.tail.line) * np.int32(mark.tail.tag)
            batch = replace(batch, labels=batch.labels._replace(tags=tags))
        return replace(batch, cursor=self._marks.cursor(self._key, mark))

    def _share_read(self, lines: Lines) -> float:
        return 0.0 if self.file.live else min(1.0, lines.raw_offset() / max(1, self.file.size))
