"""What a format must do. Labels and their scores come out the same, whichever one holds them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, BinaryIO, ClassVar, NamedTuple, Protocol

import msgspec

from stream_svm.data.flatten import Faults
from stream_svm.data.labels import Labels
from stream_svm.data.naming import Names
from stream_svm.data.rows import Rows
from stream_svm.svm.model import Model

from ..feed.batch import Decoder, Vocabulary
from ..feed.records import Chunk
from ..sources.files.input import InputFile
from .catalog import Catalog
from .encoder import Encoder
from .schema import Schema
from .survey import describe_options


class Survey(NamedTuple):
    """What a look at one file showed."""

    schema: Schema
    mixed: bool  # whether its order says nothing of time
    description: str  # for the user: its order, and which fields become what


class Questions(NamedTuple):
    """Records to score. A row means nothing where its record has a fault."""

    rows: Rows
    faults: Faults
    names: Callable[[int], Names]  # of the entries of the row at a position
    ids: list[str] | None = None  # of a query's candidates


class Annotated(NamedTuple):
    chunk: Chunk
    added: Sequence[msgspec.Struct]  # for each record
    unread: Faults


class Container(Protocol):
    """A table's file, if it is not text."""

    start: ClassVar[bytes]

    def read(self, path: Path, name: str) -> Iterator[Sequence[Any]]:
        """Yield the rows, the header among them. Raises UserError."""

    def write(self, header: Sequence[str], rows: Iterable[Sequence[Any]], out: BinaryIO) -> None:
        """A cell that was read comes as text, and gets its type back."""


class Scorer(Protocol):
    """Reads records to score. It holds only caches, so threads may share it."""

    def read(self, chunk: Chunk, model: Model) -> Questions:
        """A record that the model can make nothing of has a fault."""

    def read_labelled(self, chunk: Chunk, model: Model) -> tuple[Labels, Faults]:
        """Read the records' labels and teachers too."""

    def read_query(self, body: bytes, model: Model) -> Questions | None:
        """Return the candidates of a request that asks for a ranking, or None for any other."""
        return None


class Format(Protocol):
    """An instance reads one input. For a file, `open` comes first."""

    suffixes: ClassVar[tuple[str, ...]] = ()
    is_table: ClassVar[bool] = False  # it has a header, so messages and live pipes cannot hold it
    is_search_log: ClassVar[bool] = False  # it gives events, which a join makes into labels
    container: Container | None = None  # once it is open

    @classmethod
    def recognises(cls, head: bytes, schema: Schema) -> bool:
        """Whether a file that starts so is in this format, whatever its name."""
        return False

    @classmethod
    def takes_along(cls, head: bytes) -> bool:
        """Whether a file that starts so can be read beside one in this format, as part of it."""
        return False

    def open(self, file: InputFile, schema: Schema) -> None:
        """Tell the file how its lines make records."""

    def unfold(self, file: InputFile, schema: Schema) -> None:
        """Before a file is read for its labels, give each of them a record of its own."""

    def survey(self, file: InputFile, schema: Schema, *, strict: bool) -> Survey:
        """Look at a file before learning from it. If `strict`, every option must name a field."""

    def fit(self, file: InputFile, schema: Schema, *, labelled: bool) -> Schema:
        """Look at a file before scoring it with a state's schema, perhaps by its labels alone."""
        return schema

    def describe(self, schema: Schema) -> str:
        """Say which fields become what, by the options alone."""
        return describe_options(schema)

    def decoder(self, schema: Schema, encoder: Encoder) -> Decoder:
        """Return a reader of records to learn from."""

    def scorer(self, schema: Schema, taught: Vocabulary, catalog: Catalog) -> Scorer:
        """Return a reader of records to score."""

    @property
    def columns(self) -> Sequence[str]:
        """Those of a table's header."""
        return ()

    def annotate(self, added: Sequence[str], parts: Iterable[Annotated], out: BinaryIO) -> None:
        """Write the records again, each with the `added` fields."""
