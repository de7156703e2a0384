"""Teachers as plain text and as CSV."""

import csv
from typing import TextIO

from rich.cells import cell_len

from stream_svm.snapshot import Snapshot

from ..formats.cells import csv_cell
from ..terminal import printable
from . import verdicts
from .names import short_name
from .roster import FIELDS, Record


def overview(snapshot: Snapshot, teachers: list[Record], state: str) -> str:
    """Return the table, with the finding last, where a long table leaves the reader."""
    lines = _table(teachers)
    if left_out := len(snapshot.ids) - len(teachers):
        lines.append(f"... and {left_out:,} more, which --limit, --csv or --json will list.")
    lines += ["", f"{verdicts.headline(snapshot)}."]
    if teachers and teachers[0]["status"] == "suspect":
        lines.append(f"See why: {verdicts.command('teachers', teachers[0], state)}")
    return "\n".join(lines)


def case(teacher: Record, state: str) -> str:
    lines = [*_table([teacher]), "", verdicts.explain(teacher)]
    if teacher["evidence"]:
        lines += ["", "Its most contradicted labels:"]
    for exhibit in teacher["evidence"]:
        label = "positive" if exhibit["label"] else "negative"
        where = printable(exhibit["position"])
        lines.append(f"  {where}: labelled {label}, {exhibit['doubt']:.0%} likely to be wrong")
        lines.append(f"    {printable(exhibit['excerpt'])}")
    if commands := verdicts.ruling_commands(teacher, state):
        lines += ["", "To rule:", *(f"  {command}" for command in commands)]
    return "\n".join(lines)


def write_csv(teachers: list[Record], out: TextIO) -> None:
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(FIELDS)
    for teacher in teachers:
        writer.writerow([csv_cell(teacher["id"]), *(teacher[field] for field in FIELDS[1:])])


def _table(teachers: list[Record]) -> list[str]:
    rows = [["teacher", "status", *(field.replace("_", " ") for field in verdicts.FIGURES)]]
    rows += [[short_name(row["id"]), row["status"], *verdicts.figures(row)] for row in teachers]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(
            [name + " " * (widths[0] - cell_len(name)), status.ljust(widths[1])]
            + [figure.rjust(width) for figure, width in zip(figures, widths[2:], strict=True)]
        )
        for name, status, *figures in rows
    ]
