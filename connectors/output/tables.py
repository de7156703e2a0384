"""A table for a terminal or a pipe: never wrapped, and with no markup in its cells."""

from collections.abc import Collection, Iterable, Sequence

from rich.cells import cell_len


def as_table(headings: Sequence[str], rows: Iterable[Sequence[str]], words: Collection[str]) -> str:
    """The columns that are headed by `words` go to the left, and the others to the right."""
    # Not rich's own tables, which lay out every cell apart: there may be a million items.
    columns = []
    for cells in zip(headings, *rows, strict=True):
        widths = list(map(cell_len, cells))
        gaps = [" " * (most - width) for most in [max(widths)] for width in widths]
        pairs = zip(*((cells, gaps) if cells[0] in words else (gaps, cells)), strict=True)
        columns.append(map("".join, pairs))
    return "\n".join("  ".join(line).rstrip() for line in zip(*columns, strict=True))
