"""Find each input's format, and hand sources the decoders that they need."""

import codecs
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import replace

from ..errors import UserError
from ..feed.batch import Decoder, Vocabulary
from ..sources.files.input import InputFile
from ..sources.files.source import FileSource, Input
from ..terminal import listed
from . import DEFAULT_FORMAT, FORMATS, format_named
from .encoder import Encoder
from .protocol import Format
from .schema import Schema, merge_schema


class Opened(NamedTuple):
    name: str  # of its format
    format: Format
    file: InputFile


def open_files(
    paths: Sequence[str], schema: Schema, cursor: dict[str, Any], taught: Vocabulary | None = None
) -> tuple[FileSource, Schema, str]:
    """Return files to learn from, the schema that they show, and how they will be read."""
    with ExitStack() as copies:
        opened = [_open(path, schema, copies, twice=False) for path in dict.fromkeys(paths)]
        leader = next((each for each in opened if each.format.is_search_log), opened[0])
        opened = [
            leader._replace(file=each.file)
            if not each.format.is_search_log and leader.format.takes_along(each.file.head)
            else each
            for each in opened
        ]
        _refuse_mixture(leader, opened, schema)
        tabular = schema.tabular if schema.resumed else leader.format.is_table
        schema = replace(schema, format=leader.name, tabular=tabular)
        for each in opened:
            each.format.unfold(each.file, schema)
        if tabular and len(opened) > 1 and not schema.resumed:  # until a column is found for it
            schema = replace(schema, teacher_is_file=True)
        mixed, names = [], dict[str, list[str]]()
        for each in opened:
            strict = each is opened[0] and not schema.resumed
            schema, mixes, description = each.format.survey(each.file, schema, strict=strict)
            mixed.append(mixes)
            names.setdefault(description, []).append(each.file.name)
        encoder = Encoder(taught, schema.decimal_mark)
        inputs = [
            Input(each.file, each.format.decoder(schema, encoder), mixes)
            for each, mixes in zip(opened, mixed, strict=True)
        ]
        source = FileSource(inputs, cursor, copies.pop_all(), in_step=schema.is_search_log)
    return source, schema, "\n".join(f"{listed(n, 3)}: {text}" for text, n in names.items())


@contextmanager
def open_to_score(
    path: str, remembered: Schema, name: str | None, *, twice: bool = False, labelled: bool = False
) -> Iterator[tuple[InputFile, Format, Schema]]:
    """Open a file to score with a saved state. `name` is that of a format which the user gave."""
    schema = merge_schema({"format": name} if name else {}, remembered)
    with ExitStack() as copies:
        _, format, file = _open(path, schema, copies, twice=twice)
        if labelled:
            format.unfold(file, schema)
        yield file, format, format.fit(file, schema, labelled=labelled)


def message_format(schema: Schema) -> Format:
    """Return the format of records that come one at a time: from Kafka, or in a request."""
    own = format_named(schema.format)
    return (format_named(DEFAULT_FORMAT) if own.is_table else own)()


def message_decoder(schema: Schema, taught: Vocabulary | None = None) -> Decoder:
    return message_format(schema).decoder(schema, Encoder(taught, schema.decimal_mark))


def _open(path: str, schema: Schema, copies: ExitStack, *, twice: bool) -> Opened:
    """The user's word goes before a file's contents, those before its name, and that before the
    state's format. But a state of search logs reads nothing else."""
    rivals = {name: format_named(name) for name in reversed(FORMATS) if not schema.format_given}
    rivals = {n: f for n, f in rivals.items() if f.is_search_log or not schema.is_search_log}
    suffix = Path(path.lower().removesuffix(".gz")).suffix
    name = next((n for n, f in rivals.items() if suffix in f.suffixes), schema.format)
    if schema.columns and not schema.resumed:
        name = next((n for n, f in rivals.items() if f.is_table), name)
    file = InputFile(path, copies, keep=twice or format_named(name).is_table)
    head = file.head.removeprefix(codecs.BOM_UTF8)
    name = next((n for n, f in rivals.items() if f.recognises(head, schema)), name)
    format = format_named(name)()
    format.open(file, schema)
    return Opened(name, format, file)


def _refuse_mixture(leader: Opened, opened: list[Opened], schema: Schema) -> None:
    labelled = any(not f.is_search_log and (file.head or file.live) for _, f, file in opened)
    if leader.format.is_search_log and (labelled or (schema.resumed and not schema.is_search_log)):
        raise UserError(
            f"{leader.file.name} is a search log, and one state cannot learn from both search "
            "logs and labels. Give it a --state folder of its own; or if all are logs, add "
            f"--format {leader.name}."
        )
