"""Go through a table once, to check its columns and labels and to type its columns."""

from collections import Counter
from collections.abc import Iterable
from itertools import chain

from msgspec.structs import replace

from ...errors import UserError
from ...feed.records import Chunk
from ...terminal import listed, quoted, say
from ..fields import MAX_PATH, purpose_of
from ..leaks import without_leaks
from ..numbers import DecimalMark, decimal_mark
from ..roles import recognise
from ..schema import Schema, folded
from ..survey import Cells, checked_names, describe_fields, spelled_counts, with_kinds, with_labels
from .columns import TableReader
from .layout import Layout, TableChunk
from .sample import Sample

_DISTINCT_CELLS = 2000  # a column that has shown this many has shown its kind


def survey_table(
    schema: Schema, layout: Layout, chunks: Iterable[Chunk], name: str, *, strict: bool
) -> tuple[Schema, DecimalMark, str]:
    """Return the schema, the file's decimal mark, and which columns become what.

    If `strict`, even --feature and --ignore must name a column, since a typo could leak.
    """
    header = layout.header
    may_leak = strict and not schema.feature
    schema = recognise(schema, header, name) if strict else schema
    schema = checked_names(schema, header, name, "column", strict=strict)
    positions = TableReader(schema, layout).positions
    if strict and positions["teacher"]:
        schema = replace(schema, teacher_is_file=False)
    sample = Sample(positions["item"], len(header))
    cells, labels = count_cells(schema, layout, chunks, sample)
    mark = decimal_mark(chain.from_iterable(cells.values()), layout.separator, schema.decimal_mark)
    varied = {
        column: found
        for column, found in cells.items()
        if len(found) > 1 or found.total() == 1 or purpose_of(column, schema) == "feature"
    }
    schema = with_labels(with_kinds(schema, varied, mark), labels, name)
    if may_leak:
        columns = dict(zip(header, zip(*sample.rows, strict=True), strict=False))
        schema = without_leaks(schema, columns, sample.seen)
    positions = TableReader(schema, layout).positions
    uses = dict.fromkeys(filter(None, header), "unused")
    uses |= {header[position]: use for use, found in positions.items() for position in found}
    used = Counter(folded(column) for column in header if uses.get(column, "unused") != "unused")
    if repeated := [column for column, count in used.items() if count > 1]:
        raise UserError(f"{name} has two columns named {quoted(repeated[0])}. Rename one.")
    for column in (c for c, use in uses.items() if use in ("number", "category")):
        if len(column) > MAX_PATH:  # it would be hashed again for every row
            raise UserError(
                f"The column {quoted(column)} of {name} has a name of over {MAX_PATH:,} "
                "characters. Shorten it."
            )
    return schema, mark or ".", describe_fields(schema, uses, labels)


def count_cells(
    schema: Schema, layout: Layout, chunks: Iterable[Chunk], sample: Sample | None = None
) -> tuple[Cells, Counter[str]]:
    """Count the cells of the columns that may be features, and the labels.

    Without a `sample` to fill, look only at the first chunk, which shows how numbers are written.
    """
    reader = TableReader(schema, layout)
    counts = {
        position: Counter[str]()
        for position, column in enumerate(layout.header)
        if purpose_of(column, schema, layout.header) in ("feature", "other")
    }
    labels = Counter[str]()
    for chunk in chunks:
        assert isinstance(chunk, TableChunk)
        columns = reader.columns(chunk.rows, {})
        for position in reader.positions["label"]:
            labels.update(columns[position])
        for position, found in counts.items():
            if len(found) < _DISTINCT_CELLS:
                found.update(columns[position])
        if sample is None:
            break
        sample.add(columns)
    cells = {layout.header[position]: found for position, found in counts.items()}
    return cells, spelled_counts(labels)


def fit_table(
    schema: Schema, layout: Layout, chunks: Iterable[Chunk], name: str, *, labelled: bool
) -> tuple[Schema, DecimalMark]:
    """Find how a table to score writes numbers, and check that it has the model's columns."""
    cells: Cells = {}
    if "number" in schema.kinds.values() or not schema.tabular:
        cells, _ = count_cells(schema, layout, chunks)
    mark = decimal_mark(chain.from_iterable(cells.values()), layout.separator, schema.decimal_mark)
    # A state that learned from JSON, which carries its own types, has no kinds for columns.
    fitted = schema if schema.tabular else with_kinds(schema, cells, mark)
    positions = TableReader(fitted, layout).positions
    present = set(map(folded, layout.header))
    missing = [n for n, kind in schema.kinds.items() if kind != "date" and folded(n) not in present]
    missing += [] if positions["text"] else schema.text
    has_votes = labelled and positions["label"] and positions["item"]
    if not (has_votes or positions["text"] or positions["number"] or positions["category"]):
        raise UserError(
            f"{name} has none of the model's columns ({listed(missing)}). "
            f"Its columns are: {listed(layout.header)}. Rename them in its header."
        )
    if missing:
        say(f"{name} lacks columns that the model learned from: {listed(missing)}.")
    return fitted, mark or "."
