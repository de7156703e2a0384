"""The format of JSON records: one to a line, or all in one array."""

import codecs
import functools
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, BinaryIO, ClassVar

import msgspec

from stream_svm.data.flatten import Faults

from ...errors import UserError
from ...feed.batch import Decoder, Vocabulary
from ...feed.records import Chunk
from ...sources.files.input import Framing, InputFile
from ..catalog import Catalog
from ..decoder import LabelDecoder
from ..encoder import Encoder
from ..protocol import Annotated, Format, Scorer, Survey
from ..schema import Schema
from ..survey import EXPORT, describe_order
from .arrays import unpack_array
from .label_studio import is_task, write_annotations
from .parsing import decode_object, is_json, parse_all
from .records import RecordReader
from .scorer import RecordScorer
from .survey import plainly_sorted_by, survey_records

_START = re.compile(rb'\s*(\[\s*)?\{\s*"')
_SAMPLE_BYTES = 2**16
_FIRST_RECORDS = 20


class JsonLines(Format):
    suffixes: ClassVar[tuple[str, ...]] = ".jsonl", ".ndjson", ".json"

    @classmethod
    def recognises(cls, head: bytes, schema: Schema) -> bool:
        return bool(_START.match(head))

    def open(self, file: InputFile, schema: Schema) -> None:
        head = file.head.removeprefix(codecs.BOM_UTF8)
        if _may_be_array(head):
            file.rewrite(functools.partial(_unpack, head.strip().splitlines(), file.name))
        file.frame(_JsonFraming())

    def unfold(self, file: InputFile, schema: Schema) -> None:
        first = None if file.live else next(_small_chunk_first(file), None)
        records, _ = parse_all(decode_object, first.payloads[:1] if first else [], {})
        if any(map(is_task, records)) and schema.label.split(".")[0] != "annotations":
            file.rewrite(lambda _, out: write_annotations(file.all_chunks(), out))
            file.frame(_JsonFraming())

    def survey(self, file: InputFile, schema: Schema, *, strict: bool) -> Survey:
        fields = self.describe(schema)
        if not file.blank:
            schema, fields = survey_records(
                schema, _small_chunk_first(file), file.name, strict=strict
            )
        why_mixed = _why_mixed(file, schema)
        return Survey(schema, bool(why_mixed), describe_order(why_mixed) + fields)

    def decoder(self, schema: Schema, encoder: Encoder) -> Decoder:
        return LabelDecoder(RecordReader(schema), schema, encoder)

    def scorer(self, schema: Schema, taught: Vocabulary, catalog: Catalog) -> Scorer:
        return RecordScorer(schema, taught)

    def annotate(self, added: Sequence[str], parts: Iterable[Annotated], out: BinaryIO) -> None:
        out.writelines(self._annotated(*part) for part in parts)

    def _annotated(self, chunk: Chunk, added: Sequence[msgspec.Struct], unread: Faults) -> bytes:
        """Add to each record's own bytes, so that its other fields stay exactly as they were."""
        records = [(payload or b"").strip() for payload in chunk.payloads]
        for index, fault in unread.items():
            record = records[index][:1000].decode(errors="replace")
            records[index] = msgspec.json.encode({"record": record, "error": fault.reason})
        extras = msgspec.json.Encoder().encode_lines(added).splitlines(keepends=True)
        openings = (record[record.index(b"{") : -1].rstrip() for record in records)
        return b"".join(
            [
                extra if opening == b"{" else b"%b,%b" % (opening, extra[1:])
                for opening, extra in zip(openings, extras, strict=True)
            ]
        )


class _JsonFraming(Framing):
    def holds_back_last(self, chunk: Chunk) -> bool:
        last = chunk.payloads[-1] or b""
        return last.lstrip().startswith((b"{", b"[")) and not is_json(last)


def first_records(head: bytes) -> list[dict[str, Any]]:
    """Return the first few objects of a file that starts so."""
    unpacked = io.BytesIO()
    if _may_be_array(head):
        unpack_array([head], unpacked)
    lines = [
        *unpacked.getvalue().splitlines()[:_FIRST_RECORDS],
        *head.splitlines()[:_FIRST_RECORDS],
    ]
    values, _ = parse_all(msgspec.json.decode, lines, None)
    firsts = (value[0] if type(value) is list and value else value for value in values)
    return [first for first in firsts if type(first) is dict]


def _may_be_array(head: bytes) -> bool:
    if not head.lstrip().startswith(b"["):
        return False
    lines = head.strip().splitlines()
    return len(lines) == 1 or not is_json(lines[0])


def _unpack(first_lines: list[bytes], name: str, blocks: Iterable[bytes], out: BinaryIO) -> bool:
    outcome = unpack_array(blocks, out)
    is_meant = first_lines[0].strip() == b"[" or not any(map(is_json, first_lines[1:2]))
    if outcome == "cut" and is_meant:
        raise UserError(
            f"{name} begins a JSON array that never ends. Fetch it again, or wait until it is "
            "written."
        )
    return outcome == "whole"


def _why_mixed(file: InputFile, schema: Schema) -> str | None:
    if file.live or schema.order == "file":
        return None
    if schema.order == "mixed" or schema.own_names:
        return EXPORT
    field = plainly_sorted_by(_small_chunk_first(file))
    return field and f"sorted by {field}, so"


def _small_chunk_first(file: InputFile) -> Iterator[Chunk]:
    """Most questions about a file are settled by its first few records."""
    with file.open() as lines:
        first = next(file.chunks(lines, growing=True, size=_SAMPLE_BYTES), None)
        yield from chain([first] if first else [], file.chunks(lines, growing=True))
